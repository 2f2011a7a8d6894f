import * as Tracer from "effect/Tracer"

// A later version may add fields, and keeps these.
const TRACEPARENT = /^(?!ff)([\da-f]{2})-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(-|$)/

/** The span that a W3C `traceparent` names. Anything malformed gives nothing. */
export function spanNamedBy(traceparent: unknown): Tracer.ExternalSpan | undefined {
  const [, version, traceId, spanId, flags, more] =
    (typeof traceparent === "string" && TRACEPARENT.exec(traceparent)) || []
  if (version === undefined || (version === "00" && more !== "")) return undefined
  return Tracer.externalSpan({ traceId: traceId!, spanId: spanId!, sampled: (Number.parseInt(flags!, 16) & 1) === 1 })
}

/** Gives nothing for a span whose ids W3C does not allow, such as those of a tracer that is switched off. */
export function traceparentOf(span: Tracer.AnySpan | undefined): string | undefined {
  const traceparent = span && `00-${span.traceId}-${span.spanId}-${span.sampled ? "01" : "00"}`
  return traceparent !== undefined && TRACEPARENT.test(traceparent) ? traceparent : undefined
}

import type * as Otel from "@opentelemetry/api"
import * as Cause from "effect/Cause"
import type * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Tracer from "effect/Tracer"
import { messageOf } from "../explain.js"
import { ignore } from "../values.js"
import { safely } from "./safely.js"

/**
 * Where all copies of `@opentelemetry/api` 1.x meet. txgen reads it and imports only types: the package would slow
 * every `import "txgen"`, and a copy that is newer than the user's would find no SDK, with no word.
 */
const REGISTRY = Symbol.for("opentelemetry.js.api.1")
const ACTIVE_SPAN = Symbol.for("OpenTelemetry Context Key SPAN")

interface Registry {
  readonly trace?: Otel.TracerProvider
  readonly metrics?: Otel.MeterProvider
  readonly context?: Otel.ContextManager
}

const registry = (): Registry | undefined => (globalThis as { [REGISTRY]?: Registry })[REGISTRY]

export const hasSdk = (): boolean => registry() !== undefined

/* oxlint-disable typescript/no-unsafe-enum-assignment -- A type import brings no values. */
const KINDS: Record<Tracer.SpanKind, Otel.SpanKind> = { internal: 0, server: 1, client: 2, producer: 3, consumer: 4 }
const ERROR: Otel.SpanStatusCode = 2
/* oxlint-enable typescript/no-unsafe-enum-assignment */

const contextOf = (values: ReadonlyMap<symbol, unknown>): Otel.Context => ({
  getValue: (key) => values.get(key),
  setValue: (key, value) => contextOf(new Map(values).set(key, value)),
  deleteValue: (key) => contextOf(new Map(values).set(key, undefined)),
})

const EMPTY = contextOf(new Map())

const activeContext = (): Otel.Context => registry()?.context?.active() ?? EMPTY

const idsOf = ({ _tag, traceId, spanId, sampled }: Tracer.AnySpan): Otel.SpanContext => ({
  traceId,
  spanId,
  traceFlags: Number(sampled),
  isRemote: _tag === "ExternalSpan",
})

/** A span that the SDK did not make. It can be a parent, and records nothing. */
function standIn(span: Tracer.AnySpan): Otel.Span {
  const ids = idsOf(span)
  const same = (): Otel.Span => made
  const made: Otel.Span = {
    spanContext: () => ids,
    isRecording: () => false,
    setAttribute: same,
    setAttributes: same,
    addEvent: same,
    addLink: same,
    addLinks: same,
    setStatus: same,
    updateName: same,
    recordException: ignore,
    end: ignore,
  }
  return made
}

const valueOf = (value: unknown): Otel.AttributeValue =>
  typeof value === "number" || typeof value === "boolean" ? value : String(value)

const attributesOf = (values: Readonly<Record<string, unknown>> = {}): Otel.Attributes =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [key, valueOf(value)]))

const linkOf = ({ span, attributes }: Tracer.SpanLink): Otel.Link => ({
  context: idsOf(span),
  attributes: attributesOf(attributes),
})

type SpanOptions = Parameters<Tracer.Tracer["span"]>[0]

/** A span of Effect's default tracer is exported nowhere, so the SDK's active span takes its place as the parent. */
function outerContext({ parent, root }: SpanOptions): Otel.Context {
  const span = Option.getOrUndefined(parent)
  if (span instanceof SdkSpan) return span.context
  if (span?._tag === "ExternalSpan") return EMPTY.setValue(ACTIVE_SPAN, standIn(span))
  return root ? EMPTY : activeContext()
}

/** The SDK's span, as Effect sees it. Its times are the SDK's, like those of the spans around it. */
class SdkSpan extends Tracer.NativeSpan {
  readonly #span: Otel.Span
  /** In which it is the active span. */
  readonly context: Otel.Context

  constructor(tracer: Otel.Tracer, options: SpanOptions) {
    const outer = outerContext(options)
    const span = tracer.startSpan(options.name, { kind: KINDS[options.kind], links: options.links.map(linkOf) }, outer)
    super({ ...options, sampled: (span.spanContext().traceFlags & 1) === 1 })
    this.#span = span
    this.context = outer.setValue(ACTIVE_SPAN, span)
  }

  override get traceId(): string {
    return this.#span.spanContext().traceId
  }

  override get spanId(): string {
    return this.#span.spanContext().spanId
  }

  override attribute(key: string, value: unknown): void {
    this.#span.setAttribute(key, valueOf(value))
  }

  override event(name: string, _: bigint, attributes?: Record<string, unknown>): void {
    this.#span.addEvent(name, attributesOf(attributes))
  }

  override addLinks(links: readonly Tracer.SpanLink[]): void {
    this.#span.addLinks(links.map(linkOf))
  }

  override end(time: bigint, exit: Exit.Exit<unknown, unknown>): void {
    if (this.status._tag === "Ended") return
    super.end(time, exit)
    if (exit._tag === "Failure" && !Cause.hasInterruptsOnly(exit.cause))
      this.#span.setStatus({ code: ERROR, message: messageOf(Cause.squash(exit.cause)) })
    safely(() => this.#span.end())
  }
}

/** Calls `task` with `span` as the SDK's active span, whoever made it. */
export function whileActive<A>(span: Tracer.AnySpan, task: () => A): A {
  const manager = registry()?.context
  if (manager === undefined) return task()
  return manager.with(
    span instanceof SdkSpan ? span.context : manager.active().setValue(ACTIVE_SPAN, standIn(span)),
    task,
  )
}

export function activeSdkSpan(): Tracer.ExternalSpan | undefined {
  const ids = (activeContext().getValue(ACTIVE_SPAN) as Otel.Span | undefined)?.spanContext()
  return ids && Tracer.externalSpan({ traceId: ids.traceId, spanId: ids.spanId, sampled: (ids.traceFlags & 1) === 1 })
}

/** Calls `task` with no active span and no baggage, for work that many runs share. */
export function outsideTraces<A>(task: () => A): A {
  const manager = registry()?.context
  return manager === undefined ? task() : manager.with(EMPTY, task)
}

const unreported = (options: SpanOptions): Tracer.Span => new Tracer.NativeSpan({ ...options, sampled: false })

const tracers = new WeakMap<Otel.TracerProvider, Tracer.Tracer>()

/** The SDK's tracer as one of Effect's, so that the spans of a step's Effect reach the SDK too. */
export function sdkTracer(): Tracer.Tracer | undefined {
  const provider = registry()?.trace
  if (provider === undefined) return undefined
  if (!tracers.has(provider)) {
    const tracer = provider.getTracer("txgen")
    tracers.set(provider, {
      span: (options) => safely(() => new SdkSpan(tracer, options)) ?? unreported(options),
      context(primitive, fiber) {
        const evaluate = () => primitive["~effect/Effect/evaluate"](fiber)
        return fiber.cache.span === undefined ? evaluate() : whileActive(fiber.cache.span, evaluate)
      },
    })
  }
  return tracers.get(provider)
}

export interface Instrument {
  readonly name: string
  readonly description: string
  /** A histogram of seconds has these bounds. A counter has none. */
  readonly bounds?: readonly number[]
}

export type Labels = Readonly<Record<string, string>>

export type Meter = (instrument: Instrument, value: number, labels: Labels) => void

type Recording = (value: number, labels: Labels) => void

function recordingOf(meter: Otel.Meter, { name, description, bounds }: Instrument): Recording {
  if (bounds === undefined) {
    const counter = meter.createCounter(name, { description })
    return (value, labels) => counter.add(value, labels)
  }
  const advice = { explicitBucketBoundaries: [...bounds] }
  const histogram = meter.createHistogram(name, { description, unit: "s", advice })
  return (value, labels) => histogram.record(value, labels)
}

const meters = new WeakMap<Otel.MeterProvider, Meter>()

export function sdkMeter(): Meter | undefined {
  const provider = registry()?.metrics
  if (provider === undefined) return undefined
  if (!meters.has(provider)) {
    const recordings = new Map<Instrument, Recording>()
    meters.set(provider, (instrument, value, labels) => {
      if (!recordings.has(instrument)) recordings.set(instrument, recordingOf(provider.getMeter("txgen"), instrument))
      recordings.get(instrument)!(value, labels)
    })
  }
  return meters.get(provider)
}

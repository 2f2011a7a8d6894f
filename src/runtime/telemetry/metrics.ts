import * as Context from "effect/Context"
import * as Metric from "effect/Metric"
import { type Instrument, type Meter, sdkMeter } from "./sdk.js"
import { tracerIn } from "./spans.js"

const CALL_SECONDS = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300]

export const OUTCOMES: Instrument = { name: "txgen.run.outcomes", description: "Runs that reached an outcome" }

export const STUCK: Instrument = { name: "txgen.run.stuck", description: "Runs that got stuck" }

export const RETRIES: Instrument = { name: "txgen.retries", description: "Retries of calls and of retry blocks" }

export const RUN_DURATION: Instrument = {
  name: "txgen.run.duration",
  description: "Time from the start of a run to its outcome",
  bounds: [...CALL_SECONDS, 3_600, 86_400, 604_800],
}

export const ATTEMPT_DURATION: Instrument = {
  name: "txgen.attempt.duration",
  description: "Time that one call of a run, undo or cleanup took",
  bounds: CALL_SECONDS,
}

/** Each of Effect's OTLP layers provides it. Its module would bring an HTTP client into `import "txgen"`. */
const OTLP = Context.Service<unknown>("effect/observability/OtlpExporter/Flusher")

/** Effect counts into a default registry whether or not anybody reads it, so txgen looks for a sign of a reader. */
const readsMetrics = (context: Context.Context<never>): boolean =>
  tracerIn(context) !== undefined ||
  Context.getOrUndefined(context, Metric.MetricRegistry) !== undefined ||
  Context.getOrUndefined(context, OTLP) !== undefined

const metrics = new Map<Instrument, Metric.Metric<number, unknown>>()

// Effect's exporters take the unit from an attribute.
const metricOf = ({ name, description, bounds }: Instrument): Metric.Metric<number, unknown> =>
  bounds === undefined
    ? Metric.counter(name, { description, incremental: true })
    : Metric.histogram(name, {
        description,
        attributes: { unit: "s" },
        boundaries: Metric.boundariesFromIterable(bounds),
      })

const effectMeter =
  (context: Context.Context<never>): Meter =>
  (instrument, value, labels) => {
    if (!metrics.has(instrument)) metrics.set(instrument, metricOf(instrument))
    Metric.withAttributes(metrics.get(instrument)!, labels).updateUnsafe(value, context)
  }

/** Only one, so that nothing counts twice. The SDK's comes first, since it is sure to have a reader. */
export const meterFor = (context: Context.Context<never>): Meter | undefined =>
  sdkMeter() ?? (readsMetrics(context) ? effectMeter(context) : undefined)

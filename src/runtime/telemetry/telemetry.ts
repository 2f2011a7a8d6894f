import type * as Context from "effect/Context"
import type * as Tracer from "effect/Tracer"
import type { CallFacts } from "../../types/events.js"
import type { Outcome } from "../../types/outcome.js"
import { ATTEMPT_DURATION, meterFor, OUTCOMES, RETRIES, RUN_DURATION, STUCK } from "./metrics.js"
import { safely } from "./safely.js"
import type { Instrument, Labels, Meter } from "./sdk.js"
import { type Attributes, type Fault, nameOfCall, type Span, Spans } from "./spans.js"
import { spanNamedBy } from "./traceparent.js"

/** The run, or the call, goes on in another process or at another time. */
const SUSPENDED: Attributes = { "txgen.status": "suspended" }

const secondsSince = (start: number): number => Math.max(0, performance.now() - start) / 1_000

const labelsOf = ({ name, phase }: CallFacts): Labels => ({ "txgen.step_name": name, "txgen.phase": phase })

/** One call that is really made. */
export interface ReportedCall {
  readonly span: Span | undefined
  /** Only the first end counts: an attempt that was given up on may yet settle. */
  end(status: "done" | "failed" | "inDoubt", fault: Fault): void
}

/** The spans and metrics of one run, for as long as one process holds it in memory. None of its methods throws. */
export class Telemetry {
  #span: Span | undefined = undefined
  /** The first span of a durable run that has been taken up again. */
  #first: Tracer.AnySpan | undefined = undefined
  #start = performance.now()
  readonly #calls = new Set<ReportedCall>()

  private constructor(
    private readonly flow: string,
    private readonly runId: string,
    private readonly spans: Spans | undefined,
    private readonly meter: Meter | undefined,
  ) {}

  /** Gives nothing if there is neither a tracer nor a meter, and then reads no id, which is dear to make. */
  static of(context: Context.Context<never>, flow: string, run: { readonly id: string }): Telemetry | undefined {
    const spans = Spans.of(context)
    const meter = meterFor(context)
    return (spans ?? meter) && new Telemetry(flow, run.id, spans, meter)
  }

  get #attributes(): Attributes {
    return { "txgen.flow": this.flow, "txgen.run_id": this.runId }
  }

  /** For a run in memory, which starts on its caller's stack. */
  beginInCaller(): void {
    this.#span = this.spans?.startInCaller(this.flow, this.#attributes)
  }

  /** For a durable run. Gives what `resume` needs. */
  begin(traceparent: string | undefined): string | undefined {
    this.#span = this.spans?.start(this.flow, { attributes: this.#attributes, parent: spanNamedBy(traceparent) })
    return this.#span?.traceparent
  }

  /** Makes no span until the run does something new. `at` is when it began, in epoch milliseconds. */
  resume({ traceparent, at }: { readonly traceparent?: string | undefined; readonly at: number }): void {
    this.#first = spanNamedBy(traceparent)
    this.#start -= Date.now() - at
  }

  #reopen(): Span | undefined {
    const parent = (this.#first ??= this.#span?.inner)
    const attributes = { ...this.#attributes, "txgen.resumed": true }
    const links = parent && [{ span: parent, attributes: {} }]
    return (this.#span = this.spans?.start(this.flow, { attributes, parent, links }))
  }

  call(facts: CallFacts, isRemote: boolean): ReportedCall {
    const { phase, name, step, attempt } = facts
    const start = performance.now()
    const span = this.spans?.start(nameOfCall(phase, name), {
      parent: (this.#span ?? this.#reopen())?.inner,
      kind: isRemote ? "client" : "internal",
      attributes: { ...this.#attributes, "txgen.step": step, "txgen.phase": phase, "txgen.attempt": attempt },
    })
    const call: ReportedCall = {
      span,
      end: (status, fault) => {
        if (!this.#calls.delete(call)) return
        span?.end({ "txgen.status": status }, fault)
        this.#measure(ATTEMPT_DURATION, secondsSince(start), { ...labelsOf(facts), "txgen.status": status })
      },
    }
    this.#calls.add(call)
    return call
  }

  retrying(facts: CallFacts): void {
    this.#measure(RETRIES, 1, labelsOf(facts))
  }

  ended(outcome: Outcome): void {
    const labels = { "txgen.status": outcome.status }
    const span = this.#span?.isOpen ? this.#span : this.#reopen()
    if (outcome.status === "committed") span?.end(labels, undefined)
    else span?.end({ ...labels, "txgen.failed_at": outcome.failedAt }, outcome)
    this.#measure(OUTCOMES, 1, labels)
    this.#measure(RUN_DURATION, secondsSince(this.#start), labels)
    if (outcome.status === "stuck") this.#measure(STUCK, 1, { "txgen.reason": outcome.unresolved[0]!.reason })
  }

  /** The run leaves memory. A span that never ended would never be exported. */
  suspend(): void {
    for (const { span } of this.#calls) span?.end(SUSPENDED, undefined)
    this.#calls.clear()
    this.#span?.end(SUSPENDED, undefined)
  }

  #measure(instrument: Instrument, value: number, labels: Labels): void {
    safely(() => this.meter?.(instrument, value, { "txgen.flow": this.flow, ...labels }))
  }
}

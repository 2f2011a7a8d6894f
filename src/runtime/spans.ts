import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Tracer from "effect/Tracer"
import type { CallFacts, LogEntry } from "../types/events.js"

type Services = Context.Context<never>

const keyOf = ({ phase, step, attempt }: CallFacts): string => `${phase} ${attempt} ${step}`

export const hasTracer = (context: Services): boolean => Context.get(context, Tracer.Tracer) !== Tracer.nativeTracer

/** Turns a run's log into a span for the run, and one inside it for each call of an action. */
export class Spans {
  readonly #run: Tracer.Span
  readonly #calls = new Map<string, Tracer.Span>()

  constructor(
    private readonly context: Services,
    flow: string,
    runId: string,
  ) {
    this.#run = this.#start(flow, { attributes: { "txgen.flow": flow, "txgen.run_id": runId } })
  }

  record(entry: LogEntry): void {
    if (entry.type === "started") {
      const { phase, name, step, attempt } = entry
      const attributes = { "txgen.step": step, "txgen.phase": phase, "txgen.attempt": attempt }
      const span = this.#start(phase === "run" ? name : `${phase} ${name}`, { parent: this.#run, attributes })
      this.#calls.set(keyOf(entry), span)
    } else if (entry.type === "done" || entry.type === "failed") {
      this.#end(this.#calls.get(keyOf(entry)), entry.type === "done" ? Exit.void : Exit.fail(entry.error))
      this.#calls.delete(keyOf(entry))
    } else if (entry.type === "runEnded") {
      const { outcome } = entry
      this.#run.attribute("txgen.status", outcome.status)
      this.#end(this.#run, outcome.status === "committed" ? Exit.void : Exit.fail(outcome.error))
    }
  }

  /** The services for a call's Effect, so that its own spans nest in the call's. */
  within(call: CallFacts, context: Services): Services {
    return Context.add(context, Tracer.ParentSpan, this.#calls.get(keyOf(call)) ?? this.#run)
  }

  #start(name: string, options: Tracer.SpanOptionsNoTrace): Tracer.Span {
    return Effect.runSyncWith(this.context)(Effect.makeSpan(name, options))
  }

  #end(span: Tracer.Span | undefined, exit: Exit.Exit<void, unknown>): void {
    span?.end(Context.get(this.context, Clock.Clock).currentTimeNanosUnsafe(), exit)
  }
}

import type * as Context from "effect/Context"
import type { CallFacts, LogEntry } from "../types/events.js"
import type { Verdict } from "./failure.js"
import type { Locks } from "./locks.js"
import type { ActionCode } from "./model.js"
import type { Recorder } from "./recorder.js"
import type { Telemetry } from "./telemetry/telemetry.js"

/** How a call ended. `typed` says that the error came from an Effect's error channel. */
export type Result =
  /** `unfit` says why the value cannot be stored (rule 27). */
  | { readonly ok: true; readonly value: unknown; readonly unfit?: Error | undefined }
  /** A stored error has lost some of what it was judged by, and so comes with its `verdict`. */
  | { readonly ok: false; readonly error: unknown; readonly typed: boolean; readonly verdict?: Verdict }

export type Settle = (result: Result) => void

/** What a step is, and what surrounds it in this run. */
export interface Situation {
  readonly action: ActionCode
  readonly pivot: "before" | "at" | "after"
  /** Whether a time-out, its own or a block's, can abort it. */
  readonly timed: boolean
  /** Whether other steps may run beside it. */
  readonly parallel: boolean
}

export interface Call {
  readonly facts: CallFacts
  readonly situation: Situation
  readonly signal: AbortSignal
}

/** Stands in front of an action's function. It decides whether and when to `perform` it, and calls `settle` once. */
export type Intercept = (call: Call, perform: (then: Settle) => void, settle: Settle) => void

/** All that differs between a run in memory, a durable run and a test trial. */
export interface Host {
  /** Services, and with them the clock, the source of jitter and the tracer. */
  readonly context: Context.Context<never>
  /** The queues for `exclusive` keys; by default those of the process. */
  readonly locks?: Pick<Locks, "claim">
  readonly observe?: (entry: LogEntry) => void
  /** `observe` can do without the start and end of each call, which are most of the entries. */
  readonly skipsCalls?: boolean | undefined
  readonly recorder?: Recorder
  /** The run makes its own spans and metrics, if there is a tracer or a meter. A trial does not. */
  readonly reports?: true
  /** Is told of the calls of a durable run. The engine tells it the rest, once that is stored. */
  readonly telemetry?: Telemetry | undefined
  readonly intercept?: Intercept | undefined
  /** Told of each promise of user code that the run waits for. */
  readonly awaits?: ((promise: Promise<unknown>) => void) | undefined
}

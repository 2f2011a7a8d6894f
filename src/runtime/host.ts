import type * as Context from "effect/Context"
import type { CallFacts, LogEntry } from "../types/events.js"

/** Where a run's log goes. */
export interface Journal {
  append(entry: LogEntry): void
  /** Calls `proceed` once all that was appended is stored. No call of an action starts, and no run ends, before. */
  whenStored(proceed: () => void): void
}

/** Stands between the interpreter and an action's function. It returns or throws in that function's place. */
export type Intercept = (facts: CallFacts, call: () => unknown) => unknown

/** All that differs between a run in memory, a durable run and a test trial. */
export interface Host {
  /** Services, and with them the clock, the source of jitter and the tracer. */
  readonly context: Context.Context<never>
  readonly journal?: Journal
  readonly intercept?: Intercept
}

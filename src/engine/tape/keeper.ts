import type { ErrorClass, Values } from "../../runtime/model.js"
import type { Fold } from "../../runtime/recorder.js"
import type { LogEntry } from "../../types/events.js"
import type { Outcome } from "../../types/outcome.js"
import type { Ended, Fact, Key } from "../entries.js"
import type { History } from "../history.js"

export type Retrying = Extract<LogEntry, { readonly type: "retrying" }>

/** Keeps a tape's log, and says when the run may act. It hears nothing while the tape replays. */
export interface Keeper {
  /** Whether the log has reached its limit. */
  readonly full: boolean
  append(fact: Fact): void
  /** Drops the entries of a fold's turns, and any fold that it extends. */
  forget(fold: Fold): void
  /** Calls `proceed` once all that was appended is stored. */
  whenStored(proceed: () => void): void
  /** Whether a call that has died with its process `crashes` times may start. If not, it later calls `advance`. */
  mayCall(crashes: number): boolean
  /** Whether a call failed only because this process is stopping, and is for the next one to make again. */
  isCutShort?(error: unknown): boolean
  /** Delivers the events that have been accepted, and then calls `proceed`. */
  beforeDeadline(proceed: () => void): void
  retrying?(entry: Retrying): void
  /** Appends the run's end. */
  ended(fact: Ended, outcome: Outcome<Values>): void
  /** The run has done all that it can for now. */
  turned(): void
}

/** What the parts of a tape share. */
export interface Reel {
  readonly keeper: Keeper
  readonly history: History
  readonly replaying: boolean
  /** Whether the log says how the run went on from here. */
  readonly isPast: boolean
  /** The error classes that the flow is known to declare. */
  readonly classes: readonly ErrorClass[]
  /** What made each error that no call threw, so that a remedy can take it back. */
  readonly origins: Map<unknown, Key>
  nextKey(on: string, step: string): Key
  record(fact: Fact): void
  /** Lets one thing from outside reach the run, once the interpreter is off the stack. */
  input(give: () => void): void
}

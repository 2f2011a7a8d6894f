import type { Cancelled, Exhausted, InvalidInput, TimedOut, Unexpected } from "../runtime/errors.js"

/** What became of one step. A step that a block tried again has one report, with the attempts added up. */
export interface StepReport {
  readonly id: string
  readonly name: string
  readonly status: "done" | "failed" | "undone" | "inDoubt" | "undoFailed"
  readonly attempts: number
  readonly output?: unknown
  /** The value as it was thrown. */
  readonly error?: unknown
}

/** Something that a stuck run left over. */
export interface Unresolved {
  /** The step's id. */
  readonly step: string
  readonly reason: "undoFailed" | "inDoubt" | "afterPivot" | "flowChanged"
  /** The value as it was thrown: by the undo or cleanup for `undoFailed`, else by the step. */
  readonly error: unknown
}

/** Why a run rolled back: one of the flow's declared errors `E`, or one of txgen's own. */
export type RunError<E> = E | TimedOut | Cancelled | Exhausted | InvalidInput | Unexpected

/** Every step on the run's path happened. */
export interface CommittedOutcome<Context> {
  readonly status: "committed"
  readonly context: Context
  readonly steps: StepReport[]
}

/** Everything that happened was undone. */
export interface RolledBackOutcome<E> {
  readonly status: "rolledBack"
  readonly error: RunError<E>
  /** The id of the step at which the run failed. */
  readonly failedAt: string
  readonly steps: StepReport[]
}

/** Something is left over, and `unresolved` names it. */
export interface StuckOutcome {
  readonly status: "stuck"
  /** The failure that stopped the run. */
  readonly error: unknown
  /** The id of the step at which the run failed. */
  readonly failedAt: string
  readonly steps: StepReport[]
  readonly unresolved: Unresolved[]
}

/** How a run ended. It is never reported in a better state than txgen knows to be true. */
export type Outcome<Context = unknown, E = unknown> = CommittedOutcome<Context> | RolledBackOutcome<E> | StuckOutcome

/** A run that has reached a `wait`. */
export interface Waiting<Context = unknown> {
  readonly status: "waiting"
  readonly context: Context
  /** The event's name. */
  readonly waitingFor: string
}

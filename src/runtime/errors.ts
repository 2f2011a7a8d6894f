import type { RolledBackOutcome, RunError, StepReport, StuckOutcome, Unresolved } from "../types/outcome.js"
import { explainRolledBack, explainStuck, messageOf } from "./explain.js"

/** A step, a `timeout` block or a `wait` ran out of time. */
export class TimedOut extends Error {
  readonly _tag = "TimedOut"
}

/** The run was cancelled, by its handle, its `signal` or Effect interruption. `cause` is the signal's reason. */
export class Cancelled extends Error {
  readonly _tag = "Cancelled"
}

/** A `repeat` used all its turns and `until` never held. */
export class Exhausted extends Error {
  readonly _tag = "Exhausted"
}

/** One fault in a value, and where in the value it is. */
export interface InputIssue {
  readonly path: readonly PropertyKey[]
  readonly message: string
}

/** An input, a run option or an event's payload was refused. */
export class InvalidInput extends Error {
  readonly _tag = "InvalidInput"
  readonly issues: readonly InputIssue[]

  constructor(subject: string, issues: readonly InputIssue[] = []) {
    const faults = issues.map(
      ({ path, message }) => (path.length > 0 ? `${path.map(String).join(".")}: ` : "") + message,
    )
    super(faults.length > 0 ? `${subject}: ${faults.join("; ")}` : subject)
    this.issues = issues
  }
}

/** An error that nobody declared. It has the same `message`, and the thrown value as `cause`. */
export class Unexpected extends Error {
  readonly _tag = "Unexpected"

  constructor(cause: unknown) {
    super(messageOf(cause), { cause })
  }
}

/**
 * Thrown by an action to say that its work may have happened. If no later attempt succeeds, and the step is the pivot or
 * has `undo` but no `cleanup`, the run is stuck.
 */
export class InDoubt extends Error {
  readonly _tag = "InDoubt"
}

/** Thrown by an action to say that it lost an optimistic race. Unless a `retry` takes it, the run rolls back. */
export class Conflict extends Error {
  readonly _tag = "Conflict"
}

/** An event was sent to a run that has ended. */
export class RunEnded extends Error {
  readonly _tag = "RunEnded"
}

/**
 * A mistake in how a flow, action, spec or event is written. Thrown where it is defined. One that shows only in a run,
 * such as a missing service, is the `cause` of that run's `Unexpected`.
 */
export class InvalidFlow extends Error {
  readonly _tag = "InvalidFlow"
}

/** The run failed, and everything that happened was undone. `cause` is the outcome's `error`. */
export class RolledBack<E = unknown> extends Error {
  readonly _tag = "RolledBack"
  declare readonly cause: RunError<E>
  readonly failedAt: string
  readonly #outcome: RolledBackOutcome<E>

  constructor(flow: string, outcome: RolledBackOutcome<E>) {
    super(explainRolledBack(flow, outcome), { cause: outcome.error })
    this.failedAt = outcome.failedAt
    this.#outcome = outcome
  }

  // Getters, so that a logged error does not spill the steps' outputs.
  get outcome(): RolledBackOutcome<E> {
    return this.#outcome
  }

  get steps(): StepReport[] {
    return this.#outcome.steps
  }
}

/** The run failed and left something over, which `unresolved` names. `cause` is the outcome's `error`. */
export class Stuck extends Error {
  readonly _tag = "Stuck"
  readonly failedAt: string
  readonly #outcome: StuckOutcome

  constructor(flow: string, outcome: StuckOutcome, pivotInDoubt = false) {
    super(explainStuck(flow, outcome, pivotInDoubt), { cause: outcome.error })
    this.failedAt = outcome.failedAt
    this.#outcome = outcome
  }

  get outcome(): StuckOutcome {
    return this.#outcome
  }

  get steps(): StepReport[] {
    return this.#outcome.steps
  }

  get unresolved(): Unresolved[] {
    return this.#outcome.unresolved
  }
}

/** The engine was closed before it could do this. The run itself goes on in another engine, or in the next one. */
export class Closed extends Error {
  readonly _tag = "Closed"
}

/** The store has no run with this id. */
export class UnknownRun extends Error {
  readonly _tag = "UnknownRun"
}

/** The log of a durable run does not fit its flow as it is now. */
export class FlowChanged extends Error {
  readonly _tag = "FlowChanged"
}

/** txgen's errors by name. Spelled out, because a minifier renames classes. */
export const OWN_ERRORS = {
  Closed,
  UnknownRun,
  FlowChanged,
  TimedOut,
  Cancelled,
  Exhausted,
  InvalidInput,
  Unexpected,
  InDoubt,
  Conflict,
  RunEnded,
  InvalidFlow,
  RolledBack,
  Stuck,
}
for (const [value, own] of Object.entries(OWN_ERRORS)) {
  Object.defineProperty(own, "name", { value })
  Object.defineProperty(own.prototype, "name", { value, writable: true, configurable: true })
}

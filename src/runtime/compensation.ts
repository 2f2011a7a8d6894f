import type { Attempt } from "./attempt.js"
import { Attempts } from "./attempts.js"
import type { Situation } from "./host.js"
import { merge } from "./merge.js"
import { type ActionCode, isValues, type Values } from "./model.js"
import type { StepRun } from "./step.js"
import { fieldsOf } from "./values.js"

/** What the last attempt threw, or nothing if one worked. */
export type Compensated = (failure: { readonly error: unknown } | undefined) => void

/** The attempts at one step's `undo` or `cleanup` (rule 9). No stop reaches them. */
class Compensation extends Attempts {
  #worked = false
  #over = false

  constructor(
    private readonly step: StepRun,
    phase: "undo" | "cleanup",
    input: Values,
    private readonly done: Compensated,
  ) {
    super(step.run, step.environment, step.id, phase, step.op.action[phase]!, input)
    this.uncounted = step.reversals
  }

  get action(): ActionCode {
    return this.step.action
  }

  get key(): string {
    return this.step.key
  }

  get situation(): Situation {
    return this.step.situation
  }

  // Long enough that two attempts rarely overlap, but never longer than the attempt itself was allowed.
  protected get grace(): number {
    return Math.min(this.environment.grace, this.callable.timeout ?? Infinity)
  }

  get over(): boolean {
    return this.#over
  }

  protected mayCall(): boolean {
    return !this.#over
  }

  returned(attempt: Attempt, value: unknown): void {
    this.#worked = true
    this.logDone(attempt, value)
    if (attempt === this.current || this.current === undefined) this.#end(undefined)
  }

  threw(attempt: Attempt, error: unknown): void {
    if (attempt !== this.current) return
    this.release()
    this.#attemptFailed(attempt, attempt.aborted ? attempt.reason : error)
  }

  protected abandoned(attempt: Attempt): void {
    this.#attemptFailed(attempt, attempt.reason)
  }

  #attemptFailed(attempt: Attempt, error: unknown): void {
    this.logFailed(attempt, error, attempt.aborted)
    if (this.#worked) return this.#end(undefined)
    const policy = this.callable.retry!
    let again: boolean
    try {
      again = this.mayRetry(policy, error)
    } catch (matcherError) {
      return this.#end({ error: matcherError })
    }
    if (again) this.retry(policy, error)
    else this.#end({ error })
  }

  #end(failure: { readonly error: unknown } | undefined): void {
    if (this.#over) return
    this.#over = true
    if (failure !== undefined) this.step.reversals += this.attempts
    this.release()
    this.done(failure)
  }
}

export function undo(step: StepRun, output: unknown, done: Compensated): void {
  let input: Values
  try {
    input = isValues(output) ? merge(step.input, fieldsOf(output)) : step.input
  } catch (error) {
    return done({ error })
  }
  new Compensation(step, "undo", input, done).attempt()
}

export function cleanUp(step: StepRun, done: Compensated): void {
  new Compensation(step, "cleanup", step.input, done).attempt()
}

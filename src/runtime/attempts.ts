import type { Phase } from "../types/events.js"
import { Attempt, type Series } from "./attempt.js"
import type { CancelTimer, Environment } from "./environment.js"
import { TimedOut } from "./errors.js"
import { type Verdict, withoutStack } from "./failure.js"
import type { Situation } from "./host.js"
import type { ActionCode, Callable, Values } from "./model.js"
import { allowsRetry, delayAfter, type Policy } from "./policy.js"
import type { Timer } from "./recorder.js"
import type { Run } from "./run.js"

const RESOLVED = Promise.resolve()

/** The attempts at one function of one step: their time-outs, their grace and the pauses between them. */
export abstract class Attempts implements Series {
  attempts = 0
  uncounted = 0
  current: Attempt | undefined = undefined
  /** True while user code is on the stack, where nothing may be decided over its head. */
  protected calling = false
  #cancelTimer: CancelTimer | undefined = undefined

  constructor(
    readonly run: Run,
    readonly environment: Environment,
    readonly id: string,
    readonly phase: Phase,
    readonly callable: Callable,
    readonly input: Values,
  ) {}

  abstract get key(): string
  abstract get action(): ActionCode
  abstract get situation(): Situation
  abstract get over(): boolean
  abstract returned(attempt: Attempt, value: unknown, unfit?: Error): void
  abstract threw(attempt: Attempt, error: unknown, typed: boolean, verdict?: Verdict): void
  /** How long to wait for an aborted attempt to settle. */
  protected abstract get grace(): number
  /** The current attempt was aborted, and did not settle in time. */
  protected abstract abandoned(attempt: Attempt): void
  /** Asked at the last moment before a call, since a listener may have changed things. */
  protected abstract mayCall(attempt: Attempt): boolean

  attempt(): void {
    const attempt = new Attempt(this, this.uncounted + this.attempts + 1)
    const { recorder } = this.run.host
    if (recorder === undefined) this.begin(attempt)
    else recorder.call(attempt)
  }

  begin(attempt: Attempt): void {
    const { run } = this
    if (run.callsObserved) run.emit(Object.assign({ type: "started" } as const, attempt.facts))
    if (!run.defer(attempt)) this.call(attempt)
  }

  call(attempt: Attempt): void {
    if (!this.mayCall(attempt)) return
    this.attempts++
    this.current = attempt
    this.calling = true
    attempt.call()
    this.calling = false
    if (this.current === attempt) this.inFlight(attempt)
  }

  protected inFlight(attempt: Attempt): void {
    const { timeout, name } = this.callable
    if (timeout === undefined || timeout === Infinity) return
    const limit = (): void => {
      if (this.current !== attempt || attempt.aborted) return
      this.#setTimer({ on: "limit", step: this.id, attempt }, timeout, () => {
        const subject = this.phase === "run" ? `"${this.id}"` : `The ${this.phase} of "${name}"`
        this.abort(
          attempt,
          withoutStack(() => new TimedOut(`${subject} gave no result within ${timeout} ms.`)),
        )
      })
    }
    // A promise that has already settled reports before this microtask, and so never pays for a timer.
    if (this.run.host.recorder === undefined) void RESOLVED.then(limit)
    else limit()
  }

  protected abort(attempt: Attempt, reason: unknown): void {
    if (this.current !== attempt || attempt.aborted) return
    this.clearTimer()
    attempt.abort(reason)
    if (this.current !== attempt) return
    const abandon = (): void => {
      this.release()
      this.abandoned(attempt)
    }
    if (this.grace > 0) this.#setTimer({ on: "grace", step: this.id, attempt }, this.grace, abandon)
    else abandon()
  }

  /** Stops waiting for the current attempt. */
  protected release(): void {
    this.current = undefined
    this.clearTimer()
  }

  /** Throws what a predicate of the policy throws. */
  protected mayRetry(policy: Policy | undefined, error: unknown): boolean {
    return this.run.recall("again", this.id, () => policy !== undefined && allowsRetry(policy, this.attempts, error))
  }

  protected retry(policy: Policy, error: unknown): void {
    const delay = delayAfter(policy, this.attempts, this.environment)
    this.#setTimer({ on: "pause", step: this.id }, delay, () => this.attempt())
    if (this.run.observed)
      this.run.emit({ type: "retrying", ...new Attempt(this, this.uncounted + this.attempts + 1).facts, error, delay })
  }

  // `Object.assign`, because Node 20 is slow to add keys after a spread.
  protected logDone(attempt: Attempt, output: unknown): void {
    attempt.reported?.end("done", undefined)
    if (this.run.callsObserved) this.run.emit(Object.assign({ type: "done", output } as const, attempt.facts))
  }

  protected logFailed(attempt: Attempt, error: unknown, inDoubt: boolean): void {
    attempt.reported?.end(inDoubt ? "inDoubt" : "failed", { error })
    if (this.run.callsObserved) this.run.emit(Object.assign({ type: "failed", error, inDoubt } as const, attempt.facts))
  }

  protected clearTimer(): void {
    this.#cancelTimer?.()
    this.#cancelTimer = undefined
  }

  #setTimer(timer: Timer, millis: number, fire: () => void): void {
    this.#cancelTimer = this.run.after(timer, this.environment, millis, fire)
  }
}

import type { Place } from "../plan/ids.js"
import type { StepReport, Unresolved } from "../types/outcome.js"
import type { Attempt } from "./attempt.js"
import { Attempts } from "./attempts.js"
import type { CancelTimer } from "./environment.js"
import { Failure, judge, type Verdict } from "./failure.js"
import type { Frame } from "./frame.js"
import type { Situation } from "./host.js"
import type { ActionCode, Ending, Next, Op, Values, Wiring } from "./model.js"
import { AFTER_PIVOT, DURABLY_AFTER_PIVOT, RUN_DEFAULTS } from "./policy.js"
import { isAbort, type Stop } from "./strand.js"
import { ignore } from "./values.js"

export class StepOp implements Op {
  constructor(
    readonly place: Place,
    readonly action: ActionCode,
    readonly wiring: Wiring,
    readonly pivot: boolean,
  ) {}

  start(frame: Frame, next: Next): void {
    let input: Values
    try {
      input = frame.inputFor(this.place, this.wiring)
    } catch (error) {
      return next(frame.fail(this.place, error, false))
    }
    const { run, strand } = frame
    // The `with` is user code, and may have cancelled the run.
    if (strand.stop !== undefined) return next(frame.refuse(this.place, strand.stop))
    const step = new StepRun(this, frame, input, next)
    run.steps.push(step)
    strand.watcher = step
    step.attempt()
  }
}

/** One step of one run: it makes the attempts at `run`, and is then the record that rollback reads. */
export class StepRun extends Attempts {
  hasResult = false
  output: unknown = undefined
  /** The error of the latest attempt that failed. */
  error: unknown = undefined
  /** How many attempts may have happened. */
  doubts = 0
  /** The error of the latest such attempt. */
  doubtedBy: unknown = undefined
  /** How many abandoned attempts have not settled. */
  stragglers = 0
  /** Its position among the steps that have ended, or 0 until it ends. */
  order = 0
  undone = false
  unresolved: Unresolved | undefined = undefined
  /** A person has said what became of it (rule 30), so attempts that are still running no longer count. */
  vouched = false
  /** Its worker says that an attempt which failed wants tidying up. */
  leftover = false
  /** How many attempts its undo and cleanup have had in rollbacks that they failed. */
  reversals = 0
  /** Why its result cannot be stored. */
  #unfit: Error | undefined = undefined
  /** Set by a rollback that found an attempt still running (rule 13). */
  onStraggler: ((result: { readonly output: unknown } | undefined) => void) | undefined = undefined
  /** How many times a step with this id was rolled back before. */
  readonly generation: number
  readonly #atOrAfterPivot: boolean
  #cancelRunOn: CancelTimer | undefined = undefined

  constructor(
    readonly op: StepOp,
    private readonly frame: Frame,
    input: Values,
    private next: Next,
  ) {
    super(frame.run, frame.environment, frame.idOf(op.place), "run", op.action.run, input)
    this.generation = frame.run.generations?.get(this.id) ?? frame.firstGeneration
    this.#atOrAfterPivot = op.pivot || frame.run.pivot !== undefined
  }

  get action(): ActionCode {
    return this.op.action
  }

  get name(): string {
    return this.op.place.name
  }

  get status(): StepReport["status"] {
    if (this.unresolved !== undefined) return this.unresolved.reason === "undoFailed" ? "undoFailed" : "inDoubt"
    if (this.undone) return "undone"
    if (this.hasResult) return "done"
    return this.doubts > 0 ? "inDoubt" : "failed"
  }

  /** Rule 3. The id is encoded so that the key is safe in a header or a URL. */
  get key(): string {
    return `${this.run.nonce}.${encodeURIComponent(this.id)}.${this.generation}`
  }

  get situation(): Situation {
    const { action, pivot } = this.op
    const { timed, parallel } = this.frame.strand
    return {
      action,
      pivot: pivot ? "at" : this.#atOrAfterPivot ? "after" : "before",
      timed: timed || (action.run.timeout ?? Infinity) < Infinity,
      parallel,
    }
  }

  /** Whether it matters to the outcome how an aborted attempt ends (rule 12). */
  get awaitsAborted(): boolean {
    return this.op.action.undo !== undefined || this.op.action.cleanup !== undefined || this.#atOrAfterPivot
  }

  get over(): boolean {
    return this.order !== 0
  }

  get stop(): Stop | undefined {
    return this.frame.strand.stop
  }

  override begin(attempt: Attempt): void {
    if (this.op.pivot) this.run.pivot ??= "started"
    super.begin(attempt)
  }

  /** Rule 1: the process died during the current attempt, which is now made again. */
  crashed(error: unknown): void {
    if (!this.hasResult) this.doubts++
    this.doubtedBy = error
  }

  /** Takes a person's word that no attempt is in doubt any more. */
  vouch(): void {
    this.vouched = true
    this.doubts = 0
  }

  protected get grace(): number {
    return this.awaitsAborted ? this.environment.grace : 0
  }

  protected mayCall(attempt: Attempt): boolean {
    if (this.order === 0) return true
    this.logFailed(attempt, this.frame.strand.stop?.error, false)
    return false
  }

  protected override inFlight(attempt: Attempt): void {
    super.inFlight(attempt)
    const { stop } = this.frame.strand
    if (stop !== undefined) this.onStop(stop)
  }

  onStop(stop: Stop): void {
    if (this.calling || this.order !== 0) return
    const attempt = this.current
    if (attempt === undefined) return this.#fail(stop.error, true)
    if (!isAbort(stop)) return
    const { undo, cleanup } = this.op.action
    // A result can be undone and doubt cannot, so a cancellation first lets such a step run on.
    if (stop.kind === "cancel" && undo !== undefined && cleanup === undefined && this.grace > 0) {
      const timer = { on: "runOn", step: this.id, attempt } as const
      this.#cancelRunOn ??= this.run.after(timer, this.environment, this.grace, () => this.abort(attempt, stop.error))
    } else this.abort(attempt, stop.error)
  }

  returned(attempt: Attempt, output: unknown, unfit?: Error): void {
    const first = !this.hasResult
    if (first) {
      this.hasResult = true
      this.output = output
      this.#unfit = unfit
      this.error = undefined
      this.doubts = 0
    }
    if (attempt === this.current) {
      this.release()
      this.#logWithoutStopping(attempt, output)
      const outOfTime = first && attempt.aborted && this.attempts >= (this.callable.retry?.attempts ?? 1)
      if (outOfTime && !this.#atOrAfterPivot) this.#fail((this.error = attempt.reason), true)
      else this.#succeed()
    } else {
      this.stragglers--
      this.#logWithoutStopping(attempt, output)
      if (this.order !== 0) this.onStraggler?.({ output })
      else if (this.current === undefined) this.#succeed()
    }
  }

  threw(
    attempt: Attempt,
    thrown: unknown,
    typed: boolean,
    verdict: Verdict = judge(thrown, typed, this.op.action.errors),
  ): void {
    const didNotHappen = verdict.final ?? (verdict.declared && !verdict.inDoubt)
    const inDoubt = attempt.aborted || this.op.pivot ? !didNotHappen : verdict.inDoubt
    this.leftover ||= verdict.leftover === true
    // A call that was never made leaves nothing to clean up.
    if (verdict.final && this.doubts === 0) this.attempts--
    if (attempt !== this.current) {
      this.stragglers--
      if (didNotHappen && !this.hasResult) this.doubts--
      this.logFailed(attempt, thrown, inDoubt)
      return this.onStraggler?.(undefined)
    }
    this.release()
    if (attempt.aborted && inDoubt) this.#attemptFailed(attempt, attempt.reason, true, true)
    else this.#attemptFailed(attempt, thrown, verdict.declared, inDoubt, verdict.final)
  }

  protected abandoned(attempt: Attempt): void {
    this.stragglers++
    this.#attemptFailed(attempt, attempt.reason, true, true)
  }

  #logWithoutStopping(attempt: Attempt, output: unknown): void {
    // A listener may cancel the run. What follows reads the strand's stop itself.
    this.calling = true
    this.logDone(attempt, output)
    this.calling = false
  }

  #attemptFailed(attempt: Attempt, error: unknown, declared: boolean, inDoubt: boolean, final = false): void {
    if (!this.hasResult) {
      this.error = error
      if (inDoubt) this.doubts++
    }
    if (inDoubt) this.doubtedBy = error
    this.calling = true
    this.logFailed(attempt, error, inDoubt)
    const { frame } = this
    const retriedByDefault = this.run.pivot === "done" && !frame.insideRetry && (inDoubt || !declared)
    const byDefault = this.run.host.recorder === undefined ? AFTER_PIVOT : DURABLY_AFTER_PIVOT
    const policy = this.callable.retry ?? (retriedByDefault ? byDefault : undefined)
    let again: boolean
    try {
      again = !final && !this.hasResult && this.mayRetry(policy, error)
    } catch (matcherError) {
      return this.#fail(matcherError, false)
    }
    this.calling = false
    if (this.hasResult) this.#succeed()
    else if (!again) this.#fail(error, declared)
    else if (frame.strand.stop === undefined) this.retry(policy ?? RUN_DEFAULTS, error)
    else this.#fail(frame.strand.stop.error, true)
  }

  #succeed(): void {
    const { frame, op } = this
    const { stop } = frame.strand
    if (isAbort(stop) && !this.#atOrAfterPivot) return this.#fail(stop.error, true)
    if (op.pivot) this.run.pivot = "done"
    try {
      if (this.#unfit !== undefined) throw this.#unfit
      frame.receive(op.place, this.output, op.wiring.into)
    } catch (error) {
      return this.#end(new Failure((this.error = error), false, this.id))
    }
    this.#end(undefined)
  }

  #fail(error: unknown, declared: boolean): void {
    if (this.op.pivot && this.doubts > 0) this.run.pivot = "inDoubt"
    const { stop } = this.frame.strand
    this.#end(isAbort(stop) ? new Failure(stop.error, true, this.id) : new Failure(error, declared, this.id))
  }

  #end(ending: Ending): void {
    const { strand } = this.frame
    this.clearTimer()
    this.#cancelRunOn?.()
    this.order = ++this.run.ended
    strand.watcher = undefined
    strand.trail.push(this)
    // The trail keeps this step for as long as the run lasts, and must not keep the block around it too.
    const { next } = this
    this.next = ignore
    next(ending)
  }
}

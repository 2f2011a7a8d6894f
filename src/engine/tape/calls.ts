import type { Attempt } from "../../runtime/attempt.js"
import { Cancelled, InDoubt } from "../../runtime/errors.js"
import { judge, withoutStack } from "../../runtime/failure.js"
import type { Result } from "../../runtime/host.js"
import { isValues } from "../../runtime/model.js"
import { Queue, type Ticket } from "../../runtime/queue.js"
import { type Fold, isInFold, type Remedy } from "../../runtime/recorder.js"
import { StepRun } from "../../runtime/step.js"
import { isAbort } from "../../runtime/strand.js"
import { fieldsOf } from "../../runtime/values.js"
import type { Unresolved } from "../../types/outcome.js"
import { decode, encode, encodeError, storablePart } from "../codec.js"
import { type Entry, idOf, type Key, type Settled, type Started } from "../entries.js"
import { MAX_CRASHES, MAX_LOG_ENTRIES, MAX_LOG_SIZE, MAX_PAYLOAD } from "../limits.js"
import type { Reel } from "./keeper.js"

export interface OpenCall {
  readonly key: Key
  readonly attempt: Attempt
  /** Whether the interpreter takes it to be in flight. */
  begun: boolean
  /** Whether an earlier start of it gave no answer, or none that rules it out. */
  inDoubt: boolean
  /** Whether it is a remote call that was sent before, so that only its worker can say what became of it. */
  isAskedAgain: boolean
  /** How many times it has started since a person last looked. */
  starts: number
  /** The failure that a remedy took back. */
  error: unknown
  /** Its places among the calls that this process has started, and among those that it repeats. */
  started: Ticket<OpenCall> | undefined
  repeated: Ticket<OpenCall> | undefined
  /** Arms its time-outs. Missing once it is really running. */
  onRunning: (() => void)[] | undefined
}

const RESOLVED = Promise.resolve()

const isAwaited = ({ attempt }: OpenCall): boolean => attempt.series.current === attempt

const stepOf = ({ attempt: { series } }: OpenCall): StepRun | undefined =>
  series instanceof StepRun ? series : undefined

const died = ({ key }: OpenCall): InDoubt =>
  withoutStack(() => new InDoubt(`The process died during the ${key.on} of "${key.step}".`))

const notMade = (error: unknown, declared: boolean): Result => ({
  ok: false,
  error,
  typed: false,
  verdict: { declared, inDoubt: false, final: true },
})

const unfitError = (message: string): Error => withoutStack(() => new TypeError(message))

/** The calls of a run's actions. None is made until the intent to make it is stored (rule 25). */
export class Calls {
  readonly #open = new Map<Attempt, OpenCall>()
  /** Those that a replay has asked for, by key. */
  readonly #replayed = new Map<string, OpenCall>()
  /** Those that this process has not started. */
  readonly waiting = new Set<OpenCall>()
  readonly #started = new Queue<OpenCall>()
  /** Those of them that an earlier process had started too. */
  readonly #repeated = new Queue<OpenCall>()

  constructor(private readonly reel: Reel) {}

  /** Whether the run waits for a call of this process. A straggler does not count. */
  get working(): boolean {
    return this.#started.some(isAwaited)
  }

  /** Whether the end of any call of this process still matters, as that of a straggler with an undo does. */
  get matter(): boolean {
    return this.#started.some((call) => isAwaited(call) || stepOf(call)?.awaitsAborted === true)
  }

  /** Whether it waits for a call that an earlier process died in. */
  get repeating(): boolean {
    return this.#repeated.some((call) => call.starts > 1 && isAwaited(call))
  }

  of(attempt: Attempt): OpenCall | undefined {
    return this.#open.get(attempt)
  }

  request(attempt: Attempt): void {
    const { reel } = this
    const key = reel.nextKey(attempt.series.phase, attempt.series.id)
    const call = {
      key,
      attempt,
      begun: false,
      inDoubt: false,
      isAskedAgain: false,
      starts: 0,
      error: undefined,
      started: undefined,
      repeated: undefined,
      onRunning: [],
    }
    this.#open.set(attempt, call)
    if (!reel.replaying && reel.keeper.mayCall(0)) return this.#start(call, undefined)
    this.waiting.add(call)
    if (!reel.replaying) return
    this.#replayed.set(idOf(key), call)
    if (reel.history.starts.has(idOf(key))) this.#begin(call)
  }

  /** Starts what may start now, and lets go of what the run no longer wants. */
  advance(): void {
    for (const call of this.waiting) {
      if (call.begun ? isAwaited(call) : !call.attempt.series.over) {
        if (this.reel.keeper.mayCall(call.starts)) this.#start(call, true)
      } else if (call.begun) this.#settle(call, { ok: false, error: died(call), typed: false })
      else this.#close(call)
    }
  }

  #begin(call: OpenCall): void {
    if (call.begun) return
    call.begun = true
    call.attempt.series.begin(call.attempt)
  }

  #count(call: OpenCall): void {
    // A worker answers a repeat from its record, and a remote step cannot kill this process.
    const isRemote = call.attempt.series.action.command !== undefined
    if (isRemote) call.isAskedAgain ||= call.inDoubt
    else if (call.inDoubt) stepOf(call)?.crashed(died(call))
    call.inDoubt = true
    call.starts = isRemote ? 1 : call.starts + 1
    this.#begin(call)
  }

  #start(call: OpenCall, late: true | undefined): void {
    const { key, attempt } = call
    const { on, step, nth } = key
    const pivot = stepOf(call)?.op.pivot || undefined
    const isFirst = !call.inDoubt
    if (late) this.waiting.delete(call)
    call.started = this.#started.push(call)
    const { name } = attempt.series.callable
    this.reel.record({ type: "started", on, step, nth, name, attempt: attempt.number, late, pivot })
    if (call.starts > 0) call.repeated = this.#repeated.push(call)
    this.#count(call)
    this.reel.keeper.whenStored(() => this.#perform(call, isFirst))
  }

  #perform(call: OpenCall, isFirst: boolean): void {
    const { attempt, onRunning } = call
    const { reel } = this
    if (call.started === undefined) return
    const settle = (result: Result): void => reel.input(() => this.#settle(call, result))
    const stop = isFirst ? stepOf(call)?.stop : undefined
    if (isAbort(stop)) return settle(notMade(stop.error, true))
    if (reel.keeper.full && call.key.on === "run") {
      const limits = `${MAX_LOG_ENTRIES} entries or ${MAX_LOG_SIZE} characters`
      const message = `The log of this run has reached its limit of ${limits}, so "${call.key.step}" did not start.`
      return settle(notMade(new RangeError(message), false))
    }
    attempt.perform(settle)
    call.onRunning = undefined
    // A promise that has already settled reports before this microtask, and so never pays for a timer.
    if (onRunning?.length) void RESOLVED.then(() => onRunning.forEach((arm) => arm()))
  }

  #settle(call: OpenCall, result: Result): void {
    if (!result.ok && this.reel.keeper.isCutShort?.(result.error)) return this.#unstart(call)
    if (!this.#close(call)) return
    const { attempt } = call
    const { on, step, nth } = call.key
    const forward = stepOf(call)
    if (!result.ok) {
      const { error, typed } = result
      let verdict = result.verdict ?? judge(error, typed, forward?.op.action.errors ?? [])
      const isWorkers = result.verdict !== undefined && !verdict.final
      if (call.isAskedAgain && !isWorkers) verdict = { declared: verdict.declared, inDoubt: true }
      this.reel.record(Object.assign({ type: "failed", on, step, nth, value: encodeError(error) } as const, verdict))
      attempt.settle({ ok: false, error, typed, verdict })
    } else if (forward === undefined || result.value === undefined) {
      this.reel.record({ type: "done", on, step, nth })
      attempt.settle(result)
    } else this.#keep(call, forward, result.value)
  }

  /** The run goes on with a copy, which is what it would find after a crash (rule 27). */
  #keep({ attempt, key: { on, step, nth } }: OpenCall, { op }: StepRun, given: unknown): void {
    let output = given
    let value: string
    try {
      if (op.wiring.into === undefined && isValues(given)) output = fieldsOf(given)
      value = encode(output)
    } catch (error) {
      const unfit = `The result of "${step}" cannot be stored: ${(error as Error).message}.`
      value = encode(storablePart(output, MAX_PAYLOAD, true), Infinity)
      this.reel.record({ type: "done", on, step, nth, unfit, value })
      return attempt.settle({ ok: true, value: given, unfit: unfitError(unfit) })
    }
    this.reel.record({ type: "done", on, step, nth, value })
    attempt.settle({ ok: true, value: decode(value, op.action.errors) })
  }

  #unstart(call: OpenCall): void {
    if (call.started !== undefined) this.#started.remove(call.started)
    if (call.repeated !== undefined) this.#repeated.remove(call.repeated)
    call.started = call.repeated = undefined
  }

  #close(call: OpenCall): boolean {
    if (call.started === undefined) this.waiting.delete(call)
    else this.#unstart(call)
    if (this.#replayed.size > 0) this.#replayed.delete(idOf(call.key))
    return this.#open.delete(call.attempt)
  }

  /** Gives `false` if the run has not asked for this call. */
  replay(entry: Started | Settled): boolean {
    const call = this.#replayed.get(idOf(entry))
    if (call === undefined || (!call.begun && call.attempt.series.over)) return false
    if (entry.type === "started") {
      if ((entry.pivot ?? false) !== (stepOf(call)?.op.pivot ?? false)) return false
      this.#count(call)
    } else {
      if (!call.begun) return false
      this.#close(call)
      const value = entry.value === undefined ? undefined : decode(entry.value, stepOf(call)?.op.action.errors)
      call.attempt.settle(
        entry.type === "failed"
          ? { ok: false, error: value, typed: false, verdict: entry }
          : { ok: true, value, unfit: entry.unfit === undefined ? undefined : unfitError(entry.unfit) },
      )
    }
    return true
  }

  /** Whether a call with this `step.key` is open, and this process has yet to make it. */
  isAboutToAsk(key: string): boolean {
    for (const { attempt, onRunning } of this.#open.values()) if (onRunning && attempt.series.key === key) return true
    return false
  }

  isAsked(entry: Entry): boolean {
    return entry.type === "started" && this.#replayed.get(idOf(entry))?.attempt.series.over === false
  }

  /** For a failure that a remedy took back. */
  passOver(entry: Extract<Settled, { readonly type: "failed" }>): void {
    const call = this.#replayed.get(idOf(entry))
    if (call === undefined) return
    call.inDoubt = entry.inDoubt || !(entry.final ?? entry.declared)
    call.attempt.renew()
    call.error = decode(entry.value, stepOf(call)?.op.action.errors)
  }

  /** Rule 30, for a call that is still open. Unless it is settled here, it is made again. */
  remedy(remedy: Remedy): void {
    for (const call of this.#open.values()) call.starts = 0
    if (remedy.step === undefined) return
    const call = [...this.#open.values()].find((open) => open.key.step === remedy.step && isAwaited(open))
    if (call === undefined) return
    const step = stepOf(call)
    step?.vouch()
    call.inDoubt = false
    const isDone = remedy.as === "done"
    if (step === undefined ? isDone : !isDone && step.situation.pivot === "after") return
    this.#close(call)
    if (step === undefined || isDone) return call.attempt.settle({ ok: true, value: remedy.output })
    const absent = withoutStack(() => new Cancelled(`"${remedy.step}" was resolved as ${remedy.as}.`))
    call.attempt.settle(notMade(call.error ?? absent, call.error === undefined))
  }

  /** The calls that have killed too many processes (rule 25). */
  get deadly(): Unresolved[] {
    return [...this.waiting]
      .filter((call) => call.starts >= MAX_CRASHES && isAwaited(call))
      .map(({ key: { on, step } }) => ({
        step,
        reason: on === "run" ? "inDoubt" : "undoFailed",
        error: withoutStack(() => new InDoubt(`The process died ${MAX_CRASHES} times in the ${on} of "${step}".`)),
      }))
  }

  forget(fold: Fold): void {
    for (const call of this.#open.values()) if (isInFold(fold, call.key.step)) this.#close(call)
  }
}

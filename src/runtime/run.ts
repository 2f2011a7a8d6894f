import * as Context from "effect/Context"
import * as Exit from "effect/Exit"
import type { Place } from "../plan/ids.js"
import type { LogEntry, RunOptions } from "../types/events.js"
import type { Outcome, RolledBackOutcome, StepReport, StuckOutcome, Unresolved, Waiting } from "../types/outcome.js"
import { Aftermath } from "./aftermath.js"
import type { Attempt } from "./attempt.js"
import { inThisContext } from "./blocks/fibers.js"
import type { Entry } from "./entry.js"
import { type CancelTimer, Environment } from "./environment.js"
import { Cancelled, type RolledBack, type Stuck } from "./errors.js"
import { Failure, rejectionOf, withoutStack } from "./failure.js"
import { Frame } from "./frame.js"
import type { Host } from "./host.js"
import type { Claim } from "./locks.js"
import { type AwaitedEvent, Mailbox } from "./mailbox.js"
import { type Body, type Ending, NO_VALUES, type Values } from "./model.js"
import { refusalOf } from "./options.js"
import type { Remedy, Timer } from "./recorder.js"
import { reportsOf } from "./reports.js"
import { reopen, rollBack } from "./rollback.js"
import type { Layers } from "./services.js"
import { unwatchSignal, watchSignal } from "./signals.js"
import { type Stop, Strand } from "./strand.js"
import { hasSdk } from "./telemetry/sdk.js"
import { tracerIn } from "./telemetry/spans.js"
import { Telemetry } from "./telemetry/telemetry.js"
import { ignore, tellSafely } from "./values.js"
import { walk } from "./walk.js"

/** A browser has no `randomUUID` on a page that is served over plain HTTP. */
const randomId = (): string =>
  crypto.randomUUID?.() ??
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(16).padStart(8, "0")).join("")

/** A compiled flow. It holds no state of any run. */
export interface Program {
  readonly entry: Entry
  readonly body: Body
  /** The events that it waits for, by name. */
  readonly events: ReadonlyMap<string, AwaitedEvent>
}

export const IN_MEMORY: Host = { context: Context.empty(), reports: true }

const BARE = new Environment(IN_MEMORY.context)
BARE.shared = true

const INPUT: Place = { id: "input", idInTurn: "input", name: "input" }

/** One run of a flow: its log, its way from a failure to an outcome, and its cancellation. */
export class Run {
  /** Every step that started, and every failure outside a step, in order. */
  steps: StepReport[] = []
  unresolved: Unresolved[] = []
  /** How many events it has taken. */
  received = 0
  /** The durable `repeat`s that a `retry` block may run again, and whether each has folded any turns. */
  repeats: Map<string, boolean> | undefined = undefined
  /** How many steps have ended. */
  ended = 0
  /** How many times a block has rolled back each step. */
  generations: Map<string, number> | undefined = undefined
  pivot: "started" | "done" | "inDoubt" | undefined = undefined
  /** An undo failed under `onUndoFailure: "halt"`. */
  halted = false
  /** Whether anybody reads the log's entries. If not, none is made. */
  observed: boolean
  /** The same, for the entries of each call's start and end. */
  callsObserved: boolean
  /** Set if it reports for itself. */
  telemetry: Telemetry | undefined = undefined
  layers: Layers | undefined = undefined
  claim: Claim | undefined = undefined
  outcome: Outcome<Values> | undefined = undefined
  /**
   * True while a promise's callback waits to make the next call itself. An action that is called from there throws
   * errors with a short stack, which reads better and takes half the time to capture.
   */
  unwinding = false
  #deferred: Attempt | undefined = undefined
  readonly #frame: Frame
  #options: RunOptions | undefined = undefined
  #decided = false
  /** Why it is rolling back. */
  #failure: Failure | undefined = undefined
  #halt: ((stop: Stop) => void) | undefined = undefined
  #id: string | undefined = undefined
  #nonce: string | undefined = undefined
  #mailbox: Mailbox | undefined = undefined
  #aftermath: Aftermath | undefined = undefined

  constructor(
    readonly program: Program,
    readonly host: Host,
    private readonly onEnd: (outcome: Outcome<Values>) => void,
  ) {
    this.observed = host.observe !== undefined
    this.callsObserved = this.observed && !host.skipsCalls
    const environment = host.context === BARE.context ? BARE : new Environment(host.context)
    this.#frame = new Frame(this, new Strand(), environment, NO_VALUES)
  }

  get id(): string {
    return (this.#id ??= randomId())
  }

  /** The random part of every key of this run. The id cannot serve: a caller may use it twice. */
  get nonce(): string {
    return (this.#nonce ??= this.host.recorder?.nonce ?? randomId())
  }

  get mailbox(): Mailbox {
    return (this.#mailbox ??= new Mailbox())
  }

  get aftermath(): Aftermath {
    return (this.#aftermath ??= new Aftermath())
  }

  start(input: unknown, options: RunOptions | undefined): void {
    const frame = this.#frame
    const { entry, body } = this.program
    const finish = (ending: Ending): void => this.#finish(ending)
    if (options !== undefined) {
      const refusal = refusalOf(entry.flow, options)
      if (refusal !== undefined) return finish(frame.fail(INPUT, refusal, true))
      this.#adopt(options)
    }
    const { context } = this.host
    if (context !== IN_MEMORY.context || hasSdk()) this.#watch(context)
    if (this.observed) this.emit({ type: "runStarted", input })
    entry.enter(frame, INPUT, input, (refused) => {
      if (refused !== undefined) return finish(refused)
      if (frame.environment.context !== context) this.#watch(frame.environment.context)
      walk(body, frame, finish)
    })
  }

  #adopt({ id, signal, onEvent }: RunOptions): void {
    this.#options = { signal, onEvent }
    this.#id = id
    if (onEvent !== undefined) this.observed = this.callsObserved = true
    if (signal?.aborted) this.cancel(signal.reason)
    else if (signal !== undefined) {
      this.expectCancel()
      watchSignal(signal, this)
    }
  }

  /** To be called where the run starts, if it may be cancelled from elsewhere. */
  expectCancel(): void {
    this.#halt ??= inThisContext((stop) => this.#frame.strand.halt(stop))
  }

  /** A tracer that the flow provides is known only once its layers are built. It replaces one that has ended no span. */
  #watch(context: Context.Context<never>): void {
    const { host } = this
    if (!host.reports || (this.telemetry !== undefined && tracerIn(context) === tracerIn(host.context))) return
    this.telemetry = Telemetry.of(context, this.program.entry.flow, this)
    this.telemetry?.beginInCaller()
    this.observed ||= this.telemetry !== undefined
  }

  defer(attempt: Attempt): boolean {
    if (!this.unwinding || this.host.recorder !== undefined) return false
    this.unwinding = false
    this.#deferred = attempt
    return true
  }

  takeDeferred(): Attempt | undefined {
    const attempt = this.#deferred
    this.unwinding = false
    this.#deferred = undefined
    return attempt
  }

  /** Asks user code for something that a recovered run must find the same. */
  recall<A>(on: string, step: string, compute: () => A): A {
    const { recorder } = this.host
    return recorder === undefined ? compute() : recorder.recall(on, step, compute)
  }

  after(timer: Timer, environment: Environment, millis: number, fire: () => void): CancelTimer {
    return this.host.recorder?.after(timer, environment, millis, fire) ?? environment.after(millis, fire)
  }

  emit(entry: LogEntry): void {
    this.host.observe?.(entry)
    if (this.host.recorder?.replaying) return
    if (entry.type === "retrying") this.telemetry?.retrying(entry)
    else if (entry.type === "runEnded") this.telemetry?.ended(entry.outcome)
    const onEvent = this.#options?.onEvent
    if (onEvent !== undefined) tellSafely(onEvent, { runId: this.id, flow: this.program.entry.flow, ...entry })
  }

  awaited(event: string): AwaitedEvent | undefined {
    return this.#mailbox?.expected(event) ?? this.program.events.get(event)
  }

  /** The wait that it has reached, if any. */
  get waiting(): Waiting<Values> | undefined {
    const waiter = this.#mailbox?.firstWaiter
    return waiter && { status: "waiting", context: waiter.context, waitingFor: waiter.event }
  }

  get cancellable(): boolean {
    return !this.#decided && this.pivot === undefined && this.#frame.strand.stop === undefined
  }

  get rollingBack(): boolean {
    return this.#failure !== undefined
  }

  /** Says whether the run is rolling back, or will, because it was cancelled. */
  cancel(reason?: unknown): boolean {
    const { strand } = this.#frame
    if (!this.cancellable) return strand.stop !== undefined && this.outcome === undefined
    const cause = reason === undefined ? undefined : { cause: reason }
    const stop: Stop = { kind: "cancel", error: withoutStack(() => new Cancelled("The run was cancelled.", cause)) }
    if (this.#halt === undefined) strand.halt(stop)
    else this.#halt(stop)
    return true
  }

  /** What `run` and `effect` fail with. */
  errorFor(outcome: RolledBackOutcome<unknown> | StuckOutcome): RolledBack | Stuck {
    return rejectionOf(this.program.entry.flow, outcome, this.pivot === "inDoubt")
  }

  /** Goes on with a rollback that got stuck (rule 30). */
  resume(remedy: Remedy): void {
    this.outcome = undefined
    reopen(this.#frame, 0, remedy)
    this.#rollBack(this.#failure!)
  }

  /** Frees what a durable run holds in this process, which will not go on with it. */
  abandon(): void {
    this.layers?.release(this.host.context, Exit.interrupt(), ignore)
  }

  #finish(ending: Ending): void {
    this.#decided = true
    const frame = this.#frame
    const { stop } = frame.strand
    // A cancellation that was accepted holds even if no step was left to notice it.
    const failure =
      ending instanceof Failure ? ending : stop && new Failure(stop.error, true, this.steps.at(-1)?.id ?? INPUT.id)
    if (failure === undefined) this.#end({ status: "committed", context: frame.context, steps: this.#reports() })
    else if (this.pivot === "done" || this.pivot === "inDoubt") {
      this.#leaveInPlace(failure, this.pivot === "done" ? "afterPivot" : "inDoubt")
      this.#endWith(failure)
    } else this.#rollBack(failure)
  }

  #rollBack(failure: Failure): void {
    this.#failure = failure
    rollBack(this.#frame, 0, failure, "run", () => this.#endWith(failure))
  }

  /** Rules 22 and 23: nothing is undone, and each step that failed and that no block absorbed is left over. */
  #leaveInPlace(failure: Failure, reason: Unresolved["reason"]): void {
    const { unresolved } = this
    const { trail } = this.#frame.strand
    const error = reason === "inDoubt" ? trail.at(-1)!.doubtedBy : failure.error
    if (!unresolved.some(({ step }) => step === failure.at)) unresolved.push({ step: failure.at, reason, error })
    for (const step of trail) {
      if (step.hasResult || step.unresolved !== undefined || step.id === failure.at) continue
      unresolved.push({ step: step.id, reason, error: step.error })
    }
  }

  #endWith({ reported: error, at: failedAt }: Failure): void {
    const { unresolved } = this
    const steps = this.#reports()
    this.#end(
      unresolved.length === 0
        ? { status: "rolledBack", error, failedAt, steps }
        : { status: "stuck", error, failedAt, steps, unresolved },
    )
  }

  #reports(): StepReport[] {
    return reportsOf(this.steps, this.generations !== undefined)
  }

  #end(outcome: Outcome<Values>): void {
    this.outcome = outcome
    const signal = this.#options?.signal
    if (signal !== undefined) unwatchSignal(signal, this)
    if (this.observed) this.emit({ type: "runEnded", outcome })
    if (outcome.status !== "stuck" || this.host.recorder === undefined) return this.#report(outcome)
    // A durable run may yet be resumed, and keeps its services.
    this.#leave(outcome)
    this.#aftermath?.begin(ignore)
  }

  #report(outcome: Outcome<Values>): void {
    const { layers } = this
    const aftermath = this.#aftermath
    if (layers === undefined && aftermath === undefined) return this.#leave(outcome)
    const exit = outcome.status === "committed" ? Exit.void : Exit.fail(this.errorFor(outcome))
    if (aftermath === undefined) return layers?.release(this.host.context, exit, () => this.#leave(outcome))
    // A straggler may never settle, so the outcome does not wait for it. The services that its undo needs do.
    this.#leave(outcome)
    aftermath.begin(() => layers?.release(this.host.context, exit, ignore))
  }

  /** After the layers, whose finalizers may still write what the next holder of the keys will read. */
  #leave(outcome: Outcome<Values>): void {
    this.claim?.release()
    this.onEnd(outcome)
  }
}

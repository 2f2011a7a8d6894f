import { createHash } from "node:crypto"
import type { Question } from "../../runtime/ask.js"
import type { Attempt } from "../../runtime/attempt.js"
import type { CancelTimer, Environment } from "../../runtime/environment.js"
import type { Host } from "../../runtime/host.js"
import type { Claim } from "../../runtime/locks.js"
import type { ErrorClass, Values } from "../../runtime/model.js"
import { type Fold, type Impasse, isInFold, type Recorder, type Remedy, type Timer } from "../../runtime/recorder.js"
import { type Program, Run } from "../../runtime/run.js"
import { StepRun } from "../../runtime/step.js"
import { ignore } from "../../runtime/values.js"
import type { LogEntry, RunOptions } from "../../types/events.js"
import type { Outcome, StuckOutcome } from "../../types/outcome.js"
import { decode, encodeError, tryEncode } from "../codec.js"
import { type Entry, type Fact, idOf, type Key, type Message, type Reopening } from "../entries.js"
import { History } from "../history.js"
import { encodeOutcome } from "../outcomes.js"
import { Calls } from "./calls.js"
import { Decisions } from "./decisions.js"
import type { Keeper, Reel } from "./keeper.js"
import { Timers } from "./timers.js"

export interface TapeSettings extends Pick<Host, "context" | "intercept" | "awaits" | "observe" | "telemetry"> {
  readonly program: Program
  readonly classes: readonly ErrorClass[]
  readonly id: string
  readonly onEvent?: RunOptions["onEvent"]
  /** Resolves once the run holds its keys, which are in the log by then. */
  readonly untilKeys: () => Promise<void>
}

type Begun = Extract<Fact, { readonly type: "begun" }>

/** Shared by all fresh runs. */
const NO_HISTORY = new History([])

// Of a fixed length and alphabet, whatever a user's key holds. JSON keeps lone surrogates apart.
const hashOf = (key: string): string => createHash("sha256").update(JSON.stringify(key)).digest("base64url")

/**
 * The recorder of one run in one process. It begins by replaying; `goLive` makes it record. A fresh run is one whose
 * log has only its input.
 */
export class Tape implements Recorder, Reel {
  replaying = true
  isPast = false
  readonly nonce: string
  readonly history: History
  readonly classes: readonly ErrorClass[]
  readonly origins = new Map<unknown, Key>()
  readonly run: Run
  readonly calls: Calls = new Calls(this)
  readonly timers: Timers = new Timers(this)
  readonly decisions: Decisions = new Decisions(this)
  /** An outcome that the log does not have yet. */
  unlogged: Outcome<Values> | undefined = undefined
  readonly #begun: Begun
  /** How many keys have been given out, by step and then by `on`. */
  readonly #counts = new Map<string, Record<string, number>>()
  /** What a replay worked out that the log lacks. It is written only if the whole log fits. */
  #unwritten: Fact[] = []
  /** The impasse that each step is caught in. */
  readonly #impasses = new Map<string, Key>()
  /** The impasses at which a replay waits for a remedy. */
  readonly #held: { readonly until: object; readonly resume: (remedy: Remedy) => void }[] = []
  readonly #inputs: (() => void)[] = []
  #reported: Outcome<Values> | undefined = undefined
  #stopped = false

  constructor(
    readonly keeper: Keeper,
    entries: readonly Entry[],
    private readonly settings: TapeSettings,
  ) {
    const { context, intercept, awaits, telemetry, program } = settings
    this.#begun = entries[0] as Begun
    this.history = entries.length > 1 ? new History(entries) : NO_HISTORY
    this.nonce = this.#begun.nonce
    this.classes = settings.classes
    const locks = { claim: (keys: readonly string[]) => this.#claim(keys) }
    const host = {
      context,
      intercept,
      awaits,
      telemetry,
      locks,
      recorder: this,
      skipsCalls: settings.observe === undefined,
      observe: (entry: LogEntry) => this.#observe(entry),
    }
    this.run = new Run(program, host, (outcome) => {
      this.unlogged = this.#reported = outcome
      if (!this.replaying) this.input(() => this.#logEnd())
    })
  }

  /** Whether anything of the run is under way in this process, so that it cannot be put aside. */
  get busy(): boolean {
    const { outcome } = this.run
    return this.calls.matter || this.decisions.working || (outcome !== undefined && outcome !== this.#reported)
  }

  start(): void {
    const { id, onEvent, classes } = this.settings
    this.run.start(decode(this.#begun.value, classes), { id, onEvent })
  }

  /** Starts a run that has nothing to replay. */
  startLive(): void {
    this.replaying = false
    this.timers.arm()
    this.input(() => this.start())
  }

  /** Ends the replay. `first` reaches the run before it goes on. */
  goLive(first: readonly Message[]): void {
    this.replaying = this.isPast = false
    this.input(() => {
      for (const fact of this.#unwritten) this.record(fact)
      this.#unwritten = []
      this.#logEnd()
      for (const message of first) this.#take(message)
      this.timers.arm()
      this.decisions.goLive()
    })
  }

  /** Nothing more reaches the run, and nothing more is recorded. */
  stop(): void {
    if (this.#stopped) return
    this.#stopped = true
    this.timers.disarm(true)
    if (this.run.outcome === undefined || this.run.outcome.status === "stuck") this.run.abandon()
  }

  input(give: () => void): void {
    const inputs = this.#inputs
    if (this.#stopped || inputs.push(give) > 1) return
    for (let index = 0; index < inputs.length && !this.#stopped; index++) {
      inputs[index]!()
      if (index === inputs.length - 1 && this.calls.waiting.size > 0) this.calls.advance()
    }
    inputs.length = 0
    if (!this.#stopped) this.keeper.turned()
  }

  /** Lets the calls start that the keeper held back. */
  advance(): void {
    if (!this.replaying) this.input(ignore)
  }

  record(fact: Fact): void {
    if (this.replaying) this.#unwritten.push(fact)
    else this.keeper.append(fact)
  }

  nextKey(on: string, step: string): Key {
    let counts = this.#counts.get(step)
    if (counts === undefined) this.#counts.set(step, (counts = {}))
    return { on, step, nth: (counts[on] = (counts[on] ?? 0) + 1) }
  }

  /** Records a message that has been checked, and lets it reach the run. `at` is when it was accepted. */
  receive(message: Message, at: number): void {
    if (message.type === "event") this.timers.catchUp(at)
    this.input(() => this.#take(message))
  }

  #take(message: Message): void {
    if (message.type === "cancelled" && !this.run.cancellable) return
    this.record(message)
    this.deliver(message)
  }

  /** Tells `then` whether the run rolls back for it. */
  cancel(reason: unknown, then: (accepted: boolean) => void): void {
    this.input(() => {
      // A run that cannot be cancelled only says whether it already was.
      const accepted = this.run.cancellable || this.run.cancel()
      this.#take({ type: "cancelled", value: encodeError(reason) })
      then(accepted)
    })
  }

  deliver(message: Message): void {
    const { run, classes } = this
    if (message.type === "event")
      return run.mailbox.post(
        message.name,
        { payload: decode(message.value, classes), unread: message.unread },
        undefined,
      )
    if (message.type === "cancelled") return void run.cancel(decode(message.value, classes))
    const remedy =
      message.type === "retried" ? {} : { step: message.step, as: message.as, output: decode(message.value, classes) }
    for (const { until, resume } of this.#held) if (until === message) resume(remedy)
    if (run.outcome?.status !== "stuck" || !run.rollingBack) return this.calls.remedy(remedy)
    this.unlogged = undefined
    run.resume(remedy)
  }

  call(attempt: Attempt): void {
    this.calls.request(attempt)
  }

  ask(question: Question): void {
    this.decisions.ask(question)
  }

  recall<A>(on: string, step: string, compute: () => A): A {
    return this.decisions.recall(on, step, compute)
  }

  adapt(step: string, context: Values, compute: () => Values): Values {
    return this.decisions.adapt(step, context, compute)
  }

  after(timer: Timer, environment: Environment, millis: number, fire: () => void): CancelTimer {
    return this.timers.set(timer, timer.attempt && this.calls.of(timer.attempt), environment, millis, fire)
  }

  holdAt(impasse: Impasse, resume: (remedy: Remedy) => void): boolean {
    const key = this.nextKey(impasse.on, impasse.step)
    const until = this.history.remedies.get(idOf(key))
    if (until !== undefined) return this.#held.push({ until, resume }) > 0
    if (!this.history.decisions.has(idOf(key))) this.record({ type: "decided", ...key })
    if (impasse.on === "exhausted") this.origins.set(impasse.error, key)
    else for (const step of impasse.steps) this.#impasses.set(step, key)
    return false
  }

  foldAt(step: string, turn: number): Fold | undefined {
    const stored = this.replaying ? this.history.folds.get(`${turn} ${step}`) : undefined
    return stored && { ...stored, gave: decode(stored.value, this.classes) as Values }
  }

  fold(fold: Fold): boolean {
    const { step, from, to, gave } = fold
    const value = tryEncode(gave)
    if (value === undefined) return false
    this.keeper.forget(fold)
    this.record({ type: "folded", step, from, to, value })
    this.calls.forget(fold)
    for (const id of this.#counts.keys()) if (isInFold(fold, id)) this.#counts.delete(id)
    for (const [error, key] of this.origins) if (isInFold(fold, key.step)) this.origins.delete(error)
    return true
  }

  #claim(keys: readonly string[]): Claim {
    const isLogged = this.history.entries.some(({ type }) => type === "keys")
    if (keys.length > 0 && !isLogged) this.record({ type: "keys", keys: keys.map(hashOf) })
    return { granted: keys.length > 0 || isLogged ? this.settings.untilKeys() : undefined, release: ignore }
  }

  #observe(entry: LogEntry): void {
    // What has been undone because of a failure stays undone, so that failure cannot be taken back.
    if (entry.type === "rollingBack") this.origins.delete(entry.error)
    if (this.replaying) return
    if (entry.type === "received") this.record({ type: "received", step: entry.step, event: entry.event })
    else if (entry.type === "rollingBack" && entry.scope === "run")
      this.record({ type: "rollingBack", step: entry.step })
    else if (entry.type === "retrying") this.keeper.retrying?.(entry)
    this.settings.observe?.(entry)
  }

  #logEnd(): void {
    const outcome = this.unlogged
    if (outcome === undefined) return
    this.unlogged = undefined
    const { status } = outcome
    const way = status !== "stuck" ? undefined : this.run.rollingBack ? "back" : "forward"
    const reopens = way === "forward" ? this.#reopenings(outcome as StuckOutcome) : undefined
    this.keeper.ended({ type: "ended", status, way, reopens, value: encodeOutcome(outcome) }, outcome)
  }

  #reopenings({ unresolved }: StuckOutcome): Reopening[] {
    return unresolved.map(({ step, error }) => {
      const impasse = this.#impasses.get(step)
      if (impasse !== undefined) return { step, keys: [impasse] }
      const report = this.run.steps.findLast(({ id }) => id === step)
      const isRolledBack = report instanceof StepRun && report.generation < (this.run.generations?.get(step) ?? 0)
      const failed = report instanceof StepRun && !isRolledBack && (!report.hasResult || report.error !== undefined)
      const nth = failed ? this.#counts.get(step)!.run! : 0
      const ofCall = nth === 0 ? [] : ["run", "run limit", "run grace"].map((on) => ({ on, step, nth }))
      const origin = this.origins.get(error)
      return { step, keys: origin === undefined ? ofCall : [...ofCall, origin] }
    })
  }
}

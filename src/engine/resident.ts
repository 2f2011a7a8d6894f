import { Closed } from "../runtime/errors.js"
import { causesOf } from "../runtime/failure.js"
import type { Values } from "../runtime/model.js"
import type { Fold } from "../runtime/recorder.js"
import { Telemetry } from "../runtime/telemetry/telemetry.js"
import type { Outcome, Waiting } from "../types/outcome.js"
import type { Application, Birth } from "./application.js"
import { Chores, type Worked } from "./chores.js"
import { Cradle } from "./cradle.js"
import {
  barsCancelling,
  type Ended,
  type Entry,
  entryOf,
  type Fact,
  isRemedy,
  linesOf,
  type Message,
} from "./entries.js"
import type { Home } from "./home.js"
import { encodeOutcome, heldOutcome, outcomeOf, stepsOf } from "./outcomes.js"
import { type Addressee, Postroom } from "./postroom.js"
import type { Registered } from "./registry.js"
import { RunLog } from "./run-log.js"
import { RunKeys } from "./run-keys.js"
import { Standing, type State } from "./state.js"
import type { StoredRun, Write } from "./store.js"
import { isFinal } from "./summary.js"
import type { Keeper, Retrying } from "./tape/keeper.js"
import { replay } from "./tape/replay.js"
import { Tape } from "./tape/tape.js"

/** When something that is no fault of the run, such as a layer or `onEnd`, is tried again. */
const TRY_AGAIN_AFTER = 5_000

const MAX_MAIL_IN_HAND = 100

/** One run, while this engine owns it. */
export class Resident implements Keeper, Addressee, Worked {
  readonly log: RunLog
  flow!: Registered
  shard: number | undefined
  /** Its latest outcome, once that is stored. */
  outcome: Outcome<Values> | undefined = undefined
  /** Given up or dropped. Nothing more is done for it here. */
  leaving = false
  onOutcome: ((outcome: Outcome<Values>) => void) | undefined = undefined
  /** Missing while it is stuck, or waits to get its keys back. */
  tape: Tape | undefined = undefined
  readonly #standing = new Standing()
  #postroom: Postroom | undefined = undefined
  readonly #keys: RunKeys
  /** Until it has joined the queues of its keys, nobody would wake it, so it must not leave. */
  #isAboutToQueue = false
  readonly #chores = new Chores(this)
  #wrapping = false
  #tryAgainAt: number | undefined = undefined
  #cradle: Cradle | undefined = undefined
  #dropped = false
  /** It hears of retries and ends once they are stored, so a repeated start or a lost lease counts nothing twice. */
  #telemetry: Telemetry | undefined = undefined
  #isMoving = false

  constructor(
    private readonly home: Home,
    readonly id: string,
    flow?: Registered,
    shard?: number,
  ) {
    this.shard = shard
    this.log = new RunLog(
      this,
      flow && { flow: flow.flow, version: flow.version, plan: flow.plan, createdAt: Date.now(), shard },
    )
    this.#keys = new RunKeys(home, id)
    if (flow !== undefined) this.flow = flow
  }

  get ending(): Ended | undefined {
    return this.#standing.ending
  }

  get isOver(): boolean {
    return this.ending !== undefined && isFinal(this.ending.status)
  }

  get isBorn(): boolean {
    return this.#cradle === undefined
  }

  get full(): boolean {
    return this.log.full
  }

  /** Whether closing the engine now would cut something short. */
  get isUnfinished(): boolean {
    return this.mayEnd || this.#wrapping || !this.isBorn
  }

  /** Whether it may yet end before a closing engine lets go of it. */
  get mayEnd(): boolean {
    return this.tape?.calls.working === true || !this.log.isStored
  }

  get nextDue(): number {
    return this.tape?.timers.nextDue ?? Infinity
  }

  #conceive({ input, traceparent: parent }: Application, done: (birth: Birth) => void): Fact {
    this.#cradle = new Cradle(done)
    this.#telemetry = Telemetry.of(this.home.context, this.flow.flow, this)
    const traceparent = this.#telemetry?.begin(parent)
    const begun = { type: "begun", nonce: crypto.randomUUID(), traceparent, value: input } as const
    this.log.append(begun)
    return begun
  }

  begin(application: Application, done: (birth: Birth) => void): void {
    this.tape = this.#tapeOf([this.#conceive(application, done) as Entry])
    this.tape.startLive()
  }

  /** Stores the run for another engine to take, and plays none of it. */
  deposit(application: Application, done: (birth: Birth) => void): void {
    this.#conceive(application, done)
    this.leave(Date.now())
  }

  /** Calls `then` once its first page is stored, or it is dropped. */
  whenBorn(then: () => void): void {
    this.#cradle!.await(then)
  }

  load(): Promise<void> {
    return this.#chore(async () => {
      const stored = await this.home.desk.read(this.id).catch(() => this.drop())
      if (stored === undefined || this.leaving) return
      this.flow = this.home.registry.find(stored)!
      this.shard = stored.shard
      const entries = this.log.restore(stored).map(entryOf)
      this.#telemetry = Telemetry.of(this.home.context, this.flow.flow, this)
      this.#telemetry?.resume(entries[0]!)
      const postroom = (this.#postroom = new Postroom(this, this.home, entries))
      this.#keys.keys = entries.find((entry) => entry.type === "keys")?.keys
      this.#standing.restore(entries, stored)
      if (this.ending === undefined) await this.#play(entries, postroom.cancelsIn(stored.mail))
      else {
        this.outcome = outcomeOf(this.ending, this.flow.classes)
        const last = entries.findLast(({ type }) => type === "ended" || type === "wrappedUp")
        if (last?.type === "ended") {
          await this.#keys.giveUp()
          this.#wrapUp(this.outcome, undefined)
        }
      }
      await postroom.read(stored.mail)
    })
  }

  #tapeOf(entries: readonly Entry[]): Tape {
    const { home, id } = this
    const { program, classes } = this.flow
    return new Tape(this, entries, {
      program,
      classes,
      id,
      context: home.context,
      telemetry: this.#telemetry,
      onEvent: home.hasListener(id) ? (event) => this.#cradle?.events.push(event) ?? home.tell(event) : undefined,
      untilKeys: () => this.#keys.untilHeld(),
    })
  }

  async #play(entries: readonly Entry[], first: readonly Message[]): Promise<void> {
    // Its specs may read what the keys protect, so a run that once had them is not played without them.
    const hadKeys = entries.some((entry) => entry.type === "decided" && entry.on === "keys")
    if (hadKeys && !(await this.#takeKeys())) return
    const tape = this.#tapeOf(entries)
    const unresolved = await replay(tape).catch((error: unknown) => this.putOff(error))
    if (this.leaving || unresolved?.length !== 0) tape.stop()
    if (this.leaving || unresolved === undefined) return
    if (unresolved.length > 0) {
      // Whoever cancelled it has been told that it will roll back.
      if (!entries.some(barsCancelling)) for (const message of first) this.append(message)
      const outcome = heldOutcome(stepsOf(entries, this.flow.classes), unresolved)
      return this.ended({ type: "ended", status: "stuck", way: "held", value: encodeOutcome(outcome) }, outcome)
    }
    this.tape = tape
    tape.goLive(first)
    if (this.home.closing) this.windDown()
    await this.#takeKeys()
  }

  putOff(error: unknown): undefined {
    if (this.#dropped) return
    this.home.link.warn(`txgen cannot go on with run "${this.id}" now, and will try again`, error)
    this.#tryAgainAt = Date.now() + TRY_AGAIN_AFTER
  }

  #chore(work: () => Promise<unknown>): Promise<void> {
    this.home.busy(this)
    return this.#chores.add(work)
  }

  async #takeKeys(): Promise<boolean> {
    const mayGoOn = await this.#keys.take(() => this.ending === undefined)
    if (mayGoOn) this.advance()
    return mayGoOn
  }

  async tryKeys(): Promise<void> {
    if (this.tape !== undefined) await this.#takeKeys()
    else if (this.ending === undefined) await this.#play(this.log.lines.map(entryOf), [])
  }

  /** It may now head its queues. */
  nudge(): Promise<void> {
    return this.#chore(() => this.tryKeys())
  }

  checkMail(): Promise<void> {
    return this.#chore(() => this.#fetchMail())
  }

  /** As `checkMail`, for a caller who will say so again. */
  noticeMail(): void {
    if (this.#chores.isIdle) void this.checkMail()
  }

  async #fetchMail(): Promise<void> {
    this.#postroom ??= new Postroom(this, this.home, [])
    // A sender that never waits for I/O gives the writer no turn, and each look would read all its mail again.
    if (this.log.mailInHand > MAX_MAIL_IN_HAND) await this.untilStored()
    await this.#postroom.read(await this.home.desk.mailOf(this.id))
  }

  stopTape(): void {
    this.tape?.stop()
    this.tape = undefined
  }

  /** Gives nothing if the run is not being played here, or is lost before the answer is stored. */
  async cancel(reason: unknown): Promise<boolean | undefined> {
    const tape = this.leaving ? undefined : this.tape
    if (tape === undefined) return undefined
    let accepted: boolean | undefined
    tape.cancel(reason, (answer) => (accepted = answer))
    // From a listener or a step, it is heard only once the interpreter is off the stack.
    if (accepted === undefined) await Promise.resolve()
    return (await this.untilStored()) ? accepted : undefined
  }

  /** Gives `false` if the run is lost before all that it has done is stored. */
  untilStored(): Promise<boolean> {
    return new Promise((resolve) =>
      this.log.whenStored(
        () => resolve(true),
        () => resolve(false),
      ),
    )
  }

  append(fact: Fact): void {
    this.log.append(fact)
    if (fact.type === "keys") {
      this.#keys.keys = fact.keys
      this.#isAboutToQueue = true
      this.log.whenStored(() => {
        this.#isAboutToQueue = false
        void this.nudge()
      })
    } else if (fact.type === "done") this.#standing.succeeded(fact.step, this.tape)
    else if (isRemedy(fact)) {
      this.outcome = undefined
      this.#standing.reopened()
    }
  }

  forget(fold: Fold): void {
    this.log.forget(fold)
  }

  whenStored(proceed: () => void): void {
    this.log.whenStored(proceed)
  }

  mayCall(crashes: number): boolean {
    const { closing, slots, probation } = this.home
    // A straggler is undone after its run got stuck, and gave up its keys.
    if (closing || ((this.#keys.lacking || this.#mayMove) && this.ending === undefined)) return false
    return (crashes === 0 || probation.enter(this, crashes)) && slots.take(this)
  }

  /** It lives elsewhere, and leaves once it has no call in flight. */
  move(): void {
    if (this.#isMoving) return
    this.#isMoving = true
    if (this.tape !== undefined) this.turned()
  }

  /** A branch is not held back for another, which may be waiting for it. */
  get #mayMove(): boolean {
    return this.#isMoving && this.tape?.calls.working !== true
  }

  isCutShort(error: unknown): boolean {
    try {
      return this.home.closing && causesOf(error).some((cause) => cause instanceof Closed)
    } catch {
      // A value that throws when it is read is a failure like any other.
      return false
    }
  }

  advance(): void {
    this.tape?.advance()
  }

  beforeDeadline(proceed: () => void): void {
    const check = (): void => void this.#chore(() => this.#fetchMail().then(proceed))
    void this.home.desk.sending.after(this.id).then(() => this.log.whenStored(check))
  }

  retrying(entry: Retrying): void {
    if (this.#telemetry) this.log.whenStored(() => this.#telemetry!.retrying(entry))
    this.#standing.retrying(entry, this.tape)
  }

  ended(fact: Ended, outcome: Outcome<Values>): void {
    this.log.append(fact)
    this.#standing.ended(fact, outcome)
    this.#keys.held = false
    const { keys } = this.#keys
    const hasLooseEnds = keys !== undefined || this.home.onEnd !== undefined
    this.#wrapping ||= hasLooseEnds
    this.log.whenStored(() => {
      this.#telemetry?.ended(outcome)
      if (this.ending === fact) this.outcome = outcome
      if (hasLooseEnds) this.#wrapUp(outcome, keys && this.#chore(async () => this.ending && this.#keys.giveUp()))
      this.onOutcome?.(outcome)
      this.onOutcome = undefined
      this.home.watchers.announce(this.id, outcome)
    })
  }

  /** The run stays owned until this is done, so that whoever takes over after a crash does it again. */
  #wrapUp(outcome: Outcome<Values>, unlocked: Promise<void> | undefined): void {
    const { home, id } = this
    const { flow, version } = this.flow
    const ending = this.ending
    this.#wrapping = true
    const notify = async (): Promise<unknown> => home.onEnd?.({ id, flow, ...(version !== "" && { version }) }, outcome)
    void Promise.allSettled([notify(), unlocked]).then(([notified]) => {
      if (notified.status === "rejected") this.putOff(notified.reason)
      else if (!this.leaving && this.ending === ending) this.log.append({ type: "wrappedUp" })
      if (this.ending === ending || this.ending === undefined) this.#wrapping = false
      this.turned()
    })
  }

  /** What `untilPaused` gives, or `outcome` if it is one. */
  get view(): Outcome<Values> | Waiting<Values> | undefined {
    if (!this.#chores.isIdle || !this.log.isStored) return undefined
    return this.outcome ?? this.tape?.run.waiting
  }

  state(): State {
    return this.#standing.stateWith(this.tape, this.#keys.lacking)
  }

  turned(): void {
    const { home } = this
    const tape = this.tape
    if (this.leaving) return
    if (!tape?.calls.working) home.slots.release(this)
    if (!tape?.calls.repeating) home.probation.leave(this)
    if (home.watchers.has(this.id)) home.watchers.announce(this.id, this.view)
    const { isOver } = this
    const isPlaying = tape !== undefined && (tape.busy || (this.#keys.held && tape.decisions.asking))
    if (tape !== undefined && !isPlaying) this.#standing.rested(tape)
    if (!this.#chores.isIdle || this.#wrapping || this.#isAboutToQueue || (isPlaying && !isOver)) home.busy(this)
    else if (isOver || this.#tryAgainAt !== undefined || (this.ending !== undefined && !tape?.calls.waiting.size))
      this.leave()
    else if (this.#isMoving && this.ending === undefined && !home.closing) this.leave()
    else {
      this.log.refresh()
      home.idle(this)
    }
  }

  /** Gives the run back to the store, until it has something to do. */
  leave(wakeAt: number = this.#wakeAt): void {
    this.log.release(wakeAt)
    this.#quit()
    this.log.whenStored(() => {
      this.#telemetry?.suspend()
      this.home.left(this)
    })
  }

  get #wakeAt(): number {
    const tape = this.tape
    const hasWork =
      this.ending === undefined && !this.#keys.lacking && tape !== undefined && tape.calls.waiting.size > 0
    const due = this.ending === undefined ? Math.ceil(this.nextDue) : Infinity
    return hasWork ? Date.now() : Math.min(this.#tryAgainAt ?? Infinity, due > Number.MAX_SAFE_INTEGER ? Infinity : due)
  }

  #quit(): void {
    this.leaving = true
    this.tape?.stop()
    this.home.quit(this)
  }

  windDown(): void {
    this.tape?.timers.disarm(false)
  }

  /** Forgets the run with no word to the store. */
  drop(birth: Birth = "lost"): void {
    this.#dropped = true
    this.log.abandon()
    if (this.isBorn) this.#telemetry?.suspend()
    this.#quit()
    this.home.left(this)
    this.#cradle?.announce(birth)
    this.#cradle = undefined
  }

  wantWrite(): void {
    this.home.writer.want(this)
  }

  nextWrite(now: number): Write | undefined {
    return this.#dropped ? undefined : this.log.nextWrite(now)
  }

  written({ page }: Write, refused: boolean): void {
    if (this.#dropped) return
    if (!refused) return this.#stored()
    if (page > 0) return this.drop()
    // It is our own first page if only the answer to it was lost.
    const compare = (stored: StoredRun): void =>
      linesOf(stored.pages)[0] === this.log.lines[0] ? this.#stored() : this.drop(stored)
    this.home.desk.read(this.id).then(compare, () => this.drop())
  }

  #stored(): void {
    if (this.#dropped) return
    const cradle = this.#cradle
    this.#cradle = undefined
    for (const event of cradle?.events ?? []) this.home.tell(event)
    this.log.stored()
    if (this.home.watchers.has(this.id)) this.home.watchers.announce(this.id, this.view)
    // Runs that are started one after another must join their queues in that order (rule 16).
    if (cradle !== undefined) this.#chores.after(() => cradle.announce("stored"))
    if (this.leaving && this.log.isStored) this.#shed()
  }

  /** A busy Map keeps its past members alive until a full collection, and with them all that they hold. */
  #shed(): void {
    this.tape = this.outcome = undefined
    this.log.discard()
  }
}

import { setTimeout as sleep } from "node:timers/promises"
import type { Link } from "../builder/chain.js"
import { FlowValue } from "../builder/flow.js"
import { encodeGiven } from "../engine/desk.js"
import { type Ended, entryOf, type Fact, lineOf } from "../engine/entries.js"
import { Inbox } from "../engine/inbox.js"
import { withoutFold } from "../engine/run-log.js"
import type { Keeper } from "../engine/tape/keeper.js"
import { replay } from "../engine/tape/replay.js"
import { Tape, type TapeSettings } from "../engine/tape/tape.js"
import type { Attempt } from "../runtime/attempt.js"
import { InvalidInput } from "../runtime/errors.js"
import { messageOf } from "../runtime/explain.js"
import type { EventCode } from "../runtime/mailbox.js"
import { isValues, type Values } from "../runtime/model.js"
import type { Fold } from "../runtime/recorder.js"
import type { Run } from "../runtime/run.js"
import { fieldsOf, ignore } from "../runtime/values.js"
import type { Outcome } from "../types/outcome.js"
import { Determinism } from "./determinism.js"
import type { Rig, Runner } from "./runner.js"

/** A timer may fire before the wall clock has moved on by as much. */
const UNTIL_DATE_MOVES = 2

const hasGenerator = (links: readonly Link[]): boolean =>
  links.some(({ facts, branches }) => facts.kind === "gen" || branches.some(({ steps }) => hasGenerator(steps)))

/** A tape that shows each call that its run asks for, in a replay too. */
class WatchedTape extends Tape {
  watch: (attempt: Attempt) => void = ignore

  override call(attempt: Attempt): void {
    this.watch(attempt)
    super.call(attempt)
  }
}

/** Keeps the log for one process, until that dies. */
class Process implements Keeper {
  readonly full = false
  readonly tape: WatchedTape
  #alive = true

  constructor(
    public lines: string[],
    private readonly rig: Rig,
    settings: TapeSettings,
  ) {
    this.tape = new WatchedTape(this, lines.map(entryOf), settings)
  }

  die(): void {
    this.#alive = false
    this.tape.stop()
  }

  append(fact: Fact): void {
    if (!this.#alive) return
    this.lines.push(lineOf(fact, this.rig.time.now))
    if (fact.type === "done" && fact.unfit !== undefined) this.rig.flawed({ headline: fact.unfit, step: fact.step })
  }

  forget(fold: Fold): void {
    this.lines = withoutFold(this.lines, fold)
  }

  // Never at once, as with a real store.
  whenStored(proceed: () => void): void {
    queueMicrotask(() => this.#alive && proceed())
  }

  mayCall(): boolean {
    return true
  }

  beforeDeadline(proceed: () => void): void {
    proceed()
  }

  ended(_fact: Ended, outcome: Outcome<Values>): void {
    if (this.#alive) this.rig.ended(outcome)
  }

  turned(): void {}
}

/** Runs a trial on the engine's recorder, with a log that outlives its process. */
export class DurableRunner implements Runner {
  readonly #settings: TapeSettings
  readonly #determinism: Determinism
  #process: Process | undefined = undefined
  /** Missing until the run is live in the current process. */
  #tape: Tape | undefined = undefined
  /** What was sent while the process was down. */
  #mail: ((tape: Tape) => void)[] = []
  #stopped = false

  constructor(
    flow: FlowValue,
    private readonly rig: Rig,
  ) {
    const program = FlowValue.programOf(flow)
    this.#determinism = new Determinism(hasGenerator(FlowValue.definitionOf(flow).chain.links))
    this.#settings = { ...rig.host, program, classes: [], id: crypto.randomUUID(), untilKeys: async () => {} }
  }

  get run(): Run | undefined {
    return this.#tape?.run
  }

  start(input: unknown): void {
    const value = this.#stored("The input", isValues(input) ? fieldsOf(input) : input)
    if (value === undefined) return
    const begun = lineOf({ type: "begun", nonce: crypto.randomUUID(), value }, this.rig.time.now)
    this.#tape = this.#boot([begun])
    this.#tape.startLive()
  }

  #stored(subject: string, value: unknown): string | undefined {
    try {
      return encodeGiven(subject, value)
    } catch (error) {
      this.rig.flawed({ headline: messageOf(error) })
      return undefined
    }
  }

  #boot(lines: string[]): Tape {
    const { tape } = (this.#process = new Process(lines, this.rig, this.#settings))
    this.#determinism.restart()
    tape.watch = (attempt) => this.#determinism.asked(attempt)
    return tape
  }

  cancel(): void {
    this.#tape?.cancel(undefined, ignore)
  }

  async send(event: EventCode, payload: unknown): Promise<void> {
    const { name } = event
    const at = this.rig.time.now
    const value = this.#stored(`The payload of "${name}"`, payload)
    if (value === undefined) return
    const awaited = this.#process?.tape.run.awaited(name) ?? this.#settings.program.events.get(name)
    const checked = await new Inbox([]).check({ type: "event", name, value }, awaited)
    if (checked instanceof InvalidInput) throw checked
    if (this.#tape === undefined) this.#mail.push((tape) => tape.receive(checked!, at))
    else this.#tape.receive(checked!, at)
  }

  crash(): void {
    const { time } = this.rig
    const dead = this.#process!
    dead.die()
    this.#tape = undefined
    this.#determinism.crashed(dead.tape.run.steps)
    // On the clock, so that the real work of the dead process's calls is over by then.
    time.after(0, () => time.awaits(this.#restart(dead.lines)))
  }

  async #restart(lines: string[]): Promise<void> {
    const determinism = this.#determinism
    // A generator that reads `Date.now()` must find another time.
    if (determinism.hasGenerator) await sleep(UNTIL_DATE_MOVES)
    if (this.#stopped) return
    const tape = this.#boot(lines)
    try {
      const [misfit] = await replay(tape)
      const problem = determinism.problem(misfit)
      if (problem !== undefined) return this.rig.flawed(problem)
    } catch (cause) {
      const reason = messageOf(Object(cause).cause)
      return this.rig.flawed({
        headline: `the run cannot go on after a restart. ${messageOf(cause)}: ${reason}`,
        cause,
      })
    }
    this.#tape = tape
    tape.goLive([])
    for (const deliver of this.#mail.splice(0)) deliver(tape)
  }

  stop(): void {
    this.#stopped = true
    this.#process?.die()
  }
}

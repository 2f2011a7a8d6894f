import type { Question } from "../../runtime/ask.js"
import type { Result } from "../../runtime/host.js"
import { merge } from "../../runtime/merge.js"
import type { Values } from "../../runtime/model.js"
import { decode, encodeError, storablePart, tryEncode } from "../codec.js"
import { type Decided, idOf, type Key } from "../entries.js"
import type { Reel } from "./keeper.js"

/** Characters of what a `with` makes that are stored. Anything larger is almost surely a part of the context. */
const MAX_ADAPTED = 2 ** 14

const MATCHERS = ["again", "retry", "recover", "breakOn", "continueOn"]

/** Something that worked before, such as a layer, does not work now. That is no failure of the run. */
export class Unavailable extends Error {}

interface OpenQuestion {
  readonly key: Key
  readonly question: Question
  readonly stored: Decided | undefined
  /** What user code answered in this process. Missing if it was not asked. */
  answer: Promise<Result> | undefined
}

/** Drops, on its way, the questions that the run no longer waits for. */
function firstWanted(
  questions: Map<string, OpenQuestion>,
  test?: (open: OpenQuestion) => boolean,
): OpenQuestion | undefined {
  for (const [id, open] of questions) {
    if (!open.question.open) questions.delete(id)
    else if (test?.(open) ?? true) return open
  }
  return undefined
}

/** What user code decides apart from its actions: specs, schemas, mappers and matchers. Each is asked once. */
export class Decisions {
  readonly #open = new Map<string, OpenQuestion>()
  /** Those that were answered at once the first time, and not this time. */
  readonly #overdue = new Map<string, OpenQuestion>()
  #unavailable: Unavailable | undefined = undefined

  constructor(private readonly reel: Reel) {}

  get asking(): boolean {
    return firstWanted(this.#open) !== undefined
  }

  /** Whether user code is working out an answer. Waiting for keys is no work. */
  get working(): boolean {
    return firstWanted(this.#open, ({ question }) => question.on !== "keys") !== undefined
  }

  #threw(key: Key, error: unknown, declared: boolean, late?: true): void {
    const threw = declared ? "declared" : "undeclared"
    this.reel.record({ type: "decided", ...key, late, threw, value: encodeError(error) })
    this.reel.origins.set(error, key)
  }

  #storedError({ on, step, nth, value }: Decided): unknown {
    const error = decode(value!, this.reel.classes)
    this.reel.origins.set(error, { on, step, nth })
    return error
  }

  #compute<A>(key: Key, stored: Decided | undefined, compute: () => A): A {
    if (stored?.threw !== undefined) throw this.#storedError(stored)
    try {
      return compute()
    } catch (error) {
      this.#threw(key, error, false)
      throw error
    }
  }

  recall<A>(on: string, step: string, compute: () => A): A {
    const { reel } = this
    const key = reel.nextKey(on, step)
    const stored = reel.history.decisions.get(idOf(key))
    if (stored?.value !== undefined && stored.threw === undefined) return decode(stored.value, reel.classes) as A
    // A block or policy that is newer than a failure does not get to absorb it in hindsight.
    const isHindsight = stored === undefined && reel.isPast && MATCHERS.includes(on)
    const decided = isHindsight ? (false as A) : this.#compute(key, stored, compute)
    if (stored === undefined) reel.record({ type: "decided", on, step, nth: key.nth, value: tryEncode(decided) })
    return decided
  }

  adapt(step: string, context: Values, compute: () => Values): Values {
    const { reel } = this
    const key = reel.nextKey("with", step)
    const stored = reel.history.decisions.get(idOf(key))
    const input = this.#compute(key, stored, compute)
    if (stored?.value !== undefined) return merge(input, decode(stored.value, reel.classes) as Values)
    let parts: unknown[] | undefined
    const isNew = ([name, value]: [string, unknown]): boolean =>
      !Object.is(context[name], value) &&
      !(typeof value === "object" && value !== null && (parts ??= Object.values(context)).includes(value))
    const made = Object.entries(input).filter(isNew)
    if (made.length === 0) return input
    const all = Object.fromEntries(made)
    const value = tryEncode(all, MAX_ADAPTED) ?? tryEncode(storablePart(all, MAX_ADAPTED))
    reel.record({ type: "decided", ...key, value })
    return input
  }

  ask(question: Question): void {
    const { reel } = this
    const key = reel.nextKey(question.on, question.step)
    const id = idOf(key)
    const open: OpenQuestion = { key, question, stored: reel.history.decisions.get(id), answer: undefined }
    const { stored } = open
    if (stored?.value !== undefined) return stored.late ? void this.#open.set(id, open) : this.#giveStored(open)
    let atOnce: Result | undefined
    let answered = (result: Result): void => void (atOnce = result)
    question.perform((result) => answered(result))
    if (atOnce !== undefined && !stored?.late) return this.#give(open, atOnce, undefined)
    open.answer = new Promise((resolve) => (atOnce === undefined ? (answered = resolve) : resolve(atOnce)))
    this.#open.set(id, open)
    if (stored !== undefined && !stored.late) this.#overdue.set(id, open)
    if (!reel.replaying) this.#await(open)
  }

  #await(open: OpenQuestion): void {
    void open.answer?.then((result) => this.reel.input(() => this.#give(open, result, true)))
  }

  #giveStored({ key, question, stored }: OpenQuestion): void {
    this.#open.delete(idOf(key))
    question.settle(
      stored!.threw === undefined
        ? { ok: true, value: decode(stored!.value!, this.reel.classes) }
        : { ok: false, error: this.#storedError(stored!), typed: stored!.threw === "declared" },
    )
  }

  #give({ key, question, stored }: OpenQuestion, result: Result, late: true | undefined): void {
    this.#open.delete(idOf(key))
    this.#overdue.delete(idOf(key))
    if (!question.open) return
    if (stored !== undefined && !result.ok) {
      this.#unavailable = new Unavailable(`The ${key.on} of "${key.step}" failed`, { cause: result.error })
      return
    }
    if (!result.ok) this.#threw(key, result.error, result.typed, late)
    else if (stored === undefined) {
      const { on } = question
      const answer = on === "input" ? result.value : on === "keys" || Boolean(result.value)
      this.reel.record({ type: "decided", ...key, late, value: on === "services" ? undefined : tryEncode(answer) })
    }
    question.settle(result)
  }

  async #settle(open: OpenQuestion): Promise<void> {
    if (open.answer === undefined) this.#giveStored(open)
    // Keys that new code asks for must not hold up what has already happened. No call starts without them.
    else this.#give(open, open.question.on === "keys" ? { ok: true, value: true } : await open.answer, true)
  }

  /** Waits for the answers that came at once the first time. Gives nothing, to save a turn, if there is none. */
  catchUp(): Promise<void> | undefined {
    if (this.#unavailable !== undefined) throw this.#unavailable
    const open = firstWanted(this.#overdue)
    return open && this.#settle(open).then(() => this.catchUp())
  }

  /** Gives `false` if the run has not asked this. */
  replay(key: Key): boolean | Promise<boolean> {
    const open = this.#open.get(idOf(key))
    if (open === undefined) return false
    if (open.answer !== undefined) return this.#settle(open).then(() => true)
    this.#giveStored(open)
    return true
  }

  /** Answers one question that changed code asks earlier than the log does, or for the first time. */
  async unblock(): Promise<boolean> {
    const open = firstWanted(this.#open, ({ stored }) => stored === undefined) ?? firstWanted(this.#open)
    if (open !== undefined) await this.#settle(open)
    return open !== undefined
  }

  goLive(): void {
    for (const open of [...this.#open.values()].filter(({ question }) => question.open)) {
      if (open.answer === undefined) this.reel.input(() => this.#giveStored(open))
      else this.#await(open)
    }
  }
}

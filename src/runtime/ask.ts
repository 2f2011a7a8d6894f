import type * as Context from "effect/Context"
import type { Place } from "../plan/ids.js"
import { type Failure, isForeseen } from "./failure.js"
import type { Frame } from "./frame.js"
import type { Result, Settle } from "./host.js"
import { Pending } from "./pending.js"
import type { Stop } from "./strand.js"

/** What a question is about. */
export type Topic = "input" | "keys" | "services" | `spec${string}`

export class Question extends Pending {
  #open = true
  /** Takes the answer, if a recorder stands between. */
  #relay: Settle | undefined = undefined

  constructor(
    private readonly frame: Frame,
    private readonly place: Place,
    readonly on: Topic,
    private readonly call: () => unknown,
    private readonly answered: (answer: never) => void,
    private readonly failed: (failure: Failure) => void,
  ) {
    super()
  }

  get step(): string {
    return this.frame.idOf(this.place) + this.frame.lap
  }

  /** Whether its answer is still wanted. */
  get open(): boolean {
    return this.#open
  }

  perform(then: Settle): void {
    this.#relay = then
    let returned: unknown
    try {
      returned = this.call()
    } catch (error) {
      return this.onError(error, false)
    }
    this.follow(returned)
  }

  /** `typed` says here that the error is declared. */
  settle(result: Result): void {
    if (!this.#close()) return
    if (result.ok) this.answered(result.value as never)
    else this.failed(this.frame.fail(this.place, result.error, result.typed))
  }

  protected get context(): Context.Context<never> {
    return this.frame.environment.context
  }

  protected override await(promise: Promise<unknown>): void {
    super.await(promise)
    this.frame.run.host.awaits?.(promise)
  }

  protected onValue(value: unknown): void {
    this.#give({ ok: true, value })
  }

  protected onError(error: unknown, typed: boolean): void {
    this.#give({ ok: false, error, typed: typed && isForeseen(error) })
  }

  #give(result: Result): void {
    if (this.#relay === undefined) this.settle(result)
    else this.#relay(result)
  }

  onStop(stop: Stop): void {
    if (!this.#close()) return
    this.interrupt()
    this.failed(this.frame.interrupted(this.place, stop))
  }

  watch(): void {
    if (!this.#open) return
    const { strand } = this.frame
    if (strand.stop === undefined) strand.watcher = this
    else this.onStop(strand.stop)
  }

  #close(): boolean {
    if (!this.#open) return false
    this.#open = false
    this.frame.strand.watcher = undefined
    return true
  }
}

/** Calls user code that leaves nothing to undo, such as a spec or a schema. A stop drops its answer at once. */
export function ask<A>(
  frame: Frame,
  place: Place,
  on: Topic,
  call: () => unknown,
  answered: (answer: A) => void,
  failed: (failure: Failure) => void,
): void {
  const { stop } = frame.strand
  if (stop !== undefined) return failed(frame.refuse(place, stop))
  const { recorder } = frame.run.host
  if (recorder !== undefined) {
    const question = new Question(frame, place, on, call, answered, failed)
    recorder.ask(question)
    return question.watch()
  }
  let returned: unknown
  try {
    returned = call()
  } catch (error) {
    return failed(frame.fail(place, error, false))
  }
  if (typeof returned === "boolean") return answered(returned as A)
  const question = new Question(frame, place, on, call, answered, failed)
  question.follow(returned)
  question.watch()
}

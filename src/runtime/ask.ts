import type * as Context from "effect/Context"
import type { Place } from "../plan/ids.js"
import { type Failure, isForeseen } from "./failure.js"
import type { Frame } from "./frame.js"
import { Pending } from "./pending.js"
import type { Stop } from "./strand.js"

class Question<A> extends Pending {
  #open = true

  constructor(
    private readonly frame: Frame,
    private readonly place: Place,
    private readonly answered: (answer: A) => void,
    private readonly failed: (failure: Failure) => void,
  ) {
    super()
  }

  protected get context(): Context.Context<never> {
    return this.frame.environment.context
  }

  protected override await(promise: Promise<unknown>): void {
    super.await(promise)
    this.frame.run.host.awaits?.(promise)
  }

  protected onValue(value: unknown): void {
    if (this.#close()) this.answered(value as A)
  }

  protected onError(error: unknown, typed: boolean): void {
    if (this.#close()) this.failed(this.frame.fail(this.place, error, typed && isForeseen(error)))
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
  call: () => unknown,
  answered: (answer: A) => void,
  failed: (failure: Failure) => void,
): void {
  const { stop } = frame.strand
  if (stop !== undefined) return failed(frame.refuse(place, stop))
  let returned: unknown
  try {
    returned = call()
  } catch (error) {
    return failed(frame.fail(place, error, false))
  }
  if (typeof returned === "boolean") return answered(returned as A)
  const question = new Question(frame, place, answered, failed)
  question.follow(returned)
  question.watch()
}

import * as Cause from "effect/Cause"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import { InDoubt } from "./errors.js"

export const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === "function"

function isEffect(value: unknown): value is Effect.Effect<unknown, unknown> {
  try {
    // `Effect.isEffect` alone would do, but its `in` is slow on results of many shapes.
    const mark = (value as Partial<Effect.Effect<unknown>> | null | undefined)?.[Effect.TypeId]
    return mark !== undefined && Effect.isEffect(value)
  } catch {
    // Only a proxy throws here. It is a result like any other, and fails where it is merged.
    return false
  }
}

/** Follows what user code returned, be it a value, a promise or an Effect, to its one result. */
export abstract class Pending {
  #fiber: Fiber.Fiber<unknown, unknown> | undefined = undefined
  #interrupted = false

  protected abstract onValue(value: unknown): void
  /** `typed` says that the error came from an Effect's error channel. */
  protected abstract onError(error: unknown, typed: boolean): void
  /** The services for an Effect. */
  protected abstract get context(): Context.Context<never>

  follow(returned: unknown): void {
    let promise: Promise<unknown> | undefined
    try {
      if (returned instanceof Promise) promise = returned
      else if (isThenable(returned)) promise = Promise.resolve(returned)
    } catch (error) {
      return this.onError(error, false)
    }
    if (promise === undefined) this.resolved(returned)
    else this.await(promise)
  }

  protected await(promise: Promise<unknown>): void {
    promise.then(
      (value) => this.resolved(value),
      (error: unknown) => this.onError(error, false),
    )
  }

  protected resolved(value: unknown): void {
    if (isEffect(value)) this.#fork(value)
    else this.onValue(value)
  }

  protected interrupt(): void {
    this.#interrupted = true
    this.#fiber?.interruptUnsafe()
  }

  #fork(effect: Effect.Effect<unknown, unknown>): void {
    const fiber = (this.#fiber = Effect.runForkWith(this.context)(effect))
    if (this.#interrupted) fiber.interruptUnsafe()
    fiber.addObserver((exit) => this.#onExit(exit))
  }

  #onExit(exit: Exit.Exit<unknown, unknown>): void {
    this.#fiber = undefined
    if (exit._tag === "Success")
      return exit.value instanceof Promise ? this.follow(exit.value) : this.onValue(exit.value)
    const { reasons } = exit.cause
    const defect = reasons.find(Cause.isDieReason)
    if (defect !== undefined) return this.onError(defect.defect, false)
    const failure = reasons.find(Cause.isFailReason)
    if (failure !== undefined) return this.onError(failure.error, true)
    this.onError(new InDoubt("The Effect was interrupted before it gave a result."), false)
  }
}

// Real timers, so that a user's test with fake ones does not stop the engine.
import { setTimeout as sleep } from "node:timers/promises"
import { Closed } from "../runtime/errors.js"
import { throttled, type Warn } from "../wire/warnings.js"
import type { EngineRecord, StoreConnection } from "./store.js"
import { uptime } from "./uptime.js"

const FIRST_DELAY = 5
const MAX_DELAY = 500
/** A store that is only busy for a moment is not worth a warning. */
const QUIET_FOR = 2_000

export { throttled, type Warn }

export const closed = (): Closed => new Closed("The engine is closed.")

/** An open store, whose calls are tried until they work (rule 31). */
export class Link {
  /** For how many milliseconds a call is tried. */
  patience = Infinity
  readonly #complain: Warn
  #isCut = false

  constructor(
    readonly store: StoreConnection,
    readonly warn: Warn,
  ) {
    this.#complain = throttled(warn)
  }

  /** Rejects only once patience has run out, or with `Closed`. */
  async persist<A>(call: (store: StoreConnection) => Promise<A>): Promise<A> {
    let failedFor = 0
    for (let delay = FIRST_DELAY; !this.#isCut; delay = Math.min(delay * 2, MAX_DELAY)) {
      const began = uptime()
      try {
        return await call(this.store)
      } catch (error) {
        if (this.#isCut) break
        if (failedFor >= this.patience) throw error
        if (failedFor >= QUIET_FOR) this.#complain("txgen cannot use its store. Runs are paused until it can", error)
      }
      await sleep(delay * (0.5 + Math.random() / 2))
      failedFor += uptime() - began
    }
    throw closed()
  }

  /** Those that are alive, once the dead are removed. */
  engines(): Promise<EngineRecord[]> {
    return this.persist((store) => store.reap())
  }

  /** Repeats a call that deals with up to `size` things until it finds fewer, and gives how many there were. */
  async inBatches(size: number, call: (store: StoreConnection) => Promise<number>): Promise<number> {
    let total = 0
    for (let count = size; count === size; total += count) count = await this.persist(call)
    return total
  }

  close(): Promise<void> {
    this.#isCut = true
    return this.store.close()
  }
}

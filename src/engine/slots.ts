import { trampoline } from "../runtime/walk.js"
import { MAX_CRASHES } from "./limits.js"

export interface Contender {
  /** Starts the calls that were held back, if they may start now. */
  advance(): void
}

/** Limits how many runs have a call in flight. The others wait in order of arrival. */
export class Slots {
  readonly #holders = new Set<Contender>()
  readonly queue = new Set<Contender>()

  constructor(readonly limit: number) {}

  get wanted(): number {
    return this.#holders.size + this.queue.size
  }

  take(run: Contender): boolean {
    if (this.#holders.has(run)) return true
    const isFree = this.#holders.size < this.limit && this.queue.size === 0
    ;(isFree ? this.#holders : this.queue).add(run)
    return isFree
  }

  release(run: Contender): void {
    if (this.#holders.delete(run) && this.queue.size > 0) this.#admit()
  }

  readonly #admit: () => void = trampoline<void>(() => {
    for (const run of this.queue) {
      if (this.#holders.size >= this.limit) return
      this.queue.delete(run)
      this.#holders.add(run)
      run.advance()
    }
  })
}

/** Rule 25. A call on its last chance runs with no other repeated call beside it, since one of those may be the killer. */
export class Probation {
  readonly #inside = new Set<Contender>()
  readonly queue = new Set<Contender>()
  #alone = false

  enter(run: Contender, crashes: number): boolean {
    const isLast = crashes >= MAX_CRASHES - 1
    const others = this.#inside.size - Number(this.#inside.has(run))
    if (others > 0 && (isLast || this.#alone)) {
      this.queue.add(run)
      return false
    }
    this.queue.delete(run)
    this.#inside.add(run)
    this.#alone ||= isLast
    return true
  }

  leave(run: Contender): void {
    if (!this.#inside.delete(run) || this.#inside.size > 0) return
    this.#alone = false
    this.#admit()
  }

  readonly #admit: () => void = trampoline<void>(() => {
    for (const run of Array.from(this.queue)) {
      if (this.#alone) return
      this.queue.delete(run)
      run.advance()
    }
  })
}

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

/** How many calls may be repeated at once, by their count of crashes. The last chance comes after these. */
const AT_ONCE = [Infinity, Infinity, 64, 8]

/**
 * Rule 25. Any repeated call may be the one that kills the process, so ever fewer run side by side, and few others use
 * their chances up. A call on its last chance runs with no other repeated call beside it.
 */
export class Probation {
  /** With the most crashes of any of their calls. */
  readonly #inside = new Map<Contender, number>()
  readonly #counts = Array.from({ length: MAX_CRASHES }, () => 0)
  readonly queue = new Map<Contender, number>()

  #hasRoom(run: Contender, crashes: number): boolean {
    const own = this.#inside.get(run)
    if (own !== undefined && own >= crashes) return true
    const others = this.#inside.size - Number(own !== undefined)
    if (crashes === MAX_CRASHES - 1) return others === 0
    return this.#counts[MAX_CRASHES - 1] === 0 && this.#counts[crashes]! < AT_ONCE[crashes]!
  }

  enter(run: Contender, crashes: number): boolean {
    if (!this.#hasRoom(run, crashes)) {
      this.queue.set(run, Math.min(crashes, this.queue.get(run) ?? crashes))
      return false
    }
    this.queue.delete(run)
    const most = Math.max(crashes, this.#remove(run) ?? 0)
    this.#inside.set(run, most)
    this.#counts[most]!++
    return true
  }

  #remove(run: Contender): number | undefined {
    const crashes = this.#inside.get(run)
    if (this.#inside.delete(run)) this.#counts[crashes!]!--
    return crashes
  }

  leave(run: Contender): void {
    if (this.#remove(run) !== undefined) this.#admit()
  }

  readonly #admit: () => void = trampoline<void>(() => {
    for (const [run, crashes] of Array.from(this.queue)) {
      if (!this.#hasRoom(run, crashes)) continue
      this.queue.delete(run)
      run.advance()
    }
  })
}

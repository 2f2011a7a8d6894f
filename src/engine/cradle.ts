import type { RunEvent } from "../types/events.js"
import type { Birth } from "./application.js"

/** A new run until its first page is stored, which shows whether it is new at all. */
export class Cradle {
  /** Held back, since listeners hear nothing of a start that turns out to be a repeat. */
  readonly events: RunEvent[] = []
  readonly #waiting: ((birth: Birth) => void)[]

  constructor(starter: (birth: Birth) => void) {
    this.#waiting = [starter]
  }

  await(then: () => void): void {
    this.#waiting.push(then)
  }

  announce(birth: Birth): void {
    for (const tell of this.#waiting) tell(birth)
  }
}

import { ignore } from "../runtime/values.js"

/** Lets the work on one key go one at a time within this process. */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>()

  get isIdle(): boolean {
    return this.#last.size === 0
  }

  /** Resolves once the work that a key has now is over. */
  after(key: string): Promise<unknown> {
    return Promise.resolve(this.#last.get(key))
  }

  take<A>(key: string, work: () => Promise<A>): Promise<A> {
    const result = this.#last.get(key)?.then(work) ?? work()
    const over: Promise<unknown> = result
      .then(ignore, ignore)
      .then(() => this.#last.get(key) === over && this.#last.delete(key))
    this.#last.set(key, over)
    return result
  }
}

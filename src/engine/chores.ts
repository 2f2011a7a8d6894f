/** Hears of each chore. */
export interface Worked {
  /** Once it has left, the chores that remain are skipped. */
  readonly leaving: boolean
  /** A chore failed, through no fault of the run. */
  putOff(error: unknown): void
  /** A chore is over. */
  turned(): void
}

/** What one run needs the store for, one thing after another. */
export class Chores {
  #last: Promise<void> | undefined = undefined

  constructor(private readonly run: Worked) {}

  get isIdle(): boolean {
    return this.#last === undefined
  }

  /** Never rejects. */
  add(work: () => Promise<unknown>): Promise<void> {
    const { run } = this
    const attempt = async (): Promise<void> => {
      try {
        if (!run.leaving) await work()
      } catch (error) {
        run.putOff(error)
      }
      if (this.#last === chore) this.#last = undefined
      run.turned()
    }
    const chore = (this.#last ?? Promise.resolve()).then(attempt)
    return (this.#last = chore)
  }

  /** Calls `then` once the chores that there are now are over. */
  after(then: () => void): void {
    if (this.#last === undefined) then()
    else void this.#last.then(then)
  }
}

/** The queues of `exclusive` keys in the store. */
export interface Queues {
  /** Gives whether the run holds all its keys. If not, it is nudged when it may. */
  lock(run: string, keys: readonly string[]): Promise<boolean>
  unlock(run: string, keys: readonly string[]): Promise<void>
}

/** The `exclusive` keys of one run (rule 16), and whether this process knows it to hold them. */
export class RunKeys {
  /** Missing if it has none, or has not named them yet. */
  keys: readonly string[] | undefined = undefined
  held = false
  #grant: (() => void) | undefined = undefined

  constructor(
    private readonly queues: Queues,
    private readonly run: string,
  ) {}

  get lacking(): boolean {
    return this.keys !== undefined && !this.held
  }

  untilHeld(): Promise<void> {
    return new Promise((grant) => (this.held ? grant() : (this.#grant = grant)))
  }

  /** Joins the queues, and gives whether it may go on. The run may have ended by the time that the store answers. */
  async take(isWanted: () => boolean): Promise<boolean> {
    if (!this.lacking) return true
    this.held = isWanted() && (await this.queues.lock(this.run, this.keys!)) && isWanted()
    if (this.held) this.#grant?.()
    return this.held
  }

  async giveUp(): Promise<void> {
    if (this.keys !== undefined) await this.queues.unlock(this.run, this.keys)
  }
}

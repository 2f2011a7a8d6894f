import { Queue } from "../runtime/queue.js"

/** The messages that a subscription has taken from its broker. It works on up to `limit` at once. */
export class Hand<Message> {
  readonly #waiting = new Queue<Message>()
  readonly #emptied = new Set<() => void>()
  #busy = 0
  #size = 0
  #isStopped = false
  #isAbandoned = false

  /** `work` never rejects. */
  constructor(
    private readonly limit: number,
    private readonly work: (message: Message) => Promise<void>,
    private readonly onRoom?: () => void,
  ) {}

  /** Those at work and those that wait. */
  get size(): number {
    return this.#size
  }

  get isStopped(): boolean {
    return this.#isStopped
  }

  add(message: Message): void {
    if (this.#isStopped) return
    this.#size++
    if (this.#busy < this.limit) void this.#workFrom(message)
    else this.#waiting.push(message)
  }

  async #workFrom(first: Message): Promise<void> {
    this.#busy++
    let message: Message | undefined = first
    while (message !== undefined) {
      await this.work(message)
      this.#size--
      this.onRoom?.()
      message = this.#isStopped ? undefined : this.#waiting.shift()
    }
    if (--this.#busy === 0) for (const tell of this.#emptied) tell()
  }

  /** Starts on no more messages, and waits for those at work. */
  async stop(): Promise<void> {
    this.#isStopped = true
    if (this.#busy > 0 && !this.#isAbandoned) await new Promise<void>((resolve) => this.#emptied.add(resolve))
  }

  /** Stops, and has nobody wait. */
  abandon(): void {
    this.#isStopped = this.#isAbandoned = true
    for (const tell of this.#emptied) tell()
  }
}

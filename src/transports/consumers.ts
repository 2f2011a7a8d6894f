import type { Subscription } from "../wire/transport.js"

interface Consumer extends Subscription {
  start(): Promise<void>
  /** Closes without waiting for the messages at work. */
  abandon(): Promise<void>
}

/** The consumers of one connection, from before they start until they have closed. */
export class Consumers {
  readonly #open = new Set<Consumer>()

  /** One that cannot start is closed again. */
  async start(consumer: Consumer): Promise<Subscription> {
    this.#open.add(consumer)
    const close = (): Promise<void> => consumer.close().finally(() => this.#open.delete(consumer))
    try {
      await consumer.start()
    } catch (error) {
      await close()
      throw error
    }
    return { close }
  }

  abandon(): Promise<unknown> {
    return Promise.all([...this.#open].map((consumer) => consumer.abandon()))
  }
}

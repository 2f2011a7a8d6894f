import type Pg from "pg"
import type { SqlClient } from "../../engine/store.js"
import { transferMillis } from "../deadlines.js"

const ignore = (): void => {}

/** A client of a pool, held for one transaction. */
export class Session {
  readonly #client: Pg.PoolClient
  #hasEnded = false
  #isReleased = false

  constructor(client: Pg.PoolClient) {
    // A pool does not listen to a client that it has lent, and with no listener the event ends the process.
    this.#client = client.on("error", ignore)
  }

  async send(text: string): Promise<void> {
    const config = { text, query_timeout: transferMillis(text.length) }
    await this.#client.query(config)
  }

  /** Gives `work` a client that serves until `work` has settled. */
  async lend<Result>(work: (client: SqlClient) => Promise<Result>): Promise<Result> {
    let isLent = true
    const query = async (text: string, values?: unknown[]): Promise<Pg.QueryResult> => {
      if (!isLent || this.#isReleased) throw new Error("This transaction has ended, and takes no more queries.")
      return this.#client.query(text, values)
    }
    try {
      return await work({ query })
    } finally {
      isLent = false
    }
  }

  /** Sends statements of which the last ends the transaction. */
  async end(text: string): Promise<void> {
    await this.send(text)
    this.#hasEnded = true
  }

  /** Rolls back what is still open. Never rejects. */
  async finish(): Promise<void> {
    if (!this.#hasEnded && !this.#isReleased) await this.end("ROLLBACK").catch(ignore)
    this.release()
  }

  /** The pool drops the connection, unless its transaction is known to have ended. */
  release(): void {
    if (this.#isReleased) return
    this.#isReleased = true
    this.#client.release(!this.#hasEnded)
    if (this.#hasEnded) this.#client.off("error", ignore)
  }
}

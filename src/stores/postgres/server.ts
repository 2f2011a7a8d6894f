import type Pg from "pg"
import { CALL_MILLIS, renewalMillis, within } from "../deadlines.js"

const CONNECT_MILLIS = 10_000
const GOODBYE_MILLIS = 1000

/** The pool drops a broken idle connection by itself, but with no listener the event ends the process. */
const ignore = (): void => {}

/** The connections to a database. Each call is one round trip and one transaction, so a frozen process holds no lock. */
export class Server {
  /** Quoted for SQL. */
  readonly schema: string
  readonly literal: (text: string) => string
  readonly #pool: Pg.Pool
  /** One connection apart, so that a lease never waits behind other queries. */
  readonly #leases: Pg.Pool
  readonly #own: Pg.Pool[] = []
  readonly #clients = new Set<Pg.Client>()
  #closing: Promise<void> | undefined

  constructor(pg: typeof Pg, urlOrPool: string | object, schema: string) {
    this.schema = pg.escapeIdentifier(schema)
    this.literal = pg.escapeLiteral
    const ownPool = (config: Pg.PoolConfig): Pg.Pool => {
      const pool = new pg.Pool({ ...config, connectionTimeoutMillis: CONNECT_MILLIS, keepAlive: true })
      pool.on("error", ignore).on("connect", (connected) => {
        const client = connected as unknown as Pg.Client
        this.#clients.add(client.once("end", () => this.#clients.delete(client)))
      })
      this.#own.push(pool)
      return pool
    }
    this.#pool =
      typeof urlOrPool === "string"
        ? ownPool({ connectionString: urlOrPool, fallback_application_name: "txgen" })
        : (urlOrPool as Pg.Pool).on("error", ignore)
    // A pool hides its password from a spread.
    const { options } = this.#pool
    this.#leases = ownPool({ ...options, password: options.password, min: 0, max: 1 })
    if (typeof urlOrPool !== "string") {
      for (const prepare of this.#pool.listeners("connect")) this.#leases.on("connect", prepare as () => void)
    }
  }

  query<Row>(text: string, values: unknown[] = [], millis = CALL_MILLIS): Promise<Row[]> {
    return this.#send(this.#pool, text, values, millis)
  }

  leaseQuery<Row>(text: string, values: unknown[], millis: number): Promise<Row[]> {
    return this.#send(this.#leases, text, values, renewalMillis(millis))
  }

  /** Several statements, each of which sees what was committed before it, whatever the default isolation. */
  script<Row>(statements: string, millis = CALL_MILLIS): Promise<Row[]> {
    return this.query(`SET TRANSACTION ISOLATION LEVEL READ COMMITTED; ${statements}`, [], millis)
  }

  async #send<Row>(pool: Pg.Pool, text: string, values: unknown[], millis: number): Promise<Row[]> {
    if (this.#closing !== undefined) throw new Error("The PostgreSQL store is closed.")
    // The driver's time-out drops the connection. The timer also covers the wait for one from the user's pool.
    const config = { text, values, query_timeout: millis }
    const results = await within(millis, "PostgreSQL", pool.query(config))
    return [results].flat().at(-1)!.rows as Row[]
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#close())
  }

  async #close(): Promise<void> {
    if (!this.#own.includes(this.#pool)) this.#pool.off("error", ignore)
    // A server that is out of reach never answers a goodbye, and the socket would keep the process alive.
    const hangUp = (): void => this.#clients.forEach((client) => client.connection.stream.destroy())
    setTimeout(hangUp, GOODBYE_MILLIS).unref()
    await Promise.all(this.#own.map((pool) => pool.end()))
  }
}

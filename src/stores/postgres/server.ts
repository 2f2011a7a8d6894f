import type Pg from "pg"
import type { PostgresAddress } from "../../engine/store.js"
import { CALL_MILLIS, LONG_CALL_MILLIS, renewalMillis, within } from "../deadlines.js"
import { type Limited, limitedTo } from "../limiting.js"
import { Session } from "./session.js"

const CONNECT_MILLIS = 10_000
const GOODBYE_MILLIS = 1000

/** The pool drops a broken idle connection by itself, but with no listener the event ends the process. */
const ignore = (): void => {}

/** By pool, since several stores may share one. Sessions wait here, where the pool's time-out does not count. */
const sessionTurns = new WeakMap<Pg.Pool, Limited>()

/** A client that never connects has still worked out its settings, from a URL, options and the environment. */
function addressOf(client: Pg.Client, schema: string): PostgresAddress {
  const { host, port, database, user } = client
  const { password, ssl, connectionParameters } = client as unknown as {
    password: string | null | ((parameters: object) => Promise<string> | string)
    ssl: Pg.ClientConfig["ssl"]
    connectionParameters: object
  }
  return {
    host,
    port,
    database,
    user,
    schema,
    password: async () => (typeof password === "function" ? password(connectionParameters) : (password ?? undefined)),
    // The driver hides the key from a spread.
    ssl: typeof ssl === "object" ? { ...ssl, key: ssl.key } : Boolean(ssl),
  }
}

/** The connections to a database. Each query is one round trip and one transaction, so a frozen process holds no lock. */
export class Server {
  /** Quoted for SQL. */
  readonly schema: string
  readonly literal: (text: string) => string
  readonly address: () => PostgresAddress
  readonly #pool: Pg.Pool
  /** One connection apart, so that a lease never waits behind other queries. */
  readonly #leases: Pg.Pool
  /** Two more, so that a worker's `take` and `save` never wait behind its handlers. */
  readonly #records: Pg.Pool
  readonly #sessions = new Set<Session>()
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
    const { options } = this.#pool
    const poolApart = (max: number): Pg.Pool => {
      // A pool hides its password from a spread.
      const pool = ownPool({ ...options, password: options.password, min: 0, max })
      if (typeof urlOrPool !== "string") {
        for (const prepare of this.#pool.listeners("connect")) pool.on("connect", prepare as () => void)
      }
      return pool
    }
    this.address = () => addressOf(new pg.Client(options), this.schema)
    this.#leases = poolApart(1)
    this.#records = poolApart(2)
    // One connection is left for all other queries.
    if (!sessionTurns.has(this.#pool)) sessionTurns.set(this.#pool, limitedTo(Math.max(options.max - 1, 1)))
  }

  query<Row>(text: string, values: unknown[] = [], millis = CALL_MILLIS): Promise<Row[]> {
    return this.#send(this.#pool, text, values, millis)
  }

  leaseQuery<Row>(text: string, values: unknown[], millis: number): Promise<Row[]> {
    return this.#send(this.#leases, text, values, renewalMillis(millis))
  }

  recordQuery<Row>(text: string, values: unknown[], millis: number): Promise<Row[]> {
    return this.#send(this.#records, text, values, millis)
  }

  /** Waits for a turn, however long the sessions before it take. What `use` leaves open is rolled back. */
  withSession<Result>(use: (session: Session) => Promise<Result>): Promise<Result> {
    return sessionTurns.get(this.#pool)!(async () => {
      this.#checkOpen()
      const connecting = this.#pool.connect()
      const client = await within(LONG_CALL_MILLIS, "PostgreSQL", connecting).catch((error: unknown) => {
        connecting.then((late) => late.release(), ignore)
        throw error
      })
      const session = new Session(client)
      this.#sessions.add(session)
      try {
        this.#checkOpen()
        return await use(session)
      } finally {
        await session.finish()
        this.#sessions.delete(session)
      }
    })
  }

  #checkOpen(): void {
    if (this.#closing !== undefined) throw new Error("The PostgreSQL store is closed.")
  }

  /** Several statements, each of which sees what was committed before it, whatever the default isolation. */
  script<Row>(statements: string, millis = CALL_MILLIS): Promise<Row[]> {
    return this.query(`SET TRANSACTION ISOLATION LEVEL READ COMMITTED; ${statements}`, [], millis)
  }

  async #send<Row>(pool: Pg.Pool, text: string, values: unknown[], millis: number): Promise<Row[]> {
    this.#checkOpen()
    // The driver's time-out drops the connection. The timer also covers the wait for one from the user's pool.
    const config = { text, values, query_timeout: millis }
    const results = await within(millis, "PostgreSQL", pool.query(config))
    return [results].flat().at(-1)!.rows as Row[]
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#close())
  }

  async #close(): Promise<void> {
    for (const session of this.#sessions) session.release()
    if (!this.#own.includes(this.#pool)) this.#pool.off("error", ignore)
    // A server that is out of reach never answers a goodbye, and the socket would keep the process alive.
    const hangUp = (): void => this.#clients.forEach((client) => client.connection.stream.destroy())
    setTimeout(hangUp, GOODBYE_MILLIS).unref()
    await Promise.all(this.#own.map((pool) => pool.end()))
  }
}

import { type Store, type StoreConnection, StoreRefused } from "../../engine/store.js"
import { codeOf, loadDriver, needsSetup } from "../opening.js"
import { checkedUrl, malformedUrl } from "../url.js"
import { PostgresConnection } from "./connection.js"
import { schemaSql } from "./schema.js"
import { Server } from "./server.js"

/** A `Pool` of the package `pg`. */
export interface PostgresPool {
  readonly options: object
  readonly totalCount: number
  /** If it rejects, opening the store rejects too. Later, the engine tries again. */
  connect(): Promise<unknown>
}

/** Checked when the store is opened, which rejects with `StoreRefused` for a name that PostgreSQL would not keep. */
export interface PostgresOptions {
  /** Where the tables are. The default is the URL's `?schema=`, or else `txgen`. */
  readonly schema?: string | undefined
}

const EXAMPLE = "postgres://user:password@host:5432/database"
const MAX_NAME_BYTES = 63
const INSUFFICIENT_PRIVILEGE = "42501"

/**
 * A store in one schema of a PostgreSQL database. A pool of yours is left open when the engine closes. Needs the
 * package `pg`. Opening it rejects with `StoreRefused` if that is missing, the address is malformed, the user lacks
 * the rights, the database is not in UTF8 or the store has a newer format. It rejects with the driver's error if the
 * server cannot be reached or refuses the login. A later outage pauses runs, and fails none.
 */
export function postgres(urlOrPool: string | PostgresPool, options: PostgresOptions = {}): Store {
  return { lanes: 2, open: ({ create }) => open(urlOrPool, options, create) }
}

async function open(given: string | PostgresPool, options: PostgresOptions, create: boolean): Promise<StoreConnection> {
  const target = targetOf(given)
  const query = typeof target === "string" ? /\?.*/.exec(target)?.[0] : undefined
  const schema = options.schema ?? new URLSearchParams(query).get("schema") ?? "txgen"
  // The server would cut a longer name short, and two stores could end up as one.
  if (
    schema === "" ||
    schema.includes("\0") ||
    schema.startsWith("pg_") ||
    Buffer.byteLength(schema) > MAX_NAME_BYTES
  ) {
    throw new StoreRefused(`A schema's name has 1 to ${MAX_NAME_BYTES} bytes and no NUL, and does not start with pg_.`)
  }
  const { default: pg } = await loadDriver("pg", import("pg"))
  try {
    // A client parses its URL at once, and connects only when asked.
    if (typeof target === "string") await new pg.Client(target).end()
  } catch (error) {
    // A certificate file that the URL names is missing.
    throw codeOf(error) === "ENOENT" ? error : malformedUrl(EXAMPLE)
  }
  const server = new Server(pg, target, schema)
  try {
    await setUp(server, schema, create)
    const [format] = await server.query<{ id: string }>(`SELECT id FROM ${server.schema}.txgen_format`)
    return new PostgresConnection(format!.id, server)
  } catch (cause) {
    await server.close()
    if (codeOf(cause) !== INSUFFICIENT_PRIVILEGE) throw cause
    throw new StoreRefused(`PostgreSQL refused the schema ${server.schema}: ${(cause as Error).message}`, { cause })
  }
}

function targetOf(given: string | PostgresPool): string | PostgresPool {
  if (typeof given === "string") {
    const url = checkedUrl(given, ["postgres", "postgresql"])
    if (url === undefined) throw malformedUrl(EXAMPLE)
    return url
  }
  if (typeof given?.totalCount === "number") return given
  throw new StoreRefused(`A PostgreSQL store needs a Pool of the package pg, or a URL like ${EXAMPLE}.`)
}

async function setUp(server: Server, name: string, create: boolean): Promise<void> {
  const { schema, literal } = server
  const exists = `EXISTS (SELECT FROM pg_tables WHERE schemaname = ${literal(name)} AND tablename = 'txgen_format')`
  const isNew = async (): Promise<boolean> => {
    const [found] = await server.query(`SELECT 1 WHERE ${exists}`)
    const [format] = found ? await server.query<{ version: number }>(`SELECT version FROM ${schema}.txgen_format`) : []
    return needsSetup(format?.version, create, `the PostgreSQL schema ${schema}`)
  }
  if (!(await isNew())) return
  const [database] = await server.query<{ server_encoding: string }>("SHOW server_encoding")
  if (database!.server_encoding !== "UTF8") {
    throw new StoreRefused(`txgen needs a database in UTF8, and this one is in ${database!.server_encoding}.`)
  }
  // CREATE SCHEMA IF NOT EXISTS would need the right to create one even if it is there.
  const block = `BEGIN
    IF ${exists} THEN RETURN; END IF;
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = ${literal(name)}) THEN CREATE SCHEMA ${schema}; END IF;
    ${schemaSql(server)}
  END`
  await server.script(
    `SELECT pg_advisory_xact_lock(hashtext('txgen'), hashtext(${literal(name)})); DO ${literal(block)}`,
  )
  // Another process may have won, with a newer format.
  await isNew()
}

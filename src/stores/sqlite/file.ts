import { pathToFileURL } from "node:url"
import type Database from "libsql"
import { codeOf } from "../opening.js"

export type Driver = typeof Database
type Value = string | number | null
type Statement = Database.Statement<[Value[]]>

/** Runs `body` in a transaction, unless the engine is gone. */
export type Fenced = <Result>(engine: string, body: () => Result) => Result | undefined

/** More gain nothing, and each count up to this has its own prepared statement. */
const ROWS_AT_ONCE = 32

/** Calls block the process, so they give up soon and leave the waiting to the engine. */
const BUSY_MILLIS = 100

export const isBusy = (error: unknown): boolean => String(codeOf(error)).startsWith("SQLITE_BUSY")

export const uriOf = (path: string, create: boolean): string =>
  `${pathToFileURL(path).href}?mode=${create ? "rwc" : "rw"}`

/**
 * A database file, under the name `store`. It steers round three habits of libsql:
 * - `close` leaves the main file open until every statement is garbage, so the file is attached, and detached to close.
 * - A prepared statement that finds the file busy stays active, and later commits are lost. So only `exec` takes locks,
 *   and statements run inside `reading` or `writing`.
 * - `get` repeats its last error, so it is not used.
 */
export class SqliteFile {
  readonly #db: Database.Database
  readonly #statements = new Map<string, Statement>()

  constructor(driver: Driver, path: string, create: boolean) {
    this.#db = new driver(":memory:", { timeout: BUSY_MILLIS })
    try {
      this.exec(`
        ATTACH '${uriOf(path, create).replaceAll("'", "''")}' AS store;
        PRAGMA store.synchronous = FULL;
        PRAGMA fullfsync = ON;
        PRAGMA store.cache_size = -16000;
        PRAGMA store.journal_size_limit = 67108864;
        PRAGMA wal_autocheckpoint = 4000`)
    } catch (error) {
      this.#db.close()
      throw error
    }
  }

  exec(sql: string): void {
    this.#db.exec(sql)
  }

  /** Gives how many rows changed. */
  run(sql: string, ...values: Value[]): number {
    return this.#prepared(sql).run(values).changes
  }

  /** Runs a statement over rows of one width, which `sqlFor` gets as the body of a VALUES. `first` is its `?1`. */
  runOver(rows: readonly Value[][], sqlFor: (rows: string) => string, first: Value): number {
    let changes = 0
    for (let start = 0; start < rows.length; start += ROWS_AT_ONCE) {
      const some = rows.slice(start, start + ROWS_AT_ONCE)
      let number = 1
      const spellOut = (): string => sqlFor(some.map((row) => `(${row.map(() => `?${++number}`).join()})`).join())
      changes += this.#prepared(sqlFor(`${some.length} rows`), spellOut).run([first].concat(...some)).changes
    }
    return changes
  }

  rows<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#prepared(sql).all(values) as Row[]
  }

  column<Cell = string>(sql: string, ...values: Value[]): Cell[] {
    return this.rows<Record<string, Cell>>(sql, ...values).map((row) => Object.values(row)[0]!)
  }

  reading<Result>(body: () => Result): Result {
    return this.#transaction("BEGIN; PRAGMA store.schema_version", body)
  }

  writing<Result>(body: () => Result): Result {
    return this.#transaction("BEGIN IMMEDIATE", body)
  }

  close(): void {
    if (!this.#db.open) return
    this.exec("DETACH store")
    this.#db.close()
  }

  #transaction<Result>(begin: string, body: () => Result): Result {
    // Asking a closed database whether it is in a transaction aborts the process.
    if (!this.#db.open) throw new Error("The SQLite store is closed.")
    try {
      this.exec(begin)
      const result = body()
      this.exec("COMMIT")
      return result
    } catch (error) {
      // After some errors, such as a full disk, SQLite has rolled back already.
      if (this.#db.inTransaction) this.exec("ROLLBACK")
      throw error
    }
  }

  /** `key` is the SQL itself, or stands for SQL that is dear to spell out. */
  #prepared(key: string, spellOut?: () => string): Statement {
    let statement = this.#statements.get(key)
    if (statement === undefined)
      this.#statements.set(key, (statement = this.#db.prepare<[Value[]]>(spellOut?.() ?? key)))
    return statement
  }
}

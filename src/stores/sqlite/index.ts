import { existsSync, mkdirSync, realpathSync } from "node:fs"
import { dirname, resolve } from "node:path"
import { setTimeout } from "node:timers/promises"
import { type Store, type StoreConnection, StoreRefused } from "../../engine/store.js"
import { codeOf, loadDriver, needsSetup, noStore } from "../opening.js"
import { SqliteConnection } from "./connection.js"
import { type Driver, isBusy, SqliteFile } from "./file.js"
import { Presence } from "./presence.js"
import { schemaSql } from "./schema.js"

const OPEN_MILLIS = 30_000

/**
 * A store in the SQLite file at `path`, which is made if it is missing. Processes on one machine can share it. Needs
 * the package `libsql`. Throws `StoreRefused` for what is no path of a file. Opening it rejects with the same if the
 * package is missing, the file cannot be opened as a SQLite database, or the store has a newer format.
 */
export function sqlite(path: string): Store {
  // Errors name the path, so a mistyped URL with a password must not get that far.
  if (typeof path !== "string" || /^$|^:memory:$|\0|:\/\/|:[^/\\]*@|password=/i.test(path)) {
    throw new StoreRefused("A SQLite store needs the path of a file, such as txgen.db.")
  }
  const absolute = resolve(path)
  return { lanes: 1, open: ({ create }) => open(absolute, create) }
}

async function open(path: string, create: boolean): Promise<StoreConnection> {
  const { default: driver } = await loadDriver("libsql", import("libsql"))
  if (create) mkdirSync(dirname(path), { recursive: true })
  else if (!existsSync(path)) throw noStore(path)
  const deadline = performance.now() + OPEN_MILLIS
  for (;;) {
    try {
      return connect(driver, path, create)
    } catch (cause) {
      if (codeOf(cause) === "SQLITE_NOTADB" || codeOf(cause) === "SQLITE_CANTOPEN") {
        throw new StoreRefused(`${path} cannot be opened as a SQLite database.`, { cause })
      }
      if (!isBusy(cause) || performance.now() > deadline) throw cause
      await setTimeout(10 + Math.random() * 40)
    }
  }
}

function connect(driver: Driver, path: string, create: boolean): StoreConnection {
  const file = new SqliteFile(driver, path, create)
  try {
    const isNew = (): boolean => needsSetup(formatOf(file), create, path)
    if (file.reading(isNew)) {
      file.exec("PRAGMA store.journal_mode = WAL")
      file.writing(() => isNew() && file.exec(schemaSql()))
    } else if (create) {
      // A copy made with VACUUM INTO has lost the mode.
      file.exec("PRAGMA store.journal_mode = WAL")
    }
    const id = file.reading(() => file.column("SELECT id FROM txgen_format")[0]!)
    return new SqliteConnection(id, file, new Presence(driver, `${realpathSync(path)}-engines`))
  } catch (error) {
    file.close()
    throw error
  }
}

function formatOf(file: SqliteFile): number | undefined {
  if (file.column("SELECT 1 FROM store.sqlite_schema WHERE name = 'txgen_format'").length === 0) return undefined
  return file.column<number>("SELECT version FROM txgen_format")[0]
}

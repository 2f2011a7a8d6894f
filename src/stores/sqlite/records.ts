import type { CommandRecord, RecordChange, Records } from "../../engine/store.js"
import type { Fenced, SqliteFile } from "./file.js"

const IS_FREE = "NOT EXISTS (SELECT 1 FROM txgen_engines WHERE id = owner)"

const INSERT = "INSERT INTO txgen_records VALUES (?1, ?2, ?3, ?3, ?4) ON CONFLICT DO NOTHING"
const TAKE = `UPDATE txgen_records SET owner = ?2 WHERE key = ?1 AND (owner = ?2 OR ${IS_FREE})`
const SAVE = "UPDATE txgen_records SET owner = ?3, text = ?4, changed_at = ?5 WHERE key = ?1 AND owner = ?2"
const RELEASE = "UPDATE txgen_records SET owner = NULL WHERE key = ? AND owner = ?"
const PRUNE = `
  DELETE FROM txgen_records WHERE rowid IN (
    SELECT rowid FROM txgen_records INDEXED BY txgen_records_made
    WHERE created_at < ?1 AND changed_at < ?1 AND ${IS_FREE} LIMIT ?2)`

export class SqliteRecords implements Records {
  readonly #file: SqliteFile
  readonly #fenced: Fenced

  constructor(file: SqliteFile, fenced: Fenced) {
    this.#file = file
    this.#fenced = fenced
  }

  async take(engine: string, records: readonly CommandRecord[]): Promise<Map<string, string> | undefined> {
    const file = this.#file
    return this.#fenced(engine, () => {
      const taken = new Map<string, string>()
      for (const { key, text } of records) {
        if (file.run(INSERT, key, engine, Date.now(), text) > 0) taken.set(key, text)
        else if (file.run(TAKE, key, engine) > 0) {
          taken.set(key, file.column("SELECT text FROM txgen_records WHERE key = ?", key)[0]!)
        }
      }
      return taken
    })
  }

  async save(engine: string, changes: readonly RecordChange[]): Promise<true | undefined> {
    const file = this.#file
    return this.#fenced(engine, () => {
      for (const { key, text, release } of changes) {
        if (text !== undefined) file.run(SAVE, key, engine, release ? null : engine, text, Date.now())
        else if (release) file.run(RELEASE, key, engine)
      }
      return true as const
    })
  }

  async prune(before: number, limit: number): Promise<number> {
    return this.#file.writing(() => this.#file.run(PRUNE, before, limit))
  }
}

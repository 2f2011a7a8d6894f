import type { Write } from "../../engine/store.js"
import { dueTime } from "../rows.js"
import type { Fenced, SqliteFile } from "./file.js"
import * as sql from "./queries.js"

/** Rolls back a batch in which some page is a repeat, or is refused. */
class NotAllNew extends Error {}

/** Stores pages many to a statement, since a call into the driver costs more than a row. */
export class SqlitePages {
  constructor(
    private readonly file: SqliteFile,
    private readonly fenced: Fenced,
  ) {}

  write(engine: string, writes: readonly Write[]): string[] | undefined {
    try {
      return this.fenced(engine, () => {
        if (this.#add(engine, writes)) return []
        throw new NotAllNew()
      })
    } catch (error) {
      if (!(error instanceof NotAllNew)) throw error
    }
    // Only a page on its own shows whether it was the one.
    const isRefused = (write: Write): boolean => !this.#add(engine, [write]) && !this.#isRepeat(write)
    return this.fenced(engine, () => writes.filter(isRefused).map(({ run }) => run))
  }

  #isRepeat({ run, page }: Write): boolean {
    return page > 0 && this.file.rows(sql.HAS_PAGE, run, page).length > 0
  }

  /** Gives `false`, and stops half way, unless every page is new. */
  #add(engine: string, writes: readonly Write[]): boolean {
    const { file } = this
    const runs = writes
      .filter(({ page }) => page === 0)
      .map(({ run, origin, state }) => {
        const { flow, version, plan, createdAt } = origin!
        return [run, flow, version, plan, createdAt, state!.status, state!.note, state!.updatedAt]
      })
    if (file.runOver(runs, sql.insertRuns, engine) < runs.length) return false
    const pages = writes.map(({ run, page, text }) => [run, page, text])
    if (file.runOver(pages, sql.insertPages, engine) < pages.length) return false
    const states = writes
      .filter(({ page, state, wakeAt }) => state !== undefined && (page > 0 || wakeAt !== undefined))
      .map(({ run, state, wakeAt }) => {
        const { status, note, updatedAt } = state!
        return [run, status, note, updatedAt, Number(wakeAt === undefined), dueTime(wakeAt) ?? null]
      })
    file.runOver(states, sql.setStates, engine)
    for (const { run, page, replaces, taken = [] } of writes) {
      if (replaces) {
        file.run("UPDATE txgen_runs SET first_page = ? WHERE id = ?", page, run)
        file.run(sql.DROP_PAGES, run, page)
      }
      for (const id of taken) file.run("DELETE FROM txgen_mail WHERE run = ? AND id = ?", run, id)
    }
    return true
  }
}

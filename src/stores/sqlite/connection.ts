import type {
  EngineRecord,
  FlowRef,
  KeyClaim,
  Mail,
  Records,
  RunQuery,
  RunRecord,
  StoreConnection,
  StoredRun,
  Write,
} from "../../engine/store.js"
import { type Heads, holders, keysOf, nextInLine } from "../queues.js"
import { lastIdWith, recordOf, type RunRow, statusesOf } from "../rows.js"
import type { Fenced, SqliteFile } from "./file.js"
import { SqlitePages } from "./pages.js"
import type { Presence } from "./presence.js"
import * as sql from "./queries.js"
import { SqliteRecords } from "./records.js"

export class SqliteConnection implements StoreConnection {
  readonly id: string
  readonly records: Records
  readonly #file: SqliteFile
  readonly #pages: SqlitePages
  readonly #presence: Presence

  constructor(id: string, file: SqliteFile, presence: Presence) {
    this.id = id
    const fenced: Fenced = (engine, body) => this.#fenced(engine, body)
    this.records = new SqliteRecords(file, fenced)
    this.#pages = new SqlitePages(file, fenced)
    this.#file = file
    this.#presence = presence
  }

  async join({ id, flows }: EngineRecord, millis: number, plans: ReadonlyMap<string, string>): Promise<void> {
    const file = this.#file
    file.writing(() => {
      file.run("REPLACE INTO txgen_engines VALUES (?, ?, ?)", id, JSON.stringify(flows), Date.now() + millis)
      for (const [hash, text] of plans) file.run("INSERT OR IGNORE INTO txgen_plans VALUES (?, ?)", hash, text)
      this.#presence.enter(id)
    })
  }

  async renew(engine: string, millis: number): Promise<boolean> {
    const file = this.#file
    const changed = file.writing(() =>
      file.run("UPDATE txgen_engines SET expires_at = ? WHERE id = ?", Date.now() + millis, engine),
    )
    if (changed === 0) this.#presence.leave(engine)
    return changed > 0
  }

  async reap(): Promise<EngineRecord[]> {
    const file = this.#file
    const seen = file.reading(() => this.#engines())
    if (seen.dead.length === 0) return seen.alive
    return file.writing(() => {
      const { alive, dead } = this.#engines()
      for (const id of dead) {
        file.run("DELETE FROM txgen_engines WHERE id = ?", id)
        file.run("UPDATE txgen_runs SET owner = NULL, wake_at = 0 WHERE owner = ?", id)
      }
      this.#presence.sweep(alive.map(({ id }) => id))
      return alive
    })
  }

  #engines(): { alive: EngineRecord[]; dead: string[] } {
    const alive: EngineRecord[] = []
    const dead: string[] = []
    const rows = this.#file.rows<{ id: string; flows: string; expires_at: number }>("SELECT * FROM txgen_engines")
    for (const { id, flows, expires_at } of rows) {
      if (expires_at <= Date.now() || this.#presence.isDead(id)) dead.push(id)
      else alive.push({ id, flows: JSON.parse(flows) as FlowRef[] })
    }
    return { alive, dead }
  }

  #isGone(engine: string): boolean {
    return this.#file.rows("SELECT 1 FROM txgen_engines WHERE id = ?", engine).length === 0
  }

  #fenced<Result>(engine: string, body: () => Result): Result | undefined {
    return this.#file.writing(() => (this.#isGone(engine) ? undefined : body()))
  }

  async write(engine: string, writes: readonly Write[]): Promise<string[] | undefined> {
    return this.#pages.write(engine, writes)
  }

  async claim({ id, flows }: EngineRecord, now: number, limit: number): ReturnType<StoreConnection["claim"]> {
    const file = this.#file
    const known = JSON.stringify(flows)
    const look = (): { claimed: string[]; mailed: string[] } => {
      const ready = [...file.column(sql.FREE_WITH_MAIL, known, limit), ...file.column(sql.DUE, known, limit, now)]
      return { claimed: [...new Set(ready)].slice(0, limit), mailed: file.column(sql.OWNED_WITH_MAIL, id) }
    }
    const seen = file.reading(() => (this.#isGone(id) ? undefined : look()))
    if (seen === undefined || seen.claimed.length === 0) return seen
    return this.#fenced(id, () => {
      const found = look()
      for (const run of found.claimed) file.run("UPDATE txgen_runs SET owner = ?, wake_at = NULL WHERE id = ?", id, run)
      return found
    })
  }

  async post(run: string, { id, text }: Mail): Promise<void> {
    const file = this.#file
    file.writing(() => file.run("INSERT OR IGNORE INTO txgen_mail (run, id, text) VALUES (?, ?, ?)", run, id, text))
  }

  async lock(engine: string, claims: readonly KeyClaim[]): Promise<string[] | undefined> {
    const heads = this.#requeue(engine, claims, (run, key) => this.#file.run(sql.ENQUEUE, run, key, engine))
    return heads && holders(claims, heads)
  }

  async unlock(engine: string, claims: readonly KeyClaim[]): Promise<string[] | undefined> {
    const heads = this.#requeue(engine, claims, (run, key) => this.#file.run(sql.DEQUEUE, run, key))
    return heads && nextInLine(heads)
  }

  #requeue(engine: string, claims: readonly KeyClaim[], change: (run: string, key: string) => void): Heads | undefined {
    const file = this.#file
    return this.#fenced(engine, () => {
      for (const { run, keys } of claims) for (const key of keys) change(run, key)
      const head = "SELECT run FROM txgen_locks WHERE key = ? ORDER BY ticket LIMIT 1"
      return new Map(keysOf(claims).flatMap((key) => file.column(head, key).map((run) => [key, run] as const)))
    })
  }

  async read(runs: readonly string[]): Promise<StoredRun[]> {
    const file = this.#file
    return file.reading(() =>
      [...new Set(runs)]
        .flatMap((id) => file.rows<RunRow & { number: number }>(sql.READ_RUN, id))
        .map((row) => {
          const pages = file.rows<{ page: number; text: string }>(
            "SELECT page, text FROM txgen_pages WHERE run = ? ORDER BY page",
            row.number,
          )
          const mail = file.rows<Mail>("SELECT id, text FROM txgen_mail WHERE run = ? ORDER BY arrival", row.id)
          return { ...recordOf(row), nextPage: pages.at(-1)!.page + 1, pages: pages.map(({ text }) => text), mail }
        }),
    )
  }

  async mail(runs: readonly string[]): ReturnType<StoreConnection["mail"]> {
    return this.#file.reading(() => this.#file.rows<Mail & { run: string }>(sql.MAIL, JSON.stringify(runs)))
  }

  async list({ ids: given, prefix, flow, statuses, owner, since, after, limit }: RunQuery): Promise<RunRecord[]> {
    const file = this.#file
    const range = [since ?? -Infinity, after?.createdAt ?? Infinity, after?.id ?? ""]
    const values = [JSON.stringify(statusesOf(statuses)), flow ?? null, ...range, limit]
    return file
      .reading(() => {
        const ids =
          given ?? (prefix === undefined ? undefined : file.column(sql.IDS_BETWEEN, prefix, lastIdWith(prefix), limit))
        if (ids !== undefined) return file.rows<RunRow>(sql.LIST_BY_IDS, ...values, owner ?? null, JSON.stringify(ids))
        if (owner !== undefined) return file.rows<RunRow>(sql.LIST_BY_OWNER, ...values, owner)
        return file.rows<RunRow>(sql.LIST, ...values)
      })
      .map(recordOf)
  }

  async plan(hash: string): Promise<string | undefined> {
    return this.#file.reading(() => this.#file.column("SELECT text FROM txgen_plans WHERE hash = ?", hash)[0])
  }

  async prune(before: number, limit: number): Promise<number> {
    const file = this.#file
    return file.writing(() => {
      const old = file.rows<{ number: number; id: string }>(sql.PRUNABLE, before, limit)
      for (const { number, id } of old) {
        file.run("DELETE FROM txgen_pages WHERE run = ?", number)
        file.run("DELETE FROM txgen_mail WHERE run = ?", id)
        file.run("DELETE FROM txgen_runs WHERE number = ?", number)
      }
      return old.length
    })
  }

  async close(): Promise<void> {
    this.#presence.close()
    this.#file.close()
  }
}

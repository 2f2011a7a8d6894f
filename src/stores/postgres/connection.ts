import type {
  EngineRecord,
  FlowRef,
  KeyClaim,
  Mail,
  RunQuery,
  RunRecord,
  StoreConnection,
  StoredRun,
  Write,
} from "../../engine/store.js"
import { type Heads, holders, nextInLine } from "../queues.js"
import { recordOf, RUN_COLUMNS, type RunRow, statusesOf } from "../rows.js"
import { batchOf } from "./batch.js"
import type { Server } from "./server.js"

/** The slowest link that a large text must get through. */
const BYTES_PER_MILLI = 1000
const READ_MILLIS = 90_000

/** A run with one of its pages, or with a mail. */
type Part = RunRow & { readonly mail: string | null; readonly position: number; readonly text: string }

export class PostgresConnection implements StoreConnection {
  readonly #server: Server

  constructor(server: Server) {
    this.#server = server
  }

  async #call<Result>(name: string, values: unknown[], bytes = 0): Promise<Result | undefined> {
    const text = `SELECT ${this.#server.schema}.txgen_${name}(${values.map((_, i) => `$${i + 1}`).join()}) AS result`
    const [row] = await this.#server.query<{ result: Result | null }>(text, values, bytes / BYTES_PER_MILLI)
    return row!.result ?? undefined
  }

  async join({ id, flows }: EngineRecord, millis: number, plans: ReadonlyMap<string, string>): Promise<void> {
    await this.#call("join", [id, JSON.stringify(flows), millis, JSON.stringify(Object.fromEntries(plans))])
  }

  async renew(engine: string, millis: number): Promise<boolean> {
    const text = `SELECT 1 WHERE ${this.#server.schema}.txgen_renew($1, $2)`
    return (await this.#server.leaseQuery(text, [engine, millis], millis)).length > 0
  }

  async reap(): Promise<EngineRecord[]> {
    const text = `SELECT id, flows FROM ${this.#server.schema}.txgen_reap()`
    const rows = await this.#server.script<{ id: string; flows: string }>(text)
    return rows.map(({ id, flows }) => ({ id, flows: JSON.parse(flows) as FlowRef[] }))
  }

  async write(engine: string, writes: readonly Write[]): Promise<string[] | undefined> {
    const { lists, texts } = batchOf(writes)
    return this.#call("write", [engine, ...lists, texts], texts.length)
  }

  claim({ id, flows }: EngineRecord, now: number, limit: number): ReturnType<StoreConnection["claim"]> {
    return this.#call("claim", [id, JSON.stringify(flows), now, limit])
  }

  async post(run: string, { id, text }: Mail): Promise<void> {
    await this.#call("post", [run, id, text], text.length)
  }

  async lock(engine: string, claims: readonly KeyClaim[]): Promise<string[] | undefined> {
    const heads = await this.#requeue(engine, true, claims)
    return heads && holders(claims, heads)
  }

  async unlock(engine: string, claims: readonly KeyClaim[]): Promise<string[] | undefined> {
    const heads = await this.#requeue(engine, false, claims)
    return heads && nextInLine(heads)
  }

  async #requeue(engine: string, joining: boolean, claims: readonly KeyClaim[]): Promise<Heads | undefined> {
    const { schema, literal } = this.#server
    const places = JSON.stringify(claims.flatMap(({ run, keys }) => keys.map((key) => ({ run, key }))))
    const [row] = await this.#server.script<{ heads: [string, string][] | null }>(
      `SELECT ${schema}.txgen_requeue(${literal(engine)}, ${joining}, ${literal(places)}) AS heads`,
    )
    return row!.heads === null ? undefined : new Map(row!.heads)
  }

  async read(runs: readonly string[]): Promise<StoredRun[]> {
    const { schema } = this.#server
    const parts = await this.#server.query<Part>(
      `SELECT ${RUN_COLUMNS}, part.* FROM ${schema}.txgen_runs r, LATERAL (
         SELECT NULL AS mail, page::float8 AS position, text FROM ${schema}.txgen_pages
         WHERE run = r.number AND page >= r.first_page
         UNION ALL SELECT id, arrival, text FROM ${schema}.txgen_mail WHERE run = r.id OFFSET 0
       ) part WHERE r.id = ANY ($1)`,
      [runs],
      READ_MILLIS,
    )
    const found = new Map<string, RunRecord & { nextPage: number; pages: string[]; mail: Mail[] }>()
    for (const part of parts.toSorted((a, b) => a.position - b.position)) {
      const run = found.get(part.id) ?? { ...recordOf(part), nextPage: 0, pages: [], mail: [] }
      found.set(part.id, run)
      if (part.mail === null) {
        run.pages.push(part.text)
        run.nextPage = part.position + 1
      } else run.mail.push({ id: part.mail, text: part.text })
    }
    return [...found.values()]
  }

  async list({ ids, flow, statuses, owner, since, after, limit }: RunQuery): Promise<RunRecord[]> {
    const runs = `${this.#server.schema}.txgen_runs`
    const values = [
      statusesOf(statuses),
      flow,
      since ?? -Infinity,
      after?.createdAt ?? Infinity,
      after?.id ?? "",
      limit,
    ]
    const inRange = "created_at >= $3 AND (created_at, id) < ($4, $5)"
    const newest = "ORDER BY created_at DESC, id DESC LIMIT $6"
    if (ids !== undefined || owner !== undefined) {
      const few = `SELECT ${RUN_COLUMNS} FROM (
          SELECT * FROM ${runs} WHERE ($7::text[] IS NULL OR id = ANY ($7)) AND ($8::text IS NULL OR owner = $8) OFFSET 0
        ) r WHERE status = ANY ($1) AND ($2::text IS NULL OR flow = $2) AND ${inRange} ${newest}`
      return (await this.#server.query<RunRow>(few, [...values, ids, owner])).map(recordOf)
    }
    // Hops from flow to flow within each status, and merges the newest of each, so that one index serves every filter.
    const merged = `
      WITH RECURSIVE kinds (status, flow) AS (
        SELECT s, coalesce($2::text, (SELECT min(flow) FROM ${runs} WHERE status = s)) FROM unnest($1::text[]) s
        UNION ALL
        SELECT k.status, (SELECT min(flow) FROM ${runs} WHERE status = k.status AND flow > k.flow)
        FROM kinds k WHERE $2 IS NULL AND k.flow IS NOT NULL
      )
      SELECT ${RUN_COLUMNS} FROM kinds k, LATERAL (
        SELECT * FROM ${runs} WHERE status = k.status AND flow = k.flow AND ${inRange} ${newest}
      ) r ${newest}`
    return (await this.#server.query<RunRow>(merged, values)).map(recordOf)
  }

  async plan(hash: string): Promise<string | undefined> {
    const text = `SELECT text FROM ${this.#server.schema}.txgen_plans WHERE hash = $1`
    return (await this.#server.query<{ text: string }>(text, [hash]))[0]?.text
  }

  async prune(before: number, limit: number): Promise<number> {
    return (await this.#call<number>("prune", [before, limit]))!
  }

  close(): Promise<void> {
    return this.#server.close()
  }
}

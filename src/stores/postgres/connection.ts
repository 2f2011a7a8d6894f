import type {
  EngineRecord,
  FlowRef,
  KeyClaim,
  Mail,
  PostgresAddress,
  Records,
  RunQuery,
  RunRecord,
  Share,
  StoreConnection,
  StoredRun,
  Write,
} from "../../engine/store.js"
import { transferMillis } from "../deadlines.js"
import { type Heads, holders, nextInLine } from "../queues.js"
import { batchOf } from "./batch.js"
import { list, mail, read } from "./reading.js"
import { PostgresRecords } from "./records.js"
import type { Server } from "./server.js"

export class PostgresConnection implements StoreConnection {
  readonly id: string
  readonly records: Records
  readonly #server: Server

  constructor(id: string, server: Server) {
    this.id = id
    this.records = new PostgresRecords(server)
    this.#server = server
  }

  async #call<Result>(name: string, values: unknown[], bytes = 0): Promise<Result | undefined> {
    const text = `SELECT ${this.#server.schema}.txgen_${name}(${values.map((_, i) => `$${i + 1}`).join()}) AS result`
    const [row] = await this.#server.query<{ result: Result | null }>(text, values, transferMillis(bytes))
    return row!.result ?? undefined
  }

  postgres(): PostgresAddress {
    return this.#server.address()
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

  claim({ id, flows }: EngineRecord, now: number, limit: number, share?: Share): ReturnType<StoreConnection["claim"]> {
    const known = flows.map(({ flow, version }) => ({
      flow,
      version,
      placed: share?.anywhere.every((other) => other.flow !== flow || other.version !== version) ?? false,
    }))
    return this.#call("claim", [id, JSON.stringify(known), now, limit, share?.shards ?? []])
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

  read(runs: readonly string[]): Promise<StoredRun[]> {
    return read(this.#server, runs)
  }

  mail(runs: readonly string[]): ReturnType<StoreConnection["mail"]> {
    return mail(this.#server, runs)
  }

  list(query: RunQuery): Promise<RunRecord[]> {
    return list(this.#server, query)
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

import { MemoryRecords } from "./memory-records.js"
import { newStoreId } from "./store.js"
import type {
  EngineRecord,
  Records,
  KeyClaim,
  Mail,
  RunOrigin,
  RunQuery,
  RunRecord,
  RunState,
  Store,
  StoreConnection,
  StoredRun,
  Write,
} from "./store.js"
import { isFinal } from "./summary.js"
import { uptime } from "./uptime.js"

interface Row {
  readonly id: string
  readonly origin: RunOrigin
  state: RunState
  owner: string | undefined
  pages: string[]
  nextPage: number
}

type Position = NonNullable<RunQuery["after"]>

const recordOf = ({ id, origin, state, owner }: Row): RunRecord => ({ id, ...origin, ...state, owner })

const newestFirst = (a: Position, b: Position): number => b.createdAt - a.createdAt || (a.id < b.id ? 1 : -1)

function matches(run: RunRecord, { flow, statuses, owner, since, after }: RunQuery): boolean {
  if (after !== undefined && (run.id === after.id || newestFirst(run, after) < 0)) return false
  if (run.createdAt < (since ?? -Infinity) || statuses?.includes(run.status) === false) return false
  return (flow ?? run.flow) === run.flow && (owner ?? run.owner) === run.owner
}

class Memory implements StoreConnection {
  readonly id = newStoreId()
  readonly records: Records = new MemoryRecords((engine) => this.#engines.has(engine))
  readonly #runs = new Map<string, Row>()
  readonly #wakes = new Map<Row, number>()
  readonly #mail = new Map<string, Map<string, Mail>>()
  readonly #engines = new Map<string, { readonly record: EngineRecord; expires: number }>()
  readonly #plans = new Map<string, string>()
  readonly #queues = new Map<string, Set<string>>()

  async join(record: EngineRecord, millis: number, plans: ReadonlyMap<string, string>): Promise<void> {
    this.#engines.set(record.id, { record, expires: uptime() + millis })
    for (const [hash, plan] of plans) this.#plans.set(hash, plan)
  }

  async renew(engine: string, millis: number): Promise<boolean> {
    const lease = this.#engines.get(engine)
    if (lease !== undefined) lease.expires = uptime() + millis
    return lease !== undefined
  }

  async reap(): Promise<EngineRecord[]> {
    for (const [id, { expires }] of this.#engines) {
      if (expires > uptime()) continue
      this.#engines.delete(id)
      for (const row of this.#runs.values()) if (row.owner === id) this.#release(row, 0)
    }
    return Array.from(this.#engines.values(), ({ record }) => record)
  }

  async write(engine: string, writes: readonly Write[]): Promise<string[] | undefined> {
    if (!this.#engines.has(engine)) return undefined
    return writes.filter((write) => !this.#write(engine, write)).map(({ run }) => run)
  }

  #write(owner: string, { run: id, page, text, origin, state, replaces, taken, wakeAt }: Write): boolean {
    if (page === 0) {
      if (this.#runs.has(id)) return false
      this.#runs.set(id, { id, origin: origin!, state: state!, owner, pages: [], nextPage: 0 })
    }
    const row = this.#runs.get(id)
    if (row === undefined || page < row.nextPage) return row !== undefined
    if (row.owner !== owner) return false
    if (replaces) row.pages = []
    row.pages.push(text)
    row.nextPage = page + 1
    row.state = state ?? row.state
    for (const mail of taken ?? []) this.#mail.get(id)?.delete(mail)
    if (this.#mail.get(id)?.size === 0) this.#mail.delete(id)
    if (wakeAt !== undefined) this.#release(row, wakeAt)
    return true
  }

  #release(row: Row, wakeAt: number): void {
    row.owner = undefined
    if (wakeAt < Infinity) this.#wakes.set(row, wakeAt)
  }

  async claim({ id, flows }: EngineRecord, now: number, limit: number): ReturnType<StoreConnection["claim"]> {
    if (!this.#engines.has(id)) return undefined
    const withMail = this.#rows([...this.#mail.keys()])
    const mailed = withMail.filter(({ owner }) => owner === id).map((row) => row.id)
    const due = [...this.#wakes].filter(([, at]) => at <= now).toSorted(([, a], [, b]) => a - b)
    const isKnown = ({ origin }: Row): boolean =>
      flows.some(({ flow, version }) => flow === origin.flow && version === origin.version)
    const taken = [...new Set([...withMail, ...due.map(([row]) => row)])]
      .filter((row) => row.owner === undefined && isKnown(row))
      .slice(0, limit)
    for (const row of taken) {
      row.owner = id
      this.#wakes.delete(row)
    }
    return { claimed: taken.map((row) => row.id), mailed }
  }

  async post(run: string, mail: Mail): Promise<void> {
    this.#mail.set(run, (this.#mail.get(run) ?? new Map<string, Mail>()).set(mail.id, mail))
  }

  async lock(engine: string, claims: readonly KeyClaim[]): Promise<string[] | undefined> {
    if (!this.#engines.has(engine)) return undefined
    for (const { run, keys } of claims) {
      if (this.#runs.has(run) && this.#runs.get(run)!.owner !== engine) continue
      for (const key of keys) this.#queues.set(key, (this.#queues.get(key) ?? new Set<string>()).add(run))
    }
    return claims.filter(({ run, keys }) => keys.every((key) => this.#head(key) === run)).map(({ run }) => run)
  }

  async unlock(engine: string, claims: readonly KeyClaim[]): Promise<string[] | undefined> {
    if (!this.#engines.has(engine)) return undefined
    for (const { run, keys } of claims) {
      for (const key of keys) {
        this.#queues.get(key)?.delete(run)
        if (this.#head(key) === undefined) this.#queues.delete(key)
      }
    }
    return [...new Set(claims.flatMap(({ keys }) => keys.flatMap((key) => this.#head(key) ?? [])))]
  }

  #head(key: string): string | undefined {
    return this.#queues.get(key)?.values().next().value
  }

  #rows(ids: readonly string[]): Row[] {
    return ids.flatMap((id) => this.#runs.get(id) ?? [])
  }

  async read(runs: readonly string[]): Promise<StoredRun[]> {
    return this.#rows(runs).map((row) => ({
      ...recordOf(row),
      nextPage: row.nextPage,
      pages: [...row.pages],
      mail: [...(this.#mail.get(row.id)?.values() ?? [])],
    }))
  }

  async mail(runs: readonly string[]): ReturnType<StoreConnection["mail"]> {
    return runs.flatMap((run) => Array.from(this.#mail.get(run)?.values() ?? [], (mail) => ({ ...mail, run })))
  }

  async list(query: RunQuery): Promise<RunRecord[]> {
    const { prefix, limit } = query
    const found = prefix === undefined ? undefined : [...this.#runs.keys()].filter((id) => id.startsWith(prefix))
    const ids = query.ids ?? found?.toSorted().slice(0, limit)
    return (ids === undefined ? [...this.#runs.values()] : this.#rows(ids))
      .map(recordOf)
      .filter((run) => matches(run, query))
      .toSorted(newestFirst)
      .slice(0, limit)
  }

  async plan(hash: string): Promise<string | undefined> {
    return this.#plans.get(hash)
  }

  async prune(before: number, limit: number): Promise<number> {
    const old = [...this.#runs.values()]
      .filter(({ state }) => isFinal(state.status) && state.updatedAt < before)
      .filter((row) => row.owner === undefined && !this.#wakes.has(row))
      .slice(0, limit)
    for (const { id } of old) {
      this.#runs.delete(id)
      this.#mail.delete(id)
    }
    return old.length
  }

  async close(): Promise<void> {}
}

/**
 * A store that lasts as long as this value, for tests. Engines that are given the same value share their runs. If the
 * process dies, they are lost, and not rolled back.
 */
export function memoryStore(): Store {
  const memory = new Memory()
  return { lanes: 1, open: async () => memory }
}

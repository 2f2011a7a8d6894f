/** The version of what the stores keep. `docs/store-format.md` describes it. */
export const FORMAT = 1

/** A store cannot be used as it is, and waiting will not help: a driver is missing, or its format is too new. */
export class StoreRefused extends Error {
  readonly _tag = "StoreRefused"
  override readonly name = "StoreRefused"
}

/** A random `id` for a store that is being set up. */
export const newStoreId = (): string => crypto.randomUUID().replaceAll("-", "").slice(-16)

/** `retrying` is a run that is past its pivot, with a step that keeps failing. */
export type RunStatus = "running" | "waiting" | "retrying" | "stuck" | "committed" | "rolledBack"

/** A flow that an engine has. `version` is `""` if it has none. */
export interface FlowRef {
  readonly flow: string
  readonly version: string
}

/** What never changes of a run. Times are epoch milliseconds on an engine's clock, unless said otherwise. */
export interface RunOrigin extends FlowRef {
  /** The hash under which its plan is kept. */
  readonly plan: string
  readonly createdAt: number
  /** Where it lives, if it was started in a cluster. */
  readonly shard?: number | undefined
}

/** What an engine last worked out from a run's log. */
export interface RunState {
  readonly status: RunStatus
  /** A little JSON that only the engine reads. */
  readonly note: string
  readonly updatedAt: number
}

/** What a store knows of a run without reading its log. */
export interface RunRecord extends RunOrigin, RunState {
  readonly id: string
  /** The engine that works on it. */
  readonly owner: string | undefined
}

/** A message for a run's owner. */
export interface Mail {
  readonly id: string
  readonly text: string
}

/** A run with its log. */
export interface StoredRun extends RunRecord {
  /** The number for the next page. */
  readonly nextPage: number
  /** The texts of its log in order, from the last page that `replaces` on. Some may be empty. */
  readonly pages: readonly string[]
  /** In order of arrival. Mail that is missing here is in `pages`; some may be in both. */
  readonly mail: readonly Mail[]
}

/** One more page of one run's log, with all that changes along with it. */
export interface Write {
  readonly run: string
  /** One more than the last. Page 0 makes the run, owned by the writer, and comes with `origin` and `state`. */
  readonly page: number
  /** Well-formed text with no NUL, up to 256 MiB. */
  readonly text: string
  readonly origin?: RunOrigin | undefined
  readonly state?: RunState | undefined
  /** The page holds the whole log, and earlier ones can go. */
  readonly replaces?: boolean | undefined
  /** Ids of mail to delete, which the page has taken in. */
  readonly taken?: readonly string[] | undefined
  /** Gives the run up until `wakeAt`, or with `Infinity` until it has mail. Comes with `state`. */
  readonly wakeAt?: number | undefined
}

/** An engine or a worker that holds a lease, and the flows that it can run. */
export interface EngineRecord {
  readonly id: string
  readonly flows: readonly FlowRef[]
}

/** The runs that a runner of a cluster may take, besides those that have no shard. */
export interface Share {
  readonly shards: readonly number[]
  /** The flows whose runs it may take from any shard. */
  readonly anywhere: readonly FlowRef[]
}

/** How to reach a store's database with another driver. */
export interface PostgresAddress {
  readonly host: string
  readonly port: number
  readonly database: string | undefined
  readonly user: string | undefined
  readonly password: () => Promise<string | undefined>
  readonly ssl: boolean | object
  /** Quoted for SQL. */
  readonly schema: string
}

/** A run's place in the queues of its `exclusive` keys. */
export interface KeyClaim {
  readonly run: string
  /** Short and distinct, and at least one. */
  readonly keys: readonly string[]
}

/** What a worker knows of one command. `key` is short and printable, and `text` is as that of a page. */
export interface CommandRecord {
  readonly key: string
  readonly text: string
}

/** A change that a worker makes to the record of a key. */
export interface RecordChange {
  readonly key: string
  /** Missing to leave it as it is. */
  readonly text?: string | undefined
  /** Gives the record up. */
  readonly release: boolean
}

/** A connection inside a transaction of PostgreSQL: a client of the package `pg`. */
export interface SqlClient {
  /** Rejects with the driver's error, or once the handler has ended. */
  query<Row = Record<string, unknown>>(
    text: string,
    values?: unknown[],
  ): Promise<{ rows: Row[]; rowCount: number | null }>
}

/**
 * The records of workers, which join and hold leases as engines do. A record whose owner is gone has none.
 * Calls fail as those of `StoreConnection` do.
 */
export interface Records {
  /**
   * Makes the engine the owner of each record that has no other, and gives their texts by key. One that does not exist
   * is made with the given text. Keys are distinct.
   */
  take(engine: string, records: readonly CommandRecord[]): Promise<Map<string, string> | undefined>
  /** Changes the records that the engine owns, and gives `true`. */
  save(engine: string, changes: readonly RecordChange[]): Promise<true | undefined>
  /**
   * On PostgreSQL only. Runs `work` in a transaction, which also stores the text that it gives and releases the record.
   * Commits nothing, and gives `undefined`, if the engine does not own the record by then. Rolls back and rejects with
   * what `work` rejects with. Any other rejection leaves open whether it committed.
   */
  transact?(engine: string, key: string, work: (client: SqlClient) => Promise<string>): Promise<true | undefined>
  /** Deletes up to `limit` records with no owner that last changed before `before`, on the store's clock. */
  prune(before: number, limit: number): Promise<number>
}

/** Every filter that is set must hold. */
export interface RunQuery {
  readonly ids?: readonly string[] | undefined
  /** Stands for `ids`, if that is not set: the first `limit` ids, in their own order, that start with this. */
  readonly prefix?: string | undefined
  readonly flow?: string | undefined
  readonly statuses?: readonly RunStatus[] | undefined
  readonly owner?: string | undefined
  /** The least `createdAt`. */
  readonly since?: number | undefined
  /** The last run of the previous page. */
  readonly after?: { readonly createdAt: number; readonly id: string } | undefined
  readonly limit: number
}

/**
 * An open store. It knows nothing of sagas. What a call changed is on disk when it resolves, and every call but `claim`
 * can be repeated with no further effect, even while the first is still on its way. A call that cannot be served now
 * rejects, and never hangs for good; the engine tries again.
 *
 * An engine is *gone* once `reap` has removed it. From then on its `write`, `claim`, `lock`, `unlock`, `take` and `save` change nothing
 * and give `undefined`.
 */
export interface StoreConnection {
  /** Chosen when the store was set up, of 16 lower-case letters and digits. Replies find their engines by it. */
  readonly id: string
  readonly records: Records
  /** On PostgreSQL only, which a cluster needs. Other stores are never given a `shard` or a `Share`. */
  postgres?(): PostgresAddress

  /** Adds an engine, whose lease lasts `millis` on the store's clock, and keeps its flows' plans by hash. */
  join(engine: EngineRecord, millis: number, plans: ReadonlyMap<string, string>): Promise<void>
  /** Makes the lease last `millis` from now, even if it had run out. Gives `false` if the engine is gone. */
  renew(engine: string, millis: number): Promise<boolean>
  /**
   * Removes the engines whose lease has run out, or that are known to be dead, and makes their runs due. Gives those
   * that remain. It is called often, and writes only when there is one to remove.
   */
  reap(): Promise<EngineRecord[]>

  /**
   * Stores each page, at most one for a run, and gives the runs whose page was refused: page 0 of a run that exists,
   * and perhaps a page of a run that the engine has lost. A repeat of page 0 may be refused; no other repeat is.
   */
  write(engine: string, writes: readonly Write[]): Promise<string[] | undefined>
  /**
   * Takes up to `limit` runs of the engine's flows that have no owner, and have mail or are due at `now`: those with
   * mail first, then the longest due. Also names the runs that it owned before and that have mail. It is called often,
   * and writes only when there is a run to take.
   */
  claim(
    engine: EngineRecord,
    now: number,
    limit: number,
    share?: Share,
  ): Promise<{ claimed: string[]; mailed: string[] } | undefined>
  /** Leaves mail for a run. */
  post(run: string, mail: Mail): Promise<void>

  /**
   * Puts each run in the queues of all its keys at once, unless it is there or the engine has given it up, and gives
   * those that head all theirs.
   */
  lock(engine: string, claims: readonly KeyClaim[]): Promise<string[] | undefined>
  /** Takes each run out of its queues, and gives the runs that now head a queue of any of these keys. */
  unlock(engine: string, claims: readonly KeyClaim[]): Promise<string[] | undefined>

  /** The runs that exist among these, in any order. */
  read(runs: readonly string[]): Promise<StoredRun[]>
  /** The mail of these runs, each run's in order of arrival. */
  mail(runs: readonly string[]): Promise<(Mail & { readonly run: string })[]>
  /** Newest first: by `createdAt`, then by id. */
  list(query: RunQuery): Promise<RunRecord[]>
  /** The plan's text, or `undefined` if none has this hash. */
  plan(hash: string): Promise<string | undefined>
  /**
   * Deletes up to `limit` runs that committed or rolled back before `before`, have no owner and will never be due, with
   * their pages and mail. Gives how many.
   */
  prune(before: number, limit: number): Promise<number>

  /** Leaves open a pool or client that the user gave. */
  close(): Promise<void>
}

/** Where durable runs are kept. Any number of engines, in any number of processes, can open one store. */
export interface Store {
  /** How many calls of `write` are worth making side by side. */
  readonly lanes: number
  /**
   * Connects and, with `create`, sets the store up if it is new. Rejects with `StoreRefused`, and changes nothing, if its
   * format is newer than `FORMAT`, or if there is no store and `create` is false.
   */
  open(options: { readonly create: boolean }): Promise<StoreConnection>
}

import type { Warn } from "./link.js"
import type { StoreConnection } from "./store.js"

/** An engine, as its placement sees it. */
export interface Site {
  readonly store: StoreConnection
  /** In milliseconds, after which a silent engine has lost its runs. */
  readonly expiry: number
  readonly warn: Warn
  /** Serves what another engine asks of a shard that is here. If it rejects, the asker gets no answer. */
  answer(request: string): Promise<string>
}

/** An engine's place among the shards. */
export interface Placed {
  /** Shards are numbered from 1 to this. */
  readonly shards: number
  /** The shard of a run's id or key. Never throws. */
  shardOf(name: string): number
  /** Whether the shard is here now. Another engine may believe the same for a moment. */
  has(shard: number): boolean
  /** The answer of the engine that has the shard, or nothing if none came in time. Never rejects. */
  ask(shard: number, request: string, millis: number): Promise<string | undefined>
  /** Gives its shards to the others. */
  close(): Promise<void>
}

/** Decides which engine works on which run. `cluster()` of `txgen/cluster` makes one. */
export interface Placement<ClientOnly extends boolean = boolean> {
  /** Whether the engine only starts runs, and executes none. */
  readonly clientOnly: ClientOnly
  /** Rejects, and leaves nothing open, if it cannot join. */
  open(site: Site): Promise<Placed>
}

import { setMaxListeners } from "node:events"
import { clearTimeout, setTimeout } from "node:timers"
import * as Cause from "effect/Cause"
import * as Entity from "effect/cluster/Entity"
import * as EntityId from "effect/cluster/EntityId"
import * as ShardId from "effect/cluster/ShardId"
import { Sharding } from "effect/cluster/Sharding"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as References from "effect/References"
import * as Rpc from "effect/rpc/Rpc"
import * as Schema from "effect/Schema"
import { throttled, type Warn } from "../engine/link.js"
import type { Placed, Site } from "../engine/placement.js"
import type { PostgresAddress } from "../engine/store.js"
import { causesOf } from "../runtime/failure.js"
import { messageOf } from "../runtime/explain.js"
import { shardingOf, SHARDS } from "./layers.js"
import type { Runner } from "./settings.js"

const GROUP = "default"
/** For how long a closing member waits for its peers to read what it has written. */
const GOODBYE = 1_000

/** One entity stands for each shard, since one for each run would cost more than most runs. */
const Shard = Entity.make("txgen", [
  // A port can pass to a runner of another store while its old address is still on record.
  Rpc.make("Ask", { payload: { store: Schema.String, request: Schema.String }, success: Schema.String }),
])

const rootOf = (cause: Cause.Cause<unknown>): unknown => causesOf(Cause.squash(cause)).at(-1)

/** Effect Cluster repeats itself every second while the database is away, and traces each request. */
function quiet(warn: Warn): Layer.Layer<never> {
  const tell = throttled(warn)
  const logger = Logger.make(({ message, cause }) => {
    tell(`txgen's cluster: ${String([message].flat()[0])}`, cause.reasons.length > 0 ? rootOf(cause) : undefined)
  })
  return Layer.mergeAll(
    Logger.layer([logger]),
    Layer.succeed(References.MinimumLogLevel, "Warn"),
    Layer.succeed(References.TracerEnabled, false),
  )
}

/** By shard, the id of an entity that lives on it. */
function entitiesOf(shardOf: (name: string) => number): Map<number, string> {
  const entities = new Map<number, string>()
  for (let count = 0; entities.size < SHARDS; count++) {
    const shard = shardOf(String(count))
    if (!entities.has(shard)) entities.set(shard, String(count))
  }
  return entities
}

export async function join(site: Site, database: PostgresAddress, runner: Runner | undefined): Promise<Placed> {
  const store = site.store.id
  const handlers = Shard.toLayer(
    { Ask: ({ payload }) => Effect.promise(async () => (payload.store === store ? site.answer(payload.request) : "")) },
    { concurrency: "unbounded", disableFatalDefects: true },
  )
  const hangUp = new AbortController()
  setMaxListeners(0, hangUp.signal)
  let isClosing = false
  // The last runner to leave would warn that none is left.
  const warn: Warn = (...warning) => {
    if (!isClosing) site.warn(...warning)
  }
  const runtime = ManagedRuntime.make(
    handlers.pipe(
      Layer.provideMerge(shardingOf(database, runner, site.expiry, hangUp.signal)),
      Layer.provideMerge(quiet(warn)),
    ),
  )
  const joined = await runtime.runPromiseExit(Effect.all([Sharding, Shard.client]))
  if (Exit.isFailure(joined)) {
    await runtime.dispose()
    const cause = rootOf(joined.cause)
    throw new Error(`txgen could not join the cluster: ${messageOf(cause)}`, { cause })
  }
  const [sharding, clientOf] = joined.value
  const shardOf = (name: string): number => sharding.getShardId(EntityId.make(name), GROUP).id
  const clients = new Map([...entitiesOf(shardOf)].map(([shard, entity]) => [shard, clientOf(entity)]))
  return {
    shards: SHARDS,
    shardOf,
    has: (shard) => sharding.hasShardId(ShardId.make(GROUP, shard)),
    // The timer is outside the Effect, whose interruption would wait for a word from the runner that is silent.
    ask: (shard, request, millis) =>
      new Promise((resolve) => {
        const fiber = runtime.runFork(clients.get(shard)!.Ask({ store, request }))
        const timer = setTimeout(() => {
          resolve(undefined)
          fiber.interruptUnsafe()
        }, millis)
        fiber.addObserver((exit) => {
          clearTimeout(timer)
          resolve(Exit.isSuccess(exit) ? exit.value : undefined)
        })
      }),
    close() {
      isClosing = true
      setTimeout(() => hangUp.abort(), GOODBYE).unref()
      return runtime.dispose()
    },
  }
}

import * as PgClient from "@effect/sql-pg/PgClient"
import * as MessageStorage from "effect/cluster/MessageStorage"
import * as RunnerAddress from "effect/cluster/RunnerAddress"
import * as RunnerHealth from "effect/cluster/RunnerHealth"
import type { Sharding } from "effect/cluster/Sharding"
import * as ShardingConfig from "effect/cluster/ShardingConfig"
import * as SocketRunner from "effect/cluster/SocketRunner"
import * as SqlRunnerStorage from "effect/cluster/SqlRunnerStorage"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import { layerSchemaBinary } from "effect/rpc/RpcSerialization"
import { SocketServer } from "effect/socket/SocketServer"
import type { PostgresAddress } from "../engine/store.js"
import type { Runner } from "./settings.js"
import { incoming, outgoing } from "./sockets.js"

/** Part of the store's format, since each run has its shard on record. */
export const SHARDS = 300

const LOOK_EVERY = 250

function sqlOf({
  host,
  port,
  database,
  user,
  password,
  ssl,
  schema,
}: PostgresAddress): ReturnType<typeof PgClient.layer<never>> {
  return PgClient.layer({
    host,
    port,
    database,
    username: user,
    password: Effect.promise(async () => Redacted.make((await password()) ?? "")),
    ssl,
    applicationName: "txgen cluster",
    maxConnections: 3,
    prepare: false,
    // Heartbeats are kept without a time zone, and must not jump when the clocks change.
    startupParameters: { search_path: schema, TimeZone: "UTC" },
  })
}

/** Joins the cluster, as a client if there is no `runner`. A runner that is silent for `expiry` loses its shards. */
export function shardingOf(
  database: PostgresAddress,
  runner: Runner | undefined,
  expiry: number,
  hangUp: AbortSignal,
): Layer.Layer<Sharding, unknown> {
  const partsAt = (address: Option.Option<RunnerAddress.RunnerAddress>) =>
    Layer.mergeAll(
      outgoing(hangUp),
      // The engine's store is what lasts, and a missed heartbeat is the only sign of death that it needs.
      MessageStorage.layerNoop,
      RunnerHealth.layerNoop,
      Layer.provide(SqlRunnerStorage.layerWith({ prefix: "txgen_cluster" }), sqlOf(database)),
    ).pipe(
      Layer.provideMerge([
        layerSchemaBinary(),
        ShardingConfig.layer({
          runnerAddress: address,
          runnerShardWeight: runner?.weight ?? 1,
          shardsPerGroup: SHARDS,
          // Its SQL counts in whole seconds.
          shardLockExpiration: Math.max(Math.floor(expiry / 1000), 1) * 1000,
          // Advisory locks are named across the database, where several stores may live.
          shardLockDisableAdvisory: true,
          refreshAssignmentsInterval: LOOK_EVERY,
          entityMessagePollInterval: LOOK_EVERY,
          entityTerminationTimeout: LOOK_EVERY,
          entityMailboxCapacity: "unbounded",
        }),
      ]),
    )
  if (runner === undefined) return Layer.provide(SocketRunner.layerClientOnly, partsAt(Option.none()))
  // The port is known only once the server listens.
  const parts = Effect.map(SocketServer, ({ address }) =>
    partsAt(Option.some(RunnerAddress.make(runner.host, (address as { readonly port: number }).port))),
  )
  return SocketRunner.layer.pipe(Layer.provide(Layer.unwrap(parts)), Layer.provide(incoming(runner, hangUp)))
}

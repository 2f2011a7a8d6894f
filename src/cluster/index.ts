import type { Placement } from "../engine/placement.js"
import { StoreRefused } from "../engine/store.js"
import { type ClusterOptions, runnerOf } from "./settings.js"

export type { ClusterOptions } from "./settings.js"

const PEERS = "@effect/platform-node-shared @effect/sql-pg"

function missingPeers(cause: unknown): never {
  const advice = `Run: npm install ${PEERS}, in the version of effect`
  throw new StoreRefused(`A cluster needs two more packages, which did not load. ${advice}`, { cause })
}

/**
 * Makes an engine a runner of Effect Cluster, or a client of one, as its `placement`. Throws `InvalidFlow` for a wrong
 * option. `createEngine` then rejects if the store is not PostgreSQL, the port is taken, or the packages
 * `@effect/platform-node-shared` and `@effect/sql-pg` are missing.
 */
export function cluster<ClientOnly extends boolean = false>(
  options?: ClusterOptions<ClientOnly>,
): Placement<NoInfer<ClientOnly>> {
  const runner = runnerOf(options)
  return {
    clientOnly: (runner === undefined) as ClientOnly,
    async open(site) {
      const database = site.store.postgres?.()
      if (database === undefined) throw new StoreRefused("A cluster needs a PostgreSQL store, such as postgres(url).")
      const { join } = await import("./member.js").catch(missingPeers)
      return join(site, database, runner)
    },
  }
}

import { Arguments, ifSet } from "../builder/arguments.js"
import { problemWithNames } from "../runtime/declared.js"
import { EngineValue } from "./engine.js"
import { openParts } from "./opening.js"
import type { Placement } from "./placement.js"
import { Registry } from "./registry.js"
import type { CreateEngine } from "./types.js"

export { Closed, FlowChanged, UnknownRun } from "../runtime/errors.js"
export { memoryStore } from "./memory-store.js"
export type * from "./placement.js"
export type * from "./store.js"
export { FORMAT, StoreRefused } from "./store.js"
export type { RunNote, RunSummary } from "./summary.js"
export type * from "./types.js"

const OPTIONS = ["flows", "store", "transport", "placement", "layer", "concurrency", "lease", "onEvent", "onEnd"]
const DEFAULT_CONCURRENCY = 1_000
/** A runner's death stops all new runs of its shards too, so it must be noticed sooner. */
const CLUSTER_LEASE = 4_000

async function open(given: unknown): Promise<EngineValue> {
  const args: Arguments = new Arguments("createEngine()")
  const options = args.options("options", given, OPTIONS)
  const placement = options.placement as Placement | undefined
  if (placement !== undefined && typeof placement?.open !== "function") {
    args.expected("placement", "a placement, such as cluster()", placement)
  }
  const settings = {
    placement,
    registry: new Registry(args.list("flows", options.flows ?? [])),
    concurrency: args.countOrInfinity("concurrency", options.concurrency ?? DEFAULT_CONCURRENCY, 1),
    onEvent: ifSet(options.onEvent, (listener) => args.function("onEvent", listener)),
    onEnd: ifSet(options.onEnd, (listener) => args.function("onEnd", listener)),
  }
  if (placement?.clientOnly === false && settings.registry.all.length === 0) {
    args.refuse("a runner needs `flows`. To execute none, use cluster({ clientOnly: true })")
  }
  const remote = settings.registry.all.find(({ commands }) => commands.length > 0)
  if (remote !== undefined && options.transport === undefined && !placement?.clientOnly) {
    args.refuse(
      `the flow "${remote.flow}" has the remote step "${remote.commands[0]!.name}", which needs a \`transport\``,
    )
  }
  const problem = problemWithNames()
  if (problem !== undefined) args.refuse(problem)
  const lease = options.lease ?? (placement && CLUSTER_LEASE)
  return openParts(args, { ...options, lease }, (parts) => EngineValue.open(parts, settings))
}

/**
 * Opens a store, and resumes the unfinished runs of `flows` that it holds. Rejects, and leaves nothing open: with
 * `InvalidFlow` if an option is wrong or a minifier has left an error class with no name, with `StoreRefused` or
 * `TransportRefused` if waiting will not help, and else with the error of the layer, store, broker or placement.
 */
export const createEngine: CreateEngine = open as unknown as CreateEngine

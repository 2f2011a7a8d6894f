import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { Arguments, ifSet } from "../builder/arguments.js"
import { messageOf } from "../runtime/explain.js"
import { EngineValue } from "./engine.js"
import { Link } from "./link.js"
import { Registry } from "./registry.js"
import type { Store } from "./store.js"
import type { CreateEngine } from "./types.js"

export { Closed, FlowChanged, UnknownRun } from "../runtime/errors.js"
export { memoryStore } from "./memory-store.js"
export type * from "./store.js"
export { FORMAT, StoreRefused } from "./store.js"
export type { RunNote, RunSummary } from "./summary.js"
export type * from "./types.js"

const OPTIONS = ["flows", "store", "layer", "concurrency", "lease", "onEvent", "onEnd"]
const DEFAULT_CONCURRENCY = 1_000
const DEFAULT_LEASE = 10_000
const LEASES = { least: 100, most: 86_400_000 }

async function open(given: unknown): Promise<EngineValue> {
  const args: Arguments = new Arguments("createEngine()")
  const options = args.options("options", given, OPTIONS)
  const store = options.store as Store | undefined
  if (typeof store?.open !== "function") return args.expected("store", 'a store, such as sqlite("txgen.db")', undefined)
  const { layer = Layer.empty } = options
  if (!Layer.isLayer(layer)) return args.expected("layer", "an Effect layer", layer)
  const lease = args.duration("lease", options.lease ?? DEFAULT_LEASE)
  if (lease < LEASES.least || lease > LEASES.most) args.expected("lease", "between 100 ms and a day", options.lease)
  const settings = {
    registry: new Registry(args.list("flows", options.flows ?? [])),
    concurrency: args.countOrInfinity("concurrency", options.concurrency ?? DEFAULT_CONCURRENCY, 1),
    onEvent: ifSet(options.onEvent, (listener) => args.function("onEvent", listener)),
    onEnd: ifSet(options.onEnd, (listener) => args.function("onEnd", listener)),
    lanes: store.lanes,
    lease,
  }

  const scope = Scope.makeUnsafe()
  const release = (): Promise<void> => Effect.runPromise(Scope.close(scope, Exit.void))
  let link: Link | undefined
  try {
    const built = Layer.buildWithScope(layer as unknown as Layer.Layer<never, unknown>, scope)
    const context = options.layer === undefined ? Context.empty() : await Effect.runPromise(built)
    const warn = (message: string, cause: unknown): void =>
      void Effect.runForkWith(context)(
        Effect.logWarning(cause === undefined ? message : `${message}: ${messageOf(cause)}`),
      )
    link = new Link(await store.open({ create: true }), warn)
    link.patience = lease
    const engine = await EngineValue.open(link, { ...settings, context, release })
    link.patience = Infinity
    return engine
  } catch (error) {
    await Promise.allSettled([link?.close(), release()])
    throw error
  }
}

/**
 * Opens a store, and resumes the unfinished runs of `flows` that it holds. Rejects, and leaves nothing open, if an
 * option is wrong, the layer cannot be built, or the store cannot be reached or is refused.
 */
export const createEngine: CreateEngine = open as unknown as CreateEngine

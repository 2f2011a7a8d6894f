import { Arguments, ifSet } from "../builder/arguments.js"
import { EngineValue } from "./engine.js"
import { openParts } from "./opening.js"
import { Registry } from "./registry.js"
import type { CreateEngine } from "./types.js"

export { Closed, FlowChanged, UnknownRun } from "../runtime/errors.js"
export { memoryStore } from "./memory-store.js"
export type * from "./store.js"
export { FORMAT, StoreRefused } from "./store.js"
export type { RunNote, RunSummary } from "./summary.js"
export type * from "./types.js"

const OPTIONS = ["flows", "store", "transport", "layer", "concurrency", "lease", "onEvent", "onEnd"]
const DEFAULT_CONCURRENCY = 1_000

async function open(given: unknown): Promise<EngineValue> {
  const args: Arguments = new Arguments("createEngine()")
  const options = args.options("options", given, OPTIONS)
  const settings = {
    registry: new Registry(args.list("flows", options.flows ?? [])),
    concurrency: args.countOrInfinity("concurrency", options.concurrency ?? DEFAULT_CONCURRENCY, 1),
    onEvent: ifSet(options.onEvent, (listener) => args.function("onEvent", listener)),
    onEnd: ifSet(options.onEnd, (listener) => args.function("onEnd", listener)),
  }
  const remote = settings.registry.all.find(({ commands }) => commands.length > 0)
  if (remote !== undefined && options.transport === undefined) {
    args.refuse(
      `the flow "${remote.flow}" has the remote step "${remote.commands[0]!.name}", which needs a \`transport\``,
    )
  }
  return openParts(args, options, (parts) => EngineValue.open(parts, settings))
}

/**
 * Opens a store, and resumes the unfinished runs of `flows` that it holds. Rejects, and leaves nothing open, if an
 * option is wrong, the layer cannot be built, or the store or the broker cannot be reached or is refused.
 */
export const createEngine: CreateEngine = open as unknown as CreateEngine

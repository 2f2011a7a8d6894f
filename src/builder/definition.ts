import * as Context from "effect/Context"
import { layOut, planNodesOf } from "../plan/ids.js"
import type { Plan } from "../plan/nodes.js"
import { Entry, type FlowSettings, type Uses } from "../runtime/entry.js"
import type { Op, ServiceKey } from "../runtime/model.js"
import type { Program } from "../runtime/run.js"
import type { Provider } from "../runtime/services.js"
import { withoutUnset } from "./arguments.js"
import type { Chain, Link } from "./chain.js"

/** All that has been said of one flow. */
export interface Definition {
  readonly name: string | undefined
  readonly version: string | number | undefined
  /** The `input` option as it was given. */
  readonly schema: unknown
  readonly settings: FlowSettings
  readonly providers: readonly Provider[]
  readonly chain: Chain
  /** Whether this is the `t` of a callback, and no flow of its own. */
  readonly isBody: boolean
}

export const NO_SETTINGS: FlowSettings = {
  input: undefined,
  exclusive: undefined,
  grace: undefined,
  onUndoFailure: undefined,
}

export const titleOf = ({ name }: Definition): string => name ?? "unnamed"

/** The services that must be there before the first of `links` starts. */
function usesOf(links: readonly Link[], uses = new Map<ServiceKey, string>()): Uses {
  for (const { action, branches, providers = [] } of links) {
    for (const callable of [action?.run, action?.undo, action?.cleanup]) {
      for (const [, key] of callable?.uses ?? []) if (!uses.has(key)) uses.set(key, callable!.name)
    }
    // What a layer gives is known only once it is built, so that flow checks for itself.
    if (!providers.every(Context.isContext)) continue
    for (const [key, user] of usesOf(branches.flatMap((branch) => branch.steps))) {
      const provided = providers.some((given) => Context.getOption(given, key)._tag === "Some")
      if (!provided && !uses.has(key)) uses.set(key, user)
    }
  }
  return uses
}

/** Remembers what is worked out from a chain, since `provide` makes a new flow of the same one, in a test each trial. */
function forEachChain<A>(make: (chain: Chain) => A): (chain: Chain) => A {
  const known = new WeakMap<Chain, A>()
  return (chain) => {
    if (!known.has(chain)) known.set(chain, make(chain))
    return known.get(chain)!
  }
}

const usesOfChain = forEachChain(({ links }) => usesOf(links))

const eventsOf = forEachChain(({ events }) => events)

const bodyOf = forEachChain(({ links }) =>
  layOut<Link, Op>(links, (link, place, branches) =>
    link.compile(
      place,
      branches.map((branch) => branch.steps),
    ),
  ),
)

export function entryOf(definition: Definition): Entry {
  return new Entry(titleOf(definition), definition.settings, definition.providers, usesOfChain(definition.chain))
}

export function compile(definition: Definition): Program {
  return { entry: entryOf(definition), body: bodyOf(definition.chain), events: eventsOf(definition.chain) }
}

export function planOf({ name, version, chain }: Definition): Plan {
  // A copy, since the facts are shared with every flow that has the same actions.
  return structuredClone(withoutUnset({ name, version, steps: planNodesOf(chain.links) }))
}

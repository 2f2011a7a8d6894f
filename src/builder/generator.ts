import { escapeName } from "../plan/ids.js"
import { generatorOp, type Target } from "../runtime/blocks/generator.js"
import type { Program } from "../runtime/run.js"
import { ActionValue } from "./action.js"
import type { Arguments } from "./arguments.js"
import { Chain, type Link } from "./chain.js"
import { type Definition, entryOf, NO_SETTINGS } from "./definition.js"
import { actionLink, PLAIN } from "./steps.js"

/** The definition and program of a flow, or nothing for another value. */
export type FlowReader = (value: unknown) => { readonly definition: Definition; readonly program: Program } | undefined

function actionTarget(args: Arguments, owner: Definition, action: ActionValue): Target {
  const link = actionLink(action, PLAIN, false)
  const entry = entryOf({ ...owner, settings: NO_SETTINGS, providers: [], chain: Chain.EMPTY.add(args, link) })
  return {
    name: action.name,
    segment: escapeName(action.name),
    entry,
    nests: false,
    events: Chain.EMPTY.events,
    bodyAt: (place) => [link.compile(place, [])],
  }
}

export function generatorLink(args: Arguments, owner: Definition, code: unknown, readFlow: FlowReader): Link {
  const start = args.function("generator", code)
  if (start.constructor.name.startsWith("Async")) {
    args.refuse("it takes a `function*` that is not async. Put each `await` in an action, and `yield* step(...)` it")
  }

  function makeTarget(what: unknown): Target {
    if (what instanceof ActionValue) return actionTarget(args, owner, what)
    const { definition, program } = readFlow(what) ?? args.expected("step(what)", "an action or a flow", what)
    const { pivot } = definition.chain.traits
    if (pivot !== undefined) args.refuse(`the pivot "${pivot}" is inside a generator. Put .pivot() after .gen()`)
    const { name = "flow" } = definition
    return {
      name,
      segment: escapeName(name),
      entry: program.entry,
      nests: true,
      events: program.events,
      bodyAt: () => program.body,
    }
  }

  const targets = new WeakMap<WeakKey, Target>()
  function targetOf(what: unknown): Target {
    let target = targets.get(what as WeakKey)
    if (target === undefined) {
      target = makeTarget(what)
      targets.set(what as WeakKey, target)
    }
    return target
  }

  return { facts: { kind: "gen" }, branches: [], compile: (place) => generatorOp(place, { start, targetOf }) }
}

import { flowOp } from "../runtime/blocks/scopes.js"
import type { Entry } from "../runtime/entry.js"
import type { Wiring } from "../runtime/model.js"
import { StepOp } from "../runtime/step.js"
import { ACTION_OPTIONS, ActionValue } from "./action.js"
import { type Arguments, ifSet, withoutUnset } from "./arguments.js"
import { branchOf, type Link } from "./chain.js"
import { type Definition, entryOf } from "./definition.js"

interface StepOptions extends Wiring {
  readonly name: string | undefined
}

export const PLAIN: StepOptions = { name: undefined, with: undefined, into: undefined }

export function readStepOptions(args: Arguments, value: unknown): StepOptions {
  const options = args.options("options", value, ["name", "with", "into"])
  return {
    name: ifSet(options.name, (name) => args.name("name", name)),
    with: ifSet(options.with, (adapt) => args.function("with", adapt)),
    into: ifSet(options.into, (into) => args.name("into", into)),
  }
}

export function actionLink(action: ActionValue, options: StepOptions, pivot: boolean): Link {
  const { name = action.name } = options
  const code = name === action.name ? action.code : renamed(action, name)
  return {
    facts: { ...action.facts, name, pivot },
    branches: [],
    action: code,
    compile: (place) => new StepOp(place, code, options, pivot),
  }
}

/** An undo that is another action keeps its own name. */
function renamed({ code, facts }: ActionValue, name: string): ActionValue["code"] {
  const { run, undo, cleanup } = code
  return {
    ...code,
    run: { ...run, name },
    undo: undo && facts.undo === "undo" ? { ...undo, name } : undo,
    cleanup: cleanup && facts.cleanup === "cleanup" ? { ...cleanup, name } : cleanup,
  }
}

const INLINE_OPTIONS = [...ACTION_OPTIONS.filter((option) => option !== "run"), "into"]

export function inlineLink(args: Arguments, name: string, run: unknown, undoOrOptions: unknown, pivot: boolean): Link {
  const isUndo = typeof undoOrOptions === "function" || undoOrOptions instanceof ActionValue
  const { into, ...options } = args.options("options", isUndo ? { undo: undoOrOptions } : undoOrOptions, INLINE_OPTIONS)
  const action = new ActionValue(args.name("name", name), args, { ...options, run })
  return actionLink(action, readStepOptions(args, { into }), pivot)
}

export function flowLink(definition: Definition, options: StepOptions): Link {
  const body = branchOf("body", definition.chain)
  let entry: Entry | undefined
  return {
    facts: withoutUnset({ kind: "flow", name: options.name ?? definition.name }),
    branches: [body],
    events: [...definition.chain.events.values()],
    providers: definition.providers,
    compile: (place, [ops = []]) => flowOp(place, (entry ??= entryOf(definition)), ops, options),
  }
}

import type { ts } from "ts-morph"
import type { NodeFacts } from "../../src/plan/nodes.js"
import { EMPTY_TRAITS, extend, MAX_DEPTH } from "../../src/plan/rules.js"
import { Arguments, ifSet, withoutUnset } from "./arguments.js"
import { excerpt, perNode } from "./syntax.js"
import {
  Action,
  Fields,
  Flow,
  type Head,
  isFunction,
  type Link,
  List,
  type Machine,
  MAX_SIZE,
  Unknown,
  type Value,
} from "./values.js"
import { continuesItself } from "./writes.js"

export type LinkBranch = Link["branches"][number]

/** A link before it has its place in the source. */
export interface Part {
  readonly facts: NodeFacts
  readonly branches?: readonly LinkBranch[]
  readonly action?: Action
  readonly holds?: boolean | undefined
}

const BODY: Head = { name: undefined, version: undefined, isBody: true, remarks: [] }

export const emptyBody = (site: ts.Node): Flow => new Flow(BODY, EMPTY_TRAITS, site)

export function startFlow(machine: Machine, given: List, site: ts.Node): Flow {
  const args = new Arguments(site)
  const [name, options] = given.at(0) instanceof Fields ? [undefined, given.at(0)] : [given.at(0), given.at(1)]
  const version = args.options(options)("version")
  const isPlain = version === undefined || typeof version === "string" || typeof version === "number"
  if (!isPlain) args.miss(version, "a string or a number for `version`")
  const head = {
    name: ifSet(name, (value) => args.name(value)),
    version: isPlain ? version : undefined,
    isBody: false,
    isExclusive: options instanceof Fields && isFunction(options.get("exclusive")),
    remarks: args.remarks,
  }
  const flow = new Flow(head, EMPTY_TRAITS, site)
  machine.flows.push(flow)
  return flow
}

/** Adds a link, or a box for the code from `args.site` to `end`. One that breaks a rule is kept, with a remark. */
export function append(machine: Machine, flow: Flow, args: Arguments, part: Part | Unknown, end?: number): Flow {
  const box = (): Part => ({ facts: { kind: "unknown", source: excerpt(args.site, end) } })
  let shown = part instanceof Unknown ? box() : part
  const inner = shown.branches?.map((branch) => branch.traits) ?? []
  let traits = extend(flow.traits, shown.facts, inner)
  if (typeof traits === "string") args.refuse(traits)
  const size = inner.reduce((sum, branch) => sum + branch.size, flow.traits.size + 1)
  const depth = inner.reduce((deepest, branch) => Math.max(deepest, branch.depth + 1), flow.traits.depth)
  if (inner.length > 0 && (size > MAX_SIZE || depth > MAX_DEPTH)) {
    args.miss(new Unknown(args.site, "is too large to read"), "less")
    shown = box()
    traits = { ...flow.traits, size: flow.traits.size + 1 }
  } else if (typeof traits === "string") traits = { ...flow.traits, size, depth }

  const link = { branches: [], ...shown, site: args.site, remarks: args.remarks }
  const longer = new Flow(flow.head, traits, args.site, flow, link)
  flow.continued = true
  machine.flows.push(longer)
  return longer
}

/** Adds a box for code that goes on with the chain in a way that cannot be known. */
export function appendUnknown(machine: Machine, flow: Flow, unknown: Unknown): Flow {
  const args = new Arguments(unknown.node)
  return append(machine, flow, args, args.miss(unknown, "a step"))
}

/** A flow of which only the rest of the chain is known. */
export const unknownFlow = (machine: Machine, unknown: Unknown, isBody: boolean): Flow =>
  appendUnknown(machine, new Flow({ ...BODY, name: unknown, isBody }, EMPTY_TRAITS, unknown.node), unknown)

const changesAt = perNode((_site: ts.Node) => new WeakMap<Flow, Flow>())

/** What is left of a value after `writes` that may or may not have run. A flow stays one, with a box. */
export function changed(machine: Machine, before: Value, writes: readonly ts.Node[], unknown: Unknown): Value {
  if (!(before instanceof Flow)) return unknown
  const changes = changesAt(unknown.node)
  if (!changes.has(before)) {
    before.continued = true
    const isKept = writes.every(continuesItself)
    changes.set(
      before,
      isKept ? appendUnknown(machine, before, unknown) : unknownFlow(machine, unknown, before.head.isBody),
    )
  }
  return changes.get(before)
}

export const branchOf = (label: string, flow: Flow): LinkBranch => ({ label, steps: flow.links, traits: flow.traits })

export function readStep(args: Arguments, given: Value, rename: Value, pivot: boolean): Part | Unknown {
  const what = pivot && given instanceof Action ? given.asPivot : given
  const name = ifSet(rename, (given) => args.name(given))
  if (what instanceof Action) {
    args.remarks.push(...what.remarks)
    if (name instanceof Unknown) return name
    return what.facts instanceof Unknown
      ? what.facts
      : { facts: { ...what.facts, name: name ?? what.facts.name, pivot }, action: what }
  }
  if (!(what instanceof Flow) || pivot) return args.miss(what, pivot ? "an action" : "an action or a flow")
  if (what.head.isExclusive) args.refuse("a flow with `exclusive` cannot be a step. Move the option to the outer flow")
  const shownName = name ?? what.head.name
  if (shownName instanceof Unknown) return args.miss(shownName, "a name")
  what.nested = true
  return { facts: withoutUnset<NodeFacts>({ kind: "flow", name: shownName }), branches: [branchOf("body", what)] }
}

export function readBody(machine: Machine, label: string, body: Value, node: ts.Node): LinkBranch {
  const start = emptyBody(node)
  const built = isFunction(body) ? machine.call(body, new List([{ value: start, node }]), node) : body
  if (built instanceof Flow && built.head.isBody) return branchOf(label, built)
  const args = new Arguments(node)
  return branchOf(label, append(machine, start, args, readStep(args, built, undefined, false)))
}

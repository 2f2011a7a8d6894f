import type { ts } from "ts-morph"
import type { SpecPlan, StepFacts } from "../../src/plan/nodes.js"
import { Arguments, ifSet, UNKNOWN_ENTRY, withoutUnset } from "./arguments.js"
import { excerpt } from "./syntax.js"
import { Action, Class, Closure, isFunction, type List, MAX_SIZE, Spec, Unknown, type Value } from "./values.js"

function stepFacts(args: Arguments, givenName: Value, option: (key: string) => Value): StepFacts | Unknown {
  const reversal = (phase: "undo" | "cleanup"): string | Unknown | undefined =>
    ifSet(option(phase), (given) => {
      if (given instanceof Action) return args.name(given.option("name"))
      return isFunction(given) ? phase : args.miss(given, `a function or an action for \`${phase}\``)
    })
  const [name, undo, cleanup] = [args.name(givenName), reversal("undo"), reversal("cleanup")]
  if (name instanceof Unknown) return name
  if (undo instanceof Unknown) return undo
  if (cleanup instanceof Unknown) return cleanup
  const service = ifSet(option("service"), (given) => args.name(given))
  const errors = option("errors") ?? undefined
  const className = (entry: Value): string | undefined =>
    entry instanceof Class ? entry.name : entry instanceof Closure ? entry.node.name?.getText() : undefined
  return withoutUnset<StepFacts>({
    kind: "step",
    name,
    pivot: false,
    errors: errors === undefined ? [] : args.names(errors, "a list of error classes", className),
    service: service instanceof Unknown ? UNKNOWN_ENTRY : service,
    undo,
    cleanup,
    attempts: ifSet(option("retry"), (policy) => args.count("attempts", args.options(policy)("attempts"), 1)),
    timeout: ifSet(option("timeout"), (timeout) => args.duration(timeout)),
  })
}

/** `own` holds the options that were passed as arguments of their own. */
export function readAction(site: ts.Node, name: Value, options: Value, own: Record<string, Value> = {}): Action {
  const args = new Arguments(site)
  const given = args.options(options)
  const option = (key: string): Value => (key === "name" ? name : key in own ? own[key] : given(key))
  return new Action(site, stepFacts(args, name, option), option, args.remarks)
}

export function readNamedSpec(kind: "spec" | "has", given: List, site: ts.Node): Spec {
  const args = new Arguments(site)
  const name = args.name(given.at(0))
  if (name instanceof Unknown) return new Spec({ kind: "unknown", source: excerpt(site) }, args.remarks)
  return new Spec(kind === "spec" ? { kind, name } : { kind, key: name })
}

export function readCombinedSpec(kind: "not" | "allOf" | "anyOf", given: List, site: ts.Node): Spec | Unknown {
  const size = given.items.reduce((sum, { value }) => sum + (value instanceof Spec ? value.size : 1), 1)
  if (size > MAX_SIZE) return new Unknown(site, "is too large to read")
  if (given.rest !== undefined) return given.rest
  const args = new Arguments(site)
  const part = (index: number): SpecPlan => args.spec(given.at(index), given.items[index]?.node)
  const plan = kind === "not" ? { kind, spec: part(0) } : { kind, specs: given.items.map((_, index) => part(index)) }
  return new Spec(plan, args.remarks, size)
}

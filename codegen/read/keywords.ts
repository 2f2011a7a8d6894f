import { ts } from "ts-morph"
import type { NodeFacts } from "../../src/plan/nodes.js"
import { Arguments, ifSet, withoutUnset } from "./arguments.js"
import { append, type LinkBranch, type Part, readBody, readStep, unknownFlow } from "./chains.js"
import { constantAnswer } from "./functions.js"
import { readGenerator } from "./generators.js"
import { readAction } from "./pieces.js"
import {
  Action,
  Event,
  Fields,
  Flow,
  isFunction,
  type List,
  type Machine,
  OpenParameter,
  Spec,
  Time,
  Unknown,
  unknownFrom,
  type Value,
} from "./values.js"

/** One call of a keyword. */
class Call extends Arguments {
  constructor(
    readonly machine: Machine,
    readonly flow: Flow,
    readonly given: List,
    site: ts.Node,
  ) {
    super(site)
  }

  at(index: number): Value {
    return this.given.at(index)
  }

  body(index: number, label = "body"): LinkBranch {
    return readBody(this.machine, label, this.at(index), this.given.items[index]?.node ?? this.site)
  }

  matcherIfSet(value: Value): readonly string[] | undefined {
    return ifSet(value, (given) => this.matcher(given))
  }
}

const part = (facts: Parameters<typeof withoutUnset<NodeFacts>>[0], ...branches: LinkBranch[]): Part => ({
  facts: withoutUnset<NodeFacts>(facts),
  branches,
})

function step(call: Call, pivot: boolean): Part | Unknown {
  const [what, second, third] = [call.at(0), call.at(1), call.at(2)]
  if (what instanceof Unknown) return call.miss(what, "a step")
  if (typeof what !== "string") return readStep(call, what, call.options(second)("name"), pivot)
  const action =
    isFunction(third) || third instanceof Action
      ? readAction(call.site, what, undefined, { run: second, undo: third })
      : readAction(call.site, what, third, { run: second })
  return readStep(call, action, undefined, pivot)
}

/** How each keyword reads its arguments. An `Unknown`, which must have been remarked on, becomes a box. */
const KEYWORDS: Readonly<Record<string, (call: Call) => Part | Unknown>> = {
  step: (call) => step(call, false),
  pivot: (call) => step(call, true),

  optional: (call) => ({
    ...part(
      { kind: "optional", spec: call.spec(call.at(0), call.given.items[0]?.node) },
      call.body(1, "then"),
      ...(call.at(2) === undefined ? [] : [call.body(2, "else")]),
    ),
    holds: constantAnswer(call.at(0)),
  }),

  match(call) {
    const [key, cases] = [call.name(call.at(0)), call.at(1)]
    if (key instanceof Unknown) return key
    if (!(cases instanceof Fields)) return call.miss(cases, "an object of cases")
    if (cases.others !== undefined) return call.miss(unknownFrom(cases.others(""), call.site), "cases")
    if (cases.fields.size === 0) call.refuse("there must be at least one case")
    // Through an object, which puts whole numbers first.
    const labels = Object.keys(Object.fromEntries(cases.fields))
    const node = call.given.items[1]!.node
    const nodeOf = (label: string): ts.Node =>
      (ts.isObjectLiteralExpression(node) && node.properties.find(({ name }) => name?.getText() === label)) || node
    return part({ kind: "match", key }, ...labels.map((at) => readBody(call.machine, at, cases.get(at), nodeOf(at))))
  },

  loop(call) {
    const option = call.options(call.at(2))
    const concurrency = call.count("concurrency", option("concurrency") ?? 1, 1)
    return part(
      {
        kind: "loop",
        over: isFunction(call.at(0)) ? "computed" : call.count("over", call.at(0), 0),
        concurrency: concurrency === 1 ? undefined : concurrency,
        breakOn: call.matcherIfSet(option("breakOn")),
        continueOn: call.matcherIfSet(option("continueOn")),
      },
      call.body(1),
    )
  },

  repeat(call) {
    const option = call.options(call.at(1))
    return part(
      {
        kind: "repeat",
        times: call.count("times", option("times"), 0),
        every: ifSet(option("every"), (every) => call.duration(every)),
        until: ifSet(option("until"), (until) => call.spec(until)),
      },
      call.body(0),
    )
  },

  retry(call) {
    const option = call.options(call.at(1))
    return part(
      {
        kind: "retry",
        attempts: call.count("attempts", option("attempts"), 1),
        on: call.matcherIfSet(option("on")),
        except: call.matcherIfSet(option("except")),
      },
      call.body(0),
    )
  },

  timeout: (call) => part({ kind: "timeout", duration: call.duration(call.at(1)) }, call.body(0)),

  wait(call) {
    const given = call.at(0)
    const event = given instanceof Event ? call.name(given.name) : call.miss(given, "an event made by event()")
    if (event instanceof Unknown) return event
    const timeout = ifSet(call.options(call.at(1))("timeout"), (value) => call.duration(value))
    return part({ kind: "wait", event, timeout })
  },

  sleep(call) {
    const length = call.at(0)
    const isComputed = isFunction(length) || (length instanceof Time && length.length === "date")
    return part({ kind: "sleep", duration: isComputed ? "computed" : call.duration(length) })
  },

  concurrent: (call) =>
    call.given.rest === undefined
      ? part({ kind: "concurrent" }, ...call.given.items.map((_, index) => call.body(index, String(index + 1))))
      : call.miss(call.given.rest, "bodies"),

  recover: (call) => part({ kind: "recover", on: call.matcher(call.at(1)) }, call.body(0), call.body(2, "handler")),

  procedure: (call) => part({ kind: "procedure" }, call.body(0)),

  gen: (call) => readGenerator(call.machine, call, call.at(0)),

  succ(call) {
    if (call.flow.last === undefined && !call.flow.head.isBody) {
      call.refuse("this flow would only end itself. Write an early exit as (t) => t.succ()")
    }
    return part({ kind: "succ" })
  },

  fail: () => part({ kind: "fail" }),
}

const RUNNERS = new Set(["run", "safeRun", "start", "effect"])

export const isKeyword = (name: string): boolean => Object.hasOwn(KEYWORDS, name)

const siteOf = (node: ts.CallExpression): ts.Node =>
  ts.isPropertyAccessExpression(node.expression) ? node.expression.name : node

/** Calls a method of a flow. */
export function callOnFlow(
  machine: Machine,
  flow: Flow,
  method: string,
  given: () => List,
  node: ts.CallExpression,
): Value {
  if (method === "provide") return flow
  if (RUNNERS.has(method)) return new Unknown(node)
  const call = new Call(machine, flow, given(), siteOf(node))
  const read = isKeyword(method)
    ? KEYWORDS[method]!(call)
    : call.miss(new Unknown(call.site, "is no keyword that can be read"), "a keyword")
  return append(machine, flow, call, read, node.end)
}

/** Calls a keyword on something unknown. It is a flow if it takes one of txgen's values, as no string's `match` does. */
export function callOnUnknown(
  machine: Machine,
  base: Unknown,
  method: string,
  given: List,
  node: ts.CallExpression,
): Value {
  const isFlow = given.items.some(({ value }) => [Action, Flow, Spec, Event].some((kind) => value instanceof kind))
  if (!isFlow) return base instanceof OpenParameter ? new OpenParameter(node) : new Unknown(node)
  return callOnFlow(machine, unknownFlow(machine, base, base instanceof OpenParameter), method, () => given, node)
}

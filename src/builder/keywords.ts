import { amountOf, type NodeFacts } from "../plan/nodes.js"
import { matchOp, optionalOp } from "../runtime/blocks/choice.js"
import { concurrentOp } from "../runtime/blocks/concurrent.js"
import { type LoopCode, loopOp, repeatOp } from "../runtime/blocks/loops.js"
import { sleepOp, timeoutOp, waitOp } from "../runtime/blocks/pauses.js"
import { recoverOp, retryOp } from "../runtime/blocks/recovery.js"
import { failOp, procedureOp, succOp } from "../runtime/blocks/scopes.js"
import type { Values } from "../runtime/model.js"
import { RUN_DEFAULTS } from "../runtime/policy.js"
import { atOnce } from "../runtime/values.js"
import { type Arguments, ifSet, withoutUnset } from "./arguments.js"
import { branchOf, type Chain, type Link } from "./chain.js"
import { EventValue } from "./event.js"
import { isClass, planOfMatcher, readMatcher, readPolicy } from "./policies.js"
import { readSpec } from "./spec.js"

function link(facts: NodeFacts, bodies: readonly (readonly [label: string, Chain])[], compile: Link["compile"]): Link {
  return {
    facts,
    branches: bodies.map(([label, chain]) => branchOf(label, chain)),
    events: bodies.flatMap(([, chain]) => [...chain.events.values()]),
    compile,
  }
}

export function optional(args: Arguments, condition: unknown, body: Chain, otherwise: Chain | undefined): Link {
  const { plan, code } = readSpec(args, "spec", condition)
  const elseBranch = otherwise === undefined ? [] : [["else", otherwise] as const]
  return link({ kind: "optional", spec: plan }, [["then", body], ...elseBranch], (place, [ops = [], elseOps = []]) =>
    optionalOp(place, code, ops, elseOps),
  )
}

export function match(args: Arguments, key: unknown, cases: readonly (readonly [string, Chain])[]): Link {
  const checked = args.name("key", key)
  if (cases.length === 0) args.refuse("there must be at least one case")
  return link({ kind: "match", key: checked }, cases, (place, bodies) =>
    matchOp(place, checked, new Map(cases.map(([label], index) => [label, bodies[index]!]))),
  )
}

const LOOP_OPTIONS = ["as", "indexAs", "into", "carry", "concurrency", "breakOn", "continueOn"]

function readOver(args: Arguments, over: unknown): LoopCode["over"] {
  if (typeof over !== "function") {
    if (typeof over !== "number") args.expected("over", "a count, or a function that gives a count or an array", over)
    const count = args.count("over", over, 0)
    return () => count
  }
  return (context) => {
    const items: unknown = atOnce(over(context), "`over`")
    if (Array.isArray(items)) return [...(items as unknown[])]
    return typeof items === "number"
      ? args.count("over", items, 0)
      : args.expected("over", "a count or an array", items)
  }
}

export function loop(args: Arguments, over: unknown, body: Chain, given: unknown): Link {
  const options = args.options("options", given, LOOP_OPTIONS)
  const code: LoopCode = {
    over: readOver(args, over),
    as: args.name("as", options.as ?? "item"),
    indexAs: args.name("indexAs", options.indexAs ?? "index"),
    into: ifSet(options.into, (into) => args.name("into", into)),
    carry: args.list("carry", options.carry ?? []).map((key, index) => args.name(`carry[${index}]`, key)),
    concurrency: args.countOrInfinity("concurrency", options.concurrency ?? 1, 1),
    breakOn: ifSet(options.breakOn, (matcher) => readMatcher(args, "breakOn", matcher)),
    continueOn: ifSet(options.continueOn, (matcher) => readMatcher(args, "continueOn", matcher)),
  }
  if (code.as === code.indexAs) args.refuse(`\`as\` and \`indexAs\` are both "${code.as}"`)
  const hidden = code.carry.find((key) => key === code.as || key === code.indexAs || key === code.into)
  if (hidden !== undefined)
    args.refuse(`\`carry\` has "${hidden}", which is also the loop's \`as\`, \`indexAs\` or \`into\``)
  if (code.carry.length > 0 && code.concurrency > 1) {
    args.refuse("`carry` passes keys from one turn to the next, so it cannot go with `concurrency`")
  }
  const facts = withoutUnset({
    kind: "loop",
    over: typeof over === "number" ? over : "computed",
    concurrency: code.concurrency > 1 ? amountOf(code.concurrency) : undefined,
    breakOn: ifSet(options.breakOn, planOfMatcher),
    continueOn: ifSet(options.continueOn, planOfMatcher),
  })
  return link(facts, [["body", body]], (place, [ops = []]) => loopOp(place, ops, code))
}

export function repeat(args: Arguments, body: Chain, given: unknown): Link {
  const options = args.options("options", given, ["times", "every", "until"])
  const times = args.countOrInfinity("times", options.times, 0)
  const every = ifSet(options.every, (duration) => args.duration("every", duration))
  const until = ifSet(options.until, (condition) => readSpec(args, "until", condition))
  const facts = withoutUnset({
    kind: "repeat",
    times: amountOf(times),
    every: ifSet(every, amountOf),
    until: until?.plan,
  })
  return link(facts, [["body", body]], (place, [ops = []]) =>
    repeatOp(place, ops, { times, every: every ?? 0, until: until?.code }),
  )
}

export function retry(args: Arguments, body: Chain, given: unknown): Link {
  const policy = readPolicy(args, "policy", given, RUN_DEFAULTS)
  const { on, except } = given as Values
  const facts = withoutUnset({
    kind: "retry",
    attempts: amountOf(policy.attempts),
    on: ifSet(on, planOfMatcher),
    except: ifSet(except, planOfMatcher),
  })
  return link(facts, [["body", body]], (place, [ops = []]) => retryOp(place, ops, policy))
}

export function timeout(args: Arguments, body: Chain, duration: unknown): Link {
  const millis = args.duration("duration", duration)
  return link({ kind: "timeout", duration: amountOf(millis) }, [["body", body]], (place, [ops = []]) =>
    timeoutOp(place, ops, millis),
  )
}

export function wait(args: Arguments, event: unknown, given: unknown): Link {
  if (!(event instanceof EventValue)) return args.expected("event", "made by event()", event)
  const options = args.options("options", given, ["timeout", "into"])
  const millis = ifSet(options.timeout, (duration) => args.duration("timeout", duration))
  const into = ifSet(options.into, (key) => args.name("into", key))
  const facts = withoutUnset({ kind: "wait", event: event.name, timeout: ifSet(millis, amountOf) })
  return {
    ...link(facts, [], (place) => waitOp(place, event.name, millis, into)),
    events: [{ name: event.name, schema: event.schema, parse: event.parse, merged: into === undefined }],
  }
}

export function sleep(args: Arguments, length: unknown): Link {
  const read = (value: unknown, least: number): number | Date => {
    if (!(value instanceof Date)) return args.duration("duration", value, least)
    return Number.isNaN(+value) ? args.refuse("the Date is invalid") : new Date(value)
  }
  if (typeof length === "function") {
    // A computed length below 0 is a deadline that has passed, like a Date in the past.
    const lengthFor = (context: Values): number | Date =>
      read(atOnce(length(context), "The callback of `sleep`"), -Infinity)
    return link({ kind: "sleep", duration: "computed" }, [], (place) => sleepOp(place, lengthFor))
  }
  const fixed = read(length, 0)
  const duration = fixed instanceof Date ? "computed" : amountOf(fixed)
  return link({ kind: "sleep", duration }, [], (place) => sleepOp(place, () => fixed))
}

export function concurrent(bodies: readonly Chain[]): Link {
  const branches = bodies.map((body, index) => [String(index + 1), body] as const)
  return link({ kind: "concurrent" }, branches, concurrentOp)
}

export function recover(args: Arguments, body: Chain, matcher: unknown, handler: Chain): Link {
  const matches = readMatcher(args, "matcher", matcher)
  const branches = [["body", body] as const, ["handler", handler] as const]
  return link({ kind: "recover", on: planOfMatcher(matcher) }, branches, (place, [ops = [], handlerOps = []]) =>
    recoverOp(place, ops, matches, handlerOps),
  )
}

export const procedure = (body: Chain): Link =>
  link({ kind: "procedure" }, [["body", body]], (place, [ops = []]) => procedureOp(place, ops))

export const succ = (): Link => link({ kind: "succ" }, [], succOp)

export function fail(args: Arguments, error: unknown): Link {
  if (error === undefined) args.refuse("it needs the error to fail with")
  if (isClass(error)) args.refuse(`it takes an error, not its class. Write \`new ${error.name}(...)\``)
  const errorFor =
    typeof error === "function"
      ? (context: Values): unknown => atOnce(error(context), "The callback of `fail`")
      : () => error
  return link({ kind: "fail" }, [], (place) => failOp(place, errorFor))
}

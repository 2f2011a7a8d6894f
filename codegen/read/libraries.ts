import type { ts } from "ts-morph"
import { startFlow } from "./chains.js"
import { Command, readRemote } from "./commands.js"
import { millisOf, NANOS_PER_UNIT } from "./durations.js"
import { readAction, readCombinedSpec, readNamedSpec } from "./pieces.js"
import {
  Class,
  Closure,
  Event,
  Fields,
  type Machine,
  Native,
  Time,
  Unknown,
  unknownFrom,
  type Value,
} from "./values.js"

const FROM_PACKAGE = "comes from a package, whose code is not read"

const known = (values: Record<string, Value>, node: ts.Node, reason?: string): Fields =>
  new Fields(new Map(Object.entries(values).map(([key, value]) => [key, () => value])), () => new Unknown(node, reason))

const classes = (names: string): Record<string, Class> =>
  Object.fromEntries(names.split(" ").map((name) => [name, new Class(name)]))

const txgen = (machine: Machine): Record<string, Value> => ({
  tx: new Native((args, site) => startFlow(machine, args, site)),
  action: new Native((args, site) => readAction(site, args.at(0), args.at(1))),
  event: new Native((args) => new Event(args.at(0))),
  spec: new Native((args, site) => readNamedSpec("spec", args, site)),
  has: new Native((args, site) => readNamedSpec("has", args, site)),
  not: new Native((args, site) => readCombinedSpec("not", args, site)),
  allOf: new Native((args, site) => readCombinedSpec("allOf", args, site)),
  anyOf: new Native((args, site) => readCombinedSpec("anyOf", args, site)),
  ...classes(
    "Cancelled Conflict Exhausted InDoubt InvalidFlow InvalidInput RolledBack RunEnded Stuck TimedOut Unexpected",
  ),
})

const REMOTE: Record<string, Value> = {
  command: new Native((args, site) => new Command(args, site)),
  remote: new Native(readRemote),
  ...classes("RemoteError"),
}

const durationIn = (unit: string): Native =>
  new Native((args, site) => {
    const amount = args.at(0)
    const millis = typeof amount === "number" ? millisOf(`${amount} ${unit}`) : NaN
    return Number.isNaN(millis) ? new Unknown(site) : new Time(millis)
  })

const DURATION: Record<string, Value> = {
  ...Object.fromEntries(Object.keys(NANOS_PER_UNIT).map((unit) => [`${unit}s`, durationIn(unit)])),
  zero: new Time(0),
  infinity: new Time(Infinity),
}

/** `Effect.fn(body)` and `Effect.fn("span")(body)` give a function with the parameters of `body`. */
const effectFunction: Native = new Native((args, site) => {
  const first = args.at(0)
  if (first instanceof Closure && first.node.asteriskToken !== undefined) return first
  return typeof first === "string" ? effectFunction : new Native(() => new Unknown(site))
})

const EFFECT: Record<string, Value> = { fn: effectFunction, fnUntraced: effectFunction }

/** A package whose meaning the reader knows. */
export function libraryOf(machine: Machine, name: string, node: ts.Node): Fields | undefined {
  const library = (values: Record<string, Value>): Fields => known(values, node, FROM_PACKAGE)
  if (name === "txgen") return library(txgen(machine))
  if (name === "txgen/remote") return library(REMOTE)
  if (name === "effect") return library({ Duration: library(DURATION), Effect: library(EFFECT) })
  if (name === "effect/Duration") return library(DURATION)
  return name === "effect/Effect" ? library(EFFECT) : undefined
}

export const unreadPackage = (node: ts.Node): Unknown => new Unknown(node, FROM_PACKAGE)

const CONSTANTS = new Map<string, Value>([
  ["undefined", undefined],
  ["Infinity", Infinity],
  ["NaN", NaN],
  ...Object.entries(
    classes("Date Error AggregateError EvalError RangeError ReferenceError SyntaxError TypeError URIError"),
  ),
])

export function globalOf(machine: Machine, node: ts.Identifier): Value {
  switch (node.text) {
    case "Number":
      return known({ POSITIVE_INFINITY: Infinity, MAX_SAFE_INTEGER: Number.MAX_SAFE_INTEGER }, node.parent)
    case "Object":
      return known({ freeze: new Native((args) => args.at(0)) }, node.parent)
    case "require":
      return new Native((args, site) =>
        typeof args.at(0) === "string"
          ? machine.module(args.items[0]!.node as ts.Expression)
          : unknownFrom(args.at(0), site),
      )
    default:
      return CONSTANTS.has(node.text) ? CONSTANTS.get(node.text) : new Unknown(node)
  }
}

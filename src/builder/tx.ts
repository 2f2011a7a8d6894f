import { isValues, kindOf, type Values } from "../runtime/model.js"
import { atOnce } from "../runtime/values.js"
import { Arguments, ifSet } from "./arguments.js"
import { Chain } from "./chain.js"
import { FlowValue } from "./flow.js"

function readExclusive(args: Arguments, value: unknown): (input: Values) => readonly string[] {
  const keysOf = args.function("exclusive", value)
  return (input) => {
    const given = atOnce(keysOf(input), "`exclusive`")
    const keys: unknown[] = Array.isArray(given) ? [...new Set(given)] : [given]
    // A missing id must not put all such runs in one queue, or in none.
    for (const key of keys)
      if (typeof key !== "string") args.refuse(`\`exclusive\` must give strings, not ${kindOf(key)}`)
    return keys as string[]
  }
}

export function tx(first?: unknown, second?: unknown): FlowValue {
  const [givenName, givenOptions] = isValues(first) && second === undefined ? [undefined, first] : [first, second]
  const name = ifSet(givenName, (given) => new Arguments("tx()").name("name", given))
  const args = new Arguments(name === undefined ? "tx()" : `Flow "${name}"`)
  const { input, exclusive, version, onUndoFailure, grace } = args.options("options", givenOptions, [
    "input",
    "exclusive",
    "version",
    "onUndoFailure",
    "grace",
  ])
  if (onUndoFailure !== undefined && onUndoFailure !== "continue" && onUndoFailure !== "halt") {
    return args.expected("onUndoFailure", '"continue" or "halt"', onUndoFailure)
  }
  return new FlowValue({
    name,
    version: ifSet(version, (given) => (Number.isFinite(given) ? (given as number) : args.name("version", given))),
    schema: input,
    settings: {
      input: ifSet(input, (schema) => args.schema("input", schema)),
      exclusive: ifSet(exclusive, (keysOf) => readExclusive(args, keysOf)),
      grace: ifSet(grace, (duration) => args.duration("grace", duration)),
      onUndoFailure,
    },
    providers: [],
    chain: Chain.EMPTY,
    isBody: false,
  })
}

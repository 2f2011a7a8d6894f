import type { ts } from "ts-morph"
import { type Amount, amountOf, type MatcherPlan, type SpecPlan } from "../../src/plan/nodes.js"
import { millisOf } from "./durations.js"
import { excerpt, locationOf } from "./syntax.js"
import { Class, Fields, isFunction, List, type Remark, Spec, Time, Unknown, type Value } from "./values.js"

/** Stands in a list of errors or a matcher for an entry that could not be read. */
export const UNKNOWN_ENTRY = "(unknown)"

export const ifSet = <To>(value: Value, read: (value: Value) => To): To | undefined =>
  value === undefined ? undefined : read(value)

type Loose<Facts> = { [Key in keyof Facts]: Facts[Key] | (undefined extends Facts[Key] ? undefined : never) }

export const withoutUnset = <Facts extends object>(facts: Loose<Facts>): Facts =>
  Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined)) as Facts

/** Turns what was passed to one call of the builder into facts, and remarks on whatever it cannot. */
export class Arguments {
  readonly remarks: Remark[] = []

  constructor(readonly site: ts.Node) {}

  refuse(problem: string, by = "The builder"): void {
    this.remarks.push({ ...locationOf(this.site), message: `${by} refuses this: ${problem}.`, refused: true })
  }

  /** For a value that is unknown, or known to be no `expected`. */
  miss(value: Value, expected: string): Unknown {
    if (!(value instanceof Unknown)) {
      this.refuse(`it needs ${expected}`)
      return new Unknown(this.site)
    }
    const message = `\`${excerpt(value.node)}\` ${value.reason}.`
    this.remarks.push({ ...locationOf(value.node), message, refused: false })
    return value
  }

  options(value: Value): (key: string) => Value {
    if (value instanceof Fields) return (key) => value.get(key)
    const rest = ifSet(value, () => this.miss(value, "an object of options"))
    return () => rest
  }

  name(value: Value): string | Unknown {
    return typeof value === "string" && value !== "" ? value : this.miss(value, "a name that is not empty")
  }

  count(option: string, value: Value, least: number): Amount {
    if (typeof value === "number" && (value === Infinity || Number.isSafeInteger(value)) && value >= least) {
      return amountOf(value)
    }
    this.miss(value, `a whole number from ${least} for \`${option}\``)
    return "unknown"
  }

  duration(value: Value): Amount {
    const millis = value instanceof Time ? value.length : typeof value === "string" ? millisOf(value) : value
    if (typeof millis === "number" && millis >= 0) return amountOf(millis)
    this.miss(value, 'milliseconds from 0, or a duration such as "5 seconds"')
    return "unknown"
  }

  names(value: Value, expected: string, nameOf: (entry: Value) => string | undefined): string[] {
    const missed = (entry: Value): string => (this.miss(entry, expected), UNKNOWN_ENTRY)
    if (!(value instanceof List)) return [missed(value)]
    const names = value.items.map((item) => nameOf(item.value) ?? missed(item.value))
    return value.rest === undefined ? names : [...names, missed(value.rest)]
  }

  matcher(value: Value): MatcherPlan {
    return this.names(value, "a list of error classes, tags or predicates", (entry) => {
      if (typeof entry === "string") return entry
      return entry instanceof Class ? entry.name : isFunction(entry) ? "(predicate)" : undefined
    })
  }

  spec(value: Value, node?: ts.Node): SpecPlan {
    if (isFunction(value)) return { kind: "inline" }
    if (value instanceof Spec) {
      this.remarks.push(...new Set(value.remarks))
      return value.plan
    }
    const unknown = this.miss(value, "a spec or a function")
    return { kind: "unknown", source: excerpt(node ?? unknown.node) }
  }
}

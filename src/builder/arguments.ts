import * as Duration from "effect/Duration"
import { InvalidFlow } from "../runtime/errors.js"
import { isValues, kindOf, type Values } from "../runtime/model.js"
import { type Parser, parserOf } from "../runtime/schema.js"

const show = (value: unknown): string =>
  typeof value === "number" ? String(value) : typeof value === "string" ? JSON.stringify(value) : kindOf(value)

function millisOf(value: unknown): number {
  if (typeof value === "number") return value
  if (typeof value !== "string" && !Duration.isDuration(value)) return NaN
  const duration = Duration.fromInput(value as Duration.Input)
  return duration._tag === "Some" ? Duration.toMillis(duration.value) : NaN
}

/** Checks what was passed to one call of the builder. Each error names the call and the option. */
export class Arguments {
  constructor(protected readonly call: string) {}

  refuse(problem: string): never {
    throw new InvalidFlow(`${this.call}: ${problem}.`)
  }

  expected(option: string, expected: string, value: unknown): never {
    return this.refuse(`\`${option}\` must be ${expected}, not ${show(value)}`)
  }

  options(what: string, value: unknown, known: readonly string[]): Values {
    if (value === undefined) return {}
    if (!isValues(value)) return this.expected(what, "an object", value)
    const stranger = Object.keys(value).find((option) => !known.includes(option))
    if (stranger !== undefined) this.refuse(`\`${what}\` has no "${stranger}". It takes ${known.join(", ")}`)
    return value
  }

  name(option: string, value: unknown): string {
    return typeof value === "string" && value !== ""
      ? value
      : this.expected(option, "a string that is not empty", value)
  }

  flag(option: string, value: unknown = false): boolean {
    return typeof value === "boolean" ? value : this.expected(option, "true or false", value)
  }

  function(option: string, value: unknown): (...args: unknown[]) => unknown {
    return typeof value === "function" ? (value as () => unknown) : this.expected(option, "a function", value)
  }

  list(option: string, value: unknown): readonly unknown[] {
    return Array.isArray(value) ? [...(value as unknown[])] : this.expected(option, "an array", value)
  }

  count(option: string, value: unknown, least: number): number {
    if (Number.isSafeInteger(value) && (value as number) >= least) return value as number
    return this.expected(option, `a whole number from ${least}`, value)
  }

  countOrInfinity(option: string, value: unknown, least: number): number {
    return value === Infinity ? value : this.count(option, value, least)
  }

  /** In milliseconds. */
  duration(option: string, value: unknown, least = 0): number {
    const millis = millisOf(value)
    return millis >= least
      ? millis
      : this.expected(option, 'milliseconds from 0, or a duration such as "5 seconds"', value)
  }

  schema(option: string, value: unknown): Parser {
    return parserOf(value) ?? this.expected(option, "a Standard Schema or an Effect Schema", value)
  }
}

/** Reads an option that may be left out. */
export const ifSet = <From, To>(value: From | undefined, read: (value: From) => To): To | undefined =>
  value === undefined ? undefined : read(value)

/** The same facts without the unset ones, which a plan leaves out. */
export function withoutUnset<const Facts extends object>(facts: Facts): SetFacts<Facts> {
  return Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined)) as SetFacts<Facts>
}

type SetFacts<Facts> = { [K in keyof Facts as undefined extends Facts[K] ? never : K]: Facts[K] } & {
  [K in keyof Facts as undefined extends Facts[K] ? K : never]?: Exclude<Facts[K], undefined>
}

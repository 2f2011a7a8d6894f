import type { Amount, MatcherPlan, NodeFacts, SpecPlan } from "../plan/nodes.js"

export const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const

export function duration(amount: Amount): string {
  if (typeof amount !== "number") return amount === "computed" ? "a computed time" : `an ${amount} time`
  const [unit, size] = UNITS.find(([, millis]) => amount >= millis && amount % millis === 0) ?? ["ms", 1]
  return `${amount / size} ${unit}`
}

export function count(amount: Amount, noun: string): string {
  if (amount === "unknown") return `? ${noun}s`
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`
}

export const anyOf = (matcher: MatcherPlan): string => matcher.join(" or ") || "no error"

/** Joins the parts that are set. */
export const phrase = (...parts: readonly (string | false | undefined)[]): string => parts.filter(Boolean).join(", ")

/** Which errors a `retry` block tries again. */
export const retriedErrors = ({ on, except }: Extract<NodeFacts, { kind: "retry" }>): string =>
  phrase(on && `on ${anyOf(on)}`, except && `except ${anyOf(except)}`)

export function hasUnknown(spec: SpecPlan): boolean {
  if (spec.kind === "not") return hasUnknown(spec.spec)
  return "specs" in spec ? spec.specs.some(hasUnknown) : spec.kind === "unknown"
}

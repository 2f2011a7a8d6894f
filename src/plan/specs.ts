import type { SpecPlan } from "./nodes.js"

/** A spec as it would be written, such as `not(isTrusted)`. */
export function nameOfSpec(spec: SpecPlan): string {
  if (spec.kind === "spec") return spec.name
  if (spec.kind === "has") return `has(${spec.key})`
  if (spec.kind === "inline") return "condition"
  if (spec.kind === "unknown") return spec.source
  if (spec.kind === "not") return `not(${nameOfSpec(spec.spec)})`
  return `${spec.kind}(${spec.specs.map(nameOfSpec).join(", ")})`
}

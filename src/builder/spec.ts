import type { SpecPlan } from "../plan/nodes.js"
import { MAX_DEPTH } from "../plan/rules.js"
import { nameOfSpec } from "../plan/specs.js"
import type { SpecCode } from "../runtime/blocks/choice.js"
import { Arguments } from "./arguments.js"

export class SpecValue {
  constructor(
    readonly plan: SpecPlan,
    readonly code: SpecCode,
    readonly depth = 0,
  ) {}

  get name(): string {
    return nameOfSpec(this.plan)
  }
}

export function readSpec(args: Arguments, option: string, value: unknown): SpecValue {
  if (value instanceof SpecValue) return value
  if (typeof value !== "function") return args.expected(option, "a spec or a function", value)
  return new SpecValue({ kind: "inline" }, { kind: "test", topic: "spec", test: value as () => unknown })
}

function depthAround(args: Arguments, parts: readonly SpecValue[]): number {
  const depth = parts.reduce((deepest, part) => Math.max(deepest, part.depth), 0) + 1
  return depth > MAX_DEPTH ? args.refuse(`specs nest more than ${MAX_DEPTH} deep`) : depth
}

export function spec(name: unknown, test: unknown): SpecValue {
  const checked = new Arguments("spec()").name("name", name)
  const args = new Arguments(`Spec "${checked}"`)
  return new SpecValue(
    { kind: "spec", name: checked },
    { kind: "test", topic: `spec ${checked}`, test: args.function("test", test) },
  )
}

export function has(key: unknown): SpecValue {
  const checked = new Arguments("has()").name("key", key)
  return new SpecValue(
    { kind: "has", key: checked },
    {
      kind: "test",
      topic: `spec has(${checked})`,
      test: (context) => Object.hasOwn(context, checked) && (context[checked] ?? null) !== null,
    },
  )
}

export function not(inner: unknown): SpecValue {
  const args = new Arguments("not()")
  const part = readSpec(args, "spec", inner)
  return new SpecValue({ kind: "not", spec: part.plan }, { kind: "not", spec: part.code }, depthAround(args, [part]))
}

function combine(kind: "allOf" | "anyOf", specs: readonly unknown[]): SpecValue {
  const args = new Arguments(`${kind}()`)
  const parts = specs.map((part, index) => readSpec(args, `specs[${index}]`, part))
  return new SpecValue(
    { kind, specs: parts.map((part) => part.plan) },
    { kind, specs: parts.map((part) => part.code) },
    depthAround(args, parts),
  )
}

export const allOf = (...specs: unknown[]): SpecValue => combine("allOf", specs)
export const anyOf = (...specs: unknown[]): SpecValue => combine("anyOf", specs)

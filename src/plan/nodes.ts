/**
 * A count, or a time in milliseconds. Words stand where JSON has no number: `unlimited` is `Infinity`, `computed`
 * comes from the context of a run, and `unknown` is what a reader of source code could not work out.
 */
export type Amount = number | "unlimited" | "computed" | "unknown"

/** Code that a reader of source could not follow. A flow's own `plan` never has one. */
export interface UnknownFacts {
  readonly kind: "unknown"
  /** The code, on one line and cut short. */
  readonly source: string
}

/** The condition of an `optional` or a `repeat`. */
export type SpecPlan =
  | { readonly kind: "spec"; readonly name: string }
  | { readonly kind: "has"; readonly key: string }
  | { readonly kind: "inline" }
  | UnknownFacts
  | { readonly kind: "not"; readonly spec: SpecPlan }
  | { readonly kind: "allOf" | "anyOf"; readonly specs: readonly SpecPlan[] }

/** The entries of a matcher: names of error classes, `_tag` strings, and `"(predicate)"` for a function. */
export type MatcherPlan = readonly string[]

/** What a plan says of one step: its action, and how the flow uses it. */
export interface StepFacts {
  readonly kind: "step"
  readonly name: string
  readonly pivot: boolean
  /** The names of the classes in `errors`. */
  readonly errors: readonly string[]
  readonly service?: string
  /** The name of the action that undoes the step, or `"undo"` for a function. */
  readonly undo?: string
  /** The name of the action that cleans up, or `"cleanup"` for a function. */
  readonly cleanup?: string
  readonly attempts?: Amount
  readonly timeout?: Amount
}

export interface JumpFacts {
  readonly kind: "jump"
  readonly how: "break" | "continue" | "return" | "throw"
  readonly label?: string
  readonly source: string
}

/** A generator's own control flow, as a reader of source finds it. It adds nothing to the ids of steps. */
export type CodeFacts =
  | { readonly kind: "if"; readonly condition: string }
  | { readonly kind: "switch"; readonly subject: string }
  | { readonly kind: "iterate"; readonly head: string; readonly labels: readonly string[]; readonly endless: boolean }
  | { readonly kind: "try" }
  | { readonly kind: "helper"; readonly name: string }
  | { readonly kind: "labelled"; readonly label: string }
  | JumpFacts

/** What a node says of itself, apart from its place in a flow. A fact that is not set is left out. */
export type NodeFacts =
  | StepFacts
  | { readonly kind: "flow"; readonly name?: string }
  | { readonly kind: "optional"; readonly spec: SpecPlan }
  | { readonly kind: "match"; readonly key: string }
  | {
      readonly kind: "loop"
      readonly over: Amount
      readonly concurrency?: Amount
      readonly breakOn?: MatcherPlan
      readonly continueOn?: MatcherPlan
    }
  | { readonly kind: "repeat"; readonly times: Amount; readonly every?: Amount; readonly until?: SpecPlan }
  | { readonly kind: "retry"; readonly attempts: Amount; readonly on?: MatcherPlan; readonly except?: MatcherPlan }
  | { readonly kind: "timeout"; readonly duration: Amount }
  | { readonly kind: "wait"; readonly event: string; readonly timeout?: Amount }
  | { readonly kind: "sleep"; readonly duration: Amount }
  | { readonly kind: "recover"; readonly on: MatcherPlan }
  | { readonly kind: "concurrent" }
  | { readonly kind: "procedure" }
  /** A generator. Its steps are known only to a reader of source, so in `flow.plan` it has no branches. */
  | { readonly kind: "gen" }
  | CodeFacts
  | { readonly kind: "succ" }
  | { readonly kind: "fail" }
  | UnknownFacts

/**
 * One body of a block. Its label is `then` or `else` in an `optional` or `if`, the case in a `match` or `switch`,
 * `body` or `handler` in a `recover`, `body`, `catch` or `finally` in a `try`,
 * the position from `1` in a `concurrent`, and `body` elsewhere.
 */
export interface Branch<Node> {
  readonly label: string
  readonly steps: readonly Node[]
}

/** A node that has no id yet, as the builder makes it. */
export interface Draft {
  readonly facts: NodeFacts
  readonly branches: readonly Branch<this>[]
}

/** A step, keyword or nested flow. Its `id` is the one that a run reports, less the loop turns. */
export type PlanNode = NodeFacts & { readonly id: string; readonly branches: readonly Branch<PlanNode>[] }

/** The structure of a flow, as plain data that survives JSON. */
export interface Plan {
  readonly name?: string
  readonly version?: string | number
  readonly steps: readonly PlanNode[]
}

export const amountOf = (value: number): Amount => (value === Infinity ? "unlimited" : value)

import type { ts } from "ts-morph"
import type { Branch, Draft, SpecPlan, StepFacts } from "../../src/plan/nodes.js"
import type { Traits } from "../../src/plan/rules.js"
import type { Notice } from "../results.js"

/** What an expression is known to give, without running it. */
export type Value =
  | undefined
  | null
  | string
  | number
  | boolean
  | Unknown
  | List
  | Fields
  | Closure
  | Native
  | Class
  | Time
  | Flow
  | Action
  | Spec
  | Event

/** Longer lists, strings, specs and flows count as unknown, so that code which doubles them is read quickly. */
export const MAX_SIZE = 20_000

export class Unknown {
  constructor(
    readonly node: ts.Node,
    /** Ends the sentence "`code` ...". */
    readonly reason: string = "cannot be known without running the code",
  ) {}
}

/** A parameter of a function that is read with no call. */
export class OpenParameter extends Unknown {}

export interface Item {
  readonly value: Value
  readonly node: ts.Node
}

/** An array, or the arguments of a call. */
export class List {
  constructor(
    readonly items: readonly Item[],
    /** Stands for all that follows `items`, after a spread that is unknown. */
    readonly rest?: Unknown,
  ) {}

  at(index: number): Value {
    return index < this.items.length ? this.items[index]!.value : this.rest
  }
}

export type Lazy = () => Value

/** An object or a module. A field is evaluated only when it is read. */
export class Fields {
  constructor(
    readonly fields: Map<string, Lazy> = new Map(),
    /** Gives the fields that are not listed, if there may be any. */
    public others?: (key: string) => Value,
  ) {}

  get(key: string): Value {
    const field = this.fields.get(key)
    return field === undefined ? this.others?.(key) : field()
  }
}

/** One run of a function, of a class field's initializer or of a file. */
export interface Frame {
  readonly owner: ts.Node
  readonly outer: Frame | undefined
  /** Not set when the function is read with no call. */
  readonly args: List | undefined
  readonly self: Value
  readonly variables: Map<ts.Node, Lazy>
}

export const frameOf = (owner: ts.Node, outer?: Frame, self?: Value, args?: List): Frame => ({
  owner,
  outer,
  args,
  self,
  variables: new Map(),
})

export class Closure {
  constructor(
    readonly node: ts.FunctionLikeDeclaration,
    readonly frame: Frame,
  ) {}
}

/** A function whose meaning the reader knows. */
export class Native {
  constructor(
    readonly call: (args: List, site: ts.Node) => Value,
    /** The function that this is a bound copy of. */
    readonly target?: Closure,
  ) {}
}

export class Class {
  constructor(
    readonly name: string,
    readonly source?: { readonly node: ts.ClassLikeDeclaration; readonly frame: Frame },
  ) {}
}

/** An Effect `Duration` in milliseconds, or a `Date`. */
export class Time {
  constructor(readonly length: number | "date") {}
}

/** `refused` marks code that the builder would throw on. */
export interface Remark extends Notice {
  readonly refused: boolean
}

export class Action {
  /** What `.pivot()` runs in its place. */
  asPivot: Action = this

  constructor(
    readonly site: ts.Node,
    readonly facts: StepFacts | Unknown,
    readonly option: (key: string) => Value,
    readonly remarks: readonly Remark[],
  ) {}
}

export class Spec {
  constructor(
    readonly plan: SpecPlan,
    readonly remarks: readonly Remark[] = [],
    readonly size: number = 1,
  ) {}
}

export class Event {
  constructor(readonly name: Value) {}
}

/** One call of a keyword, with its place in the source. */
export interface Link extends Draft {
  readonly branches: readonly (Branch<this> & { readonly traits: Traits })[]
  readonly site: ts.Node
  readonly action?: Action
  /** For `optional`, the answer of a condition that always gives the same one. */
  readonly holds?: boolean | undefined
  readonly remarks: readonly Remark[]
}

/** What `tx()` said, or that this is the `t` of a callback. */
export interface Head {
  readonly name: string | Unknown | undefined
  readonly version: string | number | undefined
  readonly isBody: boolean
  readonly isExclusive?: boolean
  readonly remarks: readonly Remark[]
}

export class Flow {
  /** Whether a longer chain grew from this one. */
  continued = false
  /** Whether it is a step or body of another flow. */
  nested = false

  constructor(
    readonly head: Head,
    readonly traits: Traits,
    readonly site: ts.Node,
    readonly before?: Flow,
    readonly last?: Link,
  ) {}

  get links(): Link[] {
    const links: Link[] = []
    for (let { before, last } = this; before !== undefined; { before, last } = before) links.push(last!)
    return links.toReversed()
  }
}

export const isPrimitive = (value: Value): value is undefined | null | string | number | boolean =>
  typeof value !== "object" || value === null

export const isFunction = (value: Value): value is Closure | Native =>
  value instanceof Closure || value instanceof Native

export const unknownFrom = (value: Value, node: ts.Node): Unknown =>
  value instanceof Unknown ? value : new Unknown(node)

/** Evaluates once. Code that needs its own result is unknown. */
export function lazy(node: ts.Node, compute: Lazy): Lazy {
  let state: "new" | "running" | "done" = "new"
  let value: Value
  return () => {
    if (state === "running") return new Unknown(node, "depends on itself")
    if (state === "done") return value
    state = "running"
    try {
      value = compute()
      state = "done"
    } finally {
      if (state === "running") state = "new"
    }
    return value
  }
}

/** The interpreter, as its parts see it. */
export interface Machine {
  evaluate(node: ts.Expression, frame: Frame): Value
  list(nodes: readonly ts.Expression[], frame: Frame): List
  member(holder: Value, key: string, site: ts.Node): Value
  call(callee: Value, args: List, site: ts.Node, self?: Value): Value
  module(specifier: ts.Expression): Value
  importedName(specifier: ts.Expression, name: string, site: ts.Node): Value
  /** Every flow that was made, in order. */
  readonly flows: Flow[]
  /** The calls and functions that need no search for stray chains. */
  readonly visited: Set<ts.Node>
}

import type { PlanNode, StepFacts } from "../plan/nodes.js"

/** What all formats draw. They know these few shapes, and nothing of keywords. */
export type Item = Call | Mark | Group | Exit

/** Something that happens to a step. */
export interface Call {
  readonly type: "call"
  readonly does: "run" | "fail" | "undo" | "cleanup"
  readonly step: StepFacts & PlanNode
  /** The step's name or, where that would not tell it from another, its id. */
  readonly label: string
  readonly detail: string
}

export interface Mark {
  readonly type: "mark"
  readonly role: "pause" | "succ" | "jump" | "fail" | "unknown" | "note" | "committed" | "rolledBack" | "stuck"
  readonly text: string
  readonly node?: PlanNode
}

export interface Lane {
  readonly label: string
  readonly items: readonly Item[]
}

export interface Group {
  readonly type: "group"
  /**
   * `choice` runs one lane and `parallel` all. `fallback` runs its second lane in place of a first that failed. The
   * others have one lane: `turns` runs it many times, `maybe` perhaps or in part, and `scope` once. The lanes of a
   * `try` are labelled `try`, `catch` and `finally`.
   */
  readonly shape: "choice" | "parallel" | "fallback" | "turns" | "maybe" | "scope" | "try"
  readonly title: string
  readonly lanes: readonly Lane[]
  readonly endsSucc?: boolean
  /** Its title holds code that could not be read. */
  readonly unknown?: boolean
  readonly node?: PlanNode
}

/** A way out of a failure: if `when` holds, `items` happen in place of all that follows. */
export interface Exit {
  readonly type: "exit"
  readonly when: string
  readonly items: readonly Item[]
}

export const mark = (role: Mark["role"], text: string): Mark => ({ type: "mark", role, text })

export const ROLLED_BACK: Mark = mark("rolledBack", "rolled back")

export const wrap = (shape: Group["shape"], title: string, items: readonly Item[]): Group[] =>
  items.length === 0 ? [] : [{ type: "group", shape, title, lanes: [{ label: "", items }] }]

export const exit = (when: string, items: readonly Item[]): Exit => ({ type: "exit", when, items })

export const laneOf = ({ lanes }: Group, name: string): readonly Item[] | undefined =>
  lanes.find(({ label }) => label === name)?.items

/** The calls and marks, in reading order. */
export function leavesOf(items: readonly Item[], leaves: (Call | Mark)[] = []): (Call | Mark)[] {
  for (const item of items) {
    if (item.type === "group") for (const lane of item.lanes) leavesOf(lane.items, leaves)
    else if (item.type === "exit") leavesOf(item.items, leaves)
    else leaves.push(item)
  }
  return leaves
}

export const isPivot = (item: Item): boolean => item.type === "call" && item.step.pivot

/** What to call it, and the small print: `rejectOrder` and `undoes createOrder`. */
export function captionOf({ does, step, label, detail }: Call): readonly [string, string] {
  if (does === "run") return [label, detail]
  if (does === "fail") return [`✗ ${label} fails`, detail]
  const action = step[does]
  if (action === does) return [`${does === "undo" ? "undo" : "clean up"} ${label}`, ""]
  return [action!, `${does === "undo" ? "undoes" : "cleans up"} ${label}`]
}

/** The condition under which a lane runs, or nothing if it always does. */
export function conditionOf({ shape, title }: Group, { label }: Lane): string {
  if (shape === "choice" || shape === "parallel") return `${title}${title.endsWith("?") ? "" : ":"} ${label}`
  return shape === "fallback" || shape === "try" ? label : title
}

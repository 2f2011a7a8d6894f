import { type Item, leavesOf } from "../diagram/scene.js"
import type { RunView } from "../engine/inspect.js"
import { planIdOf } from "../plan/ids.js"
import type { PlanNode } from "../plan/nodes.js"
import type { Span } from "./timeline.js"
import type { State } from "./types.js"

/** By id in the plan, what became of each step, wait or sleep that the run reached: one state for each loop turn. */
export type Progress = ReadonlyMap<string, readonly State[]>

/** The wait that the run is in, unless a timer has shown it. One with no time limit leaves nothing in the log. */
function unmarkedWait(nodes: readonly PlanNode[], event: string | undefined, progress: Progress): string | undefined {
  const waitsFrom = (start: number): string[] =>
    nodes.slice(start).flatMap((node) => (node.kind === "wait" && node.event === event ? node.id : []))
  const all = waitsFrom(0)
  if (all.some((id) => progress.get(id)?.includes("waiting"))) return undefined
  const ahead = waitsFrom(nodes.findLastIndex(({ id }) => progress.has(id)) + 1)
  // One inside a block may lie on a branch that was not taken.
  if (ahead.length === 1 || ahead[0]?.includes("/") === false) return ahead[0]
  return all.length === 1 ? all[0] : undefined
}

export function progressOf(outline: readonly Item[], run: RunView, spans: readonly Span[]): Progress {
  const steps = new Map(run.steps.map(({ id, status }): [string, State] => [id, status]))
  const nodes = leavesOf(outline).flatMap((leaf) => (leaf.type === "call" ? leaf.step : (leaf.node ?? [])))
  const pauses = new Set(nodes.filter(({ kind }) => kind === "wait" || kind === "sleep").map(({ id }) => id))
  const states = new Map<string, State>()
  const isOver = run.outcome !== undefined || run.rollingBack === true
  let turnedAt: string | undefined

  for (const { first, state } of spans) {
    if (!("step" in first)) continue
    const { step } = first
    if (steps.has(step)) {
      const known = steps.get(step)!
      if (state === undefined) continue
      states.set(step, state === "undoing" || (known === "running" && state === "timedOut") ? state : known)
    } else if (first.type === "received") states.set(step, "done")
    else if (first.type === "rollingBack") turnedAt = step
    else if (!pauses.has(planIdOf(step))) continue
    else if (first.type === "fired") states.set(step, first.on === "deadline" ? "timedOut" : "done")
    else if (first.type === "timer") {
      states.set(step, isOver || (first.on === "deadline" && run.waitingFor === undefined) ? "stopped" : "waiting")
    }
  }
  for (const [id, state] of steps) if (!states.has(id)) states.set(id, state)

  const failedAt = run.failedAt ?? turnedAt
  if (failedAt !== undefined && failedAt !== "input" && isOver && !states.has(failedAt)) {
    states.set(failedAt, pauses.has(planIdOf(failedAt)) ? "stopped" : "failed")
  }
  if (run.status === "retrying" && failedAt !== undefined) states.set(failedAt, "retrying")

  const progress = new Map<string, State[]>()
  const add = (id: string, state: State): unknown => progress.get(id)?.push(state) ?? progress.set(id, [state])
  for (const [id, state] of states) add(planIdOf(id), state)
  const wait = unmarkedWait(nodes, run.waitingFor, progress)
  if (wait !== undefined) add(wait, "waiting")
  return progress
}

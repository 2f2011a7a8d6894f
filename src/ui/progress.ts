import { type Group, type Item, leavesOf } from "../diagram/scene.js"
import type { Entry, Started } from "../engine/entries.js"
import type { RunView } from "../engine/inspect.js"
import { planIdOf } from "../plan/ids.js"
import type { PlanNode } from "../plan/nodes.js"
import { groupsOf, idsIn, stillPausing } from "./pauses.js"
import type { Span } from "./timeline.js"
import type { State } from "./types.js"

/** By id in the plan, what became of each step, wait or sleep that the run reached: one state for each loop turn. */
export type Progress = ReadonlyMap<string, readonly State[]>

/** The wait that the run is in, unless a timer has shown it. One with no time limit leaves nothing in the log. */
function unmarkedWait(
  nodes: readonly PlanNode[],
  groups: readonly Group[],
  event: string | undefined,
  progress: Progress,
): string | undefined {
  const waitsFrom = (start: number): string[] =>
    nodes.slice(start).flatMap((node) => (node.kind === "wait" && node.event === event ? node.id : []))
  const all = waitsFrom(0)
  if (all.some((id) => progress.get(id)?.includes("waiting"))) return undefined
  const last = nodes.findLastIndex(({ id }) => progress.has(id))
  const ahead = waitsFrom(last + 1)
  // In another turn or branch of the block that it has reached, the run may be at a wait that stands earlier.
  const mayBeBehind = groups
    .filter(({ shape, node }) => shape === "turns" || shape === "parallel" || node?.kind === "retry")
    .map(idsIn)
    .some((ids) => ids.includes(nodes[last]?.id ?? "") && all.some((id) => ids.includes(id) && !ahead.includes(id)))
  // One inside a block may lie on a branch that was not taken.
  if (!mayBeBehind && (ahead.length === 1 || ahead[0]?.includes("/") === false)) return ahead[0]
  return all.length === 1 ? all[0] : undefined
}

export function progressOf(
  outline: readonly Item[],
  run: RunView,
  entries: readonly Entry[],
  spans: readonly Span[],
): Progress {
  const nodes = leavesOf(outline).flatMap((leaf) => (leaf.type === "call" ? leaf.step : (leaf.node ?? [])))
  const pauses = new Set(nodes.filter(({ kind }) => kind === "wait" || kind === "sleep").map(({ id }) => id))
  const isPause = (step: string): boolean => pauses.has(planIdOf(step))
  const isOver = run.outcome !== undefined || run.rollingBack === true
  // An outcome reports a pause that was cut short as a step that failed.
  const states = new Map(run.steps.map(({ id, status }): [string, State] => [id, isPause(id) ? "stopped" : status]))

  const latest = new Map(
    spans.flatMap(({ first, state }) => (state ? [[(first as Started).step, state] as const] : [])),
  )
  for (const [step, state] of latest) {
    if (state === "undoing" || (state === "timedOut" && states.get(step) === "running")) states.set(step, state)
  }
  const groups = groupsOf(outline)
  const pausing = isOver ? new Set<string>() : stillPausing(groups, entries)
  for (const step of pausing) if (states.get(step) === "failed") states.set(step, "retrying")
  const takesNoEvent = run.status === "waiting" && run.waitingFor === undefined
  for (const entry of entries) {
    if (entry.type === "received") states.set(entry.step, "done")
    else if (entry.type === "fired" && isPause(entry.step)) {
      states.set(entry.step, entry.on === "deadline" ? "timedOut" : "done")
    } else if (entry.type === "timer" && isPause(entry.step)) {
      states.set(
        entry.step,
        !pausing.has(entry.step) || (entry.on === "deadline" && takesNoEvent) ? "stopped" : "waiting",
      )
    }
  }

  const failedAt = run.failedAt ?? entries.findLast((entry) => entry.type === "rollingBack")?.step
  if (failedAt !== undefined && isOver && !states.has(failedAt))
    states.set(failedAt, isPause(failedAt) ? "stopped" : "failed")
  if (failedAt !== undefined && run.status === "retrying") states.set(failedAt, "retrying")
  // A refused input is no part of the plan.
  if (!nodes.some(({ id }) => id === "input")) states.delete("input")

  const progress = new Map<string, State[]>()
  const add = (id: string, state: State): unknown => progress.get(id)?.push(state) ?? progress.set(id, [state])
  for (const [id, state] of states) add(planIdOf(id), state)
  const wait = unmarkedWait(nodes, groups, run.waitingFor, progress)
  if (wait !== undefined) add(wait, "waiting")
  return progress
}

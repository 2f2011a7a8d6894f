import { planIdOf } from "../plan/ids.js"
import type { PlanNode } from "../plan/nodes.js"
import { DiagramError } from "./error.js"
import { type Item, leavesOf } from "./scene.js"

const MAX_CHOICES = 50

export interface Target {
  readonly node: PlanNode
  /** The turns that a run's id gives, by the id of their loop. */
  readonly turns: ReadonlyMap<string, number>
}

function choices(nodes: readonly PlanNode[]): string {
  const ids = nodes.slice(0, MAX_CHOICES).map(({ id }) => JSON.stringify(id))
  return ids.join(", ") + (nodes.length > MAX_CHOICES ? ` and ${nodes.length - MAX_CHOICES} more` : "")
}

function turnsOf(stepId: string): Map<string, number> {
  const turns = stepId.matchAll(/\[(\d+)\]/g)
  return new Map(Array.from(turns, ({ index, 1: turn }) => [planIdOf(stepId.slice(0, index)), Number(turn)]))
}

/** Finds the step, `wait` or `fail` that `failAt` means. An id wins over a name, so that every step can be named. */
export function targetOf(outline: readonly Item[], failAt: string): Target {
  const nodes = leavesOf(outline)
    .flatMap((leaf) => (leaf.type === "call" ? leaf.step : (leaf.node ?? [])))
    .filter(({ kind }) => kind === "step" || kind === "wait" || kind === "fail")
  const exact = nodes.find(({ id }) => id === failAt)
  const named = exact
    ? [exact]
    : nodes.filter((node) => (node.kind === "wait" ? node.event : node.kind === "step" && node.name) === failAt)
  const quoted = JSON.stringify(failAt)
  if (named.length > 1) throw new DiagramError(`Several steps are named ${quoted}. Choose one of: ${choices(named)}.`)
  if (named[0]) return { node: named[0], turns: new Map() }

  const planId = planIdOf(failAt)
  const node = nodes.find(({ id }) => id === planId)
  if (node) return { node, turns: turnsOf(failAt) }
  const hint = nodes.length === 0 ? "It has no steps." : `Choose one of: ${choices(nodes)}.`
  throw new DiagramError(`The flow has no step ${quoted}. ${hint}`)
}

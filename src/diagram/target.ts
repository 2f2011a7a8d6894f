import { isCode } from "../plan/code.js"
import { planIdOf } from "../plan/ids.js"
import type { PlanNode } from "../plan/nodes.js"
import { DiagramError } from "./error.js"
import { type Item, leavesOf, mark, type Mark } from "./scene.js"

const MAX_CHOICES = 50

export interface Target {
  readonly node: PlanNode
  /** The turns that a run's id gives, by the id of their loop. */
  readonly turns: ReadonlyMap<string, number>
  readonly notes: readonly Mark[]
}

function choices(nodes: readonly PlanNode[]): string {
  const ids = nodes.slice(0, MAX_CHOICES).map(({ id }) => JSON.stringify(id))
  return ids.join(", ") + (nodes.length > MAX_CHOICES ? ` and ${nodes.length - MAX_CHOICES} more` : "")
}

function turnsOf(stepId: string): Map<string, number> {
  const turns = stepId.matchAll(/\[(\d+)\]/g)
  return new Map(Array.from(turns, ({ index, 1: turn }) => [planIdOf(stepId.slice(0, index)), Number(turn)]))
}

const unnumbered = (id: string): string => id.replace(/#\d+/g, "")

/** The ids in generators whose call a run may number otherwise, since it counts only the calls that it makes. */
function looselyNumbered(items: readonly Item[], isLoose = false, ids = new Set<string>()): Set<string> {
  for (const item of items) {
    const node = item.type === "call" ? item.step : item.type === "exit" ? undefined : item.node
    if (node === undefined) continue
    if (isLoose && !isCode(node)) ids.add(unnumbered(node.id))
    if (item.type === "group") for (const lane of item.lanes) looselyNumbered(lane.items, isLoose || isCode(node), ids)
  }
  return ids
}

/** Finds the step, `wait`, `fail` or `throw` that `failAt` means. An id wins over a name, so that every step can be named. */
export function targetOf(outline: readonly Item[], failAt: string): Target {
  const nodes = leavesOf(outline)
    .flatMap((leaf) => (leaf.type === "call" ? leaf.step : (leaf.node ?? [])))
    .filter((node) => ["step", "wait", "fail"].includes(node.kind) || (node.kind === "jump" && node.how === "throw"))
  const loose = looselyNumbered(outline)
  const alike = (id: string): PlanNode[] =>
    nodes.filter((node) => loose.has(unnumbered(id)) && unnumbered(node.id) === unnumbered(id))
  const found = (node: PlanNode, turns: Target["turns"]): Target => {
    const note = mark("note", `${node.id} counts calls in source order; a run counts those that it makes`)
    return { node, turns, notes: alike(node.id).length > 1 ? [note] : [] }
  }
  const exact = nodes.find(({ id }) => id === failAt)
  const named = exact
    ? [exact]
    : nodes.filter((node) => (node.kind === "wait" ? node.event : node.kind === "step" && node.name) === failAt)
  const quoted = JSON.stringify(failAt)
  if (named.length > 1) throw new DiagramError(`Several steps are named ${quoted}. Choose one of: ${choices(named)}.`)
  if (named[0]) return found(named[0], new Map())

  const planId = planIdOf(failAt)
  const node = nodes.find(({ id }) => id === planId) ?? (alike(planId).length === 1 ? alike(planId)[0] : undefined)
  if (node) return found(node, turnsOf(failAt))
  const unread = leavesOf(outline).some(
    (leaf) => leaf.type === "mark" && leaf.node?.kind === "gen" && `${planId}/`.startsWith(`${leaf.node.id}/`),
  )
  if (unread)
    throw new DiagramError(
      `${quoted} is in a generator, whose steps are known from source only. Use \`txgen diagram\`.`,
    )
  const hint = nodes.length === 0 ? "It has no steps." : `Choose one of: ${choices(nodes)}.`
  throw new DiagramError(`The flow has no step ${quoted}. ${hint}`)
}

import type { Item } from "../diagram/scene.js"
import { phrase } from "../diagram/words.js"
import type { Progress } from "./progress.js"
import type { Block, Box, Shape, State } from "./types.js"

/** A longer lane is drawn with gaps. */
const LONG_LANE = 30
const KEPT_AT_EACH_END = 3
const MAX_SHAPES = 1_000

/** A step in a loop takes the colour of its turn that comes first here. */
const BY_URGENCY: readonly State[] = [
  "undoFailed",
  "inDoubt",
  "undoing",
  "running",
  "retrying",
  "waiting",
  "timedOut",
  "failed",
  "undone",
  "stopped",
  "done",
]

const isReached = (shape: Shape): boolean => (shape.type === "block" ? shape.isReached : shape.state !== "idle")

const kindOf = (shape: Shape): string =>
  shape.type === "block"
    ? String(shape.isReached && shape.lanes.map(({ shapes }) => shapes.map(kindOf)).join()) + shape.hasFailed
    : `${shape.state}${shape.type === "box" && shape.pivot}`

const blockOf = (shape: Block["shape"], title: string, lanes: Block["lanes"], hasFailed = false): Block => ({
  type: "block",
  shape,
  title,
  lanes,
  hasFailed,
  isReached: hasFailed || lanes.some(({ shapes }) => shapes.some(isReached)),
})

/** Leaves out the middle of each long stretch that fared alike, so that what differs stays in sight. */
function withGaps(shapes: readonly Shape[]): readonly Shape[] {
  if (shapes.length <= LONG_LANE) return shapes
  const stretches: Shape[][] = []
  let kind: string | undefined
  for (const shape of shapes) {
    if (kind !== (kind = kindOf(shape))) stretches.push([])
    stretches.at(-1)!.push(shape)
  }
  return stretches.flatMap((stretch): Shape[] => {
    const count = stretch.length - 2 * KEPT_AT_EACH_END
    const state = stretch[0]!.type === "box" ? stretch[0]!.state : undefined
    return count < 2 ? stretch : stretch.toSpliced(KEPT_AT_EACH_END, count, { type: "gap", count, state })
  })
}

function trimmed(whole: readonly Shape[]): Shape[] {
  let room = MAX_SHAPES
  function trim(lane: readonly Shape[]): Shape[] {
    const shapes = withGaps(lane)
    const kept: Shape[] = []
    for (const shape of shapes) {
      if (room-- <= 0) break
      kept.push(shape.type === "block" ? { ...shape, lanes: trimLanes(shape.lanes) } : shape)
    }
    const count = shapes.slice(kept.length).reduce((sum, shape) => sum + (shape.type === "gap" ? shape.count : 1), 0)
    return count === 0 ? kept : [...kept, { type: "gap", count }]
  }
  function trimLanes(lanes: Block["lanes"]): Block["lanes"] {
    const kept = lanes.flatMap(({ label, shapes }) => (room-- > 0 ? { label, shapes: trim(shapes) } : []))
    const count = lanes.length - kept.length
    return count === 0 ? kept : [...kept, { label: "further branches", shapes: [{ type: "gap", count }] }]
  }
  return trim(whole)
}

/** A plan's outline, with what one run made of each part. */
export function diagramOf(outline: readonly Item[], progress: Progress): Shape[] {
  const undrawn = new Set(progress.keys())

  function boxOf(id: string, label: string, note = "", pivot = false): Box {
    undrawn.delete(id)
    const states = progress.get(id) ?? []
    const seen = BY_URGENCY.filter((state) => states.includes(state))
    const turns = seen.map((state) => [state, states.filter((one) => one === state).length] as const)
    return {
      type: "box",
      id,
      label,
      note,
      pivot,
      state: seen[0] ?? "idle",
      turns: states.length > 1 ? turns : undefined,
    }
  }

  /** The steps that only the log knows of. */
  const loggedUnder = (path: string): Box[] =>
    [...undrawn].filter((id) => id.startsWith(path)).map((id) => boxOf(id, id.slice(path.length)))

  function shapeOf(item: Item): Shape[] {
    if (item.type === "exit") return []
    if (item.type === "call") {
      const { id, name, service, pivot, undo } = item.step
      const reversal = undo !== undefined && (undo === "undo" ? "has an undo" : `undo: ${undo}`)
      return [boxOf(id, name, phrase(service, reversal, item.detail), pivot)]
    }
    const { id, kind } = item.node!
    if (item.type === "mark" && kind !== "gen") return [boxOf(id, item.text)]
    const hasFailed = undrawn.delete(id)
    if (item.type === "mark")
      return [blockOf("scope", "generator", [{ label: "", shapes: loggedUnder(`${id}/`) }], hasFailed)]
    const lanes = item.lanes.map(({ label, items }) => ({ label, shapes: items.flatMap(shapeOf) }))
    return [blockOf(item.shape, item.title, lanes, hasFailed)]
  }

  const planned = outline.flatMap(shapeOf)
  const others = loggedUnder("")
  if (others.length > 0)
    planned.push(blockOf("scope", "not in the plan that the run began with", [{ label: "", shapes: others }]))
  return trimmed(planned)
}

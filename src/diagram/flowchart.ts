import type { Story } from "./failure.js"
import type { Loose } from "./graph.js"
import { Painter } from "./painter.js"
import { type Item, ROLLED_BACK } from "./scene.js"
import { splitAtPivot, undoPathOf } from "./undo-path.js"

/** In rows of boxes. A taller flow is folded into columns, so that it fits a screen. */
const COLUMN_HEIGHT = 14

const heightOf = (items: readonly Item[]): number => items.reduce((sum, item) => sum + heightOfItem(item), 0)

function heightOfItem(item: Item): number {
  if (item.type !== "group") return 1
  const tallest = item.lanes.reduce((most, lane) => Math.max(most, heightOf(lane.items)), 0)
  return tallest + (item.shape === "parallel" ? 2 : 1)
}

/** Cuts between items into columns of about equal height. */
function columnsOf(items: readonly Item[]): Item[][] {
  const total = heightOf(items)
  const size = total / Math.ceil(total / COLUMN_HEIGHT)
  const columns: Item[][] = []
  let top = 0
  for (const item of items) {
    const height = heightOfItem(item)
    ;(columns[Math.floor((top + height / 2) / size)] ??= []).push(item)
    top += height
  }
  return columns.filter(() => true)
}

const failureEdge = ({ pivot }: Painter, from: string): Loose => ({
  from,
  label: pivot === undefined ? "fails" : "declined",
  dashed: true,
})

function drawRollback(painter: Painter, undos: readonly Item[], into: readonly Loose[]): string {
  painter.dashed = true
  const reach = painter.pivot === undefined ? "any failure" : "any failure up to the pivot"
  const box = painter.graph.open("column", "rollback")
  painter.items([...undos, ROLLED_BACK], [painter.node(into, "plain", reach, "undoes the steps that ran")])
  painter.graph.close()
  return box
}

function inOneColumn(name: string, outline: readonly Item[]): string {
  const painter = new Painter(false)
  const ends = painter.procedure(outline, [painter.node([], "plain", name)])
  if (ends.length > 0) painter.node(ends, "good", "committed")
  const from = painter.pivot ?? painter.lastStep
  const failure = from === undefined ? [] : [failureEdge(painter, from)]
  const undos = undoPathOf(outline)
  if (undos.length > 0) drawRollback(painter, undos, failure)
  else if (failure.length > 0) painter.items([ROLLED_BACK], failure)
  return painter.graph.print("TB")
}

/** Mermaid keeps a subgraph's own direction only if no edge crosses its border, so edges join whole columns. */
function inColumns(name: string, outline: readonly Item[]): string {
  const painter = new Painter(false)
  const { graph } = painter
  const [upToPivot, afterPivot] = splitAtPivot(outline)
  const early = columnsOf(upToPivot)
  const columns = [...early, ...columnsOf(afterPivot)]
  const boxes = columns.map((items, index) => {
    const box = graph.open("column", `part ${index + 1}${index < early.length ? "" : ": after the pivot"}`)
    const [ends, succs] = painter.part(items, [painter.node([], "plain", index === 0 ? name : `from part ${index}`)])
    const isLast = index === columns.length - 1
    const commits = isLast ? [...ends, ...succs] : succs
    if (commits.length > 0) painter.node(commits, "good", "committed")
    if (!isLast && ends.length > 0) painter.node(ends, "plain", `to part ${index + 2}`)
    graph.close()
    return box
  })
  for (const [index, box] of boxes.slice(1).entries()) graph.connect([{ from: boxes[index]! }], box)
  const failure = failureEdge(painter, boxes[early.length - 1]!)
  graph.connect([failure], drawRollback(painter, undoPathOf(outline), []))
  return graph.print("LR")
}

export const flowchartOf = (name: string, outline: readonly Item[]): string =>
  heightOf(outline) > COLUMN_HEIGHT ? inColumns(name, outline) : inOneColumn(name, outline)

export function flowchartOfStory(name: string, { ran, after }: Story): string {
  const painter = new Painter(true)
  const { graph } = painter
  const from = graph.open("column", `${name}: what runs`)
  painter.procedure(ran, [])
  graph.close()
  painter.dashed = true
  graph.connect([{ from, dashed: true }], graph.open("column", "after the failure"))
  painter.procedure(after, [])
  graph.close()
  return graph.print("LR")
}

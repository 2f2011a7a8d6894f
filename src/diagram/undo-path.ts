import { reversalOf } from "./history.js"
import { type Call, isPivot, type Item, leavesOf, type Mark } from "./scene.js"

/** Every undo that a rollback of the whole run can call, newest first. */
export function undoPathOf(outline: readonly Item[]): (Call | Mark)[] {
  const leaves = leavesOf(outline)
  const pivot = leaves.findIndex(isPivot)
  return leavesOf(reversalOf(pivot < 0 ? leaves : leaves.slice(0, pivot))).filter(
    (leaf) => leaf.type === "mark" || leaf.does === "undo",
  )
}

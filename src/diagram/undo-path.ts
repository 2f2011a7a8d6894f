import { reversalOf } from "./history.js"
import { type Call, isPivot, type Item, leavesOf, type Mark } from "./scene.js"

/** Every undo that a rollback of the whole run can call, newest first. */
export function undoPathOf(outline: readonly Item[]): (Call | Mark)[] {
  const leaves = leavesOf(outline)
  const pivot = leaves.findIndex(isPivot)
  return leavesOf(reversalOf(pivot < 0 ? leaves : leaves.slice(0, pivot)))
}

/** The top-level items up to and with the one that holds the pivot, and the rest. */
export function splitAtPivot(outline: readonly Item[]): readonly [Item[], Item[]] {
  const end = outline.findIndex((item) => leavesOf([item]).some(isPivot)) + 1 || outline.length
  return [outline.slice(0, end), outline.slice(end)]
}

import type { Story } from "./failure.js"
import { type Call, conditionOf, type Item, leavesOf } from "./scene.js"
import { markdownText } from "./text.js"
import { phrase } from "./words.js"

type Row = readonly string[]

function print(head: Row, rows: readonly Row[]): string {
  const lines = [head, head.map(() => "---"), ...rows].map((row) => `| ${row.map(markdownText).join(" | ")} |\n`)
  return lines.join("")
}

function undoOf({ step: { undo, cleanup } }: Call): string {
  return phrase(
    undo === undefined ? "none" : undo === "undo" ? "yes" : undo,
    cleanup !== undefined && (cleanup === "cleanup" ? "with cleanup" : `cleanup by ${cleanup}`),
  )
}

export function tableOf(_name: string, outline: readonly Item[]): string {
  let afterPivot = false
  const rows = leavesOf(outline).flatMap((leaf): Row[] => {
    if (leaf.type === "mark") return leaf.role === "unknown" ? [[leaf.text, "?", "?", "?"]] : []
    const { pivot, undo, cleanup, service = "" } = leaf.step
    const row = (kind: string, reversal: string): Row[] => [[leaf.label, service, kind, reversal]]
    if (pivot) {
      afterPivot = true
      return row("pivot", "none")
    }
    if (!afterPivot) return row(undo === undefined ? "not compensated" : "compensable", undoOf(leaf))
    return row(
      "retryable",
      phrase(undoOf(leaf), (undo ?? cleanup) !== undefined && "only if a block absorbs a failure"),
    )
  })
  return print(["Step", "Service", "Kind", "Undo"], rows)
}

function eventOf({ does, step, detail }: Call): string {
  if (does === "run") return step.pivot ? "runs (pivot)" : step.undo === undefined ? "runs (no undo)" : "runs"
  if (does === "fail") return detail ? `fails (${detail})` : "fails"
  return (does === "undo" ? "undone" : "cleaned up") + (step[does] === does ? "" : ` by ${step[does]}`)
}

export function tableOfStory(_name: string, { ran, after }: Story): string {
  const rows: Row[] = []
  const add = (items: readonly Item[], when: string): void => {
    const and = (condition: string): string => (when ? `${when}; ${condition}` : condition)
    for (const item of items) {
      const position = String(rows.length + 1)
      if (item.type === "call") rows.push([position, item.label, item.step.service ?? "", eventOf(item), when])
      else if (item.type === "mark") rows.push([position, "", "", item.text, when])
      else if (item.type === "exit") add(item.items, and(`instead of the rest, ${item.when}`))
      else for (const lane of item.lanes) add(lane.items, and(conditionOf(item, lane)))
    }
  }
  add([...ran, ...after], "")
  return print(["#", "Step", "Service", "What happens", "When"], rows)
}

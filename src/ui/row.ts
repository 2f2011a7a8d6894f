import { rowOf } from "../engine/inspect.js"
import { notesOf, titleOf } from "../engine/operator.js"
import type { EngineRecord, RunRecord } from "../engine/store.js"
import { summaryOf } from "../engine/summary.js"
import type { Row } from "./types.js"

/** A run as the list and the head of its own page show it. */
export function wordedRow(run: RunRecord, engines: readonly EngineRecord[]): Row {
  const row = rowOf(summaryOf(run), engines)
  return { ...row, title: titleOf(row), notes: notesOf(row) }
}

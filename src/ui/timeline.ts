import { decode } from "../engine/codec.js"
import { type Entry, idOf, type Settled, type Started } from "../engine/entries.js"
import { momentsOf } from "../engine/inspect.js"
import { toJson } from "../engine/json.js"
import { planIdOf } from "../plan/ids.js"
import { excerptOf, shortened } from "./excerpt.js"
import type { Detail, Line, State } from "./types.js"

const PAGE = 100

/** A line whose values are not decoded yet, since most lines of a long log are never shown. */
export interface Span {
  readonly index: number
  readonly first: Entry
  last?: Entry
  state?: State
}

/** The entries that get a line, apart from those of attempts. */
const SHOWN = new Set<Entry["type"]>([
  "begun",
  "timer",
  "event",
  "received",
  "folded",
  "rollingBack",
  "cancelled",
  "retried",
  "resolved",
  "refused",
  "ended",
])

function stateOf(entry: Started | Settled): State {
  const isForward = entry.on === "run"
  if (entry.type === "started") return isForward ? "running" : "undoing"
  if (entry.type === "done") return isForward ? "done" : "undone"
  if (!isForward) return "undoFailed"
  return entry.inDoubt ? "inDoubt" : "failed"
}

/** Joins the start of each attempt to its end. */
export function spansOf(entries: readonly Entry[]): Span[] {
  const spans: Span[] = []
  const open = new Map<string, Span>()
  const add = (first: Entry): Span => spans[spans.push({ index: spans.length, first }) - 1]!
  function abandon(span: Span | undefined): void {
    if (span !== undefined && span.last === undefined) span.state = "inDoubt"
  }

  for (const entry of entries) {
    const limited =
      entry.type === "fired" && entry.on.endsWith(" limit") && open.get(idOf({ ...entry, on: entry.on.split(" ")[0]! }))
    if (entry.type === "started") {
      // The same key again: the process died in the call.
      abandon(open.get(idOf(entry)))
      open.set(idOf(entry), Object.assign(add(entry), { state: stateOf(entry) }))
    } else if (entry.type === "done" || entry.type === "failed") {
      const span = open.get(idOf(entry))
      open.delete(idOf(entry))
      // A result that comes after its time limit, or for a call that was never made, has a line of its own.
      const isOwn = span === undefined || span.last !== undefined
      Object.assign(isOwn ? add(entry) : span, { last: entry, state: stateOf(entry) })
    } else if (limited) Object.assign(limited, { last: entry, state: "timedOut" })
    // The end of a pause says no more than the line after it does.
    else if (entry.type === "fired" ? entry.on === "deadline" : SHOWN.has(entry.type)) add(entry)
    if (entry.type === "ended") open.forEach(abandon)
  }
  return spans
}

function lineOf({ index, first, last, state }: Span): Line {
  const { type, step, phase, event, payload, detail } = momentsOf([first])[0]!
  const line = { index, at: first.at, type, step, event }
  if (first.type === "timer") return { ...line, type: first.on, due: first.due }
  if (first.type === "fired") return line
  if (state === undefined) return { ...line, detail: detail && shortened(detail), value: excerptOf(payload) }
  const settled = last?.type === "failed" || last?.type === "done" ? last : undefined
  const stored = settled?.type === "done" && settled.unfit !== undefined ? undefined : settled?.value
  const value = stored === undefined ? undefined : decode(stored)
  const why = settled && momentsOf([settled])[0]!.detail
  return {
    ...line,
    phase,
    state,
    attempt: (first as Started).nth,
    end: last?.at,
    detail: why && shortened(why),
    value: value === undefined ? undefined : excerptOf(toJson(value, settled?.type === "failed")),
  }
}

/** One page of lines: the last, unless `from` is given. `step` is an id in the plan. */
export function timelineOf(
  spans: readonly Span[],
  step: string | undefined,
  from: number | undefined,
): Detail["timeline"] {
  const chosen =
    step === undefined ? spans : spans.filter(({ first }) => "step" in first && planIdOf(first.step) === step)
  const start = Math.max(0, Math.min(from ?? Infinity, chosen.length - PAGE))
  return { lines: chosen.slice(start, start + PAGE).map(lineOf), from: start, total: chosen.length, size: PAGE }
}

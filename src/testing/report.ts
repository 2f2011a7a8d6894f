import { messageOf } from "../runtime/explain.js"
import type { LogEntry } from "../types/events.js"
import type { Outcome } from "../types/outcome.js"
import { wordsFor } from "./faults.js"
import type { Judged } from "./lab.js"
import { type Difference, show } from "./snapshots.js"

const MAX_LINES = 20
const MAX_MARKS = 120

/** What `checkFlow` rejects with. Its message is the whole report. */
export class CheckFailed extends Error {
  override readonly name = "CheckFailed"
  readonly _tag = "CheckFailed"
  /** The smallest failing case, unless the check failed for steps that no trial reached. */
  declare readonly counterexample: Counterexample | undefined
  /** Left out by `flowProperty`, whose seed fast-check reports. */
  declare readonly seed: number | undefined

  constructor(message: string, counterexample?: Counterexample, seed?: number, cause?: unknown) {
    super(message, cause === undefined ? undefined : { cause })
    // Not enumerable, since a test runner would print what the message already says.
    Object.defineProperties(this, { counterexample: { value: counterexample }, seed: { value: seed } })
  }
}

/** The smallest case in which a check failed, and what it takes to repeat it. */
export interface Counterexample {
  readonly input: unknown
  /** In words. */
  readonly faults: readonly string[]
  readonly trace: string
  readonly likelyStep: string | undefined
  /** Missing if the run did not end. */
  readonly outcome: Outcome | undefined
}

function markOf(entry: LogEntry): string[] {
  if (entry.type === "received") return [`<${entry.step}`]
  if (entry.type === "done") return [{ run: "+", undo: "-", cleanup: "~" }[entry.phase] + entry.step]
  return entry.type === "failed" ? [{ run: "!", undo: "!-", cleanup: "!~" }[entry.phase] + entry.step] : []
}

function traceOf(log: readonly LogEntry[]): string {
  const marks = log.flatMap(markOf)
  if (marks.length > MAX_MARKS)
    marks.splice(MAX_MARKS / 2, marks.length - MAX_MARKS, `(${marks.length - MAX_MARKS} more)`)
  return marks.join(" ")
}

function field(label: string, lines: readonly string[]): string {
  const shown =
    lines.length > MAX_LINES ? [...lines.slice(0, MAX_LINES), `and ${lines.length - MAX_LINES} more`] : lines
  return lines.length === 0
    ? ""
    : `\n  ${`${label}:`.padEnd(13)}${shown.join("\n").replaceAll("\n", `\n${" ".repeat(15)}`)}`
}

export const replayLine = (seed: number, runs: number): string => field("replay", [`{ seed: ${seed}, runs: ${runs} }`])

export function bugReport(
  flow: string,
  judged: Judged,
  left: readonly Difference[],
  suspects: readonly string[],
): CheckFailed {
  const { trial, input, problem } = judged
  const { outcome, struck, log } = trial
  const faults = struck.map(wordsFor)
  const trace = traceOf(log)
  // Every step changes the world of a run that commits, so there the one that a fault struck is likeliest.
  const repeated = outcome?.status === "committed" ? struck.find(({ site }) => suspects.includes(site.step)) : undefined
  const likelyStep = problem?.step ?? repeated?.site.step ?? suspects[0]
  const ending =
    outcome?.status === "committed"
      ? outcome.status
      : outcome &&
        `${outcome.status} at "${outcome.failedAt}": ${messageOf(outcome.error) || Object(outcome.error).constructor?.name}`
  const payloads = log.flatMap((entry) => (entry.type === "received" ? [`${entry.event} ${show(entry.payload)}`] : []))
  const message =
    `Flow "${flow}": ${problem?.headline}` +
    field("input", [show(input)]) +
    field("events", payloads) +
    field("faults", faults.length > 0 ? faults : ["none"]) +
    field("trace", [trace || "empty", "(+ done, ! failed, - undone, ~ cleaned up, < event)"]) +
    field("outcome", ending === undefined ? [] : [ending]) +
    field(
      "changed",
      left.map(({ path, before, after }) => `${path}: ${show(before)} -> ${show(after)}`),
    ) +
    field("likely step", likelyStep === undefined ? [] : [`"${likelyStep}"`])
  return new CheckFailed(message, { input, faults, trace, likelyStep, outcome }, undefined, problem?.cause)
}

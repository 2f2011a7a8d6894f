import { messageOf } from "../runtime/explain.js"
import { withoutPasswords } from "../runtime/passwords.js"
import type { Parsed } from "../runtime/schema.js"
import type { StepReport, StuckOutcome, Unresolved } from "../types/outcome.js"
import { decode, type Encoded } from "./codec.js"
import { hasFlow } from "./desk.js"
import { type Ended, endingOf, entriesOf, type Entry, type Post } from "./entries.js"
import { Inbox } from "./inbox.js"
import { type Json, toJson } from "./json.js"
import { outcomeOf, stepsOf } from "./outcomes.js"
import { refusalOfRemedy } from "./remedies.js"
import type { EngineRecord, StoredRun } from "./store.js"
import { isFinal, type RunSummary, summaryOf } from "./summary.js"

/** One run in a list. Times are ISO 8601. */
export interface RunRow extends Omit<RunSummary, "createdAt" | "updatedAt"> {
  readonly createdAt: string
  readonly updatedAt: string
  /** It is unfinished, and no live process has its flow and version. */
  readonly orphaned: boolean
}

export interface StepView extends Omit<StepReport, "status" | "output" | "error"> {
  readonly status: StepReport["status"] | "running"
  readonly output?: Json | undefined
  readonly error?: Json | undefined
}

/** One entry of a run's log, or one piece of its mail. */
export interface Moment {
  readonly at: string
  readonly type: string
  readonly step?: string | undefined
  readonly phase?: string | undefined
  readonly attempt?: number | undefined
  readonly event?: string | undefined
  readonly payload?: Json | undefined
  /** The rest, in words. */
  readonly detail?: string | undefined
}

export interface UnresolvedView extends Omit<Unresolved, "error"> {
  readonly error: Json
  readonly message: string
  /** Whether `resolve` takes it. `retry` always does. */
  readonly resolvable: boolean
}

/** All that the store says of one run, as data that survives JSON. Its strings are users' text. */
export interface RunView extends RunRow {
  /** As the flow's schema read it. Missing if that is not stored. */
  readonly input?: Json | undefined
  readonly steps: readonly StepView[]
  readonly timeline: readonly Moment[]
  readonly outcome?:
    | { readonly status: "committed"; readonly context: Json }
    | { readonly status: "rolledBack" | "stuck"; readonly failedAt: string; readonly error: Json }
    | undefined
  readonly unresolved: readonly UnresolvedView[]
  /** What no engine has read yet. */
  readonly mail: readonly Moment[]
  readonly refused: readonly Moment[]
}

const timeOf = (millis: number): string => new Date(millis).toJSON() ?? "never"

const jsonIfSet = (value: unknown, isThrown = false): Json | undefined =>
  value === undefined ? undefined : toJson(value, isThrown)

const reasonOf = (error: Encoded): string => withoutPasswords(messageOf(decode(error)))

export const rowOf = (run: RunSummary, engines: readonly EngineRecord[]): RunRow => ({
  ...run,
  createdAt: run.createdAt.toJSON(),
  updatedAt: run.updatedAt.toJSON(),
  orphaned: !isFinal(run.status) && !hasFlow(engines, { flow: run.flow, version: run.version ?? "" }),
})

function factsOf(entry: Entry | Post): Omit<Moment, "at" | "type"> | undefined {
  switch (entry.type) {
    case "begun":
    case "cancelled":
    case "retried":
      return {}
    case "started":
      return { step: entry.step, phase: entry.on, attempt: entry.attempt }
    case "done":
      return { step: entry.step, phase: entry.on, detail: entry.unfit }
    case "failed":
      return { step: entry.step, phase: entry.on, detail: reasonOf(entry.value) }
    case "timer":
      return { step: entry.step, detail: `${entry.on} at ${timeOf(entry.due)}` }
    case "fired":
      return { step: entry.step, detail: entry.on }
    case "event":
      // The schema that has yet to read it may be what hides its secrets.
      if (entry.unread) return { event: entry.name, detail: "no wait for it was known; payload not shown" }
      return { event: entry.name, payload: jsonIfSet(decode(entry.value)) }
    case "received":
      return { step: entry.step, event: entry.event }
    case "folded":
      return { step: entry.step, detail: `turns ${entry.from} to ${entry.to - 1}` }
    case "rollingBack":
      return { step: entry.step }
    case "resolved":
      return { step: entry.step, detail: `as ${entry.as}` }
    case "refused":
      return { detail: reasonOf(entry.value) }
    case "ended":
      return { detail: entry.status }
    default:
      return undefined
  }
}

export const momentsOf = (entries: readonly (Entry | Post)[]): Moment[] =>
  entries.flatMap((entry) => {
    const facts = factsOf(entry)
    return facts === undefined ? [] : { at: timeOf(entry.at), type: entry.type, ...facts }
  })

/** A schema may make a part of the input `Redacted`, so what it was given is never shown. */
function inputOf(entries: readonly Entry[]): Json | undefined {
  const read = entries.find((entry) => entry.type === "decided" && entry.on === "input" && entry.step === "input")
  if (read?.type === "decided") {
    const parsed = read.threw || read.value === undefined ? undefined : (decode(read.value) as Parsed)
    return parsed instanceof Error ? undefined : jsonIfSet(parsed?.value)
  }
  const [begun] = entries
  const isAdmitted = entries.some(
    (entry) => ("step" in entry && entry.step !== "input") || (entry.type === "ended" && entry.status === "committed"),
  )
  return begun?.type === "begun" && isAdmitted ? jsonIfSet(decode(begun.value)) : undefined
}

function unfinishedSteps(entries: readonly Entry[]): (Omit<StepReport, "status"> & Pick<StepView, "status">)[] {
  const inFlight = new Set<string>()
  for (const entry of entries) {
    if (entry.type === "started" && entry.on === "run") inFlight.add(entry.step)
    else if (entry.type === "done" || entry.type === "failed" || entry.type === "resolved") inFlight.delete(entry.step)
  }
  return stepsOf(entries).map((step) => (inFlight.has(step.id) ? { ...step, status: "running" } : step))
}

const unresolvedOf = (id: string, ending: Ended, { unresolved }: StuckOutcome): UnresolvedView[] =>
  unresolved.map(({ step, reason, error }) => ({
    step,
    reason,
    error: toJson(error, true),
    message: withoutPasswords(messageOf(error)),
    resolvable: refusalOfRemedy(id, ending, { type: "resolved", step, as: "absent", value: "" }) === undefined,
  }))

export function inspect(
  run: StoredRun,
  engines: readonly EngineRecord[],
  entries: readonly Entry[] = entriesOf(run.pages),
): RunView {
  const ending = endingOf(entries)
  const outcome = ending && outcomeOf(ending)
  const timeline = momentsOf(entries)
  const inbox = new Inbox(entries)
  const unread = run.mail.filter((mail) => !inbox.has(mail)).map(({ text }) => JSON.parse(text) as Post)
  return {
    ...rowOf(summaryOf(run), engines),
    input: inputOf(entries),
    steps: (outcome?.steps ?? unfinishedSteps(entries)).map((step) => ({
      ...step,
      output: jsonIfSet(step.output),
      error: jsonIfSet(step.error, true),
    })),
    timeline,
    outcome:
      outcome?.status === "committed"
        ? { status: outcome.status, context: toJson(outcome.context) }
        : outcome && { status: outcome.status, failedAt: outcome.failedAt, error: toJson(outcome.error, true) },
    unresolved: outcome?.status === "stuck" ? unresolvedOf(run.id, ending!, outcome) : [],
    // No schema has read these payloads yet, and marked their secrets.
    mail: momentsOf(unread).map((moment) => ({ ...moment, payload: undefined })),
    refused: timeline.filter(({ type }) => type === "refused"),
  }
}

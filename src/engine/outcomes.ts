import type { ErrorClass, Values } from "../runtime/model.js"
import type { Outcome, StepReport, StuckOutcome, Unresolved } from "../types/outcome.js"
import { decode, encode, storableError, storablePart, tryEncode } from "./codec.js"
import type { Ended, Entry } from "./entries.js"
import { MAX_LOG_SIZE } from "./limits.js"

/** What a schema or a generator made need not be storable, and is then left out. */
export function encodeOutcome(outcome: Outcome<Values>): string {
  const known = new Map<unknown, unknown>()
  const withError = <A extends { readonly error?: unknown }>(holder: A): A => {
    const { error } = holder
    if (error !== undefined && !known.has(error)) known.set(error, storableError(error))
    return error === undefined ? holder : Object.assign({}, holder, { error: known.get(error) })
  }
  const steps = outcome.steps.map(withError)
  const whole =
    outcome.status === "committed"
      ? { ...outcome, steps }
      : {
          ...withError(outcome),
          steps,
          ...("unresolved" in outcome && { unresolved: outcome.unresolved.map(withError) }),
        }
  return (
    tryEncode(whole, Infinity) ??
    encode(
      {
        ...whole,
        ...("context" in whole && { context: storablePart(whole.context, MAX_LOG_SIZE) }),
        steps: steps.map((step) => storablePart(step, MAX_LOG_SIZE)),
      },
      Infinity,
    )
  )
}

export const outcomeOf = ({ value }: Pick<Ended, "value">, classes?: readonly ErrorClass[]): Outcome<Values> =>
  decode(value, classes) as Outcome<Values>

const RESOLVED = { done: "done", undone: "undone", absent: "failed" } as const

/** What became of each step that was called, as far as the log says. */
export function stepsOf(entries: readonly Entry[], classes?: readonly ErrorClass[]): StepReport[] {
  const steps = new Map<string, StepReport>()
  const calls = new Map<string, number>()
  /** Those with an earlier attempt in doubt, which a later failure does not end (rule 2). */
  const doubted = new Set<string>()
  for (const entry of entries) {
    if (entry.type === "resolved" && steps.has(entry.step)) {
      steps.set(entry.step, { ...steps.get(entry.step)!, status: RESOLVED[entry.as] })
    }
    if (entry.type !== "started" && entry.type !== "done" && entry.type !== "failed") continue
    const { step: id, on } = entry
    const step = steps.get(id)
    if (entry.type === "started") {
      if (on !== "run") continue
      if (step?.status !== "inDoubt") doubted.delete(id)
      else if (entry.nth > calls.get(id)!) doubted.add(id)
      calls.set(id, Math.max(entry.nth, calls.get(id) ?? 0))
      steps.set(id, { id, name: entry.name, status: "inDoubt", attempts: calls.get(id)! })
    } else if (step === undefined) continue
    else if (on !== "run") {
      steps.set(id, { ...step, status: entry.type === "failed" ? "undoFailed" : on === "undo" ? "undone" : "failed" })
    } else if (entry.type === "failed") {
      if (step.status === "done") continue
      steps.set(id, {
        ...step,
        status: entry.inDoubt || doubted.has(id) ? "inDoubt" : "failed",
        error: decode(entry.value, classes),
      })
    } else {
      const output = entry.unfit === undefined && entry.value !== undefined ? decode(entry.value, classes) : undefined
      steps.set(id, { ...step, status: "done", ...(output !== undefined && { output }) })
    }
  }
  return [...steps.values()]
}

/** The outcome of a run that the engine stops where it stands. */
export const heldOutcome = (steps: StepReport[], unresolved: Unresolved[]): StuckOutcome => ({
  status: "stuck",
  error: unresolved[0]!.error,
  failedAt: unresolved[0]!.step,
  steps,
  unresolved,
})

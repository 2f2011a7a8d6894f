import type { RolledBackOutcome, StepReport, StuckOutcome, Unresolved } from "../types/outcome.js"

const MAX_LISTED = 20

const REASONS: Record<Unresolved["reason"], string> = {
  undoFailed: "could not be undone",
  inDoubt: "may have happened",
  afterPivot: "failed after the pivot, so nothing is undone",
  flowChanged: "does not fit the flow as it is now",
}

const PIVOT_HINT =
  "Nothing was undone, because the pivot may have happened. If an error means that it did not, " +
  "declare it: list its class in the action's `errors`, or fail its Effect with it."

/** The message of anything that can be thrown. It never throws itself. */
export function messageOf(thrown: unknown): string {
  try {
    const { message, _tag } = Object(thrown) as { message?: unknown; _tag?: unknown }
    if (typeof message === "string") return message
    if (typeof _tag === "string") return _tag
    // Only the keys, since the values may be secret.
    return typeof thrown === "object" && thrown !== null
      ? `an object with the keys [${Object.keys(thrown).join(", ")}]`
      : String(thrown)
  } catch {
    return "a value that cannot be printed"
  }
}

function headline(error: unknown): string {
  const message = messageOf(error)
  if (!(error instanceof Error)) return message
  const { _tag } = error as { _tag?: unknown }
  const kind = typeof _tag === "string" ? _tag : error.name === "Error" ? error.constructor.name : error.name
  return message === "" ? kind : `${kind}: ${message}`
}

/** The ids of the steps in one state, newest first. */
function listed(steps: readonly StepReport[], status: StepReport["status"]): string {
  let text = ""
  let count = 0
  for (let index = steps.length - 1; index >= 0; index--) {
    const step = steps[index]!
    if (step.status === status && ++count <= MAX_LISTED) text += count > 1 ? `, ${step.id}` : step.id
  }
  return count > MAX_LISTED ? `${text} and ${count - MAX_LISTED} more` : text
}

const line = (label: string, text: string): string => (text === "" ? "" : `\n  ${label}: ${text}`)

export function explainRolledBack(flow: string, { failedAt, error, steps }: RolledBackOutcome<unknown>): string {
  return (
    `Flow "${flow}" rolled back: "${failedAt}" failed with ${headline(error)}` +
    line("undone", listed(steps, "undone") || "nothing") +
    line("done, with no undo", listed(steps, "done")) +
    line("in doubt, with no undo", listed(steps, "inDoubt"))
  )
}

export function explainStuck(flow: string, outcome: StuckOutcome, pivotInDoubt: boolean): string {
  const { failedAt, error, steps, unresolved } = outcome
  const leftOver = unresolved
    .slice(0, MAX_LISTED)
    .map((left) => line("left over", `"${left.step}" ${REASONS[left.reason]} (${headline(left.error)})`))
  return (
    `Flow "${flow}" is stuck: "${failedAt}" failed with ${headline(error)}` +
    leftOver.join("") +
    (unresolved.length > MAX_LISTED ? line("left over", `${unresolved.length - MAX_LISTED} more`) : "") +
    line("undone", listed(steps, "undone") || "nothing") +
    line("still in place", listed(steps, "done")) +
    (pivotInDoubt ? `\n  ${PIVOT_HINT}` : "")
  )
}

import { Cancelled, InDoubt, TimedOut } from "../runtime/errors.js"
import { messageOf } from "../runtime/explain.js"
import type { Unresolved } from "../types/outcome.js"
import { type Fault, kindOf } from "./faults.js"
import { errorOf } from "./injection.js"
import type { Settings } from "./settings.js"
import { isRestored } from "./snapshots.js"
import type { Trial } from "./trial.js"

/** A trial that has been played, and the world around it. */
export interface Played {
  readonly trial: Trial
  readonly input: unknown
  readonly before: unknown
  readonly after: unknown
}

/** What a trial showed to be wrong. */
export interface Problem {
  readonly headline: string
  /** The step at fault, where that is plain without the snapshot. */
  readonly step?: string
  readonly cause?: unknown
}

const isCrash = (error: unknown): boolean => error instanceof InDoubt && error.message.startsWith("The process died")

/** After a restart an error is a copy, made from the log. */
const isCopy = (error: unknown, original: unknown): boolean =>
  Object(error).constructor === Object(original).constructor && messageOf(error) === messageOf(original)

function isInjected({ error }: Unresolved, { struck, errors }: Trial): boolean {
  const kinds = struck.map(kindOf)
  if (error instanceof Cancelled) return kinds.includes("cancel")
  // A fault that costs time, if only for a retry, can make a deadline pass.
  if (error instanceof TimedOut) return kinds.some((kind) => kind !== "cancel")
  const injected = struck.map((fault) => errorOf(fault, errors))
  if (!kinds.includes("crash")) return injected.includes(error)
  return isCrash(error) || injected.some((original) => isCopy(error, original))
}

/** Any flow gets stuck if enough faults strike where it can only try again. */
function isHopeless(struck: readonly Fault[]): boolean {
  const onlyRetryHelps = ({ site, how }: Fault): boolean =>
    how === "undoFails" ||
    (site.phase === "run" && site.situation.pivot !== "before" && kindOf({ site, how }) !== "reorder")
  return struck.filter(onlyRetryHelps).length > 1
}

const isPivot = (step: string, { sites }: Trial): boolean =>
  sites.some((site) => site.step === step && site.phase === "run" && site.situation.pivot === "at")

/** Rule 22: a pivot that is refused after a crash may have happened the first time, and no flow can tell. */
const isRefusedPivot = ({ step, error }: Unresolved, trial: Trial): boolean => isCrash(error) && isPivot(step, trial)

export function fixFor(left: Unresolved, trial: Trial): string {
  const { step, reason } = left
  if (isRefusedPivot(left, trial))
    return `None is possible: if the pivot "${step}" fails after a crash in it, a person has to resolve the run.`
  if (isHopeless(trial.struck)) return "None is needed: several faults used up its attempts."
  if (reason === "undoFailed") return `Give "${step}" more attempts in \`undoRetry\`.`
  if (reason === "afterPivot")
    return `Move "${step}" before the pivot, or handle its failure with \`retry\` or \`recover\`.`
  return isPivot(step, trial)
    ? `Give the pivot "${step}" a \`retry\`, and let its service deduplicate by \`step.key\`.`
    : `Give "${step}" a \`cleanup\` that removes its effect by \`step.key\`.`
}

function whyStuck(unresolved: readonly Unresolved[], trial: Trial, strict: boolean): Problem | undefined {
  const own = unresolved.find((left) => !isInjected(left, trial))
  const left =
    own ?? (strict && !isHopeless(trial.struck) ? unresolved.find((each) => !isRefusedPivot(each, trial)) : undefined)
  if (left === undefined) return undefined
  const headline = `the run got stuck at "${left.step}" (${left.reason}: ${messageOf(left.error)}).`
  return { headline: own ? headline : `${headline} ${fixFor(left, trial)}`, step: left.step, cause: left.error }
}

/** Rule 21, read from the calls that were made. */
function undoneAfterPivot({ sites, outcome }: Trial): Problem | undefined {
  const pivot = sites.find((site) => site.phase === "run" && site.situation.pivot === "at")
  if (!outcome?.steps.some(({ id, status }) => id === pivot?.step && status === "done")) return undefined
  const undone = sites
    .slice(sites.indexOf(pivot!))
    .find((site) => site.phase === "undo" && site.situation.pivot === "before")
  return undone && { headline: `"${undone.step}" was undone after the pivot had finished.`, step: undone.step }
}

/** The checks that need no code from the user. */
export function builtInProblem({ trial, before, after }: Played, { strict }: Settings): Problem | undefined {
  const { outcome, flaw } = trial
  if (flaw !== undefined) return flaw
  if (outcome === undefined) return { headline: `the run did not end: ${trial.hang}.` }
  const problem = undoneAfterPivot(trial)
  if (problem !== undefined) return problem
  if (outcome.status === "stuck") return whyStuck(outcome.unresolved, trial, strict)
  if (outcome.status === "rolledBack" && !isRestored(before, after)) {
    return { headline: "the run rolled back, but the snapshot is not as it was." }
  }
  return undefined
}

/** A stuck run promises nothing of the world, so the invariant does not see it. */
export async function brokenInvariant(
  { trial: { outcome }, ...facts }: Played,
  { invariant }: Settings,
): Promise<Problem | undefined> {
  if (outcome?.status === "stuck") return undefined
  const headline = `the invariant does not hold for a run that ${outcome?.status === "committed" ? "committed" : "rolled back"}`
  try {
    return (await invariant?.({ outcome, ...facts })) === false ? { headline: `${headline}.` } : undefined
  } catch (cause) {
    return { headline: `${headline}: ${messageOf(cause)}`, cause }
  }
}

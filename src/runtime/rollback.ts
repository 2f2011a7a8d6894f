import type { Unresolved } from "../types/outcome.js"
import { cleanUp, undo } from "./compensation.js"
import { InvalidFlow } from "./errors.js"
import { Failure } from "./failure.js"
import type { Frame } from "./frame.js"
import type { Matcher } from "./policy.js"
import type { Remedy } from "./recorder.js"
import type { StepRun } from "./step.js"
import { trampoline } from "./walk.js"

function leave(step: StepRun, reason: Unresolved["reason"], error: unknown): void {
  step.unresolved = { step: step.id, reason, error }
  step.run.unresolved.push(step.unresolved)
}

/** Rule 13: each attempt that is still running is undone or cleaned up when it settles. */
function awaitStragglers(step: StepRun): void {
  const { run, op } = step
  if (step.onStraggler !== undefined) return
  run.aftermath.expect(step.stragglers)
  step.onStraggler = (result) =>
    run.aftermath.add((done) => {
      if (result !== undefined && op.action.undo !== undefined) undo(step, result.output, done)
      else if (op.action.cleanup !== undefined) cleanUp(step, done)
      else done()
    })
}

/** For a step that a halted rollback did not reach. */
function leaveIfInDoubt(step: StepRun): void {
  const inDoubt = (step.doubts > 0 || step.stragglers > 0) && step.awaitsAborted
  if (inDoubt && step.unresolved === undefined) leave(step, "inDoubt", step.doubtedBy)
}

/** Whether it is known beforehand that rolling this step back would leave it unresolved. */
export function isBeyondRollback(step: StepRun): boolean {
  const { undo, cleanup } = step.op.action
  if (step.unresolved !== undefined || (step.stragglers > 0 && step.awaitsAborted)) return true
  return step.doubts > 0 && undo !== undefined && cleanup === undefined
}

/** Rule 33: the cleanup of a remote step is an undo message, which one that plainly failed does not need. */
const wantsCleanup = ({ action, doubts, leftover }: StepRun): boolean =>
  action.cleanup !== undefined && (action.command === undefined || doubts > 0 || leftover)

/** Rule 7, for one step. */
function reverse(step: StepRun, done: () => void): void {
  const { action } = step.op
  const stillRunning = step.stragglers > 0 && step.awaitsAborted && !step.vouched
  if (stillRunning) awaitStragglers(step)
  const { hasResult } = step
  // Recalled, so that a `cleanup` which is added for a stuck run's sake leaves that run's log fitting.
  const cleans = !hasResult && step.run.recall("cleans", step.id, () => wantsCleanup(step))
  const finish = (failure: { readonly error: unknown } | undefined): void => {
    if (failure !== undefined) {
      leave(step, "undoFailed", failure.error)
      if (step.environment.haltsOnUndoFailure) step.run.halted = true
    } else if (stillRunning) leave(step, "inDoubt", step.doubtedBy)
    else if (hasResult) step.undone = action.undo !== undefined
    else if (cleans) step.doubts = 0
    else if (step.doubts > 0 && action.undo !== undefined) leave(step, "inDoubt", step.doubtedBy)
    done()
  }
  if (hasResult && action.undo !== undefined) undo(step, step.output, finish)
  else if (!cleans || step.attempts === 0) finish(undefined)
  else if (action.cleanup !== undefined) cleanUp(step, finish)
  else finish({ error: new InvalidFlow(`"${step.id}" no longer has the \`cleanup\` that this run began.`) })
}

/**
 * Reverses the steps on the strand's trail from `mark` on, newest first (rule 6), and says whether that left nothing.
 * What is left stays on the trail, so that no block further out absorbs the failure either (rule 10).
 */
export function rollBack(
  frame: Frame,
  mark: number,
  failure: Failure,
  scope: "run" | "block",
  done: (clean: boolean) => void,
): void {
  const { run } = frame
  const { trail } = frame.strand
  if (run.observed) run.emit({ type: "rollingBack", scope, step: failure.at, error: failure.error })
  const generations = scope === "block" ? (run.generations ??= new Map<string, number>()) : undefined
  let index = trail.length
  const next: () => void = trampoline<void>(() => {
    if (index > mark && !run.halted) {
      const step = trail[--index]!
      generations?.set(step.id, step.generation + 1)
      return step.unresolved === undefined ? reverse(step, next) : next()
    }
    for (let skipped = index - 1; skipped >= mark; skipped--) leaveIfInDoubt(trail[skipped]!)
    let kept = index
    for (; index < trail.length; index++) if (trail[index]!.unresolved !== undefined) trail[kept++] = trail[index]!
    trail.length = kept
    done(kept === mark)
  })
  next()
}

/** Rule 30: readies the trail from `mark` on, where a rollback left steps over, for another. */
export function reopen({ run, strand }: Frame, mark: number, remedy: Remedy): void {
  const steps = strand.trail.splice(mark)
  const hasFailedUndo = (step: StepRun): boolean => step.unresolved?.reason === "undoFailed"
  // A rollback that halted has not tried what is older than the undo that failed.
  const reached = run.halted ? steps.findIndex(hasFailedUndo) : 0
  const cleared = new Set<Unresolved | undefined>()
  for (const [index, step] of steps.entries()) {
    const named = step.id === remedy.step
    if (named || remedy.step === undefined || index < reached) {
      cleared.add(step.unresolved)
      step.unresolved = undefined
    }
    if (named) {
      step.vouch()
      step.hasResult = remedy.as !== "absent"
      step.undone = remedy.as === "undone"
      step.output = remedy.output ?? step.output
    }
    if (!named || remedy.as === "done") strand.trail.push(step)
  }
  run.unresolved = run.unresolved.filter((left) => !cleared.has(left))
  run.halted &&= steps.some(hasFailedUndo)
}

/**
 * Rules 10 and 11, for a block whose work began at `mark`. Gives nothing if the failure is absorbed and that work is
 * rolled back, or else the failure to pass on.
 */
export function absorb(
  frame: Frame,
  mark: number,
  failure: Failure,
  matches: Matcher,
  done: (passedOn: Failure | undefined) => void,
): void {
  const { strand } = frame
  const stopped = (): Failure | undefined => strand.stop && new Failure(strand.stop.error, true, failure.at)
  let unmatched: Failure | undefined
  try {
    unmatched = failure.ledBy(({ error }) => !matches(error))
  } catch (error) {
    return done(new Failure(error, false, failure.at))
  }
  const rolledBack = (clean: boolean): void => {
    if (clean) return done(stopped())
    const { run } = frame
    if (run.pivot !== "done" || run.host.recorder === undefined) return done(failure)
    const steps = [failure, ...failure.alongside]
      .map(({ at }) => at)
      .concat(strand.trail.slice(mark).map(({ id }) => id))
    const isHeld = run.host.recorder.holdAt({ on: "unresolved", step: failure.at, steps }, (remedy) => {
      reopen(frame, mark, remedy)
      rollBack(frame, mark, failure, "block", rolledBack)
    })
    if (!isHeld) done(failure)
  }
  if (unmatched !== undefined) done(unmatched)
  else if (strand.stop !== undefined) done(stopped())
  else rollBack(frame, mark, failure, "block", rolledBack)
}

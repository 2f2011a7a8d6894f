import type { StepReport } from "../types/outcome.js"

function snapshot({ id, name, status, attempts, output, error }: StepReport): StepReport {
  if (error === undefined) {
    return output === undefined ? { id, name, status, attempts } : { id, name, status, attempts, output }
  }
  return output === undefined ? { id, name, status, attempts, error } : { id, name, status, attempts, output, error }
}

function combined(earlier: StepReport, later: StepReport): StepReport {
  // A step with no undo keeps what an earlier try did, or may have done.
  const lasts = (earlier.status === "done" || earlier.status === "inDoubt") && later.status === "failed"
  const attempts = earlier.attempts + later.attempts
  return snapshot({ ...(lasts ? earlier : later), attempts, error: later.error ?? earlier.error })
}

/** The outcome's `steps`. `mayRepeat` says that a block rolled back, so that an id may stand more than once. */
export function reportsOf(steps: readonly StepReport[], mayRepeat: boolean): StepReport[] {
  const reports = steps.map(snapshot)
  if (!mayRepeat) return reports
  const byId = new Map<string, StepReport>()
  for (const report of reports) {
    const earlier = byId.get(report.id)
    byId.set(report.id, earlier === undefined ? report : combined(earlier, report))
  }
  return [...byId.values()]
}

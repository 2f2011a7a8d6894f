import type { StepReport } from "../types/outcome.js"

function snapshot({ id, name, status, attempts, output, error }: StepReport): StepReport {
  if (error === undefined) {
    return output === undefined ? { id, name, status, attempts } : { id, name, status, attempts, output }
  }
  return output === undefined ? { id, name, status, attempts, error } : { id, name, status, attempts, output, error }
}

/** The outcome's `steps`. `mayRepeat` says that a block rolled back, so that an id may stand more than once. */
export function reportsOf(steps: readonly StepReport[], mayRepeat: boolean): StepReport[] {
  const reports = steps.map(snapshot)
  if (!mayRepeat) return reports
  const byId = new Map<string, StepReport>()
  for (const report of reports) {
    const earlier = byId.get(report.id)
    byId.set(
      report.id,
      earlier === undefined
        ? report
        : snapshot({ ...report, attempts: earlier.attempts + report.attempts, error: report.error ?? earlier.error }),
    )
  }
  return [...byId.values()]
}

import { checkFiles } from "../codegen/check/index.js"
import type { Notice } from "../codegen/results.js"
import { counted, FOUND_A_PROBLEM, say, sayJson, shortPath, warn, where } from "./output.js"
import { sourcesOf } from "./sources.js"

export interface CheckOptions {
  /** `true` stands for TXGEN_STORE. */
  readonly store?: string | true
  readonly json?: boolean
}

const withShortPath = (notice: Notice): Notice => ({ ...notice, file: shortPath(notice.file) })

/** A finding sets the exit code. Rejects with `Refusal` for a file that cannot be read. */
export async function runCheck(files: readonly string[], { store, json }: CheckOptions): Promise<void> {
  const { findings, warnings, flows } = checkFiles(await sourcesOf(files))
  const stored = store === undefined ? undefined : await import("./check-runs.js")
  const runs = await stored?.checkStore(store === true ? undefined : store, flows)
  if (findings.length > 0) process.exitCode = FOUND_A_PROBLEM
  if (json) {
    return sayJson({
      flows: flows.length,
      findings: findings.map(withShortPath),
      warnings: warnings.map(withShortPath),
      runs,
    })
  }
  warn(warnings)
  for (const finding of findings) say(`${where(finding)}: ${finding.message} [${finding.rule}]\n  fix: ${finding.fix}`)
  say(`${counted(findings.length, "finding")} in ${counted(flows.length, "flow")}.`)
  if (runs !== undefined) stored?.sayRuns(runs)
}

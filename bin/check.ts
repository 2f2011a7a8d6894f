import { checkFiles } from "../codegen/check/index.js"
import type { Notice } from "../codegen/results.js"
import { FOUND_A_PROBLEM, say, shortPath, warn, where } from "./output.js"
import { sourcesOf } from "./sources.js"

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`

const withShortPath = (notice: Notice): Notice => ({ ...notice, file: shortPath(notice.file) })

export async function runCheck(files: readonly string[], json: boolean): Promise<void> {
  const { findings, warnings, flowCount } = checkFiles(await sourcesOf(files))
  if (findings.length > 0) process.exitCode = FOUND_A_PROBLEM
  if (json) {
    const report = { flows: flowCount, findings: findings.map(withShortPath), warnings: warnings.map(withShortPath) }
    return console.log(JSON.stringify(report, undefined, 2))
  }
  warn(warnings)
  for (const finding of findings) say(`${where(finding)}: ${finding.message} [${finding.rule}]\n  fix: ${finding.fix}`)
  say(`${counted(findings.length, "finding")} in ${counted(flowCount, "flow")}.`)
}

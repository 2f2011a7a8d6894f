import type { CheckedFlow } from "../codegen/check/index.js"
import { titleOf } from "../src/engine/operator.js"
import { checkRuns, type RunFinding } from "./fit/runs.js"
import { complain, counted, FOUND_A_PROBLEM, oneLine, say } from "./output.js"
import { withStore } from "./store.js"

type Report = Awaited<ReturnType<typeof checkRuns>>

const MAX_IDS = 20

/** A flow that the files lack altogether only warns, since another program may share the store. */
const FIXES: Partial<Record<RunFinding["verdict"], string>> = {
  misfit: "Give the changed flow a new `version`, and keep the old one until these runs end.",
  noVersion: "Keep that version in `flows` until these runs end.",
}

export async function checkStore(store: string | undefined, flows: readonly CheckedFlow[]): Promise<Report> {
  const report = await withStore(store, (link) => checkRuns(link, flows))
  if (report.findings.some(({ verdict }) => verdict in FIXES)) process.exitCode = FOUND_A_PROBLEM
  return report
}

export function sayRuns({ checked, findings }: Report): void {
  const groups = new Map<string, RunFinding[]>()
  for (const finding of findings) {
    const key = `${titleOf(finding)}: ${finding.verdict === "unknown" ? "cannot tell. " : ""}${finding.message}`
    if (groups.get(key)?.push(finding) === undefined) groups.set(key, [finding])
  }
  for (const [heading, runs] of groups) {
    const ids = runs.slice(0, MAX_IDS).map(({ id }) => id)
    const more = runs.length > MAX_IDS ? ", and more that --json lists" : ""
    const text = `${oneLine(heading)}\n  ${counted(runs.length, "run")}: ${oneLine(ids.join(", "))}${more}`
    const fix = FIXES[runs[0]!.verdict]
    if (fix === undefined) complain("warning", text)
    else say(`${text}\n  fix: ${fix}`)
  }
  const count = (...verdicts: RunFinding["verdict"][]): number =>
    findings.filter(({ verdict }) => verdicts.includes(verdict)).length
  say(
    `${counted(checked, "unfinished run")}: ${checked - findings.length} fit, ${count("misfit")} would get stuck, ` +
      `${count("noFlow", "noVersion")} without a flow, ${count("unknown")} unknown.`,
  )
}

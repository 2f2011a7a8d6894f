import { extname } from "node:path"
import { library, settingsOf, type Settings, slashedPath } from "../write/project.js"
import { lacksTestScript, runnerOf, type Runner } from "../write/runners.js"

/** Whether a `node --test` script reaches the file on Node 20, which by itself finds and reads only JavaScript. */
function nodeRuns(script: string, file: string): boolean {
  const typescript = extname(file) === ".ts"
  if (typescript && !/\b(tsx|ts-node)\b|--(import|loader|require)\b|\s-r\s|-(strip|transform)-types\b/.test(script))
    return false
  if (/\$\(|`/.test(script)) return true
  const targets = (/\s--test(?=\s|$)([^&|;]*)/.exec(script)?.[1] ?? "")
    .replaceAll(/(--(import|loader|require|test-reporter)|-r)\s+\S+|\s-\S+|["']/g, " ")
    .split(/\s+/)
    .filter((word) => word !== "")
    .map((word) => word.replace(/^\.\/|\/$/g, ""))
  if (targets.length === 0) return !typescript
  const folders = typescript ? [] : targets.map((target) => (target === "." ? "**" : `${target}/**`))
  return library("picomatch").isMatch(
    file,
    [...targets, ...folders].filter((glob) => glob !== ""),
    { dot: true },
  )
}

/** What to change, if the package's test script cannot run a test that is written for `runner`. */
export function testScriptWarnings(root: string, manifest: Settings, path: string, runner: Runner): string[] {
  const { test, pretest } = settingsOf(manifest.scripts)
  const file = slashedPath(root, path)
  const typescript = extname(file) === ".ts"
  const used = runnerOf(manifest)
  if (used === "vitest" && !lacksTestScript(manifest)) return []
  if (used === "node:test") {
    const compilesFirst = typescript && /\b(tsc|build)\b/.test(`${String(pretest)} ${String(test)}`)
    if (compilesFirst || nodeRuns(String(test), file)) return []
  }
  const tool = runner === "vitest" ? "vitest" : typescript ? "tsx" : undefined
  const command = runner === "vitest" ? "vitest run" : `${tool ?? "node"} --test`
  const install = tool === undefined ? "" : `, with ${tool} installed`
  return [`The "test" script of package.json does not run ${file}. Add "${command} ${file}" to it${install}.`]
}

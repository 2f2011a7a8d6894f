import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { ts } from "ts-morph"
import * as txgen from "txgen"
import { onTestFinished } from "vitest"

export const HEADER = `import { action, allOf, anyOf, event, has, not, spec, tx, Conflict } from "txgen"
const run = async () => {}, a = action("a", { run }), b = action("b", { run }), c = action("c", { run })
`

/** Writes files to a folder that lasts for one test, and gives the path of the first. */
export function project(files: Record<string, string>) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "txgen-read-")))
  onTestFinished(() => rmSync(root, { recursive: true }))
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true })
    writeFileSync(join(root, name), text)
  }
  return join(root, Object.keys(files)[0]!)
}

/** Runs one file against the real builder, and gives its exports. */
export function execute(source: string, libraries: Record<string, unknown> = {}) {
  const compilerOptions = { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2022 }
  const exports: Record<string, { plan: txgen.Plan }> = {}
  // oxlint-disable-next-line typescript/no-implied-eval -- running the source is the reference for reading it
  const body = new Function("exports", "require", ts.transpileModule(source, { compilerOptions }).outputText)
  body(exports, (name: string) => libraries[name] ?? txgen)
  return exports
}

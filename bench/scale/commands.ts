import { execFileSync } from "node:child_process"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createEngine } from "txgen/engine"
import { sqlite } from "txgen/sqlite"
import { bin, makeProject, root } from "../harness/package.js"
import { type Case, type Job, type Later, range } from "./case.js"
import { steps } from "./shapes.js"

const tsc = join(root, "node_modules/typescript/bin/tsc")

/** A flow whose steps each need the key that the one before gave. `last` is one more link. */
function sourceOf(length: number, last: string): string {
  const actions = range(length).map(
    (n) => `const a${n} = action("a${n}", { run: async (ctx: { k${n}: number }) => ({ k${n + 1}: ctx.k${n} }) })`,
  )
  const links = range(length).map((n) => (n % 4 === 3 ? `  .retry(a${n}, { attempts: 2 })` : `  .step(a${n})`))
  const head = 'export const flow = tx<{ k0: number }>("long")'
  return ['import { action, tx } from "txgen"', ...actions, head, ...links, last].join("\n")
}

function project(length: number, later: Later, last = ""): string {
  const cwd = mkdtempSync(join(tmpdir(), "txgen-bench-"))
  later(() => rmSync(cwd, { recursive: true }))
  const compilerOptions = { module: "nodenext", strict: true, skipLibCheck: true, noEmit: true, types: [] }
  makeProject(cwd, { compilerOptions, files: ["flow.ts"] })
  writeFileSync(join(cwd, "flow.ts"), sourceOf(length, last))
  return cwd
}

const inProject =
  (cwd: string, ...args: string[]): Job =>
  () =>
    execFileSync(process.execPath, args, { cwd, stdio: "pipe", env: {}, maxBuffer: Infinity })

const onSource = (name: string, args: readonly string[], last?: string): Case => ({
  name,
  sizes: [20, 200],
  needs: "process",
  prepare: (size, later) => inProject(project(size, later, last), ...args),
})

async function onRuns(runs: number, length: number, later: Later, ...args: string[]): Promise<Job> {
  const [cwd, flow] = [project(0, later), steps(length)]
  const engine = await createEngine({ flows: [flow], store: sqlite(join(cwd, "runs.db")) })
  await Promise.all(range(runs).map((n) => engine.run(flow, { count: 0 }, { id: `run-${n}` })))
  await engine.close()
  return inProject(cwd, bin, "runs", ...args, "--store", "runs.db")
}

export const commands: Case[] = [
  onSource("links, type-checked", [tsc]),
  onSource("steps in `diagram`", [bin, "diagram", "flow.ts"]),
  onSource("steps in `check`", [bin, "check", "flow.ts"]),
  onSource("steps in `stubs`", [bin, "stubs", "flow.ts", "--dry-run"], "  .step(missing)"),
  {
    name: "keys in `scaffold`",
    sizes: [20, 200],
    needs: "process",
    prepare(size, later) {
      const keys = range(size).map((n) => `k${n}:number`)
      return inProject(project(0, later), bin, "scaffold", "action", "hold", "--needs", keys.join(), "--force")
    },
  },
  {
    name: "steps in `runs show`",
    sizes: [200, 2000],
    needs: "process",
    prepare: (size, later) => onRuns(1, size, later, "show", "run-0"),
  },
  {
    name: "runs in `runs list`",
    sizes: [200, 2000],
    needs: "process",
    prepare: (size, later) => onRuns(size, 1, later, "list", "--limit", `${size}`),
  },
]

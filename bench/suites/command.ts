import { execFileSync } from "node:child_process"
import { cpSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { interleave, type Sampler } from "../harness/measure.js"
import { options } from "../harness/options.js"
import { bin, makeProject, root } from "../harness/package.js"
import { costAgainst, table, versions } from "../harness/report.js"

const folder = mkdtempSync(join(tmpdir(), "txgen-bench-"))

/** The order example in a project with that many other files, which import one another. */
function project(otherFiles: number): string {
  const cwd = join(folder, String(otherFiles))
  cpSync(join(root, "examples/order"), join(cwd, "src"), { recursive: true })
  makeProject(cwd, { compilerOptions: { module: "nodenext" }, include: ["src"] })
  symlinkSync(join(root, "node_modules/ts-morph"), join(cwd, "node_modules/ts-morph"), "junction")
  writeFileSync(
    join(cwd, "parse.js"),
    'import { Project } from "ts-morph"\nnew Project().addSourceFileAtPath("src/flow.ts")',
  )
  for (let index = 0; index < otherFiles; index++) {
    const source = `import { n${index >> 1} as half } from "./m${index >> 1}.js"\nexport const n${index} = () => half\n`
    writeFileSync(join(cwd, `src/m${index}.ts`), source)
  }
  return cwd
}

const timed =
  (cwd: string, ...args: string[]): Sampler =>
  async () => {
    const start = performance.now()
    // No environment: a variable such as NODE_EXTRA_CA_CERTS slows every start, and would flatter the ratios.
    execFileSync(process.execPath, args, { cwd, stdio: "pipe", env: {} })
    return performance.now() - start
  }

try {
  const small = project(0)
  const large = project(2000)
  const bare = timed(small, "-e", "0")
  const parse = timed(small, "parse.js")
  const scaffold = [bin, "scaffold", "action", "hold", "--needs", "sku:string,by:Map<string,number>", "--force"]
  const cases: [name: string, ours: Sampler, baselineName: string, baseline: Sampler, limit: number][] = [
    ["--help", timed(small, bin, "--help"), "node -e 0", bare, 3],
    ["scaffold", timed(small, ...scaffold), "node -e 0", bare, 3],
    ["scaffold, 2,000 files", timed(large, ...scaffold), "node -e 0", bare, 3],
    ["diagram", timed(small, bin, "diagram", "src/flow.ts"), "ts-morph parse", parse, 1.5],
    ["diagram, 2,000 files", timed(large, bin, "diagram", "src/flow.ts"), "ts-morph parse", parse, 1.5],
  ]
  const rounds = options.quick ? 1 : 11
  const samplers = [bare, parse, ...cases.map(([, ours]) => ours)]
  const samples = await interleave(samplers, rounds)
  const of = (sampler: Sampler): number[] => samples[samplers.indexOf(sampler)] ?? []
  const rows = cases.map(([name, ours, baselineName, baseline, limit]) => [
    name,
    baselineName,
    ...costAgainst(of(ours), of(baseline), limit),
  ])
  console.log(`${versions(["txgen"])}

Wall-clock milliseconds of a whole process: the median of ${rounds} interleaved rounds, with the middle half in brackets.

${table(["txgen", "baseline", "ms", "baseline's ms", "ratio", "limit"], rows)}`)
} finally {
  rmSync(folder, { recursive: true })
}

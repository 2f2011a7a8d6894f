import { execFileSync } from "node:child_process"
import { interleave, type Sampler } from "../harness/measure.js"
import { options } from "../harness/options.js"
import { root } from "../harness/package.js"
import { costAgainst, table, versions } from "../harness/report.js"

const timed =
  (specifier: string): Sampler =>
  async () => {
    const script = `const start = performance.now()
await import("${specifier}")
console.log(performance.now() - start)`
    const args = ["--input-type=module", "--eval", script]
    // From the package's own folder, both imports find the same copy of Effect.
    return Number(execFileSync(process.execPath, args, { cwd: root, encoding: "utf8", env: {} }))
  }

const rounds = options.quick ? 1 : 41
const [ours = [], baseline = []] = await interleave([timed("txgen"), timed("effect/Effect")], rounds)
const row = ["txgen", "effect/Effect", ...costAgainst(ours, baseline, 1.25)]

console.log(`${versions(["txgen", "effect"])}

Milliseconds of the import alone, in a new process: the median of ${rounds} interleaved rounds, with the middle half in brackets.

${table(["import", "baseline", "ms", "baseline's ms", "ratio", "limit"], [row])}`)

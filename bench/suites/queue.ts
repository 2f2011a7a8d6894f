import { tx } from "txgen"
import { interleave, type Sampler } from "../harness/measure.js"
import { options } from "../harness/options.js"
import { costAgainst, table, versions } from "../harness/report.js"

const flow = tx("queued", { exclusive: () => "one" }).step("work", async () => {})

const drain =
  (runs: number): Sampler =>
  async () => {
    const start = performance.now()
    await Promise.all(Array.from({ length: runs }, () => flow.run()))
    return ((performance.now() - start) * 1000) / runs
  }

const rounds = options.quick ? 1 : 11
const [long = [], short = []] = await interleave([drain(100_000), drain(10_000)], rounds)

console.log(`${versions(["txgen"])}

Wall-clock microseconds for each run, when all are queued at once on one \`exclusive\` key. A drain in quadratic time would
have a ratio of 10. Each figure is the median of ${rounds} interleaved rounds, with the middle half in brackets.

${table(["100,000 runs", "10,000 runs", "ratio", "limit"], [costAgainst(long, short, 2)])}`)

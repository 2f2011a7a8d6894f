import fc from "fast-check"
import { action, tx } from "txgen"
import { checkFlow } from "txgen/testing"
import { cpuSampler, interleave, summarize } from "../harness/measure.js"
import { options } from "../harness/options.js"
import { costAgainst, figure, table, versions } from "../harness/report.js"

class Ledger {
  readonly held = new Map<string, number>()
}

const release = async (_: unknown, { key, ledger }: { key: string; ledger: Ledger }): Promise<boolean> =>
  ledger.held.delete(key)

const hold = action("hold", {
  uses: { ledger: Ledger },
  run: async ({ cents }: { cents: number }, { key, ledger }) => ({ holds: ledger.held.set(key, cents).size }),
  undo: release,
  cleanup: release,
})

const five = tx<{ cents: number }>().step(hold).step(hold).step(hold).step(hold).step(hold)
const flow = five.step(hold).step(hold).step(hold).step(hold).step(hold)

const input = fc.record({ cents: fc.nat() })
function setup() {
  const ledger = new Ledger()
  return { flow: flow.provide(Ledger, ledger), snapshot: () => ledger.held }
}

const { rounds, milliseconds } = options.quick ? { rounds: 1, milliseconds: 10 } : { rounds: 11, milliseconds: 50 }

const ledger = new Ledger()
const provided = flow.provide(Ledger, ledger)
const plain = await cpuSampler(async (count) => {
  for (let run = 0; run < count; run++) {
    await provided.safeRun({ cents: run })
    ledger.held.clear()
  }
}, milliseconds)

const seconds: number[] = []
let trials = 0
async function trial(): Promise<number> {
  const [cpu, start] = [process.cpuUsage(), performance.now()]
  ;({ trials } = await checkFlow({ input, setup }))
  const { user, system } = process.cpuUsage(cpu)
  seconds.push((performance.now() - start) / 1000)
  return (user + system) / trials
}

const [ours = [], baseline = []] = await interleave([trial, plain], rounds)

console.log(`${versions(["txgen", "fast-check"])}

A flow of ten async steps on one ledger, each with an undo and a cleanup, checked with default options.
Each figure is the median of ${rounds} interleaved rounds, with the middle half in brackets.

${table(["CPU microseconds per trial", "per plain safeRun", "ratio", "limit"], [costAgainst(ours, baseline, 10)])}

A check of ${trials} trials takes ${figure(summarize(seconds))} seconds; the first took ${seconds[0]?.toFixed(2)}.`)

import type { IdlerJobs } from "../durable/idler.js"
import { databases, withPlaces } from "../durable/places.js"
import { interleave } from "../harness/measure.js"
import { chosen, options } from "../harness/options.js"
import { costAgainst, table, versions, within } from "../harness/report.js"
import { startWorker, type Worker } from "../harness/worker.js"

const size = options.quick
  ? { waiting: 1_000, finished: 1_000, turns: 100, seconds: 0.5, rounds: 1 }
  : { waiting: 100_000, finished: 1_000_000, turns: 43_200, seconds: 20, rounds: 11 }
const seconds = options.seconds ?? size.seconds
const MAX_MEGABYTES = 200
const MAX_CPU_PERCENT = 1
const MAX_SLOWDOWN = 1.5

/** Each job has a new process, so that it starts cold and its memory is its own. */
const ask: Worker<IdlerJobs>["ask"] = async (name, ...args) => {
  const worker = await startWorker<IdlerJobs>(new URL("../durable/idler.js", import.meta.url))
  try {
    return (await worker.ask(name, ...args)) as never
  } finally {
    await worker.stop()
  }
}

const count = (value: number): string => value.toLocaleString("en")

const resting: string[][] = []
const startUps: string[][] = []
const recoveries: string[][] = []

await withPlaces(async (fresh) => {
  for (const database of chosen(databases)) {
    const rest = await ask("wait", database, await fresh(database), size.waiting, seconds)
    const memory = [rest.megabytes, rest.peakMegabytes].map((megabytes) => within(megabytes, MAX_MEGABYTES))
    resting.push([database, ...memory, within(rest.cpuPercent, MAX_CPU_PERCENT)])

    const [full, empty] = [await fresh(database), await fresh(database)]
    await ask("finish", database, full, size.finished)
    await ask("finish", database, empty, 0)
    const starters = [full, empty].map((address) => () => ask("startUp", database, address))
    const [slow = [], fast = []] = await interleave(starters, size.rounds)
    startUps.push([database, ...costAgainst(slow, fast, MAX_SLOWDOWN)])

    const recoverers = []
    for (const turns of [size.turns, 1]) {
      const address = await fresh(database)
      await ask("poll", database, address, turns)
      recoverers.push(() => ask("recover", database, address, turns))
    }
    const [old = [], young = []] = await interleave(recoverers, size.rounds)
    recoveries.push([database, ...costAgainst(old, young, MAX_SLOWDOWN)])
  }
})

console.log(`${versions(["txgen"])}

One process starts ${count(size.waiting)} runs that wait for an event, rests for ${seconds} s, and is watched for as long again.

${table(["Store", `MB resident (limit ${MAX_MEGABYTES})`, "MB at the peak", `% of a core (limit ${MAX_CPU_PERCENT})`], resting)}

Milliseconds in a new process, from loading the store until a first run has ended. Each figure below is the median of
${size.rounds} interleaved rounds, with the middle half in brackets.

${table(["Store", `${count(size.finished)} finished runs`, "none", "ratio", "limit"], startUps)}

Milliseconds in a new process, from loading the store until a \`repeat\` polls again. A month has 43,200 minutes.

${table(["Store", `after ${count(size.turns)} turns`, "after one", "ratio", "limit"], recoveries)}`)

import { kafka } from "txgen/kafka"
import { rabbitmq } from "txgen/rabbitmq"
import { memoryTransport } from "txgen/remote"
import { type Database, type FreshPlace, type ServerOf, withPlaces } from "../durable/places.js"
import { storeOf } from "../durable/store.js"
import type { Sampler } from "../harness/measure.js"
import { chosen, options } from "../harness/options.js"
import { table, verdict, versions } from "../harness/report.js"
import { deleteQueues } from "../remote/queues.js"
import type { Case, Job } from "../scale/case.js"
import { commands } from "../scale/commands.js"
import { durable, http, onStore } from "../scale/durable.js"
import { memory, tools } from "../scale/memory.js"
import { onTransport } from "../scale/transports.js"

/** What ten times the size may cost. */
const LIMIT = 15
/** The milliseconds after which a size takes no further sample. */
const PATIENCE = 2000

const { rounds, milliseconds } = options.quick ? { rounds: 1, milliseconds: 0 } : { rounds: 8, milliseconds: 25 }

function cpuMilliseconds(): number {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1000
}

/** A sample does the job as often as fits in its time, and at least once. */
function samplerOf(job: Job, now: () => number): Sampler {
  return async () => {
    const start = now()
    let count = 0
    for (let batch = 1; count === 0 || now() - start < milliseconds; batch = Math.ceil(count / 2)) {
      for (const end = count + batch; count < end; count++) await job()
    }
    return (now() - start) / count
  }
}

/** The least of a few samples, since warming up and a busy machine only ever add. */
async function costOf(each: Case, size: number): Promise<number> {
  const closers: (() => unknown)[] = []
  try {
    const job = await each.prepare(size, (close) => closers.unshift(close))
    const sample = samplerOf(job, each.needs === undefined ? cpuMilliseconds : () => performance.now())
    // Or the garbage of a large size would be charged to the small one after it. For that reason none take turns.
    gc!()
    let least = Infinity
    const deadline = performance.now() + PATIENCE
    for (let round = 0; round < rounds && performance.now() < deadline; round++) least = Math.min(least, await sample())
    return least
  } finally {
    for (const close of closers) await close()
  }
}

async function rowOf(each: Case): Promise<string[]> {
  const sizes = options.quick ? [1, 10] : each.sizes
  const costs: number[] = []
  for (const size of sizes) costs.push(await costOf(each, size))
  // Again, now that the code is warm. A cold small size would flatter the ratio.
  for (const [index, size] of options.quick ? [] : sizes.slice(0, -1).entries()) {
    costs[index] = Math.min(costs[index]!, await costOf(each, size))
  }
  const ratios = costs.slice(1).map((cost, index) => cost / costs[index]!)
  return [
    each.name,
    sizes.join(", "),
    costs.map((cost) => Number(cost.toPrecision(3))).join(", "),
    ratios.map((ratio) => ratio.toFixed(1)).join(", "),
    verdict(LIMIT, Math.max(...ratios) <= LIMIT),
  ]
}

function groupsOf(fresh: FreshPlace, serverOf: ServerOf): Record<string, readonly Case[]> {
  const on = (database: Database) => async () => storeOf(database, await fresh(database))
  const amqp = (): string => serverOf("TXGEN_TEST_RABBITMQ")
  const brokers = (): string[] => serverOf("TXGEN_TEST_KAFKA").replace("kafka://", "").split(",")
  return {
    memory,
    tools,
    durable,
    sqlite: onStore(on("sqlite"), undefined),
    postgres: onStore(on("postgres"), "server"),
    mongodb: onStore(on("mongodb"), "server"),
    remote: onTransport(memoryTransport, undefined),
    rabbitmq: onTransport(
      () => rabbitmq(amqp()),
      "server",
      (queues) => deleteQueues(amqp(), queues),
    ),
    kafka: onTransport(() => kafka({ brokers: brokers() }), "server"),
    http,
    commands,
  }
}

console.log(`${versions(["txgen"])}

What each feature costs at sizes that are each ten times the last: the least of up to ${2 * rounds} samples. Milliseconds are
CPU time, or wall-clock time where a server or a whole process does the work. A quick run leaves those out.`)

await withPlaces(async (fresh, serverOf) => {
  const groups = groupsOf(fresh, serverOf)
  for (const group of chosen(Object.keys(groups))) {
    const rows: string[][] = []
    for (const each of groups[group]!) {
      if (!options.quick || each.needs === undefined) rows.push(await rowOf(each))
    }
    if (rows.length > 0) console.log(`\n${table([group, "sizes", "ms", "ratios", "limit"], rows)}`)
  }
})

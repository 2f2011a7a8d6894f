import { randomBytes } from "node:crypto"
import { type FreshPlace, type ServerOf, withPlaces } from "../durable/places.js"
import { interleave, ratioOf, summarize } from "../harness/measure.js"
import { options } from "../harness/options.js"
import { figure, table, verdict, versions } from "../harness/report.js"
import { startWorker, type Worker } from "../harness/worker.js"
import { deleteQueues } from "../remote/queues.js"
import type { Name, SideJobs } from "../remote/side.js"
import { STEPS } from "../remote/work.js"

const names: Name[] = ["txgen", "bare"]
const widths = [256, 1]
/** Of the bare rate. */
const TARGET = 0.5

const rounds = options.quick ? 1 : 5
const milliseconds = (options.seconds ?? (options.quick ? 0.1 : 3)) * 1000

async function measure(fresh: FreshPlace, serverOf: ServerOf): Promise<number[][]> {
  const broker = serverOf("TXGEN_TEST_RABBITMQ")
  const sides: Worker<SideJobs>[] = []
  const askers: Worker<SideJobs>[] = []
  const queues: string[] = []
  const start = async (): Promise<Worker<SideJobs>> => {
    const side = await startWorker<SideJobs>(new URL("../remote/side.js", import.meta.url))
    sides.push(side)
    return side
  }
  try {
    for (const name of names) {
      const service = `bench_${randomBytes(8).toString("hex")}`
      const place = async () => ({ broker, service, database: name === "bare" ? "" : await fresh("postgres") })
      const [answerer, asker] = await Promise.all([start(), start()])
      await answerer.ask("answer", name, await place())
      queues.push(...(await asker.ask("ask", name, await place())))
      askers.push(asker)
    }
    const samplers = widths.flatMap((width) => askers.map((asker) => () => asker.ask("rate", width, milliseconds)))
    // A round to warm up.
    if (!options.quick) await interleave(samplers, 1)
    return await interleave(samplers, rounds)
  } finally {
    await Promise.all(sides.map((side) => side.stop()))
    await deleteQueues(broker, queues)
  }
}

const samples = await withPlaces(measure)

const rows = widths.map((width, row) => {
  const [ours = [], bare = []] = samples.slice(row * names.length)
  const ratio = ratioOf(ours, bare)
  const target = verdict(TARGET, ratio.median >= TARGET)
  return [`${width}`, figure(summarize(ours)), figure(summarize(bare)), figure(ratio), target]
})

console.log(`${versions(["txgen", "amqplib"])}

Remote steps a second on RabbitMQ, in sagas of ${STEPS} steps. txgen's engine and worker each have a process and a PostgreSQL
database. Bare is request and reply between two processes, with the same durable queues, persistent messages, confirms
and acknowledgements, and no database. Each figure is the median of ${rounds} interleaved rounds, with the middle half in brackets.

${table(["Sagas in flight", ...names, "ratio", "target"], rows)}`)

import { setTimeout } from "node:timers/promises"
import type { MemberJobs } from "../cluster/member.js"
import { askPostgres, withPlaces } from "../durable/places.js"
import { interleave, ratioOf, summarize } from "../harness/measure.js"
import { options } from "../harness/options.js"
import { figure, table, verdict, versions } from "../harness/report.js"
import { startWorker, type Worker } from "../harness/worker.js"

const STEP_MILLIS = 50
const CONCURRENCY = 32
const IN_FLIGHT = 256
const TARGET = 2.5
const SIZES = [1, 3]

const rounds = options.quick ? 1 : 5
const milliseconds = (options.seconds ?? (options.quick ? 0.1 : 8)) * 1000

const members: Worker<MemberJobs>[] = []

async function add(url: string, role: "runner" | "client", concurrency?: number): Promise<Worker<MemberJobs>> {
  const member = await startWorker<MemberJobs>(new URL("../cluster/member.js", import.meta.url))
  members.push(member)
  await member.ask("open", url, role, concurrency)
  return member
}

/** Gives a client, once the runners hold equal shares. */
async function clusterOf(url: string, runners: number, concurrency?: number): Promise<Worker<MemberJobs>> {
  await Promise.all(Array.from({ length: runners }, () => add(url, "runner", concurrency)))
  const shares = `SELECT FROM txgen.txgen_cluster_locks GROUP BY address HAVING count(*) * ${runners} = 300`
  while ((await askPostgres(url, shares)).length < runners) await setTimeout(50)
  return add(url, "client")
}

async function disband(): Promise<void> {
  // Clients first, which would warn that their runners have gone.
  for (const member of members.splice(0).toReversed()) await member.ask("close").then(() => member.stop())
}

/** What has been written so far. A connection reports its rows when it ends. */
async function usageOf(url: string): Promise<number[]> {
  const [usage] = await askPostgres(
    url,
    `SELECT sum(n_tup_ins + n_tup_upd + n_tup_del) AS rows, pg_current_wal_lsn() - '0/0' AS log,
       sum(pg_total_relation_size(relid)) AS disk FROM pg_stat_user_tables WHERE relname NOT LIKE '%cluster%'`,
  )
  return Object.values(usage!).map(Number)
}

const { scaling, saturated, lone, costs } = await withPlaces(async (fresh) => {
  const clients = []
  for (const size of SIZES) clients.push(await clusterOf(await fresh("postgres"), size, CONCURRENCY))
  const samplers = clients.map(
    (client) => async () => (await client.ask("rate", IN_FLIGHT, milliseconds, STEP_MILLIS)).rate,
  )
  const scaling = await interleave(samplers, rounds)
  await disband()

  const url = await fresh("postgres")
  const client = await clusterOf(url, 1)
  const before = await usageOf(url)
  let sagas = 0
  const rateAt = (width: number) => async (): Promise<number> => {
    const { count, rate } = await client.ask("rate", width, milliseconds / 4)
    sagas += count
    return rate
  }
  const [saturated = [], lone = []] = await interleave([rateAt(IN_FLIGHT), rateAt(1)], rounds)
  await disband()
  await setTimeout(100)
  const costs = (await usageOf(url)).map((after, index) => ((after - before[index]!) / sagas).toFixed(1))
  return { scaling, saturated, lone, costs }
})

const [one = [], three = []] = scaling
const ratio = ratioOf(three, one)
const row = [figure(summarize(one)), figure(summarize(three)), figure(ratio), verdict(TARGET, ratio.median >= TARGET)]

console.log(`${versions(["txgen", "effect"])}

Sagas a second on PostgreSQL. A client keeps ${IN_FLIGHT} in flight, each of four steps that wait ${STEP_MILLIS} ms. Each runner is a
process with a \`concurrency\` of ${CONCURRENCY}. Each figure is the median of ${rounds} interleaved rounds, with the middle half in brackets.

${table(["One runner", "Three", "ratio", "target"], [row])}

With four steps that do nothing, from a client to one runner, and what PostgreSQL writes for each saga:

${table(
  [`Sagas a second, ${IN_FLIGHT} in flight`, "ms for a lone one", "Rows written", "Bytes of log", "Bytes kept"],
  [[figure(summarize(saturated)), figure(summarize(lone.map((rate) => 1000 / rate))), ...costs]],
)}`)

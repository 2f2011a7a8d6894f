// Real processes on real brokers. TXGEN_CHAOS_LONG=1 runs 1,000 sagas on each, and TXGEN_CHAOS_SEED varies them.
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { test, type TestContext } from "vitest"
import { bundled, Crew } from "../chaos/crew.js"
import { long } from "../chaos/orders.js"
import { askPostgres, freshMongodb, freshPostgres, freshSqlite, servers, uniqueName } from "../support/stores.js"
import { brokers, kafkaKind, privateRabbitmq, rabbitmqKind } from "../support/transports.js"
import { audit, mustBeStuck } from "./audit.js"
import { MAX_LAG } from "./mischief.js"
import { type Ended, KILLERS, type Note, type Order, orderOf, SERVICES } from "./orders.js"
import type { Requests, Site } from "./program.js"

const [ROUNDS, EACH_ROUND] = long ? [20, 50] : [2, 30]
const timeout = long ? 1_800_000 : 300_000

const program = bundled(join(import.meta.dirname, "program.ts"))

async function siteOn(broker: string, { onTestFinished }: TestContext): Promise<Site> {
  const all = await Promise.all([
    freshPostgres(),
    freshPostgres(),
    freshSqlite(),
    (servers.mongodb ? freshMongodb : freshSqlite)(),
  ])
  for (const { drop } of all) onTestFinished(drop, 60_000)
  const [home, bank, stock, ship] = all
  const entries = `${bank.schema}.entries`
  await askPostgres(servers.postgres!, `CREATE SCHEMA ${bank.schema}; CREATE TABLE ${entries} (run text, amount int)`)
  const stores = { orchestrator: home.url, bank: bank.url, stock: stock.url, ship: ship.url }
  return { broker, prefix: uniqueName(), stores, entries }
}

/** Two replicas of the orchestrator, two workers of each service, their clients, and the person who sees to stuck runs. */
class Shop extends Crew<Requests, Note> {
  readonly orders: Order[] = []
  readonly stuck = new Set<string>()
  kills = 0
  orchestrators: ReturnType<Shop["spawn"]>[] = []
  workers: Shop["orchestrators"] = []

  /** Replaces the dead. */
  async staff() {
    const pairOf = (children: Shop["workers"], role: string) =>
      [0, 1].map((index) => {
        if (children[index]?.isReady) return children[index]
        if (children[index]) this.kills++
        return Object.assign(this.spawn(role), { isOnDuty: role === "orchestrator" })
      })
    this.orchestrators = pairOf(this.orchestrators, "orchestrator")
    this.workers = pairOf(this.workers, "worker")
    await this.until("all to start", () => [...this.orchestrators, ...this.workers].every(({ isReady }) => isReady))
  }

  async place(count: number, changes = {}) {
    const placing = Array.from({ length: count }, async () => {
      const order = { ...orderOf(this.orders.length, this.dice), ...changes }
      this.orders.push(order)
      await setTimeout(this.dice.below(500))
      await this.ask((replica) => replica.ask("start", order))
    })
    await Promise.all(placing)
  }

  async #attend(ending: Ended) {
    const { run } = ending
    if (
      !mustBeStuck(
        this.orders.find(({ id }) => id === run)!,
        ending,
        this.ledger.lines,
      )
    )
      throw new Error(`No rule demands this: ${JSON.stringify(ending)}`)
    this.stuck.add(run)
    await this.ask((replica) => replica.ask("resolveAbsent", run, "stock"))
  }

  async settle() {
    let open = this.orders
    const trail = () => JSON.stringify(this.ledger.lines.filter((line) => "run" in line && line.run === open[0]!.id))
    await this.until(
      () => `${open.length} runs to end, such as ${JSON.stringify(open[0])}: ${trail()}`,
      async () => {
        const endings = new Map(this.ledger.of("ended").map((ending) => [ending.run, ending]))
        open = open.filter(({ id }) => (endings.get(id)?.status ?? "stuck") === "stuck")
        for (const { id } of open) if (endings.has(id) && !this.stuck.has(id)) await this.#attend(endings.get(id)!)
        return open.length === 0
      },
    )
    // Late copies get their chance to do harm.
    await setTimeout(MAX_LAG)
    const statuses = await this.ask((replica) => replica.ask("statuses"))
    await Promise.all([...this.orchestrators, ...this.workers].map((child) => child.ask("close")))
    return statuses
  }
}

async function expectSound(kind, context: TestContext, restartBroker?: (signal: "KILL" | "TERM") => Promise<unknown>) {
  const { expect } = context
  const site = await siteOn(kind.url, context)
  const shop = new Shop(program, [JSON.stringify(site)])
  context.onTestFinished(() => shop.close())
  const { dice } = shop
  await shop.staff()

  for (let round = 0; round < ROUNDS; round++) {
    const killer = KILLERS[round % KILLERS.length]
    await Promise.all([shop.place(EACH_ROUND - 11), shop.place(1, killer)])
    await shop.until("a worker to die", () => shop.workers.some(({ isReady }) => !isReady))
    await shop.place(10)
    await setTimeout(dice.below(100))
    // In odd rounds, replies come while no orchestrator is there.
    const victims = round % 2 === 1 ? [...shop.orchestrators] : [dice.pick(shop.orchestrators)]
    if (round % 3 === 2) victims.push(...shop.workers)
    await Promise.all(victims.map((victim) => victim.kill()))
    if (round % 4 === 0) await restartBroker?.(round % 8 === 0 ? "KILL" : "TERM")
    await shop.staff()
  }

  const statuses = await shop.settle()
  const entries = await askPostgres(servers.postgres!, `SELECT * FROM ${site.entries}`)
  expect(audit(shop.orders, { notes: shop.ledger.lines, entries, statuses }).slice(0, 3)).toEqual([])
  expect(Object.keys(statuses)).toHaveLength(ROUNDS * EACH_ROUND)
  const doubtful = shop.orders.filter(({ killAt, failAt }) => killAt === "run stock" && failAt === "stock")
  expect([...shop.stuck]).toEqual(expect.arrayContaining(doubtful.map(({ id }) => id)))
  const names = SERVICES.map((service) => `${site.prefix}_${service}`)
  const dead = names.map((service) => kind.setAside(undefined, { service, queue: service, channel: "requests" }))
  expect((await Promise.all(dead)).flat()).toEqual([])

  const counts: Record<string, number> = { kills: shop.kills, stuck: shop.stuck.size }
  const seen = [...Object.values(statuses), ...shop.ledger.of("mischief").map((mischief) => mischief.kind)]
  for (const name of seen) counts[name] = (counts[name] ?? 0) + 1
  await context.annotate(JSON.stringify(counts))
  expect(seen).toEqual(expect.arrayContaining(["committed", "rolledBack", "doubled", "sent late", "received late"]))
}

test.runIf(servers.postgres && brokers.rabbitmqBin)(
  "sagas are sound on RabbitMQ",
  { timeout, concurrent: true },
  async (context) => {
    const broker = await privateRabbitmq()
    context.onTestFinished(broker.drop, 60_000)
    await expectSound(rabbitmqKind(broker.url), context, broker.restart)
  },
)

test.runIf(servers.postgres && brokers.kafka)("sagas are sound on Kafka", { timeout, concurrent: true }, (context) =>
  expectSound(kafkaKind(brokers.kafka!), context),
)

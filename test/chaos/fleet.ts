import { setTimeout } from "node:timers/promises"
import { audit } from "./audit.js"
import { Crew, type Child } from "./crew.js"
import type { Ended, Note } from "./ledger.js"
import { Dice, long, type Order, orderOf } from "./orders.js"
import type { Requests } from "./replica.js"

export const LEASE = 1_000
const MAX_STARTING = 16
const BETWEEN_STARTS = long ? 8 : 15

export type Replica = Child<Requests>

/** Replicas on one store, their clients, and the person who sees to stuck runs. */
export class Fleet extends Crew<Requests, Note> {
  readonly orders: Order[] = []
  readonly #clients = new Set<Promise<unknown>>()
  #isLoading = false

  /** Runners of a cluster keep their default lease. */
  constructor(program: string, url: string, isCluster = false) {
    super(program, [url, isCluster ? "cluster" : `${LEASE}`])
  }

  /** Waits until so many more calls have been made, by one replica or by any. */
  async calls(count: number, replica?: Replica) {
    const from = this.ledger.lines.length
    const made = () => this.ledger.of("call", from).filter(({ pid }) => pid === (replica?.pid ?? pid)).length
    await this.until(`${count} calls`, () => made() >= count)
  }

  /** Starts a run on any replica or on all of these at once, and approves it later if it needs that. */
  async place(order: Order, racers?: Replica[]) {
    this.orders.push(order)
    const start = (replica: Replica) => replica.ask("start", order)
    await (racers ? Promise.all(racers.map(start)) : this.ask(start))
    if (order.flow !== "approval" || order.failAt === "wait") return
    this.#inBackground(setTimeout(order.pause).then(() => this.ask((replica) => replica.ask("approve", order.id))))
  }

  #inBackground(work: Promise<unknown>) {
    const client: Promise<unknown> = work.catch(this.fail).then(() => this.#clients.delete(client))
    this.#clients.add(client)
  }

  /** Places seeded orders until `settle`. */
  load(racers?: Replica[]) {
    const dice = new Dice()
    const lane = async () => {
      while (this.#isLoading) {
        const pause = setTimeout(Math.random() * 2 * BETWEEN_STARTS * MAX_STARTING)
        await Promise.all([this.place(orderOf(this.orders.length, dice), racers), pause])
      }
    }
    this.#isLoading = true
    for (let count = 0; count < MAX_STARTING; count++) this.#inBackground(lane())
  }

  /** The last that `onEnd` was told of each run. */
  get endings() {
    return new Map(this.ledger.of("ended").map((ending) => [ending.run, ending]))
  }

  /** Only two things may leave a run stuck here: a refused pivot that was tried before a crash, and five crashes. */
  async #attend({ run, unresolved }: Ended) {
    const [{ step, reason, message }] = unresolved as [Ended["unresolved"][0]]
    const { failAt } = this.orders.find(({ id }) => id === run)!
    const isUnpaid = step === "pay" && failAt === "pay" && reason === "inDoubt"
    if (!isUnpaid && !message.includes("died 5 times"))
      throw new Error(`${run} is stuck: ${JSON.stringify(unresolved)}`)
    await this.ask((replica) =>
      isUnpaid ? replica.ask("resolve", run, step, "absent") : replica.ask("retry", run),
    ).catch((error: Error) => {
      // `onEnd` may be told twice.
      if (!/not stuck/.test(error.message)) throw error
    })
  }

  /** Ends the load, waits for every run to end, and gives all that went wrong. */
  async settle(except?: Order) {
    this.#isLoading = false
    await this.until("the clients to be answered", () => this.#clients.size === 0)
    const orders = this.orders.filter((order) => order !== except)
    const attended = new Set<Ended>()
    let open = orders
    const trail = () => JSON.stringify(this.ledger.lines.filter((line) => "run" in line && line.run === open[0]!.id))
    await this.until(
      () => `${open.length} runs to end, such as ${JSON.stringify(open[0])}: ${trail()}`,
      async () => {
        const { endings } = this
        open = open.filter(({ id }) => (endings.get(id)?.status ?? "stuck") === "stuck")
        const stuck = open.flatMap(({ id }) => endings.get(id) ?? []).filter((ending) => !attended.has(ending))
        for (const ending of stuck) attended.add(ending)
        await Promise.all(stuck.map((ending) => this.#attend(ending)))
        return open.length === 0
      },
    )
    const statuses = await this.ask((replica) => replica.ask("statuses"))
    return audit(orders, this.ledger.lines, statuses)
  }

  override close() {
    this.#isLoading = false
    return super.close()
  }
}

import { type ChildProcess, fork } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { audit } from "./audit.js"
import { type Ended, Ledger } from "./ledger.js"
import { Dice, long, type Order, orderOf } from "./orders.js"
import type { Requests } from "./replica.js"

export const LEASE = 1_000
/** Only a test that fails waits for this long. */
const PATIENCE = 90_000
const MAX_STARTING = 16
const BETWEEN_STARTS = long ? 8 : 15

class Gone extends Error {}

export class Replica {
  isReady = false
  /** Whether it is given work. */
  isOnDuty = true
  readonly exited: Promise<unknown>
  readonly pid: number
  readonly #child: ChildProcess
  readonly #asked = new Map<number, { resolve: (value: never) => void; reject: (error: Error) => void }>()
  #count = 0

  constructor(program: string, args: string[], onCrash: (error: Error) => void) {
    const child = (this.#child = fork(program, args, { execArgv: [], stdio: ["ignore", "ignore", "pipe", "ipc"] }))
    this.pid = child.pid!
    let output = ""
    child.stderr!.on("data", (text) => (output += text))
    child.on("message", (message: "ready" | { number: number; value: never; error?: string }) => {
      if (message === "ready") return void (this.isReady = true)
      const { resolve, reject } = this.#asked.get(message.number)!
      this.#asked.delete(message.number)
      if (message.error === undefined) resolve(message.value)
      else reject(new Error(message.error))
    })
    this.exited = once(child, "close").then(([code, signal]) => {
      this.isReady = false
      if (signal !== "SIGKILL") onCrash(new Error(`A replica ended by itself with ${code ?? signal}:\n${output}`))
      for (const { reject } of this.#asked.values()) reject(new Gone())
    })
  }

  ask<Name extends keyof Requests>(name: Name, ...args: Parameters<Requests[Name]>) {
    return new Promise<Awaited<ReturnType<Requests[Name]>>>((resolve, reject) => {
      if (!this.isReady) return reject(new Gone())
      this.#asked.set(++this.#count, { resolve, reject })
      // If it cannot be sent, the process is about to be found dead.
      this.#child.send({ number: this.#count, name, args }, () => {})
    })
  }

  signal(signal: NodeJS.Signals) {
    this.#child.kill(signal)
  }

  async kill() {
    this.isOnDuty = false
    this.signal("SIGKILL")
    await this.exited
  }
}

/** Replicas on one store, their clients, and the person who sees to stuck runs. */
export class Fleet {
  readonly dice = new Dice()
  readonly orders: Order[] = []
  readonly #folder = mkdtempSync(join(tmpdir(), "txgen-chaos-"))
  readonly ledger = new Ledger(join(this.#folder, "ledger"))
  readonly #replicas: Replica[] = []
  readonly #clients = new Set<Promise<unknown>>()
  #failure: unknown
  #isLoading = false

  constructor(
    private readonly program: string,
    private readonly url: string,
  ) {}

  readonly #fail = (error: unknown) => void (this.#failure ??= error)

  async until(what: string | (() => string), holds: () => unknown) {
    for (const deadline = Date.now() + PATIENCE; ; await setTimeout(20)) {
      if (this.#failure !== undefined) throw this.#failure
      if (await holds()) return
      if (Date.now() > deadline) throw new Error(`Waited in vain for ${typeof what === "string" ? what : what()}`)
    }
  }

  spawn() {
    const replica = new Replica(this.program, [this.url, this.ledger.path, `${LEASE}`], this.#fail)
    this.#replicas.push(replica)
    return replica
  }

  async add() {
    const replica = this.spawn()
    await this.until("a replica to start", () => replica.isReady)
    return replica
  }

  /** Waits until so many more calls have been made, by one replica or by any. */
  async calls(count: number, replica?: Replica) {
    const from = this.ledger.lines.length
    const made = () => this.ledger.of("call", from).filter(({ pid }) => pid === (replica?.pid ?? pid)).length
    await this.until(`${count} calls`, () => made() >= count)
  }

  /** As a client would, asks another replica only if one dies before it answers. */
  async #ask<Answer>(request: (replica: Replica) => Promise<Answer>): Promise<Answer> {
    const free = () => this.#replicas.filter(({ isReady, isOnDuty }) => isReady && isOnDuty)
    while (free().length === 0) await this.until("a replica", () => free().length > 0)
    return request(free()[Math.floor(Math.random() * free().length)]!).catch((error: unknown) => {
      if (error instanceof Gone || (error as Error).message.startsWith("Closed")) return this.#ask(request)
      throw error
    })
  }

  /** Starts a run on any replica or on all of these at once, and approves it later if it needs that. */
  async place(order: Order, racers?: Replica[]) {
    this.orders.push(order)
    const start = (replica: Replica) => replica.ask("start", order)
    await (racers ? Promise.all(racers.map(start)) : this.#ask(start))
    if (order.flow !== "approval" || order.failAt === "wait") return
    this.#inBackground(setTimeout(order.pause).then(() => this.#ask((replica) => replica.ask("approve", order.id))))
  }

  #inBackground(work: Promise<unknown>) {
    const client: Promise<unknown> = work.catch(this.#fail).then(() => this.#clients.delete(client))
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
    await this.#ask((replica) =>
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
    const statuses = await this.#ask((replica) => replica.ask("statuses"))
    return audit(orders, this.ledger.lines, statuses)
  }

  async close() {
    this.#isLoading = false
    this.#fail(new Error("The test is over"))
    await Promise.all(this.#replicas.map((replica) => replica.kill()))
    this.ledger.close()
    rmSync(this.#folder, { recursive: true })
  }
}

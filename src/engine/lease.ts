import { clearInterval, setInterval } from "node:timers"
import { ignore } from "../runtime/values.js"
import { closed, type Link } from "./link.js"
import type { Registered } from "./registry.js"
import type { EngineRecord, StoreConnection } from "./store.js"
import { uptime } from "./uptime.js"

const MAX_TICK = 250
/** The rest of the lease is for another engine to notice, and to take the runs over. */
const STORED_SHARE = 0.85
const RENEWALS = 5
/** For how long a closing engine tries to hand its runs back. If it cannot, its lease runs out. */
const LAST_PATIENCE = 1_000

/** For how long the store keeps a lease of `millis` that is not renewed. */
export const expiryOf = (millis: number): number => Math.ceil(millis * STORED_SHARE)

/** An engine's place among the others (rule 28): it keeps its own lease, and ends those that have run out. */
export class Lease {
  readonly record: EngineRecord
  /** The engines that were alive at the last look. */
  engines: readonly EngineRecord[] = []
  #timers: NodeJS.Timeout[] = []
  #renewedAt = uptime()
  #steadySince = -Infinity
  #isOver = false

  constructor(
    private readonly link: Link,
    private readonly flows: readonly Registered[],
    private readonly millis: number,
    private readonly holder: { tick(): void; lost(): void },
    takesRuns = true,
  ) {
    const taken = takesRuns ? flows.map(({ flow, version }) => ({ flow, version })) : []
    this.record = { id: crypto.randomUUID(), flows: taken }
  }

  /** Whether the store has been out of reach for so long that others may have taken over. */
  get hasLapsed(): boolean {
    return this.#isOver || uptime() - this.#renewedAt > this.millis
  }

  async take(): Promise<void> {
    const plans = new Map(this.flows.map(({ plan, planText }) => [plan, planText]))
    await this.link.persist((store) => store.join(this.record, expiryOf(this.millis), plans))
    this.#renewedAt = uptime()
    this.engines = await this.link.engines()
    if (this.#isOver) return
    this.#every(this.millis / RENEWALS, () => this.#renew())
    this.#every(Math.min(this.millis / 20, MAX_TICK), async () => {
      await this.#reap()
      if (!this.#isOver) this.holder.tick()
    })
  }

  #every(millis: number, task: () => Promise<void>): void {
    let running: Promise<unknown> | undefined
    const run = (): void =>
      void (running ??= task()
        .catch(ignore)
        .then(() => (running = undefined)))
    this.#timers.push(setInterval(run, millis))
  }

  get #wasCutOff(): boolean {
    return uptime() - this.#renewedAt > this.millis / 2
  }

  async #renew(): Promise<void> {
    await this.fenced(async (store, engine) => (await store.renew(engine, expiryOf(this.millis))) || undefined)
    if (this.#wasCutOff) this.#steadySince = uptime()
    this.#renewedAt = uptime()
  }

  // When the store itself was away, every lease has run out, and the others get time to renew theirs.
  async #reap(): Promise<void> {
    if (this.#wasCutOff || uptime() - this.#steadySince < this.millis / 2) return
    this.engines = await this.link.store.reap()
  }

  /** A call that needs the lease. Rejects with `Closed` once that is lost or given up. */
  async fenced<A>(call: (store: StoreConnection, engine: string) => Promise<A | undefined>): Promise<A> {
    const answer = await this.link.persist(async (store) => (this.#isOver ? undefined : call(store, this.record.id)))
    if (this.#isOver) throw closed()
    if (answer !== undefined) return answer
    this.#stop()
    this.holder.lost()
    throw closed()
  }

  #stop(): void {
    this.#isOver = true
    for (const timer of this.#timers) clearInterval(timer)
  }

  async giveUp(): Promise<void> {
    this.#stop()
    this.link.patience = LAST_PATIENCE
    const leave = async (store: StoreConnection): Promise<unknown> =>
      store.renew(this.record.id, 0).then(() => store.reap())
    await this.link.persist(leave).catch(ignore)
  }
}

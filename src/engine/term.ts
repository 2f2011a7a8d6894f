import { setTimeout as sleep } from "node:timers/promises"
import { ignore } from "../runtime/values.js"
import { batched } from "./batched.js"
import { hasFlow } from "./desk.js"
import type { Fixtures, Home } from "./home.js"
import { Lease } from "./lease.js"
import type { Registered } from "./registry.js"
import { Resident } from "./resident.js"
import type { Router } from "./router.js"
import { Probation, Slots } from "./slots.js"
import type { KeyClaim, StoreConnection } from "./store.js"
import { isFinal } from "./summary.js"
import { uptime } from "./uptime.js"
import { Writer } from "./writer.js"

/** For how long, and how many, runs with nothing to do stay in memory. A long log is dear to replay, and stays longer. */
const LINGER = 1_000
const LINGER_FOR_EACH_ENTRY = 10
const MAX_IDLE = 1_000
/** Of those, how many with no timer that is about to ring. V8 lets its heap grow to four times what they hold. */
const MAX_DORMANT = 256
/** How many runs wait in memory for a slot. More wait in the store, where any engine can take them. */
const MAX_QUEUED = 1_000
/** In ticks. A claim that was given up on can still commit, after the look for what it took. */
const SWEEP_EVERY = 120
const HURRIED_TICK = 15
const CLAIMED_AT_ONCE = 500
const LOCKED_AT_ONCE = 500

export interface TermSettings {
  readonly lanes: number
  readonly concurrency: number
  readonly lease: number
  readonly router: Router | undefined
}

/** An engine for as long as it keeps one lease. If that is lost, so are all its runs, and a new term begins. */
export class Term implements Home {
  declare readonly context: Fixtures["context"]
  declare readonly link: Fixtures["link"]
  declare readonly desk: Fixtures["desk"]
  declare readonly registry: Fixtures["registry"]
  declare readonly watchers: Fixtures["watchers"]
  declare readonly onEnd: Fixtures["onEnd"]
  declare readonly hasListener: Fixtures["hasListener"]
  declare readonly takeReply: Fixtures["takeReply"]
  declare readonly isCalling: Fixtures["isCalling"]
  declare readonly tell: Fixtures["tell"]
  readonly residents = new Map<string, Resident>()
  readonly lease: Lease
  readonly writer: Writer
  readonly slots: Slots
  readonly probation = new Probation()
  closing = false
  /** By when each became idle, oldest first. */
  readonly #idle = new Map<Resident, number>()
  readonly #dormant = new Set<Resident>()
  /** Those who wait for a resident to have left. */
  readonly #successors = new Map<Resident, (() => void)[]>()
  readonly #lock: (claim: KeyClaim) => Promise<ReadonlySet<string>>
  readonly #unlock: (claim: KeyClaim) => Promise<unknown>
  readonly #router: Router | undefined
  /** The flows that some engine lacks, so that a run could wait in vain for the one that has its shard (rule 29). */
  #anywhere: readonly Registered[] = []
  #loading = 0
  /** The store may have more runs that are due than there was room for. */
  #hasBacklog = false
  #claiming: Promise<void> | undefined = undefined
  #claimsAgain = false
  #ticksSinceSweep = 0
  #isHurrying = false
  /** The runs that may be ours with no resident. After a claim whose answer was lost, that can be any. */
  #suspects: readonly string[] | undefined = []
  #leftMeanwhile: Set<string> | undefined = undefined

  constructor(fixtures: Fixtures, settings: TermSettings, onLost: () => void) {
    Object.assign(this, fixtures)
    this.#router = settings.router
    const holder = {
      tick: () => this.#tick(),
      lost: () => {
        this.#dropAll()
        onLost()
      },
    }
    this.lease = new Lease(this.link, this.registry.all, settings.lease, holder, !settings.router?.clientOnly)
    this.slots = new Slots(settings.concurrency)
    this.writer = new Writer(settings.lanes, (writes) =>
      this.lease.fenced((store, engine) => store.write(engine, writes)).catch(() => undefined),
    )
    this.#lock = batched(
      LOCKED_AT_ONCE,
      async (claims: KeyClaim[]) => new Set(await this.lease.fenced((store, engine) => store.lock(engine, claims))),
    )
    this.#unlock = batched(LOCKED_AT_ONCE, async (claims: KeyClaim[]) => {
      const heads = await this.lease.fenced((store, engine) => store.unlock(engine, claims))
      await Promise.all(heads.map((head) => this.#nudge(head)))
    })
  }

  async begin(): Promise<void> {
    await this.lease.take()
    await this.claim()
  }

  /** A resident here stays owned until it has looked, and whoever loads it after a crash looks too. */
  async #nudge(id: string): Promise<void> {
    const resident = this.residents.get(id)
    if (resident?.isBorn && !resident.leaving) return void resident.nudge()
    await this.desk.post(id, { type: "nudge" })
    this.#router?.mailed(id)
    void this.claim()
  }

  async lock(run: string, keys: readonly string[]): Promise<boolean> {
    return (await this.#lock({ run, keys })).has(run)
  }

  async unlock(run: string, keys: readonly string[]): Promise<void> {
    await this.#unlock({ run, keys })
  }

  #tick(): void {
    const now = uptime()
    this.#ticksSinceSweep++
    for (const [resident, since] of this.#idle) {
      const linger = LINGER + resident.log.length * LINGER_FOR_EACH_ENTRY
      if (now - since > linger && resident.nextDue - Date.now() > linger) resident.leave()
    }
    if (this.#router !== undefined) this.#rebalance()
    void this.claim()
    this.watchers.poll(this.#hasCompany)
    void this.#hurry()
  }

  livesHere({ shard, flow }: Resident): boolean {
    return shard === undefined || this.#router === undefined || this.#router.has(shard) || this.#anywhere.includes(flow)
  }

  /** Sends away the runs whose shards have gone to other runners. */
  #rebalance(): void {
    const runners = this.lease.engines.filter(({ flows }) => flows.length > 0)
    this.#anywhere = this.registry.all.filter((flow) => runners.some((runner) => !hasFlow([runner], flow)))
    for (const resident of this.residents.values()) if (!this.livesHere(resident)) resident.move()
  }

  /** Workers have no flows, and end no run. */
  get #hasCompany(): boolean {
    return this.lease.engines.some(({ id, flows }) => id !== this.lease.record.id && flows.length > 0)
  }

  /** A reply that reaches another engine comes here as mail, and should not wait for the next tick. */
  async #hurry(): Promise<void> {
    if (this.#isHurrying) return
    this.#isHurrying = true
    while (!this.closing && this.#hasCompany && this.isCalling()) await sleep(HURRIED_TICK).then(() => this.claim())
    this.#isHurrying = false
  }

  get #room(): number {
    return Math.min(
      2 * this.slots.limit - this.slots.wanted - this.probation.queue.size / 2 - this.#loading,
      CLAIMED_AT_ONCE,
    )
  }

  /** Takes on the runs that are due or have mail. Calls that come meanwhile share one more round. */
  claim(): Promise<void> {
    this.#claimsAgain = true
    const rounds = async (): Promise<void> => {
      while (this.#claimsAgain && !this.closing) {
        this.#claimsAgain = false
        await this.#claimOnce().catch(ignore)
      }
    }
    return (this.#claiming ??= rounds().finally(() => (this.#claiming = undefined)))
  }

  async #claimOnce(): Promise<void> {
    const room = Math.floor(this.#room)
    const claim = async (store: StoreConnection): ReturnType<StoreConnection["claim"]> => {
      if (this.#ticksSinceSweep >= SWEEP_EVERY) [this.#suspects, this.#ticksSinceSweep] = [undefined, 0]
      if (this.#suspects?.length !== 0) await this.#adoptStrays(store)
      const suspects = this.#suspects
      this.#suspects = undefined
      // With no room, only mail: a cancellation must not wait for a slot.
      const [now, limit] = room > 0 ? [Date.now(), room] : [-1, CLAIMED_AT_ONCE]
      const share = this.#router && { shards: this.#router.shards, anywhere: this.#anywhere }
      const answer = await store.claim(this.lease.record, now, limit, share)
      this.#suspects = suspects
      return answer
    }
    const { claimed, mailed } = await this.lease.fenced(claim)
    if (room > 0) this.#hasBacklog = claimed.length >= room
    for (const id of claimed) this.#load(id)
    for (const id of mailed) {
      const resident = this.residents.get(id)
      if (resident?.isBorn) resident.noticeMail()
    }
  }

  /** The store's answer may be stale for a run that came or went meanwhile, so that one is asked about again. */
  async #adoptStrays(store: StoreConnection): Promise<void> {
    const left = (this.#leftMeanwhile = new Set<string>())
    try {
      const owned = await store.list({ owner: this.lease.record.id, ids: this.#suspects, limit: 2 ** 30 })
      const suspects: string[] = []
      for (const { id } of owned) {
        const resident = this.residents.get(id)
        if (resident === undefined ? left.has(id) : resident.leaving || !resident.isBorn) suspects.push(id)
        else if (resident === undefined) this.#load(id)
      }
      this.#suspects = suspects
    } finally {
      this.#leftMeanwhile = undefined
    }
  }

  #load(id: string): void {
    if (this.closing) return
    const before = this.residents.get(id)
    if (before !== undefined) return this.#afterwards(before, () => this.#load(id))
    const resident = new Resident(this, id)
    this.residents.set(id, resident)
    this.#loading++
    void resident.load().then(() => {
      this.#loading--
      this.#refill()
    })
  }

  #refill(): void {
    if (this.#hasBacklog && this.#room >= Math.min(this.slots.limit, CLAIMED_AT_ONCE) / 2) void this.claim()
  }

  #afterwards(resident: Resident, next: () => void): void {
    this.#successors.set(resident, [...(this.#successors.get(resident) ?? []), next])
  }

  /** Resolves once a run has ended or left, with its encoded outcome if that is final and stored. */
  untilGone(id: string): Promise<string | undefined> {
    const resident = this.residents.get(id)
    if (resident === undefined) return Promise.resolve(undefined)
    return new Promise((resolve) => {
      const { onOutcome } = resident
      const settle = (): void => {
        const value = resident.outcome && isFinal(resident.outcome.status) ? resident.ending?.value : undefined
        // One that was read from the store is parsed already, and rare here.
        resolve(typeof value === "string" ? value : undefined)
      }
      if (resident.outcome !== undefined) return settle()
      this.#afterwards(resident, settle)
      resident.onOutcome = (outcome) => {
        onOutcome?.(outcome)
        settle()
      }
    })
  }

  /** Resolves once the runs that are leaving now have been given up in the store, or lost. */
  untilHandedBack(): Promise<unknown> {
    const leaving = [...this.residents.values()].filter((resident) => resident.leaving)
    return Promise.all(leaving.map((resident) => resident.untilStored()))
  }

  busy(resident: Resident): void {
    if (this.#idle.delete(resident)) this.#dormant.delete(resident)
  }

  idle(resident: Resident): void {
    if (this.closing) return
    this.busy(resident)
    const { queue } = this.slots
    if (queue.has(resident)) {
      // A new run does not overtake those that wait in the store.
      if (queue.size <= MAX_QUEUED + this.slots.limit && (resident.isBorn || !this.#hasBacklog)) return
      this.#hasBacklog = true
      return resident.leave()
    }
    if (this.probation.queue.has(resident)) return
    this.#idle.set(resident, uptime())
    if (resident.nextDue - Date.now() > LINGER) this.#dormant.add(resident)
    if (this.#dormant.size > MAX_DORMANT) this.#dormant.keys().next().value!.leave()
    if (this.#idle.size > MAX_IDLE) this.#idle.keys().next().value!.leave()
    this.#refill()
  }

  quit(resident: Resident): void {
    this.busy(resident)
    this.slots.queue.delete(resident)
    this.probation.queue.delete(resident)
    this.slots.release(resident)
    this.probation.leave(resident)
  }

  left(resident: Resident): void {
    this.#leftMeanwhile?.add(resident.id)
    if (this.residents.get(resident.id) === resident) this.residents.delete(resident.id)
    const successors = this.#successors.get(resident)
    this.#successors.delete(resident)
    for (const next of successors ?? []) next()
    this.#refill()
  }

  #dropAll(): void {
    this.closing = true
    for (const resident of this.residents.values()) resident.drop()
  }

  /** Rule 31: lets the calls in flight finish, and gives every run back. */
  async close(isSending: () => boolean): Promise<void> {
    this.closing = true
    for (const resident of this.residents.values()) resident.windDown()
    const isUnfinished = (): boolean =>
      isSending() || [...this.residents.values()].some((resident) => resident.isUnfinished)
    for (let pause = 1; isUnfinished() && !this.lease.hasLapsed; pause = Math.min(pause * 2, 50)) {
      // A call in flight may be awaiting one of these.
      this.watchers.close((run) => this.residents.get(run)?.mayEnd !== true)
      await sleep(pause)
    }
    this.#dropAll()
    await this.lease.giveUp()
  }
}

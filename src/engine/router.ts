import { setTimeout as sleep } from "node:timers/promises"
import { InvalidInput } from "../runtime/errors.js"
import { isValues, NO_VALUES } from "../runtime/model.js"
import { ignore } from "../runtime/values.js"
import type { Application, Birth } from "./application.js"
import { decode } from "./codec.js"
import type { Desk } from "./desk.js"
import { MAX_PAYLOAD } from "./limits.js"
import type { Link } from "./link.js"
import { outcomeOf } from "./outcomes.js"
import type { Placed, Placement } from "./placement.js"
import type { Registered, Registry } from "./registry.js"
import { Turns } from "./turns.js"
import { uptime } from "./uptime.js"
import type { Watchers } from "./watchers.js"

/** After this a start goes through the store, where the run's engine finds it. */
const PATIENCE = 1_000
/** After this an outcome is left to the query that each tick makes. */
const OUTCOME_PATIENCE = 60_000
const PAUSE = 100
const QUIET_FOR = 15_000
const MAX_KNOWN_SHARDS = 10_000

type Forwarded = Omit<Application, "flow"> & { readonly flow: string; readonly version: string }

type Request =
  | { readonly type: "start"; readonly application: Forwarded }
  | { readonly type: "mail" | "outcome"; readonly run: string }

/** The engine, as its router sees it. */
export interface Station {
  readonly link: Link
  readonly desk: Desk
  readonly registry: Registry
  readonly watchers: Watchers
  /** Tries once to start a run in this process. */
  create(application: Application): Promise<Birth>
  /** Has a run look at its mail, if this process owns it or may take it. */
  wake(run: string): Promise<void>
  /** Resolves once a run has ended or is not in this process, with its encoded outcome if that is final. */
  untilGone(run: string): Promise<string | undefined>
}

/** How a start went, and its shard if another runner took it. */
interface Routed {
  readonly birth: Exclude<Birth, "lost">
  readonly sentTo?: number
}

/** A run's `exclusive` keys, sorted. A run whose keys cannot be told will fail, wherever it lives. */
async function keysOf({ program }: Registered, text: string): Promise<readonly string[]> {
  const { exclusive } = program.entry.settings
  if (exclusive === undefined) return []
  try {
    const parsed = await program.entry.read(decode(text) ?? NO_VALUES)
    if (parsed instanceof InvalidInput || !isValues(parsed.value)) return []
    return exclusive(parsed.value).toSorted()
  } catch {
    return []
  }
}

/**
 * Sends what concerns a run to the engine where it lives. Nothing rests on a request getting through: starts, mail and
 * outcomes all reach their ends by the store as well, only later.
 */
export class Router {
  #placed: Placed | undefined = undefined
  readonly #followed = new Set<string>()
  /** By run. One goes stale only if its id is pruned and used anew, and its mail then goes by the store. */
  readonly #knownShards = new Map<string, number>()
  /** By key, the starts that are not in its queue yet. */
  readonly #arrivals = new Turns()
  #starting = 0
  #failingSince: number | undefined = undefined
  #isClosed = false

  constructor(
    private readonly placement: Placement,
    private readonly station: Station,
  ) {}

  async open(expiry: number): Promise<void> {
    const { store, warn } = this.station.link
    const answer = (request: string): Promise<string> => this.#answer(JSON.parse(request) as Request)
    this.#placed = await this.placement.open({ store, warn, expiry, answer })
  }

  get clientOnly(): boolean {
    return this.placement.clientOnly
  }

  has(shard: number): boolean {
    return this.#placed?.has(shard) ?? false
  }

  /** Those that are here. */
  get shards(): number[] {
    return Array.from({ length: this.#placed?.shards ?? 0 }, (_, index) => index + 1).filter((shard) => this.has(shard))
  }

  #ask(shard: number, request: Request, millis = PATIENCE): Promise<string | undefined> {
    return this.#isClosed ? Promise.resolve(undefined) : this.#placed!.ask(shard, JSON.stringify(request), millis)
  }

  /** `storeHere` is called if the run lives in this process, or no runner takes it. */
  async start(
    application: Application,
    signal: AbortSignal | undefined,
    storeHere: (application: Application) => Promise<Routed["birth"]>,
  ): Promise<Routed> {
    this.#knownShards.delete(application.id)
    const keys = await keysOf(application.flow, application.input)
    const shard = this.#placed!.shardOf(keys[0] ?? application.id)
    // Only a runner can put a run in the queues of its keys, and rule 16 wants it there before the start resolves.
    const insists = (): boolean => keys.length > 0 && this.clientOnly && !this.#isClosed && !signal?.aborted
    // Starts that are on their way together could overtake each other, by a retry or when a shard moves (rule 16).
    const routed = Promise.all(keys.map((key) => this.#arrivals.after(key))).then(async (): Promise<Routed> => {
      const placed = { ...application, shard }
      const answer = this.has(shard) ? undefined : await this.#forward(placed, insists)
      if (answer === "stored") return { birth: answer, sentTo: shard }
      if (answer === "exists") return { birth: await this.station.desk.read(application.id) }
      return { birth: await storeHere(signal?.aborted ? application : placed) }
    })
    for (const key of keys) this.#arrivals.take(key, () => routed).catch(ignore)
    return routed
  }

  async #forward(
    application: Application & { readonly shard: number },
    insists: () => boolean,
  ): Promise<string | undefined> {
    const { flow, version } = application.flow
    const request = { type: "start", application: { ...application, flow, version } } as const
    this.#starting++
    let answer = await this.#ask(application.shard, request)
    while (!this.#heard(answer) && insists()) {
      await sleep(PAUSE)
      answer = await this.#ask(1 + Math.floor(Math.random() * this.#placed!.shards), request)
    }
    this.#starting--
    return answer
  }

  /** Says whether a runner took a start, and warns if for long none has. */
  #heard(answer: string | undefined): boolean {
    if (answer) this.#failingSince = undefined
    else if (uptime() - (this.#failingSince ??= uptime()) > QUIET_FOR) {
      this.#failingSince = uptime()
      const advice = "Check that one runs, has the flow, and can be reached at its `host` and `port`"
      this.station.link.warn(`txgen finds no runner to take its starts. ${advice}`, undefined)
    }
    return Boolean(answer)
  }

  async #shardOf(run: string): Promise<number | undefined> {
    const shard = this.#knownShards.get(run) ?? (await this.station.desk.find(run))?.shard
    if (this.#knownShards.size >= MAX_KNOWN_SHARDS) this.#knownShards.clear()
    if (shard !== undefined) this.#knownShards.set(run, shard)
    return shard
  }

  /** Tells the engine of a run that it has mail. */
  mailed(run: string): void {
    const tell = async (): Promise<void> => {
      const shard = await this.#shardOf(run)
      if (shard === undefined || this.has(shard)) return
      await this.#ask(shard, { type: "mail", run })
      if (this.station.watchers.has(run)) this.follow(run, shard)
    }
    tell().catch(ignore)
  }

  /** Has the engine of a run say when it ends. */
  follow(run: string, known?: number, flow?: Registered): void {
    if (this.#followed.has(run)) return
    const listen = async (): Promise<void> => {
      const shard = known ?? (await this.#shardOf(run))
      if (shard === undefined) return
      const value = await this.#ask(shard, { type: "outcome", run }, OUTCOME_PATIENCE)
      if (value && flow !== undefined) this.station.watchers.announce(run, outcomeOf({ value }, flow.classes))
      else this.station.watchers.lookAgain(run)
    }
    this.#followed.add(run)
    void listen()
      .catch(ignore)
      .then(() => this.#followed.delete(run))
  }

  /** An empty answer leaves the matter to the one who asked. */
  async #answer(request: Request): Promise<string> {
    const { station } = this
    if (request.type === "start") {
      const flow = station.registry.find(request.application)
      const birth = flow === undefined ? "lost" : await station.create({ ...request.application, flow })
      return birth === "lost" ? "" : birth === "stored" ? birth : "exists"
    }
    if (request.type === "mail") return station.wake(request.run).then(() => "")
    const outcome = (await station.untilGone(request.run)) ?? ""
    return outcome.length <= MAX_PAYLOAD ? outcome : ""
  }

  /** Lets the starts that are on their way end first. */
  async close(): Promise<void> {
    this.#isClosed = true
    for (const until = uptime() + PATIENCE; this.#starting > 0 && uptime() < until;) await sleep(1)
    await this.#placed?.close()
  }
}

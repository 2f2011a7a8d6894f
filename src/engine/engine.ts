import { clearTimeout, setTimeout } from "node:timers"
import * as Context from "effect/Context"
import { rejectionOf } from "../runtime/failure.js"
import type { Handle } from "../runtime/handle.js"
import type { EventCode } from "../runtime/mailbox.js"
import type { Values } from "../runtime/model.js"
import { unwatchSignal, watchSignal } from "../runtime/signals.js"
import { currentTraceparent } from "../runtime/telemetry/spans.js"
import { ignore, tellSafely } from "../runtime/values.js"
import type { RunEvent, RunOptions } from "../types/events.js"
import type { Outcome } from "../types/outcome.js"
import { Remote } from "../wire/caller.js"
import { type Application, applicationOf, type Birth, checkRepeat } from "./application.js"
import { Desk } from "./desk.js"
import { Exchange } from "./exchange.js"
import { Handles, type Kept, quietIfClosed } from "./handles.js"
import type { Fixtures } from "./home.js"
import { expiryOf } from "./lease.js"
import { closed } from "./link.js"
import type { Opened } from "./opening.js"
import type { Placement } from "./placement.js"
import type { Registered } from "./registry.js"
import { Resident } from "./resident.js"
import { Router } from "./router.js"
import type { RunSummary } from "./summary.js"
import { Term } from "./term.js"
import { viewOf } from "./views.js"
import { Watchers } from "./watchers.js"

export interface EngineSettings extends Pick<Fixtures, "onEnd" | "registry"> {
  readonly concurrency: number
  readonly onEvent: RunOptions["onEvent"]
  readonly placement: Placement | undefined
}

/** For how long a closing engine waits for the replies to its remote steps. The next engine can ask for them again. */
const LAST_REPLIES = 3_000

type SendOptions = { readonly id?: string | undefined }

/** An engine as JavaScript sees it. Its types are in `types.ts`. */
export class EngineValue {
  readonly #fixtures: Fixtures
  readonly #desk: Desk
  readonly #watchers: Watchers
  readonly #settings: EngineSettings
  readonly #parts: Opened
  readonly #exchange: Exchange | undefined
  readonly #router: Router | undefined
  readonly #handles: Handles
  readonly #listeners = new Map<string, RunOptions["onEvent"]>()
  #term!: Term
  /** Set while the engine has no lease. */
  #joining: Promise<void> | undefined = undefined
  #closing: Promise<void> | undefined = undefined

  private constructor(parts: Opened, settings: EngineSettings) {
    const { registry, onEnd, onEvent, placement } = (this.#settings = settings)
    const { link, transport } = (this.#parts = parts)
    const desk = (this.#desk = new Desk(link, {
      engines: async () => this.#term.lease.engines,
      awaited: (run, event) => registry.find(run)?.program.events.get(event),
      mailed: (run) => this.#mailed(run),
    }))
    const exchange = (this.#exchange =
      transport &&
      new Exchange(transport, {
        link,
        desk,
        untilStored: async (run) => this.#term.residents.get(run)?.untilStored() ?? false,
        mailed: (run) => void this.#mailed(run),
        start: (flow, input, id, traceparent) => this.#start(flow, input, { id }, traceparent),
      }))
    const context = exchange === undefined ? parts.context : Context.add(parts.context, Remote, exchange.caller)
    const watchers = (this.#watchers = new Watchers(link, {
      isHere: (run) => this.#resident(run) !== undefined,
      look: (run, paused) => {
        const resident = this.#term.residents.get(run)
        // One that is leaving for good announces its outcome once that is stored.
        if (resident?.isBorn && (!resident.leaving || resident.isOver)) return resident.view
        return desk.read(run).then((stored) => viewOf(stored, paused, registry.find(stored), context))
      },
    }))
    this.#router =
      placement &&
      new Router(placement, {
        link,
        desk,
        registry,
        watchers,
        // A start that waited out a lost lease may be so old that its run has ended, and been pruned.
        create: async (application) =>
          this.#joining === undefined && this.#closing === undefined
            ? this.#create(application, {}, undefined)
            : "lost",
        wake: (run) => this.#resident(run)?.checkMail() ?? this.#term.claim(),
        untilGone: (run) => this.#term.untilGone(run),
      })
    this.#handles = new Handles({
      desk,
      watchers,
      router: this.#router,
      resident: (run) => this.#resident(run),
      send: (run, ...event) => this.send(run, ...event),
      cancel: (run) => this.cancel(run),
    })
    const hasListener = (run: string): boolean => onEvent !== undefined || this.#listeners.has(run)
    const tell = (event: RunEvent): void => {
      tellSafely(onEvent, event)
      tellSafely(this.#listeners.get(event.runId), event)
    }
    const takeReply: Fixtures["takeReply"] = async (reply) => exchange?.take(reply)
    const isCalling = (): boolean => exchange?.caller.isWaiting ?? false
    this.#fixtures = { context, link, desk, registry, watchers, onEnd, hasListener, tell, takeReply, isCalling }
  }

  static async open(parts: Opened, settings: EngineSettings): Promise<EngineValue> {
    const engine = new EngineValue(parts, settings)
    const { registry } = settings
    // Before any run is resumed, since it may refuse the store.
    await engine.#router?.open(expiryOf(parts.lease))
    try {
      await Promise.all([engine.#join(), engine.#exchange?.open(registry.all, (name) => registry.newest(name)!)])
      return engine
    } catch (error) {
      await engine.close()
      throw error
    }
  }

  /** For the ways in that name flows and show runs. */
  static insidesOf(engine: EngineValue): Pick<Fixtures, "desk" | "registry"> & {
    start(flow: Registered, input: unknown, options?: RunOptions, traceparent?: string): Promise<Handle>
  } {
    return { desk: engine.#open(), registry: engine.#settings.registry, start: (...args) => engine.#start(...args) }
  }

  #mailed(run: string): Promise<void> {
    const resident = this.#resident(run)
    if (resident !== undefined) return resident.checkMail()
    this.#router?.mailed(run)
    return Promise.resolve(void this.#term.claim())
  }

  #join(): Promise<void> {
    const settings = { ...this.#parts, concurrency: this.#settings.concurrency, router: this.#router }
    this.#term = new Term(this.#fixtures, settings, () => {
      this.#fixtures.link.warn("txgen lost its lease, and its runs go on wherever they are taken up", undefined)
      if (this.#closing === undefined) this.#join().catch(ignore)
    })
    const joining: Promise<void> = this.#term.begin().finally(() => {
      if (this.#joining === joining) this.#joining = undefined
    })
    return (this.#joining = joining)
  }

  #resident(id: string): Resident | undefined {
    const resident = this.#term.residents.get(id)
    return resident?.isBorn && !resident.leaving ? resident : undefined
  }

  #open(): Desk {
    if (this.#closing !== undefined) throw closed()
    return this.#desk
  }

  async start(flow: unknown, input?: unknown, options?: RunOptions): Promise<Handle> {
    return this.#start(this.#settings.registry.of(flow), input, options)
  }

  async #start(
    registered: Registered,
    input: unknown,
    options?: RunOptions,
    traceparent = currentTraceparent(),
  ): Promise<Handle> {
    const application = applicationOf(registered, input, options, traceparent)
    const { id } = application
    const { signal, onEvent } = options ?? {}
    const kept: Kept = {}
    const listens = onEvent !== undefined && !this.#listeners.has(id)
    if (listens) this.#listeners.set(id, onEvent)
    try {
      let birth: Exclude<Birth, "lost">
      // A run that is cancelled already ends here, before any step.
      if (this.#router !== undefined && this.#closing === undefined && !signal?.aborted) {
        const routed = await this.#router.start(application, signal, (placed) => this.#storeHere(placed, kept, signal))
        if (routed.sentTo !== undefined) kept.sent = { flow: registered, shard: routed.sentTo }
        birth = routed.birth
      } else birth = await this.#storeHere(application, kept, signal)
      if (birth !== "stored") checkRepeat(application, birth)
    } catch (error) {
      if (listens) this.#listeners.delete(id)
      throw error
    }
    const handle = this.#handles.of(id, kept)
    if (listens || signal !== undefined) this.#accompany(handle, listens, signal)
    return handle
  }

  async #storeHere(
    application: Application,
    kept: Kept,
    signal: AbortSignal | undefined,
  ): Promise<Exclude<Birth, "lost">> {
    for (;;) {
      if (this.#joining !== undefined) await this.#joining
      const birth = await this.#create(application, kept, signal)
      if (birth !== "lost") return birth
    }
  }

  #create(application: Application, kept: Kept, signal: AbortSignal | undefined): Promise<Birth> {
    const { id, flow, shard } = application
    const desk = this.#open()
    const term = this.#term
    const before = term.residents.get(id)
    if (before?.isBorn) return desk.read(id)
    return new Promise((done) => {
      if (before !== undefined) return before.whenBorn(() => done("lost"))
      const resident = new Resident(term, id, flow, shard)
      term.residents.set(id, resident)
      if (shard !== undefined && this.#router!.clientOnly) return resident.deposit(application, done)
      if (!term.livesHere(resident)) resident.move()
      resident.onOutcome = (outcome) => (kept.outcome = outcome)
      resident.begin(application, done)
      if (signal?.aborted) void resident.cancel(signal.reason)
    })
  }

  /** Keeps a run's listener and signal until it ends. */
  #accompany({ id, outcome }: Handle, listens: boolean, signal: AbortSignal | undefined): void {
    const run = { cancel: (reason: unknown): unknown => this.#cancel(id, reason).catch(ignore) }
    if (signal?.aborted) run.cancel(signal.reason)
    else if (signal !== undefined) watchSignal(signal, run)
    const part = (): void => {
      if (listens) this.#listeners.delete(id)
      if (signal !== undefined) unwatchSignal(signal, run)
    }
    outcome.then(part, part)
  }

  safeRun(flow: unknown, input?: unknown, options?: RunOptions): Promise<Outcome<Values>> {
    return quietIfClosed(this.start(flow, input, options).then(({ outcome }) => outcome))
  }

  run(flow: unknown, input?: unknown, options?: RunOptions): Promise<Values> {
    return quietIfClosed(this.#run(flow, input, options))
  }

  async #run(flow: unknown, input?: unknown, options?: RunOptions): Promise<Values> {
    const outcome = await (await this.start(flow, input, options)).outcome
    if (outcome.status === "committed") return outcome.context
    const { flow: name, pivot } = this.#settings.registry.of(flow)
    const atPivot =
      outcome.status === "stuck" && outcome.unresolved.some((left) => left.step === pivot && left.reason === "inDoubt")
    throw rejectionOf(name, outcome, atPivot)
  }

  async get(id: string): Promise<Handle | undefined> {
    return (await this.#open().find(id)) && this.#handles.of(id)
  }

  async send(id: string, event: EventCode, payload?: unknown, options?: SendOptions): Promise<void> {
    await this.#open().send(id, event, payload, options?.id)
  }

  cancel(id: string): Promise<boolean> {
    return this.#cancel(id, undefined)
  }

  async #cancel(id: string, reason: unknown): Promise<boolean> {
    this.#open()
    return (await this.#resident(id)?.cancel(reason)) ?? this.#open().cancel(id, reason)
  }

  async retry(id: string): Promise<Handle> {
    await this.#open().retry(id)
    return this.#handles.of(id)
  }

  async resolve(id: string, step: string, options: unknown): Promise<Handle> {
    await this.#open().resolve(id, step, options)
    return this.#handles.of(id)
  }

  async list(options?: unknown): Promise<RunSummary[]> {
    return this.#open().list(options)
  }

  async prune(options: unknown): Promise<number> {
    const desk = this.#open()
    // An outcome can be known a moment before its run is handed back, and a run that has an owner is spared.
    await this.#term.untilHandedBack()
    return desk.prune(options)
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#close())
  }

  async #close(): Promise<void> {
    const exchange = this.#exchange
    const impatience = exchange && setTimeout(() => exchange.caller.close(), LAST_REPLIES)
    await Promise.all([this.#term.close(() => !this.#desk.sending.isIdle), this.#router?.close()])
    clearTimeout(impatience)
    this.#watchers.close()
    await exchange?.close()
    await this.#parts.close()
  }
}

import type { FlowValue } from "../builder/flow.js"
import { RunEnded } from "../runtime/errors.js"
import { messageOf } from "../runtime/explain.js"
import type { Call, Intercept, Settle } from "../runtime/host.js"
import type { LogEntry } from "../types/events.js"
import type { Outcome } from "../types/outcome.js"
import { type Fault, kindOf, type Site, strikes } from "./faults.js"
import { inject, type Stage } from "./injection.js"
import { freshCopy } from "./inputs.js"
import type { Runner, RunnerClass } from "./runner.js"
import type { Settings } from "./settings.js"
import type { VirtualTime, Watcher } from "./time.js"
import type { Problem } from "./verdict.js"

/** Calls and jumps of the clock. A month of polling every minute takes under half as many. */
const MAX_MOVES = 200_000
const MAX_PAUSE_SITES = 20
/** Attempts after which a step that a durable run would retry without end counts as never working. */
const MAX_ENDLESS_ATTEMPTS = 30
const A_DAY = 86_400_000

/** What is fixed for all the trials of one input. */
export interface Scenario {
  readonly input: unknown
  payloadOf(event: string, index: number): unknown
}

/** One run on the real interpreter, with these faults. */
export class Trial implements Watcher, Stage {
  readonly log: LogEntry[] = []
  /** Every place where a fault could have struck. */
  readonly sites: Site[] = []
  readonly struck: Fault[] = []
  outcome: Outcome | undefined = undefined
  /** Why there is no outcome. */
  hang: string | undefined = undefined
  /** What is wrong with the flow, if that ended the trial. */
  flaw: Problem | undefined = undefined
  readonly #visits = new Map<string, number>()
  /** The calls that have not settled. The run may end before they do. */
  readonly #open = new Set<Call>()
  #sent: Map<string, number> | undefined = undefined
  readonly #withheld: string[] = []
  #runner!: Runner
  #moves = 0
  #over = false
  #resolve!: () => void
  #reject!: (error: unknown) => void

  constructor(
    private readonly settings: Settings,
    readonly time: VirtualTime,
    private readonly scenario: Scenario,
    private readonly faults: readonly Fault[],
    /** Wraps the calls that really happen. */
    private readonly probe?: Intercept,
  ) {}

  get errors(): readonly unknown[] {
    return this.settings.errors
  }

  play(flow: FlowValue, Runner: RunnerClass): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#resolve = resolve
      this.#reject = reject
      const { time } = this
      const intercept: Intercept = (call, perform, settle) => this.#intercept(call, perform, settle)
      const observe = (entry: LogEntry): void => this.#observe(entry)
      this.#runner = new Runner(flow, {
        time,
        host: { context: time.context, observe, intercept, awaits: time.awaits },
        ended: (outcome) => {
          this.outcome = outcome
          if (this.#open.size === 0) this.#end()
        },
        flawed: (problem) => this.#flawed(problem),
      })
      time.begin(this)
      for (const fault of this.faults) {
        if (fault.how !== "comesEarly" || fault.site.phase !== "wait") continue
        this.struck.push(fault)
        this.#send(fault.site.event)
      }
      this.#runner.start(freshCopy(this.scenario.input))
    })
  }

  cancel(): void {
    this.#runner.cancel()
  }

  crash(): void {
    if (this.#over || this.#runner.run === undefined) return
    this.#open.clear()
    this.#runner.crash?.()
  }

  #observe(entry: LogEntry): void {
    this.log.push(entry)
    if (entry.type !== "waiting" || !this.settings.events.has(entry.event)) return
    const { step, event, timeout } = entry
    const first = !this.#sent?.has(event) && !this.#withheld.includes(event)
    const fault = this.#arriveAt({ phase: "wait", step, nth: this.#visit("wait", step), event, first })
    const delay = fault?.how === "comesLate" ? Math.min((timeout ?? Infinity) - 1, A_DAY * 365) : 0
    if (fault?.how === "neverComes") this.#withheld.push(event)
    else this.time.after(delay, () => this.#send(event))
  }

  mayAdvance(jumps: boolean): boolean {
    if (!this.#move()) return false
    const { run } = this.#runner
    if (!jumps || run === undefined) return true
    const cancellable = run.pivot === undefined
    if (!cancellable && !this.settings.durable) return true
    const nth = this.#visit("pause", "")
    const fault = nth > MAX_PAUSE_SITES ? undefined : this.#arriveAt({ phase: "pause", step: "", nth, cancellable })
    if (fault === undefined) return true
    if (fault.how === "cancelled") this.cancel()
    else this.crash()
    return false
  }

  stalled(busy: boolean): void {
    // A wait with no time-out would last for ever, so its event comes after all.
    const event = this.#withheld.shift()
    if (event !== undefined && this.outcome === undefined) return this.#send(event)
    const [call] = this.#open
    const waiter = this.#runner.run?.mailbox.firstWaiter
    if (busy) {
      const subject = call === undefined ? "a spec, schema or layer" : `the ${call.facts.phase} of "${call.facts.step}"`
      this.#giveUp(
        `${subject} gave no result in ${this.settings.patience} ms of real time. If it is only slow, raise \`patience\`; if it sets a timer, turn fake timers off`,
      )
    } else if (waiter === undefined)
      this.#giveUp(`${call ? `"${call.facts.step}"` : "it"} waits for something that never comes`)
    else
      this.#giveUp(`it waits for "${waiter.event}". Give that event a payload, as in \`events: [[event, arbitrary]]\``)
  }

  #intercept(call: Call, perform: (then: Settle) => void, settle: Settle): void {
    if (!this.#move()) return
    const { phase, step, attempt } = call.facts
    if (attempt > MAX_ENDLESS_ATTEMPTS && this.#isEndless(call)) return this.#neverWorks(step)
    const fault = this.#arriveAt({ phase, step, nth: this.#visit(phase, step), situation: call.situation })
    const { probe } = this
    // A call that is no longer open has died with its process.
    const act = (then: Settle): void => {
      if (!this.#open.has(call)) return
      const unlessDead: Settle = (result) => this.#open.has(call) && then(result)
      if (probe === undefined) perform(unlessDead)
      else probe(call, perform, unlessDead)
    }
    const settled: Settle = (result) => {
      if (this.#over || !this.#open.delete(call)) return
      settle(result)
      if (this.outcome !== undefined && this.#open.size === 0) this.#endSoon()
    }
    this.#open.add(call)
    if (fault === undefined) act(settled)
    else inject(fault, this, call, act, settled)
  }

  /** Rule 23. */
  #isEndless({ facts, situation: { pivot, action } }: Call): boolean {
    return (
      facts.phase === "run" &&
      pivot === "after" &&
      (action.run.retry?.attempts ?? Infinity) === Infinity &&
      this.settings.durable
    )
  }

  #neverWorks(step: string): void {
    const last = this.log.findLast((entry) => entry.type === "failed" && entry.step === step)
    const cause = last?.type === "failed" ? last.error : undefined
    const headline =
      `"${step}" failed ${MAX_ENDLESS_ATTEMPTS} times after the pivot (${messageOf(cause)}), and a durable run would retry it without end. ` +
      "Move it before the pivot, or list the error in its `errors` and handle it with `recover`."
    this.#flawed({ headline, step, cause })
  }

  #flawed(problem: Problem): void {
    if (!this.#over) this.flaw = problem
    this.#end()
  }

  #visit(phase: Site["phase"], step: string): number {
    const key = phase === "run" ? step : `/${phase}/${step}`
    const nth = (this.#visits.get(key) ?? 0) + 1
    this.#visits.set(key, nth)
    return nth
  }

  #arriveAt(site: Site): Fault | undefined {
    this.sites.push(site)
    // The engine does not play a run again once it has ended, whatever becomes of a straggler.
    const applies = (candidate: Fault): boolean =>
      candidate.how !== "comesEarly" &&
      strikes(candidate, site) &&
      (this.outcome === undefined || kindOf(candidate) !== "crash")
    const fault = this.faults.find(applies)
    if (fault !== undefined && !this.struck.includes(fault)) this.struck.push(fault)
    return fault
  }

  #send(name: string): void {
    const index = this.#sent?.get(name) ?? 0
    ;(this.#sent ??= new Map()).set(name, index + 1)
    const { event } = this.settings.events.get(name)!
    const send = async (): Promise<void> => this.#runner.send(event, freshCopy(this.scenario.payloadOf(name, index)))
    this.time.awaits(send().catch((error: unknown) => error instanceof RunEnded || this.#end(error)))
  }

  #move(): boolean {
    if (++this.#moves > MAX_MOVES) this.#giveUp(`it was still going after ${MAX_MOVES} calls and pauses`)
    return !this.#over
  }

  #giveUp(reason: string): void {
    if (this.outcome === undefined) this.hang = reason
    this.#end()
  }

  /** The undo of a straggler starts a moment after the straggler settles. */
  #endSoon(): void {
    queueMicrotask(() => this.#open.size === 0 && this.#end())
  }

  #end(error?: unknown): void {
    if (this.#over) return
    this.#over = true
    this.#runner.stop?.()
    this.time.end()
    if (error === undefined) this.#resolve()
    else this.#reject(error)
  }
}

import * as Context from "effect/Context"
import type { CallFacts, Phase } from "../types/events.js"
import type { Environment } from "./environment.js"
import { Judged, type Verdict } from "./failure.js"
import type { Call, Result, Settle, Situation } from "./host.js"
import type { ActionCode, Callable, Values } from "./model.js"
import { Pending } from "./pending.js"
import type { Run } from "./run.js"
import type { ReportedCall } from "./telemetry/telemetry.js"

/** What an attempt is an attempt of. */
export interface Series {
  readonly run: Run
  readonly environment: Environment
  readonly id: string
  readonly phase: Phase
  readonly callable: Callable
  readonly key: string
  readonly situation: Situation
  readonly action: ActionCode
  readonly input: Values
  /** The attempts before a remedy, which no policy counts. */
  uncounted: number
  /** The attempt that is being waited for. Any other that settles is a straggler. */
  readonly current: Attempt | undefined
  /** Whether no further attempt may start. */
  readonly over: boolean
  begin(attempt: Attempt): void
  call(attempt: Attempt): void
  returned(attempt: Attempt, value: unknown, unfit?: Error): void
  threw(attempt: Attempt, error: unknown, typed: boolean, verdict?: Verdict): void
}

/** The `step` argument. Its fields are getters because most calls read none, and a signal is dear to make. */
class StepArgument {
  readonly #attempt: Attempt

  constructor(attempt: Attempt) {
    this.#attempt = attempt
  }

  static traceparentOf(step: object): string | undefined {
    return #attempt in step ? step.#attempt.reported?.span?.traceparent : undefined
  }

  get key(): string {
    return this.#attempt.series.key
  }

  get undoKey(): string | undefined {
    const { phase, key } = this.#attempt.series
    return phase === "run" ? undefined : `${key}.${phase}`
  }

  get runId(): string {
    return this.#attempt.series.run.id
  }

  get attempt(): number {
    return this.#attempt.number
  }

  get signal(): AbortSignal {
    return this.#attempt.signal
  }
}

/** The span of the attempt that was given this `step`, for another process to nest its own in. */
export const traceparentOfStep = (step: object): string | undefined => StepArgument.traceparentOf(step)

export const STEP_FIELDS: readonly string[] = Object.getOwnPropertyNames(StepArgument.prototype)

/** One call of an action's `run`, `undo` or `cleanup`. */
export class Attempt extends Pending implements Call {
  /** Why it was aborted. */
  reason: unknown = undefined
  /** Set when the call is really made, so never by a replay. */
  reported: ReportedCall | undefined = undefined
  #controller: AbortController | undefined = undefined
  /** Takes the result in the series' place, once the host has let the call go ahead. */
  #relay: Settle | undefined = undefined

  constructor(
    readonly series: Series,
    public number: number,
  ) {
    super()
  }

  get facts(): CallFacts {
    const { phase, id, callable } = this.series
    return { phase, step: id, name: callable.name, attempt: this.number }
  }

  /** A remedy has it made again. A service that keeps the failure of each attempt must see a new one. */
  renew(): void {
    this.number++
    this.series.uncounted++
  }

  get situation(): Situation {
    return this.series.situation
  }

  get aborted(): boolean {
    return this.reason !== undefined
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController()
    if (this.aborted) this.#controller.abort(this.reason)
    return this.#controller.signal
  }

  call(): void {
    const { intercept, recorder } = this.series.run.host
    if (recorder !== undefined) return
    if (intercept === undefined) this.#invoke()
    else this.perform((result) => this.settle(result))
  }

  /** Makes the call, and gives its result to `then` in place of the series. */
  perform(then: Settle): void {
    const { intercept } = this.series.run.host
    const invoke = (relay: Settle): void => {
      this.#relay = relay
      this.#invoke()
    }
    if (intercept === undefined) invoke(then)
    else intercept(this, invoke, then)
  }

  settle(result: Result): void {
    if (result.ok) this.series.returned(this, result.value, result.unfit)
    else this.series.threw(this, result.error, result.typed, result.verdict)
  }

  #invoke(): void {
    const { run, callable, environment, input } = this.series
    const { fn } = callable
    const telemetry = run.telemetry ?? run.host.telemetry
    if (telemetry !== undefined) this.reported = telemetry.call(this.facts, this.series.action.command !== undefined)
    const span = this.reported?.span
    let returned: unknown
    try {
      const step = new StepArgument(this)
      for (const [property, key] of callable.uses) {
        ;(step as unknown as Record<string, unknown>)[property] = Context.getUnsafe(environment.context, key)
      }
      returned = span === undefined ? fn(input, step) : span.around(fn, input, step)
    } catch (error) {
      return this.onError(error, false)
    }
    this.follow(returned)
  }

  /** The next call is made from here, once the interpreter is off the stack. See `Run.unwinding`. */
  protected override await(promise: Promise<unknown>): void {
    const { run } = this.series
    promise.then(
      (value) => {
        run.unwinding = true
        this.resolved(value)
        const next = run.takeDeferred()
        next?.series.call(next)
      },
      (error: unknown) => this.onError(error, false),
    )
    run.host.awaits?.(promise)
  }

  abort(reason: unknown): void {
    this.reason = reason
    this.#controller?.abort(reason)
    this.interrupt()
  }

  protected get context(): Context.Context<never> {
    const { context } = this.series.environment
    return this.reported?.span?.within(context) ?? context
  }

  protected onValue(value: unknown): void {
    if (this.#relay === undefined) this.series.returned(this, value)
    else this.#relay({ ok: true, value })
  }

  protected onError(error: unknown, typed: boolean): void {
    const result: Result = Judged.is(error)
      ? { ok: false, error: error.error, typed, verdict: error.verdict }
      : { ok: false, error, typed }
    if (this.#relay === undefined) this.settle(result)
    else this.#relay(result)
  }
}

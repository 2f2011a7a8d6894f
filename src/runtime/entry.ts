import * as Context from "effect/Context"
import type { Place } from "../plan/ids.js"
import { ask } from "./ask.js"
import { Environment } from "./environment.js"
import { InvalidFlow, InvalidInput } from "./errors.js"
import type { Failure } from "./failure.js"
import type { Frame } from "./frame.js"
import { PROCESS_LOCKS } from "./locks.js"
import { isValues, kindOf, NO_VALUES, type ServiceKey, type Values } from "./model.js"
import type { Parsed, Parser } from "./schema.js"
import { Layers, nameOfService, type Provider } from "./services.js"
import { detached, fieldsOf } from "./values.js"

export interface FlowSettings {
  readonly input: Parser | undefined
  /** Gives the keys of a run, each once. */
  readonly exclusive: ((input: Values) => readonly string[]) | undefined
  readonly grace: number | undefined
  readonly onUndoFailure: "continue" | "halt" | undefined
}

/** A service in some action's `uses`, and the name of the first such action. */
export type Uses = ReadonlyMap<ServiceKey, string>

type Entered = (failure: Failure | undefined) => void

/** What happens before a flow's first step, at the top of a run or nested: its services, options and input. */
export class Entry {
  /** All that was provided, when none of it is a layer. */
  readonly #values: Context.Context<never> | undefined
  /** The environments made so far, by the one outside. Runs mostly share theirs, and skip the checks. */
  readonly #environments = new WeakMap<Environment, Environment>()

  constructor(
    readonly flow: string,
    readonly settings: FlowSettings,
    private readonly providers: readonly Provider[],
    private readonly uses: Uses,
  ) {
    this.#values = providers.every(Context.isContext)
      ? (providers as Context.Context<never>[]).reduce((all, given) => Context.merge(all, given), Context.empty())
      : undefined
  }

  enter(frame: Frame, place: Place, input: unknown, done: Entered): void {
    this.#admit(frame, place, input, (refused) => (refused ? done(refused) : this.#queue(frame, place, done)))
  }

  /** Comes before the layers, so that a run holds no resource while it waits for its keys. */
  #queue(frame: Frame, place: Place, done: Entered): void {
    const { exclusive } = this.settings
    if (exclusive === undefined) return this.#provide(frame, place, done)
    const { run } = frame
    const claim = (): unknown =>
      (run.claim = (run.host.locks ?? PROCESS_LOCKS).claim(exclusive(frame.context))).granted ?? true
    ask(frame, place, "keys", claim, () => this.#provide(frame, place, done), done)
  }

  #provide(frame: Frame, place: Place, done: Entered): void {
    const outer = frame.environment
    const layers = this.#values === undefined ? (frame.run.layers ??= new Layers()).of(this, outer) : undefined
    const known = layers ? layers.environment : outer.shared ? this.#environments.get(outer) : undefined
    if (known !== undefined) {
      frame.environment = known
      return done(undefined)
    }
    const settle = (context: Context.Context<never>): void => {
      const failure = this.#settle(frame, place, context)
      if (failure !== undefined) return done(failure)
      if (layers !== undefined) frame.environment = layers.environment ??= frame.environment
      else if (outer.shared) this.#environments.set(outer, frame.environment)
      done(undefined)
    }
    if (layers !== undefined)
      ask(frame, place, "services", () => layers.build(this.providers, outer.context), settle, done)
    else settle(this.providers.length === 0 ? outer.context : Context.merge(outer.context, this.#values!))
  }

  #settle(frame: Frame, place: Place, context: Context.Context<never>): Failure | undefined {
    for (const [key, action] of this.uses) {
      if (Context.getOption(context, key)._tag === "Some") continue
      const service = nameOfService(key)
      const message = `Flow "${this.flow}": "${action}" uses ${service}, which is not provided. Add .provide(${service}, value).`
      return frame.fail(place, new InvalidFlow(message), false)
    }
    const { grace, haltsOnUndoFailure } = frame.environment
    const { settings } = this
    const halts = settings.onUndoFailure === undefined ? haltsOnUndoFailure : settings.onUndoFailure === "halt"
    frame.environment = new Environment(context, settings.grace ?? grace, halts)
    frame.environment.shared = true
    return undefined
  }

  /** Makes `input`, as the flow's schema reads it, the frame's context. */
  #admit(frame: Frame, place: Place, input: unknown, done: Entered): void {
    const parse = this.settings.input
    if (parse === undefined) return done(this.#accept(frame, place, input))
    const answered = (parsed: Parsed): void =>
      done(parsed instanceof InvalidInput ? frame.fail(place, parsed, true) : this.#accept(frame, place, parsed.value))
    ask(frame, place, "input", () => parse(detached(input) ?? NO_VALUES, this.#subject), answered, done)
  }

  #accept(frame: Frame, place: Place, input: unknown): Failure | undefined {
    if (input !== undefined && !isValues(input)) {
      const issue = { path: [], message: `expected an object, got ${kindOf(input)}` }
      return frame.fail(place, new InvalidInput(this.#subject, [issue]), true)
    }
    try {
      // A copy, so that a caller who reuses its object cannot change what an undo sees.
      frame.context = { ...(input && fieldsOf(input)) }
    } catch (error) {
      return frame.fail(place, error, false)
    }
    return undefined
  }

  get #subject(): string {
    return `Invalid input for flow "${this.flow}"`
  }
}

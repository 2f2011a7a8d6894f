import * as Context from "effect/Context"
import type { Place } from "../plan/ids.js"
import { ask } from "./ask.js"
import { Environment } from "./environment.js"
import { InvalidFlow, InvalidInput } from "./errors.js"
import type { Failure } from "./failure.js"
import type { Frame } from "./frame.js"
import { PROCESS_LOCKS } from "./locks.js"
import { isValues, NO_VALUES, type ServiceKey, type Values } from "./model.js"
import { notAnObject, type Parsed, type Parser } from "./schema.js"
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
    const parse = this.settings.input
    if (parse === undefined) this.#admit(frame, place, input, done)
    else this.#parse(frame, place, input, parse, done)
  }

  #parse(frame: Frame, place: Place, input: unknown, parse: Parser, done: Entered): void {
    const answered = (parsed: Parsed): void =>
      parsed instanceof InvalidInput
        ? done(frame.fail(place, parsed, true))
        : this.#admit(frame, place, parsed.value, done)
    ask(frame, place, "input", () => parse(detached(input) ?? NO_VALUES, this.#subject), answered, done)
  }

  /** Makes `input` the frame's context. */
  #admit(frame: Frame, place: Place, input: unknown, done: Entered): void {
    if (input !== undefined && !isValues(input)) return done(frame.fail(place, notAnObject(this.#subject, input), true))
    try {
      // A copy, so that a caller who reuses its object cannot change what an undo sees.
      frame.context = { ...(input && fieldsOf(input)) }
    } catch (error) {
      return done(frame.fail(place, error, false))
    }
    if (this.settings.exclusive === undefined) this.#provide(frame, place, done)
    else this.#queue(frame, place, done)
  }

  /** Comes before the layers, so that a run holds no resource while it waits for its keys. */
  #queue(frame: Frame, place: Place, done: Entered): void {
    const { run } = frame
    const claim = (): unknown =>
      (run.claim = (run.host.locks ?? PROCESS_LOCKS).claim(this.settings.exclusive!(frame.context))).granted ?? true
    ask(frame, place, "keys", claim, () => this.#provide(frame, place, done), done)
  }

  #provide(frame: Frame, place: Place, done: Entered): void {
    const outer = frame.environment
    if (this.#values === undefined) return this.#build(frame, place, done)
    const known = outer.shared ? this.#environments.get(outer) : undefined
    if (known !== undefined) {
      frame.environment = known
      return done(undefined)
    }
    const context = this.providers.length === 0 ? outer.context : Context.merge(outer.context, this.#values)
    const failure = this.#settle(frame, place, context)
    if (failure === undefined && outer.shared) this.#environments.set(outer, frame.environment)
    done(failure)
  }

  #build(frame: Frame, place: Place, done: Entered): void {
    const outer = frame.environment
    const layers = (frame.run.layers ??= new Layers()).of(this, outer)
    if (layers.environment !== undefined) {
      frame.environment = layers.environment
      return done(undefined)
    }
    const settle = (context: Context.Context<never>): void => {
      const failure = this.#settle(frame, place, context)
      if (failure === undefined) frame.environment = layers.environment ??= frame.environment
      done(failure)
    }
    ask(frame, place, "services", () => layers.build(this.providers, outer.context), settle, done)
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

  /** What a run would make of its input, for those who need to know before there is one. */
  async read(input: unknown): Promise<Parsed> {
    const parsed = (await this.settings.input?.(detached(input) ?? {}, this.#subject)) ?? { value: input }
    if (parsed instanceof InvalidInput || parsed.value === undefined || isValues(parsed.value)) return parsed
    return notAnObject(this.#subject, parsed.value)
  }

  get #subject(): string {
    return `Invalid input for flow "${this.flow}"`
  }
}

import * as Effect from "effect/Effect"
import { escapeName, Names, type Place } from "../../plan/ids.js"
import { MAX_DEPTH } from "../../plan/rules.js"
import type { Entry } from "../entry.js"
import { InvalidFlow } from "../errors.js"
import { Failure } from "../failure.js"
import type { Frame } from "../frame.js"
import type { AwaitedEvent } from "../mailbox.js"
import { type Body, type Ending, kindOf, NO_VALUES, type Op, type Values } from "../model.js"
import { isBeyondRollback } from "../rollback.js"
import { isAbort, Strand } from "../strand.js"
import { walk } from "../walk.js"
import { absorbing, awaiting, fiberOp } from "./fibers.js"
import { isTimeToYield, pausing } from "./pauses.js"

/** An action or a flow, ready to run at a place that is known only now. */
export interface Target {
  readonly name: string
  readonly entry: Entry
  /** Whether its steps' ids go below its own, as a flow's do. */
  readonly nests: boolean
  readonly events: ReadonlyMap<string, AwaitedEvent>
  bodyAt(place: Place): Body
}

export interface GeneratorCode {
  readonly start: (context: Values, tools: { readonly step: (what: unknown, needs?: unknown) => unknown }) => unknown
  /** Throws if a generator may not run it. */
  readonly targetOf: (what: unknown) => Target
}

class Call {
  constructor(
    readonly what: unknown,
    readonly needs: unknown,
  ) {}
}

/** What `step()` returns. Only `yield*` gets the call out of it, which is how a missing `*` shows. */
class Request {
  constructor(readonly call: Call) {}

  *[Symbol.iterator](): Generator<Call, unknown> {
    return yield this.call
  }
}

type Move = (generator: Generator) => IteratorResult<unknown, unknown>

const everything = (): boolean => true

/** One run of one generator. */
class Script {
  readonly #names = new Names()
  readonly #unstarted = new Set<Call>()
  /** The failures that were thrown into it, so that one which comes out again keeps its step and stays declared. */
  readonly #thrown = new Map<unknown, Failure>()
  /** A failure that it may not absorb. Only its `finally` blocks still run. */
  #doom: Failure | undefined = undefined
  /** After the pivot, a failed call is rolled back only once the generator is seen to go on (rule 23). */
  #owed: Effect.Effect<Failure | undefined> | undefined = undefined

  constructor(
    private readonly code: GeneratorCode,
    private readonly place: Place,
    private frame: Frame,
  ) {}

  *play(): Effect.fn.Return<Ending> {
    const { frame, place } = this
    const generator = this.#begin()
    let move: Move = () => generator.next()
    for (let count = 1; ; count++) {
      let result: IteratorResult<unknown, unknown>
      try {
        result = move(generator)
      } catch (error) {
        return this.#doom ?? this.#thrown.get(error) ?? frame.fail(place, error, false)
      }
      const failure = this.#owed && (yield* this.#owed)
      this.#owed = undefined
      if (result.done) return this.#doom ?? failure ?? this.#finish(result.value)
      move = failure === undefined ? yield* this.#answer(result.value) : this.#close(failure)
      const stopped = isTimeToYield(count) ? yield* pausing(this.frame, place, 0) : undefined
      if (stopped !== undefined) move = this.#close(stopped)
    }
  }

  #begin(): Generator {
    if (this.frame.generators >= MAX_DEPTH)
      throw new InvalidFlow(`Generators run one another more than ${MAX_DEPTH} deep. Use a loop.`)
    const step = (what: unknown, needs?: unknown): Request => {
      const call = new Call(what, needs)
      this.#unstarted.add(call)
      return new Request(call)
    }
    const generator = this.code.start(this.frame.context, { step }) as Partial<Generator> | undefined
    if (typeof generator?.throw === "function" && Symbol.iterator in generator) return generator as Generator
    throw new InvalidFlow(`.gen() takes a \`function*\`, but its function gave ${kindOf(generator)}.`)
  }

  #finish(returned: unknown): undefined {
    const [forgotten] = this.#unstarted
    if (forgotten !== undefined) {
      const { name } = this.code.targetOf(forgotten.what)
      throw new InvalidFlow(`A generator called step(${name}) but never ran it. Write \`yield* step(${name}, ...)\`.`)
    }
    this.frame.receive(this.place, returned, undefined)
    return undefined
  }

  /** Runs what was yielded, and says how the generator goes on. */
  *#answer(yielded: unknown): Effect.fn.Return<Move> {
    const { frame, place } = this
    const { strand, run } = frame
    if (strand.stop !== undefined) return this.#close(frame.refuse(place, strand.stop))
    let target: Target
    try {
      target = this.#targetOf(yielded)
    } catch (mistake) {
      return this.#close(frame.fail(place, mistake, false))
    }
    const mark = strand.trail.length
    const gave = yield* awaiting<Values | Failure>((done) => this.#perform(target, (yielded as Call).needs, done))
    if (gave instanceof Failure) return yield* this.#failed(gave, mark)
    // Closed here, and not at its next call, which may be the first of a `finally`. After the pivot a late result counts.
    const { stop } = strand
    if (stop !== undefined && !(run.pivot === "done" && isAbort(stop))) return this.#close(frame.refuse(place, stop))
    return (generator) => generator.next(gave)
  }

  *#failed(failure: Failure, mark: number): Effect.fn.Return<Move> {
    const { frame } = this
    const { strand, run } = frame
    // A throw would take the place of the pending return, and let a `catch` further out go on after all.
    if (this.#doom !== undefined || failure.error instanceof InvalidFlow) return this.#close(failure)
    const rollback = absorbing(frame, mark, failure, everything)
    if (run.pivot === "done" && strand.stop === undefined) {
      if (strand.trail.slice(mark).some(isBeyondRollback)) return this.#close(failure)
      this.#owed = rollback
    } else {
      const passedOn = yield* rollback
      if (passedOn !== undefined) return this.#close(passedOn)
    }
    // A `catch` sees one error. Of several, it gets one that it is least likely to take for harmless.
    const shown = failure.ledBy((each) => !each.declared) ?? failure
    this.#thrown.set(shown.error, shown)
    return (generator) => generator.throw(shown.error)
  }

  #targetOf(yielded: unknown): Target {
    if (yielded instanceof Call) {
      this.#unstarted.delete(yielded)
      return this.code.targetOf(yielded.what)
    }
    throw new InvalidFlow(
      yielded instanceof Request
        ? `\`yield step(${this.code.targetOf(yielded.call.what).name})\` lacks its \`*\`. Write \`yield* step(...)\`.`
        : `A generator may yield only through \`yield* step(...)\`, but it yielded ${kindOf(yielded)}. Put a promise or an Effect in an action.`,
    )
  }

  #perform(target: Target, needs: unknown, done: (gave: Values | Failure) => void): void {
    const segment = this.#names.next(escapeName(target.name))
    const place = { id: `${this.place.id}/${segment}`, idInTurn: segment, name: target.name }
    const inner = this.frame.child()
    inner.turnPath = `${this.frame.idOf(this.place)}/`
    inner.generators++
    if (target.events.size > 0) inner.run.mailbox.expect(target.events)
    target.entry.enter(inner, place, needs, (refused) => {
      if (refused !== undefined) return done(refused)
      if (target.nests) inner.turnPath += `${segment}/`
      walk(target.bodyAt(place), inner, (ending) =>
        done(ending instanceof Failure ? ending : inner.gave === NO_VALUES ? {} : inner.gave!),
      )
    })
  }

  /** Skips every `catch` (rules 10 and 11). The steps of a `finally` get a strand that no stop reaches. */
  #close(failure: Failure): Move {
    this.#doom ??= failure
    this.frame = this.frame.child(this.frame.context, new Strand(this.frame.strand.trail))
    return (generator) => generator.return(undefined)
  }
}

export function generatorOp(place: Place, code: GeneratorCode): Op {
  return fiberOp(place, (frame) => Effect.gen(() => new Script(code, place, frame).play()))
}

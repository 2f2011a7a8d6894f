import { Names, type Place } from "../../plan/ids.js"
import { MAX_DEPTH } from "../../plan/rules.js"
import type { Entry } from "../entry.js"
import { InvalidFlow } from "../errors.js"
import { Failure } from "../failure.js"
import type { Frame } from "../frame.js"
import type { AwaitedEvent } from "../mailbox.js"
import { type Body, kindOf, type Next, NO_VALUES, type Op, type Values } from "../model.js"
import { absorb, isBeyondRollback } from "../rollback.js"
import { isAbort, Strand } from "../strand.js"
import { trampoline, walk } from "../walk.js"
import { isTimeToYield, pause } from "./pauses.js"

/** An action or a flow, ready to run at a place that is known only now. */
export interface Target {
  readonly name: string
  /** Its name as it stands in an id. */
  readonly segment: string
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
  started = false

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

type Rollback = (done: (passedOn: Failure | undefined) => void) => void

const everything = (): boolean => true

/** One run of one generator. Like a chain, it goes from call to call with no fiber between them. */
class Script {
  #generator!: Generator
  #moves = 0
  readonly #names = new Names()
  /** Every call that it has made and not started, among some that it has. */
  readonly #calls: Call[] = []
  /** The failures that were thrown into it, so that one which comes out again keeps its step and stays declared. */
  #thrown: Map<unknown, Failure> | undefined = undefined
  /** A failure that it may not absorb. Only its `finally` blocks still run. */
  #doom: Failure | undefined = undefined
  /** After the pivot, a failed call is rolled back only once the generator is seen to go on (rule 23). */
  #owed: Rollback | undefined = undefined
  readonly #play = trampoline<Move>((move) => this.#make(move))

  constructor(
    private readonly code: GeneratorCode,
    private readonly place: Place,
    private frame: Frame,
    private readonly next: Next,
  ) {}

  start(): void {
    this.#play(() => (this.#generator = this.#begin()).next())
  }

  #make(move: Move): void {
    let result: IteratorResult<unknown, unknown>
    try {
      result = move(this.#generator)
    } catch (error) {
      return this.next(this.#doom ?? this.#thrown?.get(error) ?? this.frame.fail(this.place, error, false))
    }
    const owed = this.#owed
    this.#owed = undefined
    if (owed === undefined) this.#actOn(result, undefined)
    else owed((failure) => this.#actOn(result, failure))
  }

  #actOn({ done, value }: IteratorResult<unknown, unknown>, failure: Failure | undefined): void {
    if (done) this.next(this.#doom ?? failure ?? this.#finish(value))
    else if (failure === undefined) this.#answer(value)
    else this.#close(failure)
  }

  #goOn(move: Move): void {
    if (!isTimeToYield(++this.#moves)) return this.#play(move)
    pause(this.frame, this.place, 0, (stopped) => (stopped === undefined ? this.#play(move) : this.#close(stopped)))
  }

  #begin(): Generator {
    if (this.frame.generators >= MAX_DEPTH)
      throw new InvalidFlow(`Generators run one another more than ${MAX_DEPTH} deep. Use a loop.`)
    const step = (what: unknown, needs?: unknown): Request => {
      const call = new Call(what, needs)
      this.#calls.push(call)
      return new Request(call)
    }
    const generator = this.code.start(this.frame.context, { step }) as Partial<Generator> | undefined
    if (typeof generator?.throw === "function" && Symbol.iterator in generator) return generator as Generator
    throw new InvalidFlow(`.gen() takes a \`function*\`, but its function gave ${kindOf(generator)}.`)
  }

  #finish(returned: unknown): Failure | undefined {
    try {
      const forgotten = this.#calls.find((call) => !call.started)
      if (forgotten !== undefined) {
        const { name } = this.code.targetOf(forgotten.what)
        throw new InvalidFlow(`A generator called step(${name}) but never ran it. Write \`yield* step(${name}, ...)\`.`)
      }
      this.frame.receive(this.place, returned, undefined)
    } catch (error) {
      return this.frame.fail(this.place, error, false)
    }
    return undefined
  }

  /** Runs what was yielded, and has the generator go on from there. */
  #answer(yielded: unknown): void {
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
    this.#perform(target, (yielded as Call).needs, (gave) => {
      if (gave instanceof Failure) return this.#failed(gave, mark)
      // Closed here, and not at its next call, which may be the first of a `finally`. After the pivot a late result counts.
      const { stop } = strand
      if (stop !== undefined && !(run.pivot === "done" && isAbort(stop))) this.#close(frame.refuse(place, stop))
      else this.#goOn((generator) => generator.next(gave))
    })
  }

  #failed(failure: Failure, mark: number): void {
    const { frame } = this
    const { strand, run } = frame
    // A throw would take the place of the pending return, and let a `catch` further out go on after all.
    if (this.#doom !== undefined || failure.error instanceof InvalidFlow) return this.#close(failure)
    const rollback: Rollback = (done) => absorb(frame, mark, failure, everything, done)
    if (run.pivot !== "done" || strand.stop !== undefined)
      return rollback((passedOn) => (passedOn === undefined ? this.#throw(failure) : this.#close(passedOn)))
    if (strand.trail.slice(mark).some(isBeyondRollback)) return this.#close(failure)
    this.#owed = rollback
    this.#throw(failure)
  }

  #throw(failure: Failure): void {
    // A `catch` sees one error. Of several, it gets one that it is least likely to take for harmless.
    const shown = failure.ledBy((each) => !each.declared) ?? failure
    ;(this.#thrown ??= new Map()).set(shown.error, shown)
    this.#goOn((generator) => generator.throw(shown.error))
  }

  #targetOf(yielded: unknown): Target {
    if (yielded instanceof Call) {
      yielded.started = true
      while (this.#calls.at(-1)?.started) this.#calls.pop()
      return this.code.targetOf(yielded.what)
    }
    throw new InvalidFlow(
      yielded instanceof Request
        ? `\`yield step(${this.code.targetOf(yielded.call.what).name})\` lacks its \`*\`. Write \`yield* step(...)\`.`
        : `A generator may yield only through \`yield* step(...)\`, but it yielded ${kindOf(yielded)}. Put a promise or an Effect in an action.`,
    )
  }

  #perform(target: Target, needs: unknown, done: (gave: Values | Failure) => void): void {
    const segment = this.#names.next(target.segment)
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
  #close(failure: Failure): void {
    this.#doom ??= failure
    this.frame = this.frame.child(this.frame.context, new Strand(this.frame.strand.trail))
    this.#goOn((generator) => generator.return(undefined))
  }
}

export function generatorOp(place: Place, code: GeneratorCode): Op {
  return { place, start: (frame, next) => new Script(code, place, frame, next).start() }
}

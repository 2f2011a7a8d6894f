import * as Effect from "effect/Effect"
import type { Place } from "../../plan/ids.js"
import { Exhausted } from "../errors.js"
import { Failure } from "../failure.js"
import type { Frame } from "../frame.js"
import { merge } from "../merge.js"
import { type Body, NO_VALUES, type Op, type Values } from "../model.js"
import type { Matcher } from "../policy.js"
import type { Remedy } from "../recorder.js"
import type { Strand } from "../strand.js"
import { decide, type SpecCode } from "./choice.js"
import { sideBySide } from "./concurrent.js"
import { absorbing, awaiting, fiberOp, walking } from "./fibers.js"
import { Laps } from "./laps.js"
import { isTimeToYield, pausing } from "./pauses.js"

export interface LoopCode {
  /** Gives a count, or an array that nobody else holds. */
  readonly over: (context: Values) => number | readonly unknown[]
  readonly as: string
  readonly indexAs: string
  readonly into: string | undefined
  readonly carry: readonly string[]
  readonly concurrency: number
  readonly breakOn: Matcher | undefined
  readonly continueOn: Matcher | undefined
}

/** One run of one loop. */
class Loop {
  readonly count: number
  /** What each finished turn gave, by index. */
  readonly results: Values[] = []
  carried: Values = NO_VALUES
  #next = 0
  #broken = false

  constructor(
    private readonly place: Place,
    private readonly body: Body,
    private readonly code: LoopCode,
    private readonly frame: Frame,
    private readonly items: number | readonly unknown[],
  ) {
    this.count = typeof items === "number" ? items : items.length
  }

  /** Takes turns, one after another, until none is left. A concurrent loop has several strands do so. */
  *takeTurns(strand: Strand): Effect.fn.Return<Failure | undefined> {
    const { place, body, code, frame, items } = this
    for (let taken = 0; this.#next < this.count && !this.#broken; taken++) {
      if (isTimeToYield(taken)) {
        const stopped = yield* pausing(frame.child(NO_VALUES, strand), place, 0)
        if (stopped !== undefined) return stopped
        if (this.#next >= this.count || this.#broken) break
      }
      if (strand.stop !== undefined) return frame.refuse(place, strand.stop)
      const index = this.#next++
      const item = typeof items === "number" ? index : items[index]
      const context = merge(frame.context, { [code.as]: item, [code.indexAs]: index, ...this.carried })
      const turn = frame.turn(place, index, context, strand)
      const mark = strand.trail.length
      const ending = yield* walking(body, turn)
      if (ending instanceof Failure) {
        const passedOn = yield* absorbing(turn, mark, ending, (error) => this.#absorbs(error, ending.at))
        if (passedOn !== undefined) return passedOn
      } else this.#keep(index, turn.gave!)
    }
    return undefined
  }

  #absorbs(error: unknown, at: string): boolean {
    const matches = (on: "breakOn" | "continueOn"): boolean => {
      const matcher = this.code[on]
      return matcher !== undefined && this.frame.run.recall(on, at, () => matcher(error))
    }
    return matches("breakOn") ? (this.#broken = true) : matches("continueOn")
  }

  #keep(index: number, gave: Values): void {
    if (this.code.into !== undefined) this.results[index] = gave === NO_VALUES ? {} : gave
    for (const key of this.code.carry) {
      if (Object.hasOwn(gave, key)) this.carried = merge(this.carried, { [key]: gave[key] })
    }
  }
}

export function loopOp(place: Place, body: Body, code: LoopCode): Op {
  return fiberOp(
    place,
    Effect.fnUntraced(function* (frame: Frame) {
      const items = frame.run.recall("over", frame.idOf(place), () => code.over(frame.context))
      const loop = new Loop(place, body, code, frame, items)
      const strands = Math.min(code.concurrency, loop.count)
      const failure =
        strands > 1
          ? yield* sideBySide(frame, strands, (strand) => Effect.gen(() => loop.takeTurns(strand)))
          : yield* loop.takeTurns(frame.strand)
      if (failure !== undefined) return failure
      frame.give(loop.carried)
      // `filter` skips the holes that absorbed turns left.
      if (code.into !== undefined) frame.give({ [code.into]: loop.results.filter(() => true) })
      return undefined
    }),
  )
}

export interface RepeatCode {
  readonly times: number
  readonly every: number
  readonly until: SpecCode | undefined
}

export function repeatOp(place: Place, body: Body, { times, every, until }: RepeatCode): Op {
  return fiberOp(
    place,
    Effect.fnUntraced(function* (frame: Frame) {
      const { recorder } = frame.run.host
      const laps = recorder && new Laps(recorder, frame, frame.idOf(place))
      // The frame of the pause before a turn, and of the `until` after it.
      const between = laps === undefined ? frame : frame.child()
      let allowed = times
      for (let index = 0; ; index++) {
        while ((index = laps?.skip(index, allowed) ?? index) >= allowed) {
          if (until === undefined) return undefined
          const error = new Exhausted(`\`until\` did not hold in ${index} turns of "${frame.idOf(place)}".`)
          const remedy =
            laps && times > 0
              ? yield* awaiting<Remedy | undefined>((done) => laps.exhausted(index, error, done))
              : undefined
          if (remedy === undefined) return frame.fail(place, error, true)
          if (remedy.step !== undefined && remedy.as === "done") {
            frame.receive(place, remedy.output, undefined)
            return undefined
          }
          allowed += times
        }
        if (laps !== undefined) between.lap = `[${index}]`
        if ((index > 0 && every > 0) || isTimeToYield(index)) {
          const stopped = yield* pausing(between, place, every)
          if (stopped !== undefined) return stopped
        }
        const turn = frame.turn(place, index, frame.context)
        if (laps !== undefined) turn.firstGeneration = laps.firstGeneration
        const ending = yield* walking(body, turn)
        if (ending instanceof Failure) return ending
        frame.give(turn.gave)
        between.context = frame.context
        const holds = until && (yield* awaiting<boolean | Failure>((done) => decide(until, between, place, done)))
        if (holds) return holds === true ? undefined : holds
        laps?.ended(index, turn.gave)
      }
    }),
  )
}

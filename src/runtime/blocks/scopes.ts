import type { Place } from "../../plan/ids.js"
import type { Entry } from "../entry.js"
import { Failure } from "../failure.js"
import type { Body, Op, Values, Wiring } from "../model.js"
import { walk } from "../walk.js"

export const succOp = (place: Place): Op => ({ place, start: (_frame, next) => next("succ") })

export function failOp(place: Place, errorFor: (context: Values) => unknown): Op {
  return {
    place,
    start(frame, next) {
      let error: unknown
      try {
        error = errorFor(frame.context)
      } catch (thrown) {
        return next(frame.fail(place, thrown, false))
      }
      next(frame.fail(place, error, true))
    },
  }
}

export function procedureOp(place: Place, body: Body): Op {
  return { place, start: (frame, next) => walk(body, frame, (ending) => next(ending === "succ" ? undefined : ending)) }
}

/** A flow used as a step or a body. It gives what its steps gave, and not its input. */
export function flowOp(place: Place, entry: Entry, body: Body, wiring: Wiring): Op {
  return {
    place,
    start(frame, next) {
      let input: Values
      try {
        input = frame.inputFor(place, wiring)
      } catch (error) {
        return next(frame.fail(place, error, false))
      }
      const inner = frame.child()
      entry.enter(inner, place, input, (failure) => {
        if (failure !== undefined) return next(failure)
        walk(body, inner, (ending) => {
          if (ending instanceof Failure) return next(ending)
          frame.give(wiring.into === undefined ? inner.gave : { [wiring.into]: { ...inner.gave } })
          next(undefined)
        })
      })
    },
  }
}

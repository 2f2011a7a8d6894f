import * as Effect from "effect/Effect"
import type { Place } from "../../plan/ids.js"
import { Failure } from "../failure.js"
import type { Frame } from "../frame.js"
import { merge } from "../merge.js"
import type { Body, Ending, Op } from "../model.js"
import { allowsRetry, delayAfter, type Matcher, type Policy } from "../policy.js"
import { absorbing, fiberOp, walking } from "./fibers.js"
import { pausing } from "./pauses.js"

/** Runs a body whose keys reach `frame` only if it does not fail. */
const trying = (body: Body, frame: Frame, inner: Frame): Effect.Effect<Ending> =>
  Effect.map(walking(body, inner), (ending) => {
    if (!(ending instanceof Failure)) frame.give(inner.gave)
    return ending
  })

export function retryOp(place: Place, body: Body, policy: Policy): Op {
  return fiberOp(
    place,
    Effect.fnUntraced(function* (frame: Frame) {
      const { run } = frame
      const mark = frame.strand.trail.length
      for (let tries = 1; ; tries++) {
        const inner = frame.child()
        inner.insideRetry = true
        const ending = yield* trying(body, frame, inner)
        if (!(ending instanceof Failure)) return ending
        const passedOn = yield* absorbing(frame, mark, ending, (error) =>
          run.recall("retry", ending.at, () => allowsRetry(policy, tries, error)),
        )
        if (passedOn !== undefined) return passedOn

        const delay = delayAfter(policy, tries, frame.environment)
        if (run.observed) {
          const facts = { phase: "run", step: frame.idOf(place), name: place.name, attempt: tries + 1 } as const
          run.emit({ type: "retrying", ...facts, error: ending.error, delay })
        }
        const stopped = yield* pausing(frame, place, delay)
        if (stopped !== undefined) return stopped
      }
    }),
  )
}

export function recoverOp(place: Place, body: Body, matches: Matcher, handler: Body): Op {
  return fiberOp(
    place,
    Effect.fnUntraced(function* (frame: Frame) {
      const mark = frame.strand.trail.length
      const ending = yield* trying(body, frame, frame.child())
      if (!(ending instanceof Failure)) return ending
      const passedOn = yield* absorbing(frame, mark, ending, (error) =>
        frame.run.recall("recover", ending.at, () => matches(error)),
      )
      return passedOn ?? (yield* trying(handler, frame, frame.child(merge(frame.context, { error: ending.error }))))
    }),
  )
}

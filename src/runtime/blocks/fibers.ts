import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Scheduler from "effect/Scheduler"
import type { Place } from "../../plan/ids.js"
import type { Failure } from "../failure.js"
import type { Frame } from "../frame.js"
import type { Body, Ending, Op } from "../model.js"
import type { Matcher } from "../policy.js"
import { absorb } from "../rollback.js"
import { walk } from "../walk.js"

// The interpreter's own fibers never yield to the scheduler, so the order of a run depends only on what comes from
// outside it. They are never interrupted either: a stop reaches them through their strand.
const fork = Effect.runForkWith(Context.make(Scheduler.PreventSchedulerYield, true))

/** A block that is written as an Effect. A throw in it, which comes from user code, fails the run at the block. */
export function fiberOp(place: Place, block: (frame: Frame) => Effect.Effect<Ending>): Op {
  return {
    place,
    start(frame, next) {
      fork(block(frame)).addObserver((exit) =>
        next(exit._tag === "Success" ? exit.value : frame.fail(place, Cause.squash(exit.cause), false)),
      )
    },
  }
}

/**
 * Gives a way to call `task` once, later, in the async context of now, which a suspended fiber keeps. A run must not
 * go on in the `AsyncLocalStorage` of the request that happened to wake it.
 */
export function inThisContext<A>(task: (value: A) => void): (value: A) => void {
  let wake!: (value: A) => void
  fork(awaiting<A>((done) => (wake = done))).addObserver((exit) => exit._tag === "Success" && task(exit.value))
  return wake
}

export const awaiting = <A>(task: (done: (value: A) => void) => void): Effect.Effect<A> =>
  Effect.callback<A>((resume) => task((value) => resume(Effect.succeed(value))))

export const walking = (body: Body, frame: Frame): Effect.Effect<Ending> => awaiting((done) => walk(body, frame, done))

export const absorbing = (
  frame: Frame,
  mark: number,
  failure: Failure,
  matches: Matcher,
): Effect.Effect<Failure | undefined> => awaiting((done) => absorb(frame, mark, failure, matches, done))

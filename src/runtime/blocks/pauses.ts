import type * as Effect from "effect/Effect"
import type { Place } from "../../plan/ids.js"
import { ask } from "../ask.js"
import type { CancelTimer } from "../environment.js"
import { TimedOut } from "../errors.js"
import { Failure, withoutStack } from "../failure.js"
import type { Frame } from "../frame.js"
import type { Letter } from "../mailbox.js"
import { type Body, type Ending, isValues, type Next, type Op, type Values } from "../model.js"
import { readLate } from "../payload.js"
import type { Parsed } from "../schema.js"
import { Strand } from "../strand.js"
import { trampoline, walk } from "../walk.js"
import { awaiting } from "./fibers.js"

const timedOut = (message: string): TimedOut => withoutStack(() => new TimedOut(message))

// Turns that never wait for I/O would keep every timer from firing, their own time-out too.
const TURNS_BETWEEN_YIELDS = 1024

export const isTimeToYield = (turn: number): boolean => turn > 0 && turn % TURNS_BETWEEN_YIELDS === 0

/** Waits for `millis`, unless the strand is stopped first. */
export function pause(frame: Frame, place: Place, millis: number, done: (failure: Failure | undefined) => void): void {
  const { strand } = frame
  if (strand.stop !== undefined) return done(frame.refuse(place, strand.stop))
  const end = (failure: Failure | undefined): void => {
    cancelTimer()
    strand.watcher = undefined
    done(failure)
  }
  const timer = { on: "pause", step: frame.idOf(place) + frame.lap } as const
  const cancelTimer = frame.run.after(timer, frame.environment, millis, () => end(undefined))
  strand.watcher = { onStop: (stop) => end(frame.interrupted(place, stop)) }
}

export const pausing = (frame: Frame, place: Place, millis: number): Effect.Effect<Failure | undefined> =>
  awaiting((done) => pause(frame, place, millis, done))

export function sleepOp(place: Place, lengthFor: (context: Values) => number | Date): Op {
  return {
    place,
    start(frame, next) {
      let length: number | Date
      try {
        length = lengthFor(frame.context)
      } catch (error) {
        return next(frame.fail(place, error, false))
      }
      const millis = length instanceof Date ? +length - frame.environment.clock.currentTimeMillisUnsafe() : length
      pause(frame, place, millis, next)
    },
  }
}

export function waitOp(place: Place, event: string, timeout: number | undefined, into: string | undefined): Op {
  function open(frame: Frame, payload: unknown): Ending {
    const { run } = frame
    run.received++
    if (run.observed) run.emit({ type: "received", step: frame.idOf(place), event, payload })
    try {
      frame.receive(place, payload, into)
    } catch (error) {
      return frame.fail(place, error, false)
    }
    return undefined
  }

  /** It is too late to refuse the sender of an unread payload that does not fit, so the wait passes over it. */
  function take(frame: Frame, { payload, unread }: Letter, next: Next, passOver: () => void): void {
    const awaited = unread && frame.run.awaited(event)
    if (!awaited || (awaited.parse === undefined && isValues(payload ?? {}))) return next(open(frame, payload))
    const answered = (parsed: Parsed): void => ("value" in parsed ? next(open(frame, parsed.value)) : passOver())
    ask(frame, place, "input", () => readLate(awaited, payload), answered, next)
  }

  function wait(frame: Frame, next: Next, passOver: () => void): void {
    const { run, strand, environment, context } = frame
    const kept = run.mailbox.take(event)
    if (kept !== undefined) return take(frame, kept, next, passOver)

    let cancelTimer: CancelTimer | undefined
    const leave = (): void => {
      cancelTimer?.()
      dismiss()
      strand.watcher = undefined
    }
    const fail = (failure: Failure): void => {
      leave()
      next(failure)
    }
    if (timeout !== undefined) {
      const error = timedOut(`"${event}" did not come within ${timeout} ms.`)
      const timer = { on: "deadline", step: frame.idOf(place), error } as const
      cancelTimer = run.after(timer, environment, timeout, () => fail(frame.fail(place, error, true)))
    }
    strand.watcher = { onStop: (stop) => fail(frame.interrupted(place, stop)) }
    const goOn = (letter: Letter): void => take(frame, letter, next, passOver)
    let arrived = goOn
    // Through a promise, so that the run goes on in its own async context and not on the sender's stack. A recorder
    // sees to that itself, and nothing may come between an event and what follows from it.
    if (run.host.recorder === undefined) void new Promise<Letter>((resolve) => (arrived = resolve)).then(goOn)
    const deliver = (letter: Letter): void => {
      leave()
      arrived(letter)
    }
    const dismiss = run.mailbox.enlist({ event, context, deliver })
    // Last, because the listener may send the event or cancel the run.
    if (run.observed) run.emit({ type: "waiting", step: frame.idOf(place), event, timeout })
  }

  return {
    place,
    start(frame, next) {
      const again: () => void = trampoline<void>(() => wait(frame, next, again))
      again()
    },
  }
}

export function timeoutOp(place: Place, body: Body, millis: number): Op {
  return {
    place,
    start(frame, next) {
      // A strand of its own, so that blocks inside cannot absorb the time-out and blocks outside can (rule 11).
      const strand = new Strand(frame.strand.trail, frame.strand.timed || millis < Infinity, frame.strand.parallel)
      const inner = frame.child(frame.context, strand)
      const error = timedOut(`The block did not finish within ${millis} ms.`)
      const timer = { on: "deadline", step: frame.idOf(place), error } as const
      const cancelTimer = frame.run.after(timer, frame.environment, millis, () =>
        strand.halt({ kind: "timeout", error }),
      )
      frame.strand.watcher = { onStop: (stop) => strand.halt(stop) }
      walk(body, inner, (ending) => {
        cancelTimer()
        frame.strand.watcher = undefined
        if (!(ending instanceof Failure)) frame.give(inner.gave)
        next(ending)
      })
    },
  }
}

import type { Frame } from "./frame.js"
import type { Body, Ending, Next } from "./model.js"

/** Wraps `turn` so that a call made while it is running is queued instead of nested, which keeps the stack flat. */
export function trampoline<A>(turn: (value: A) => void): (value: A) => void {
  let running = false
  let queued = false
  let latest: A
  return (value) => {
    latest = value
    queued = true
    if (running) return
    running = true
    while (queued) {
      queued = false
      turn(latest)
    }
    running = false
  }
}

/** Runs the nodes of a body in order. Plain steps follow one another with no fiber between them. */
export function walk(body: Body, frame: Frame, done: Next): void {
  let index = 0
  const next: Next = trampoline<Ending>((ending) => {
    if (ending !== undefined || index === body.length) return done(ending)
    const op = body[index++]!
    const { stop } = frame.strand
    if (stop === undefined) op.start(frame, next)
    else done(frame.refuse(op.place, stop))
  })
  next(undefined)
}

import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type { Place } from "../../plan/ids.js"
import { Cancelled } from "../errors.js"
import { Failure } from "../failure.js"
import type { Frame } from "../frame.js"
import type { Body, Ending, Op, Values } from "../model.js"
import { type Stop, Strand } from "../strand.js"
import { fiberOp, walking } from "./fibers.js"

const SIBLING_FAILED: Stop = { kind: "sibling", error: new Cancelled("A concurrent branch failed.") }

/** Runs `count` lines of work side by side, each on its own fiber and strand, and gives the first failure (rule 14). */
export const sideBySide = Effect.fnUntraced(function* (
  frame: Frame,
  count: number,
  work: (strand: Strand, index: number) => Effect.Effect<Ending>,
): Effect.fn.Return<Failure | undefined> {
  const outer = frame.strand
  // Branches start in the order in which they are written, so none may put off its first call.
  frame.run.unwinding = false
  const strands = Array.from({ length: count }, () => new Strand([], outer.timed, true))
  const haltAll = (stop: Stop): void => {
    // Every strand learns of the stop before any acts on it, and so none starts something new meanwhile.
    for (const strand of strands) strand.note(stop)
    for (const strand of strands) strand.halt(stop)
  }
  outer.watcher = { onStop: haltAll }
  if (outer.stop !== undefined) haltAll(outer.stop)

  const failures: Failure[] = []
  const ended = (ending: Ending): void => {
    if (!(ending instanceof Failure) || (failures.length > 0 && ending.error === SIBLING_FAILED.error)) return
    if (failures.push(ending) === 1) haltAll(SIBLING_FAILED)
  }
  const fibers: Fiber.Fiber<void>[] = []
  for (const [index, strand] of strands.entries()) {
    fibers.push(yield* Effect.forkChild(Effect.map(work(strand, index), ended), { startImmediately: true }))
  }
  for (const fiber of fibers) yield* Fiber.join(fiber)

  outer.watcher = undefined
  const steps = strands.flatMap((strand) => strand.trail).toSorted((a, b) => a.order - b.order)
  for (const step of steps) outer.trail.push(step)
  return failures[0]?.with(failures.slice(1))
})

/** The keys of all branches. Throws if two gave different values for one, since either choice would lose data. */
function merged(branches: readonly Frame[]): Values {
  const all = new Map<PropertyKey, unknown>()
  for (const { gave = {} } of branches) {
    for (const key of Reflect.ownKeys(gave)) {
      const value: unknown = Reflect.get(gave, key)
      if (all.has(key) && !Object.is(all.get(key), value)) {
        throw new TypeError(`Two concurrent branches gave "${String(key)}". Nest one of them with \`into\`.`)
      }
      all.set(key, value)
    }
  }
  return Object.fromEntries(all)
}

export function concurrentOp(place: Place, bodies: readonly Body[]): Op {
  return fiberOp(
    place,
    Effect.fnUntraced(function* (frame: Frame) {
      const branches: Frame[] = []
      const failure = yield* sideBySide(frame, bodies.length, (strand, index) =>
        walking(bodies[index]!, (branches[index] = frame.child(frame.context, strand))),
      )
      if (failure === undefined) frame.give(merged(branches))
      return failure
    }),
  )
}

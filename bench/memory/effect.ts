import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { Scope } from "effect/Scope"
import * as work from "./work.js"

function undoable<A>(run: () => Promise<A>, undo: (result: A) => Promise<void>): Effect.Effect<A, never, Scope> {
  return Effect.acquireRelease(Effect.promise(run), (result, exit) =>
    Exit.isFailure(exit) ? Effect.promise(() => undo(result)) : Effect.void,
  )
}

// Untraced, because txgen makes no span either when there is no tracer.
const placeOrder = Effect.fnUntraced(function* (order: work.Order) {
  const created = yield* undoable(() => work.createOrder(order), work.rejectOrder)
  const hold = yield* undoable(() => work.reserveStock(created), work.releaseStock)
  const { bookingId } = yield* undoable(() => work.bookCourier(hold), work.cancelCourier)
  return yield* Effect.tryPromise({
    try: () => work.chargeCard({ bookingId, declined: order.declined }),
    catch: (error) => error as work.Declined,
  })
})

export const effectByHand: work.Saga = async (order) => {
  const exit = await Effect.runPromiseExit(Effect.scoped(placeOrder(order)))
  return Exit.isSuccess(exit) ? exit.value.chargeId : undefined
}

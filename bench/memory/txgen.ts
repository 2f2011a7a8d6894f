import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { action, RolledBack, tx } from "txgen"
import * as work from "./work.js"

const createOrder = action("createOrder", { run: work.createOrder, undo: work.rejectOrder })
const reserveStock = action("reserveStock", { run: work.reserveStock, undo: work.releaseStock })
const bookCourier = action("bookCourier", { run: work.bookCourier, undo: work.cancelCourier })
const chargeCard = action("chargeCard", { run: work.chargeCard, errors: [work.Declined] })

export const flow = tx<work.Order>("placeOrder").step(createOrder).step(reserveStock).step(bookCourier).step(chargeCard)

const generator = tx<work.Order>("placeOrder").gen(function* (order, { step }) {
  const created = yield* step(createOrder, order)
  const hold = yield* step(reserveStock, created)
  const { bookingId } = yield* step(bookCourier, hold)
  return yield* step(chargeCard, { bookingId, declined: order.declined })
})

export const txgenRun: work.Saga = async (order) => {
  try {
    return (await flow.run(order)).chargeId
  } catch (error) {
    if (error instanceof RolledBack) return undefined
    throw error
  }
}

export const txgenSafeRun: work.Saga = async (order) => {
  const outcome = await flow.safeRun(order)
  return outcome.status === "committed" ? outcome.context.chargeId : undefined
}

export const txgenEffect: work.Saga = async (order) => {
  const exit = await Effect.runPromiseExit(flow.effect(order))
  return Exit.isSuccess(exit) ? exit.value.chargeId : undefined
}

export const txgenGenerator: work.Saga = async (order) => {
  const outcome = await generator.safeRun(order)
  return outcome.status === "committed" ? outcome.context.chargeId : undefined
}

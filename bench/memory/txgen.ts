import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { action, RolledBack, tx } from "txgen"
import * as work from "./work.js"

const flow = tx<work.Order>("placeOrder")
  .step(action("createOrder", { run: work.createOrder, undo: work.rejectOrder }))
  .step(action("reserveStock", { run: work.reserveStock, undo: work.releaseStock }))
  .step(action("bookCourier", { run: work.bookCourier, undo: work.cancelCourier }))
  .step(action("chargeCard", { run: work.chargeCard, errors: [work.Declined] }))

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

// The workflows SDK comes without Medusa's telemetry package, and with no workflow engine it keeps runs in memory.
import { createStep, createWorkflow, StepResponse, WorkflowResponse } from "@medusajs/workflows-sdk"
import * as work from "./work.js"

// With one argument, a StepResponse is both the step's output and its compensation's input.
const createOrder = createStep(
  "createOrder",
  async (order: work.Order) => new StepResponse(await work.createOrder(order)),
  (created) => created && work.rejectOrder(created),
)

const reserveStock = createStep(
  "reserveStock",
  async (created: { orderId: number }) => new StepResponse(await work.reserveStock(created)),
  (hold) => hold && work.releaseStock(hold),
)

const bookCourier = createStep(
  "bookCourier",
  async (hold: { holdId: number }) => new StepResponse(await work.bookCourier(hold)),
  (booking) => booking && work.cancelCourier(booking),
)

const chargeCard = createStep(
  "chargeCard",
  async (charge: { bookingId: number; declined: boolean }) => new StepResponse(await work.chargeCard(charge)),
)

const placeOrder = createWorkflow<work.Order, { chargeId: number }, []>("placeOrder", (order) => {
  const { bookingId } = bookCourier(reserveStock(createOrder(order)))
  return new WorkflowResponse(chargeCard({ bookingId, declined: order.declined }))
})()

export const medusaWorkflow: work.Saga = async (order) => {
  const { result, errors } = await placeOrder.run({ input: order, throwOnError: false })
  return errors.length === 0 ? result.chargeId : undefined
}

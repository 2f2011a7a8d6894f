import * as work from "../memory/work.js"

/** Makes one call durable, in a contender's own way. */
export type Step = <Result>(name: string, call: () => Promise<Result>) => Promise<Result>

/** The saga as it is written where there are durable steps but no undo. */
export async function sagaByHand(order: work.Order, step: Step): Promise<{ chargeId?: number }> {
  const undos: (() => Promise<void>)[] = []
  try {
    const created = await step("createOrder", () => work.createOrder(order))
    undos.push(() => step("rejectOrder", () => work.rejectOrder(created)))
    const hold = await step("reserveStock", () => work.reserveStock(created))
    undos.push(() => step("releaseStock", () => work.releaseStock(hold)))
    const booking = await step("bookCourier", () => work.bookCourier(hold))
    undos.push(() => step("cancelCourier", () => work.cancelCourier(booking)))
    return await step("chargeCard", () => work.chargeCard({ ...booking, declined: order.declined }))
  } catch {
    for (let undo = undos.pop(); undo; undo = undos.pop()) await undo()
    return {}
  }
}

import * as work from "./work.js"

/** The floor: the same calls, with a list of undos and no library. */
export const bareAwait: work.Saga = async (order) => {
  const undos: (() => Promise<void>)[] = []
  try {
    const created = await work.createOrder(order)
    undos.push(() => work.rejectOrder(created))
    const hold = await work.reserveStock(created)
    undos.push(() => work.releaseStock(hold))
    const booking = await work.bookCourier(hold)
    undos.push(() => work.cancelCourier(booking))
    return (await work.chargeCard({ bookingId: booking.bookingId, declined: order.declined })).chargeId
  } catch {
    for (let undo = undos.pop(); undo; undo = undos.pop()) await undo()
    return undefined
  }
}

import { createRequire } from "node:module"
import * as work from "./work.js"

interface Operation {
  execute(): Promise<unknown>
  rollback?(): Promise<void>
  retryPolicy: { count: number; delay: number }
}

// The package ships no types. It gives null after a rollback.
const { txn } = createRequire(import.meta.url)("@cheapreats/txn") as {
  txn: (operations: Iterable<Operation>) => Promise<{ output: unknown; tries: number }[] | null>
}

const once = { count: 1, delay: 0 }

// txn sends no result back into the generator, so operations share theirs through variables.
function* placeOrder(order: work.Order): Generator<Operation> {
  let created: { orderId: number }
  let hold: { holdId: number }
  let booking: { bookingId: number }
  yield {
    execute: async () => (created = await work.createOrder(order)),
    rollback: () => work.rejectOrder(created),
    retryPolicy: once,
  }
  yield {
    execute: async () => (hold = await work.reserveStock(created)),
    rollback: () => work.releaseStock(hold),
    retryPolicy: once,
  }
  yield {
    execute: async () => (booking = await work.bookCourier(hold)),
    rollback: () => work.cancelCourier(booking),
    retryPolicy: once,
  }
  yield {
    execute: () => work.chargeCard({ bookingId: booking.bookingId, declined: order.declined }),
    retryPolicy: once,
  }
}

export const txnOperations: work.Saga = async (order) => {
  const results = await txn(placeOrder(order))
  return (results?.at(-1)?.output as { chargeId: number } | undefined)?.chargeId
}

import { DBOS } from "@dbos-inc/dbos-sdk"
import type { Order } from "../../memory/work.js"
import { sagaByHand } from "../by-hand.js"
import type { Open } from "../contender.js"

const placeOrder = DBOS.registerWorkflow(
  (order: Order) => sagaByHand(order, (name, call) => DBOS.runStep(call, { name })),
  { name: "placeOrder" },
)

export const open: Open = async (address) => {
  DBOS.setConfig({ name: "bench", systemDatabaseUrl: address, systemDatabasePoolSize: 16, logLevel: "error" })
  await DBOS.launch()
  return async (order) => (await placeOrder(order)).chargeId
}

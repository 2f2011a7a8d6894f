import { createEngine } from "txgen/engine"
import { flow } from "../../memory/txgen.js"
import type { Open } from "../contender.js"
import { storeOf } from "../store.js"

export const open: Open = async (address, database) => {
  const engine = await createEngine({ flows: [flow], store: await storeOf(database, address) })
  return async (order) => {
    const outcome = await engine.safeRun(flow, order)
    return outcome.status === "committed" ? outcome.context.chargeId : undefined
  }
}

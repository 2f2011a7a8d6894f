import { once } from "node:events"
import type { AddressInfo } from "node:net"
import { join } from "node:path"
import { serve } from "@hono/node-server"
import Database from "libsql"
import { createEngine } from "txgen/engine"
import { createHandler } from "txgen/http"
import { createWorker, type Transport } from "txgen/remote"
import { sqlite } from "txgen/sqlite"
import { printEvent } from "../print.js"
import { placeOrder } from "./flow.js"
import { accounting } from "./services/accounting.js"
import { customers } from "./services/customers.js"
import { orders } from "./services/orders.js"

export const services = { orders, customers, accounting }

export type ServiceName = keyof typeof services

export interface Running {
  close(): Promise<unknown>
}

/** Each service has its own database, and its own store for the worker's records. */
export async function startService(name: ServiceName, transport: Transport, folder: string): Promise<Running> {
  const db = new Database(join(folder, `${name}.db`), { timeout: 10_000 })
  const store = sqlite(join(folder, `${name}.txgen.db`))
  const worker = await createWorker({ transport, store, handlers: services[name](db) })
  return { close: () => worker.close().then(() => db.close()) }
}

export async function startOrchestrator(transport: Transport, folder: string): Promise<Running & { url: string }> {
  const store = sqlite(join(folder, "orchestrator.db"))
  const engine = await createEngine({ flows: [placeOrder], store, transport, onEvent: printEvent })
  const server = serve({ fetch: createHandler(engine, { hosts: ["127.0.0.1"] }), hostname: "127.0.0.1", port: 0 })
  await once(server, "listening")
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => Promise.all([once(server.close(), "close"), engine.close()]),
  }
}

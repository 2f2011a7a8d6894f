import { join } from "node:path"
import Database from "libsql"
import { print } from "../print.js"
import type { OrderInput } from "./flow.js"
import type { ServiceName } from "./start.js"

const orders: Record<string, OrderInput> = {
  "All is well": { customerId: "customer-1", card: "card-1", cents: 2500 },
  "The customer is refused": { customerId: "customer-2", card: "card-1", cents: 2500 },
  "The card is declined": { customerId: "customer-1", card: "card-1", cents: 9000 },
}

export async function placeOrders(url: string): Promise<void> {
  for (const [title, order] of Object.entries(orders)) {
    console.log(`\n${title}`)
    const response = await fetch(`${url}/flows/placeOrder`, {
      method: "POST",
      headers: { "Content-Type": "application/json", Prefer: "wait=60" },
      body: JSON.stringify(order),
    })
    if (response.status !== 200) throw new Error(`The order has no outcome: ${await response.text()}`)
    const { status, error } = (await response.json()) as { status: string; error?: { name: string } }
    print("outcome", error === undefined ? status : `${status}: ${error.name}`)
  }
}

export function printState(folder: string): void {
  const show = (service: ServiceName, query: string): void => {
    const db = new Database(join(folder, `${service}.db`))
    for (const [line] of db.prepare(query).raw().all() as [string][]) print(service, line)
    db.close()
  }
  console.log("\nWhat the services have")
  show("orders", "SELECT format('order %d is %s', id, status) FROM orders ORDER BY id")
  show("accounting", "SELECT format('%s has %d cents left', id, credit) FROM cards")
}

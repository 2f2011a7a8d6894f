import { print, printEvent, printOutcome } from "../print.js"
import { placeOrder } from "./flow.js"
import { scenarios, type Scenario } from "./scenarios.js"
import { Accounting, Customers, Orders } from "./services.js"

function printServices({ orders, accounting }: Scenario): void {
  for (const { id, status } of orders.list()) print("orders", `${id} is ${status}`)
  for (const [card, cents] of Object.entries(accounting.credit()))
    print("accounting", `${card} has ${cents} cents left`)
}

for (const scenario of scenarios()) {
  console.log(`\n${scenario.title}`)
  const outcome = await placeOrder
    .provide(Orders, scenario.orders)
    .provide(Customers, scenario.customers)
    .provide(Accounting, scenario.accounting)
    .safeRun(scenario.input, { onEvent: printEvent })
  printOutcome(outcome, ({ orderId, authorizationId }) => `${orderId}, paid by ${authorizationId}`)
  printServices(scenario)
}

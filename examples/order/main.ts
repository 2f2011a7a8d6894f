import { placeOrder } from "./flow.js"
import { printEvent, printOutcome, printServices } from "./print.js"
import { scenarios } from "./scenarios.js"
import { Accounting, Customers, Orders } from "./services.js"

for (const scenario of scenarios()) {
  console.log(`\n${scenario.title}`)
  const outcome = await placeOrder
    .provide(Orders, scenario.orders)
    .provide(Customers, scenario.customers)
    .provide(Accounting, scenario.accounting)
    .safeRun(scenario.input, { onEvent: printEvent })
  printOutcome(outcome)
  printServices(scenario)
}

import type { StepReport } from "txgen"
import { print, printEvent, printOutcome } from "../print.js"
import { signup } from "./flow.js"
import { scenarios } from "./scenarios.js"
import { Billing, Identities, Users, Verifications } from "./services.js"

function printStep({ name, status, attempts, output }: StepReport): void {
  const gave = output === undefined ? "" : `, gave ${JSON.stringify(output)}`
  print("report", `${name}: ${status}, ${attempts} ${attempts === 1 ? "try" : "tries"}${gave}`)
}

for (const { title, input, users, identities, verifications, billing } of await scenarios()) {
  console.log(`\n${title}`)
  const outcome = await signup
    .provide(Users, users)
    .provide(Identities, identities)
    .provide(Verifications, verifications)
    .provide(Billing, billing)
    .safeRun(input, { onEvent: printEvent })
  printOutcome(outcome, ({ userId, plan }) => `${userId}, on the ${plan} plan`)
  for (const step of outcome.steps) printStep(step)
  const kept = [users, identities, verifications, billing].flatMap((service) => service.list().map(({ id }) => id))
  print("services", `keep ${kept.join(", ") || "nothing"}`)
}

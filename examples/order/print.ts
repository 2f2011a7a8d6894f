import type { Outcome, RunEvent } from "txgen"
import type { Scenario } from "./scenarios.js"

const succeeded = { run: "done", undo: "undone", cleanup: "cleaned up" }

function print(label: string, text: string): void {
  console.log(`  ${label.padEnd(12)}${text}`)
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

export function printEvent(event: RunEvent): void {
  if (event.type === "done") {
    print(succeeded[event.phase], event.name === event.step ? event.step : `${event.step}, by ${event.name}`)
  } else if (event.type === "failed") {
    print(event.inDoubt ? "in doubt" : "failed", `${event.name}: ${messageOf(event.error)}`)
  } else if (event.type === "retrying") {
    print("retrying", `${event.name}, attempt ${event.attempt} in ${Math.round(event.delay)} ms`)
  }
}

export function printOutcome(outcome: Outcome<{ orderId: string; authorizationId: string }>): void {
  switch (outcome.status) {
    case "committed":
      return print("outcome", `committed: ${outcome.context.orderId}, paid by ${outcome.context.authorizationId}`)
    case "rolledBack":
      return print("outcome", `rolledBack: failed at ${outcome.failedAt}`)
    case "stuck":
      return print("outcome", `stuck: ${outcome.unresolved.map((left) => `${left.step} ${left.reason}`).join(", ")}`)
  }
}

export function printServices({ orders, accounting }: Scenario): void {
  for (const { id, status } of orders.list()) print("orders", `${id} is ${status}`)
  for (const [card, cents] of Object.entries(accounting.credit()))
    print("accounting", `${card} has ${cents} cents left`)
}

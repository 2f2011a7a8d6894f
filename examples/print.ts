import type { CallFacts, Outcome, RunEvent } from "txgen"

const succeeded = { run: "done", undo: "undone", cleanup: "cleaned up" }

export function print(label: string, text: string): void {
  console.log(`  ${label.padEnd(11)} ${text}`)
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** A step's id ends with its name, after the blocks around it. */
function stepName({ step }: CallFacts): string {
  return step.slice(step.lastIndexOf("/") + 1)
}

export function printEvent(event: RunEvent): void {
  if (event.type === "done") {
    print(succeeded[event.phase], stepName(event) === event.name ? event.name : `${stepName(event)}, by ${event.name}`)
  } else if (event.type === "failed") {
    const failed = event.phase === "run" ? "failed" : `${event.phase} failed`
    print(event.inDoubt ? "in doubt" : failed, `${event.name}: ${messageOf(event.error)}`)
  } else if (event.type === "retrying") {
    print("retrying", `${event.name}, attempt ${event.attempt} in ${Math.round(event.delay)} ms`)
  }
}

export function printOutcome<Context>(outcome: Outcome<Context>, describe: (context: Context) => string): void {
  switch (outcome.status) {
    case "committed":
      return print("outcome", `committed: ${describe(outcome.context)}`)
    case "rolledBack":
      return print("outcome", `rolledBack: failed at ${outcome.failedAt}`)
    case "stuck":
      return print("outcome", `stuck: ${outcome.unresolved.map((left) => `${left.step} ${left.reason}`).join(", ")}`)
  }
}

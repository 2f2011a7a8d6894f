import type { Outcome } from "txgen"
import type { RunRef } from "txgen/engine"

export interface Notice {
  readonly id: string
  readonly text: string
}

function textOf(outcome: Outcome): string {
  if (outcome.status === "committed") return "committed"
  // A YAML file declares no errors, so what a service threw is the cause of an `Unexpected`.
  const { cause = outcome.error } = outcome.error as Error
  return `${outcome.status} at ${outcome.failedAt}: ${(cause as Error).message}`
}

/** If this throws, it is called again later. So a notice can come twice, and has its run's id. */
export async function onEnd({ id, flow }: RunRef, outcome: Outcome): Promise<void> {
  const response = await fetch(process.env.NOTICE_URL as string, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ id, text: `${flow} ${textOf(outcome)}` } satisfies Notice),
    signal: AbortSignal.timeout(10_000),
  })
  if (!response.ok) throw new Error(`The notice was refused with ${response.status}`)
}

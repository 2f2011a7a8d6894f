import { InvalidInput } from "../runtime/errors.js"
import type { StuckOutcome } from "../types/outcome.js"
import type { Ended, Key, Message } from "./entries.js"
import { outcomeOf } from "./outcomes.js"

/** Why a run cannot be retried or resolved in this way (rule 30), if it cannot. */
export function refusalOfRemedy(run: string, ending: Ended | undefined, remedy: Message): InvalidInput | undefined {
  if (ending?.status !== "stuck") {
    const state =
      ending === undefined ? "is still going" : ending.status === "committed" ? "has committed" : "has rolled back"
    return new InvalidInput(`Run "${run}" is not stuck: it ${state}.`)
  }
  if (remedy.type !== "resolved") return undefined
  const { step } = remedy
  const { unresolved } = outcomeOf(ending) as StuckOutcome
  const left = unresolved.find((candidate) => candidate.step === step)
  if (left === undefined) {
    const names = unresolved.map((candidate) => `"${candidate.step}"`).join(", ")
    return new InvalidInput(`Run "${run}" has nothing unresolved at "${step}". It has at: ${names}.`)
  }
  if (left.reason === "flowChanged") {
    return new InvalidInput(`Run "${run}" does not fit its flow. Deploy code that it fits, and retry it.`)
  }
  const keys = ending.reopens?.find((reopening) => reopening.step === step)?.keys
  const takesAWord = ({ on }: Key): boolean =>
    on === "run" || on === "exhausted" || (on === "unresolved" && left.reason !== "afterPivot")
  return keys === undefined || keys.some(takesAWord)
    ? undefined
    : new InvalidInput(`No call is in question at "${step}", so there is nothing to resolve. Retry run "${run}".`)
}

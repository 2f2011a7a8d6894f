import { FlowChanged } from "../../runtime/errors.js"
import { messageOf } from "../../runtime/explain.js"
import { withoutStack } from "../../runtime/failure.js"
import type { Unresolved } from "../../types/outcome.js"
import { type Entry, idOf, type Key } from "../entries.js"
import type { Tape } from "./tape.js"

const MAX_LISTED = 5

export const wordsForCall = ({ on, step }: Pick<Key, "on" | "step">): string =>
  on === "run" ? `"${step}"` : `the ${on} of "${step}"`

/** Gives `false` if the run has not asked for what the entry answers. */
function play(tape: Tape, entry: Entry): boolean | Promise<boolean> {
  switch (entry.type) {
    case "started":
    case "done":
    case "failed":
      return tape.calls.replay(entry)
    case "fired":
      return tape.timers.replay(entry)
    case "decided":
      return !entry.late || tape.decisions.replay(entry)
    case "rollingBack":
      return tape.run.rollingBack
    case "ended":
      if (entry.way === "back" && tape.unlogged?.status === "stuck") tape.unlogged = undefined
      return true
    case "event":
    case "cancelled":
    case "retried":
    case "resolved":
      tape.deliver(entry)
      return true
    default:
      return true
  }
}

function expectation({ run, calls, timers }: Tape): string {
  const { outcome } = run
  if (outcome?.status === "committed") return "has ended"
  if (outcome !== undefined) return `fails at "${outcome.failedAt}" (${messageOf(outcome.error)})`
  const asked = [...calls.waiting].filter(({ starts }) => starts === 0).slice(0, MAX_LISTED)
  if (asked.length > 0) return `asks for ${asked.map(({ key }) => wordsForCall(key)).join(" and ")}`
  const waiter = run.mailbox.firstWaiter
  if (waiter !== undefined) return `waits for "${waiter.event}"`
  return timers.nextDue < Infinity ? "sleeps" : "does not ask for it"
}

function misfit(tape: Tape, entry: Entry & { readonly step: string }): Unresolved {
  const stored = "on" in entry ? wordsForCall(entry) : `a rollback from "${entry.step}"`
  const message = tape.calls.isAsked(entry)
    ? `The log has ${stored} as ${"pivot" in entry ? "its pivot" : "a plain step"}, and the pivot has moved since.`
    : `The log has ${stored} next, but the flow as it is now ${expectation(tape)}.`
  return { step: entry.step, reason: "flowChanged", error: withoutStack(() => new FlowChanged(message)) }
}

/**
 * Plays a run up to the end of its log, calling no action, and gives what keeps it from going on: a log that does not
 * fit (rule 29), or too many crashes (rule 25). Rejects with `Unavailable` if it is to be tried again later.
 */
export async function replay(tape: Tape): Promise<Unresolved[]> {
  const { history, decisions } = tape
  const lastMove = history.entries.findLastIndex(({ type }) => type === "started" || type === "rollingBack")
  tape.isPast = lastMove >= 0
  tape.start()
  for (const [index, entry] of history.entries.entries()) {
    tape.isPast = index < lastMove
    if (history.voided.has(entry)) {
      if (entry.type === "failed") tape.calls.passOver(entry)
      continue
    }
    let fits: boolean | Promise<boolean>
    do {
      const late = decisions.catchUp()
      if (late !== undefined) await late
      fits = play(tape, entry)
      if (typeof fits !== "boolean") fits = await fits
    } while (!fits && (await decisions.unblock()))
    // Only calls and the turn to rollback bind the flow. A spec or a sleep may have gone.
    if (fits || entry.type === "fired" || entry.type === "decided" || !("step" in entry)) continue
    if (!history.stale.has(entry)) return [misfit(tape, entry)]
    if (entry.type === "started" && history.starts.get(idOf(entry)) === entry) history.starts.delete(idOf(entry))
  }
  await decisions.catchUp()
  return tape.calls.deadly
}

// What an operator is told of a run, alike by `txgen runs` and by the dashboard.
import { type Desk, type Receipt, tooLateToCancel } from "./desk.js"
import { open } from "./inbox.js"
import type { RunRow } from "./inspect.js"

/** The flow's name, with its version if it has one. */
export const titleOf = ({ flow, version }: Pick<RunRow, "flow" | "version">): string =>
  version === undefined ? flow : `${flow}@${version}`

/** What a run is doing, or why it ended. An error comes last, since it may be long. */
export function notesOf({ waitingFor, queued, rollingBack, failedAt, attempt, error, orphaned }: RunRow): string[] {
  const failure = attempt === undefined ? `failed at ${failedAt}` : `attempt ${attempt} of ${failedAt}`
  return [
    orphaned && "no live process has this flow",
    waitingFor !== undefined && `waits for ${waitingFor}`,
    queued && "waits for its exclusive keys",
    rollingBack && "rolling back",
    failedAt !== undefined && `${failure}: ${error}`,
  ].filter((note) => typeof note === "string")
}

/** Cancels for a person, who is told whether an engine has read it. Rejects with `RunEnded` if it is too late. */
export async function cancelRun(desk: Desk, id: string): Promise<Receipt> {
  if (!(await desk.cancel(id))) throw tooLateToCancel(id)
  return (await desk.mailOf(id)).some((mail) => open(mail)[0].type === "cancelled") ? "queued" : "taken"
}

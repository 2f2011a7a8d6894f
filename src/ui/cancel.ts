import type { Desk, Receipt } from "../engine/desk.js"
import type { Post } from "../engine/entries.js"
import { RunEnded } from "../runtime/errors.js"

/** Cancels for a person, who is told whether an engine has read it. Rejects with `RunEnded` if it is too late. */
export async function cancelRun(desk: Desk, id: string): Promise<Receipt> {
  if (!(await desk.cancel(id))) {
    throw new RunEnded(`It is too late to cancel run "${id}": it has ended, is rolling back or has reached its pivot.`)
  }
  return (await desk.mailOf(id)).some(({ text }) => (JSON.parse(text) as Post).type === "cancelled")
    ? "queued"
    : "taken"
}

import { type Desk, type Receipt, tooLateToCancel } from "../engine/desk.js"
import type { Post } from "../engine/entries.js"

/** Cancels for a person, who is told whether an engine has read it. Rejects with `RunEnded` if it is too late. */
export async function cancelRun(desk: Desk, id: string): Promise<Receipt> {
  if (!(await desk.cancel(id))) throw tooLateToCancel(id)
  return (await desk.mailOf(id)).some(({ text }) => (JSON.parse(text) as Post).type === "cancelled")
    ? "queued"
    : "taken"
}

import type { Ended } from "./entries.js"
import type { RunState } from "./store.js"
import type { RunNote } from "./summary.js"
import type { Tape } from "./tape/tape.js"

export type State = Pick<RunState, "status" | "note">

const RUNNING: State = { status: "running", note: "{}" }

/** What `list` shows of a run. `failure` is why it ended or, if it has not, what it keeps retrying after its pivot. */
export function stateOf(
  ending: Ended | undefined,
  failure: RunNote | undefined,
  tape: Tape | undefined,
  lacksKeys: boolean,
): State {
  if (failure !== undefined) return { status: ending?.status ?? "retrying", note: JSON.stringify(failure) }
  if (ending !== undefined) return { status: ending.status, note: "{}" }
  const isActive = !lacksKeys && (tape === undefined || tape.busy || tape.calls.waiting.size > 0)
  const rollingBack = tape?.run.rollingBack || undefined
  if (isActive && !rollingBack) return RUNNING
  const note: RunNote = { waitingFor: tape?.run.waiting?.waitingFor, queued: lacksKeys || undefined, rollingBack }
  return { status: isActive ? "running" : "waiting", note: JSON.stringify(note) }
}

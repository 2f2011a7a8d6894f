import type * as Context from "effect/Context"
import type { Values } from "../runtime/model.js"
import { ignore } from "../runtime/values.js"
import { decode } from "./codec.js"
import { endingOf, entriesOf, isRemedy } from "./entries.js"
import { open } from "./inbox.js"
import { outcomeOf } from "./outcomes.js"
import type { Registered } from "./registry.js"
import type { StoredRun } from "./store.js"
import { summaryOf } from "./summary.js"
import type { Keeper } from "./tape/keeper.js"
import { replay } from "./tape/replay.js"
import { Tape } from "./tape/tape.js"
import type { View } from "./watchers.js"

/** Where a run that is not in this process stands: its outcome or, with `paused`, the wait that it has reached. */
export async function viewOf(
  run: StoredRun,
  paused: boolean,
  flow: Registered | undefined,
  context: Context.Context<never>,
): Promise<View | undefined> {
  const entries = entriesOf(run.pages)
  const ending = endingOf(entries)
  if (ending !== undefined) {
    const goesOn = ending.status === "stuck" && run.mail.some((mail) => isRemedy(open(mail)[0]))
    return goesOn ? undefined : outcomeOf(ending, flow?.classes)
  }
  const { waitingFor } = summaryOf(run)
  if (!paused || waitingFor === undefined || run.mail.length > 0) return undefined
  const [begun] = entries
  if (flow === undefined) {
    return { status: "waiting", context: (begun?.type === "begun" && decode(begun.value)) as Values, waitingFor }
  }
  // The context is not stored, but follows from the log. A tape that never goes live tells its keeper nothing.
  const untilKeys = (): Promise<void> => new Promise(ignore)
  const tape = new Tape({} as Keeper, entries, { ...flow, id: run.id, context, untilKeys })
  try {
    return (await replay(tape)).length === 0 ? tape.run.waiting : undefined
  } finally {
    tape.stop()
  }
}

import type { IAsyncPropertyWithHooks } from "fast-check"
import { type Case, Check } from "./check.js"
import { readSettings } from "./settings.js"
import type { CheckOptions, CheckReport } from "./types.js"

export { CheckFailed, type Counterexample } from "./report.js"
export type * from "./types.js"
export type { Case }

/**
 * Runs a flow under every single fault, and then under combinations, on a virtual clock. It rejects with `CheckFailed`,
 * which reports the smallest case, if a rollback does not restore the snapshot, the invariant breaks, a run does not
 * end or gets stuck by its own doing, or a step is never reached. It rejects with `InvalidFlow` for a wrong option, a
 * missing service or a snapshot that is not plain data. What `setup`, `snapshot` or `teardown` throws is passed on.
 */
export async function checkFlow<In, Out, E, Snapshot = undefined, const Sent extends readonly unknown[] = []>(
  options: CheckOptions<In, Out, E, Snapshot, Sent>,
): Promise<CheckReport> {
  return new Check(readSettings("checkFlow", options)).run()
}

/**
 * The property behind `checkFlow`, for `fc.assert`. It fails with `CheckFailed`; a wrong option throws `InvalidFlow` at
 * once. Give the seed and the number of runs to fast-check, since `seed` and `runs` are not read. A property sees one
 * input at a time, so it cannot tell that a step was never reached.
 */
export function flowProperty<In, Out, E, Snapshot = undefined, const Sent extends readonly unknown[] = []>(
  options: CheckOptions<In, Out, E, Snapshot, Sent>,
): IAsyncPropertyWithHooks<[Case]> {
  return new Check(readSettings("flowProperty", options)).property
}

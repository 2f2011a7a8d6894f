import { isDeepStrictEqual } from "node:util"
import type { Intercept } from "../runtime/host.js"
import { isThenable } from "../runtime/pending.js"
import { ABSENT, clone, type Difference, differences } from "./snapshots.js"
import type { VirtualTime } from "./time.js"

/** Whether a step's changes to one place cancel out. Amounts are added up, since other steps change them in between. */
function cancelOut(changes: readonly Difference[]): boolean {
  const amount = (value: unknown): number => (value === ABSENT ? 0 : typeof value === "number" ? value : NaN)
  const sum = changes.reduce((total, { before, after }) => total + amount(after) - amount(before), 0)
  return Number.isNaN(sum) ? isDeepStrictEqual(changes[0]?.before, changes.at(-1)?.after) : Math.abs(sum) < 1e-9
}

const overlap = (a: string, b: string): boolean =>
  a === b || [".", "["].some((next) => a.startsWith(b + next) || b.startsWith(a + next))

/** Watches a replay of a failing trial, to see which step changed what. */
export class Blame {
  readonly #changes = new Map<string, Difference[]>()
  #latest: unknown
  #isAsync = false

  constructor(
    private readonly snapshot: () => unknown,
    private readonly time: VirtualTime,
    before: unknown,
  ) {
    this.#latest = before
  }

  readonly probe: Intercept = ({ facts: { step } }, perform, settle) => {
    perform((result) => this.#look(step, () => settle(result)))
    // An async function has often done its work by now, and before a sibling's begins.
    if (!this.#isAsync) this.#look(step, () => {})
  }

  #look(step: string, then: () => void): void {
    const note = (state: unknown): void => {
      const now = clone(state)
      this.#changes.set(step, [...(this.#changes.get(step) ?? []), ...differences(this.#latest, now)])
      this.#latest = now
      then()
    }
    const state = this.snapshot()
    if (isThenable(state)) {
      this.#isAsync = true
      this.time.awaits(Promise.resolve(state).then(note, then))
    } else note(state)
  }

  /** The steps that changed the snapshot where it differs in the end, and did not change it back. Newest first. */
  suspects(left: readonly Difference[]): string[] {
    const leftSomething = (changes: readonly Difference[]): boolean =>
      changes.some(
        ({ path }) =>
          left.some((difference) => overlap(difference.path, path)) &&
          !cancelOut(changes.filter((change) => change.path === path)),
      )
    return [...this.#changes]
      .filter(([, changes]) => leftSomething(changes))
      .map(([step]) => step)
      .toReversed()
  }
}

import { type Decided, type Entry, idOf, isRemedy, type Reopening } from "./entries.js"

type Of<Type> = Extract<Entry, { readonly type: Type }>

/** Whether the run moved because of this entry, so that the decisions after it are its own. */
const isInput = (entry: Entry): boolean =>
  ["done", "failed", "fired", "event", "cancelled", "retried", "resolved"].includes(entry.type) ||
  ("late" in entry && entry.late === true)

/** A run's log, made ready to be played again. */
export class History {
  /** The calls that began as soon as the run asked for them. */
  readonly starts = new Map<string, Entry>()
  readonly decisions = new Map<string, Decided>()
  readonly dues = new Map<string, number>()
  readonly folds = new Map<string, Of<"folded">>()
  /**
   * The entries that a remedy took back. A run that is stuck at or after its pivot goes on as if the failure had not
   * come: the call is still in flight, the deadline starts anew, and the spec is asked again.
   */
  readonly voided = new Set<Entry>()
  /** What followed from those, up to the remedy. It need not fit any more. */
  readonly stale = new Set<Entry>()
  /** The remedy that took each key back. */
  readonly remedies = new Map<string, Entry>()

  constructor(readonly entries: readonly Entry[]) {
    let stuck: { readonly at: number; readonly reopens: readonly Reopening[] } | undefined
    for (const [index, entry] of entries.entries()) {
      if (entry.type === "ended" && entry.way === "forward") stuck = { at: index, reopens: entry.reopens ?? [] }
      if (!isRemedy(entry) || stuck === undefined) continue
      const named = stuck.reopens.filter(({ step }) => entry.type !== "resolved" || step === entry.step)
      const keys = new Set(named.flatMap((reopening) => reopening.keys.map(idOf)))
      for (const key of keys) this.remedies.set(key, entry)
      this.#takeBack(keys, stuck.at)
      stuck = undefined
    }
    for (const entry of entries) {
      if (this.voided.has(entry)) continue
      if (entry.type === "started" && !entry.late) this.starts.set(idOf(entry), entry)
      else if (entry.type === "decided") this.decisions.set(idOf(entry), entry)
      else if (entry.type === "timer") this.dues.set(idOf(entry), entry.due)
      else if (entry.type === "folded") this.folds.set(`${entry.from} ${entry.step}`, entry)
    }
  }

  #takeBack(keys: ReadonlySet<string>, end: number): void {
    let isStale = false
    let inVoidedTurn = false
    for (const entry of this.entries.slice(0, end)) {
      const named = "nth" in entry && entry.type !== "started" && keys.has(idOf(entry))
      if (isInput(entry)) inVoidedTurn = named
      if (named || (inVoidedTurn && (entry.type === "decided" || entry.type === "timer"))) this.voided.add(entry)
      isStale ||= named
      if (isStale) this.stale.add(entry)
    }
  }
}

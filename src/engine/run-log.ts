import { type Fold, isInFold } from "../runtime/recorder.js"
import { entryOf, type Fact, lineOf, linesOf } from "./entries.js"
import { MAX_LOG_ENTRIES, MAX_LOG_SIZE } from "./limits.js"
import type { State } from "./state.js"
import type { RunOrigin, StoredRun, Write } from "./store.js"

/** The lines that are left once a fold's turns, and any fold that it extends, are dropped. */
export function withoutFold(lines: readonly string[], fold: Fold): string[] {
  const inTurn = JSON.stringify(fold.step).slice(0, -1)
  return lines.filter((line) => {
    if (!line.includes(inTurn)) return true
    const entry = entryOf(line)
    if (entry.type === "folded" && entry.step === fold.step) return entry.from !== fold.from
    return !("step" in entry && isInFold(fold, entry.step))
  })
}

export interface LogOwner {
  readonly id: string
  /** Read as late as can be, so that one page carries all that has happened by then. */
  state(): State
  /** The log has something to write. */
  wantWrite(): void
}

/** One run's log in memory, and how much of it the store has. It has one page at most on its way there. */
export class RunLog {
  /** How many entries it has. */
  length = 0
  #size = 0
  /** What has gone to the store. A page takes a third of the memory of its lines. */
  #pages: string[] = []
  #unsent: string[] = []
  #page = 0
  #state: State | undefined = undefined
  #dirty = false
  #isAbandoned = false
  #losers: Set<() => void> | undefined = undefined
  #replaces = false
  #taken: string[] | undefined = undefined
  #wakeAt: number | undefined = undefined
  #waiting: (() => void)[] = []
  /** Those who wait for the page that is on its way. */
  #inFlight: (() => void)[] | undefined = undefined

  constructor(
    private readonly owner: LogOwner,
    private readonly origin?: RunOrigin,
  ) {}

  get lines(): string[] {
    return linesOf(this.#pages).concat(this.#unsent)
  }

  get full(): boolean {
    return this.length > MAX_LOG_ENTRIES || this.#size > MAX_LOG_SIZE
  }

  /** How much mail it has taken that the store still holds, and is not yet being told to drop. */
  get mailInHand(): number {
    return this.#taken?.length ?? 0
  }

  get isStored(): boolean {
    return !this.#dirty && this.#inFlight === undefined
  }

  /** Takes up a stored log, and gives its lines. */
  restore(stored: StoredRun): string[] {
    this.#pages = [...stored.pages]
    this.#page = stored.nextPage
    this.#state = { status: stored.status, note: stored.note }
    return this.#counted(this.lines)
  }

  #counted(lines: string[]): string[] {
    this.length = lines.length
    this.#size = lines.reduce((size, line) => size + line.length, 0)
    return lines
  }

  append(fact: Fact, at: number = Date.now()): void {
    const line = lineOf(fact, at)
    this.#unsent.push(line)
    this.length++
    this.#size += line.length
    this.#touch()
  }

  forget(fold: Fold): void {
    this.#unsent = this.#counted(withoutFold(this.lines, fold))
    this.#pages = []
    this.#replaces = true
  }

  take(mail: string): void {
    ;(this.#taken ??= []).push(mail)
    this.#touch()
  }

  release(wakeAt: number): void {
    this.#wakeAt = wakeAt
    this.#touch()
  }

  /** Writes the run's state, if it has changed with no entry to say so. */
  refresh(): void {
    if (!this.#dirty && this.#isNew(this.owner.state())) this.#touch()
  }

  #isNew({ status, note }: State): boolean {
    return status !== this.#state?.status || note !== this.#state.note
  }

  #touch(): void {
    if (this.#dirty) return
    this.#dirty = true
    if (this.#inFlight === undefined) this.owner.wantWrite()
  }

  /** For a run that has left. */
  discard(): void {
    this.#pages = []
  }

  /** Nothing more of it will be stored. */
  abandon(): void {
    this.#isAbandoned = true
    for (const lost of this.#losers ?? []) lost()
  }

  whenStored(proceed: () => void, lost?: () => void): void {
    if (lost !== undefined && !this.isStored) {
      if (this.#isAbandoned) return lost()
      const losers = (this.#losers ??= new Set()).add(lost)
      return this.whenStored(() => losers.delete(lost) && proceed())
    }
    if (this.#dirty) this.#waiting.push(proceed)
    else if (this.#inFlight === undefined) proceed()
    else this.#inFlight.push(proceed)
  }

  nextWrite(now: number): Write {
    const state = this.owner.state()
    const text = this.#unsent.join("\n")
    const write: Write = {
      run: this.owner.id,
      page: this.#page++,
      text,
      origin: this.#page === 1 ? this.origin : undefined,
      state:
        this.#isNew(state) || this.#wakeAt !== undefined
          ? { status: state.status, note: state.note, updatedAt: now }
          : undefined,
      replaces: this.#replaces,
      taken: this.#taken,
      wakeAt: this.#wakeAt,
    }
    this.#state = state
    this.#pages.push(text)
    this.#unsent = []
    this.#dirty = this.#replaces = false
    this.#taken = undefined
    this.#inFlight = this.#waiting
    this.#waiting = []
    return write
  }

  stored(): void {
    const waiting = this.#inFlight!
    this.#inFlight = undefined
    if (this.#dirty) this.owner.wantWrite()
    for (const proceed of waiting) proceed()
  }
}

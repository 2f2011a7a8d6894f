import { type Fold, isInFold } from "../runtime/recorder.js"
import { entryOf, type Fact, lineOf } from "./entries.js"
import { MAX_LOG_ENTRIES, MAX_LOG_SIZE } from "./limits.js"
import type { State } from "./state.js"
import type { RunOrigin, Write } from "./store.js"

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
  lines: string[] = []
  size = 0
  #page = 0
  #sent = 0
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

  get full(): boolean {
    return this.lines.length > MAX_LOG_ENTRIES || this.size > MAX_LOG_SIZE
  }

  /** How much mail it has taken that the store still holds, and is not yet being told to drop. */
  get mailInHand(): number {
    return this.#taken?.length ?? 0
  }

  get isStored(): boolean {
    return !this.#dirty && this.#inFlight === undefined
  }

  restore(lines: string[], nextPage: number, state: State): void {
    this.#hold(lines)
    this.#sent = lines.length
    this.#page = nextPage
    this.#state = state
  }

  #hold(lines: string[]): void {
    this.lines = lines
    this.size = lines.reduce((size, line) => size + line.length, 0)
  }

  append(fact: Fact, at: number = Date.now()): void {
    const line = lineOf(fact, at)
    this.lines.push(line)
    this.size += line.length
    this.#touch()
  }

  forget(fold: Fold): void {
    this.#hold(withoutFold(this.lines, fold))
    this.#sent = 0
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
    const write: Write = {
      run: this.owner.id,
      page: this.#page++,
      text: this.lines.slice(this.#sent).join("\n"),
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
    this.#sent = this.lines.length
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

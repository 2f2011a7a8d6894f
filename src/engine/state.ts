import type { Values } from "../runtime/model.js"
import type { Outcome } from "../types/outcome.js"
import { type Ended, endingOf, type Entry } from "./entries.js"
import type { RunState } from "./store.js"
import { noteOfFailure, type RunNote } from "./summary.js"
import type { Retrying } from "./tape/keeper.js"
import type { Tape } from "./tape/tape.js"

export type State = Pick<RunState, "status" | "note">

const RUNNING: State = { status: "running", note: "{}" }

/** How one run has ended or what it keeps retrying, and from that what `list` shows of it. */
export class Standing {
  ending: Ended | undefined = undefined
  /** Why it ended or, if it has not, what it keeps retrying after its pivot. */
  #failure: RunNote | undefined = undefined

  restore(entries: readonly Entry[], { status, note }: State): void {
    this.ending = endingOf(entries)
    if (this.ending !== undefined || status === "retrying") this.#failure = JSON.parse(note) as RunNote
  }

  ended(fact: Ended, outcome: Outcome<Values>): void {
    this.ending = fact
    this.#failure = outcome.status === "committed" ? undefined : noteOfFailure(outcome.failedAt, outcome.error)
  }

  reopened(): void {
    this.ending = this.#failure = undefined
  }

  retrying({ phase, step, error, attempt }: Retrying, tape: Tape | undefined): void {
    if (phase === "run" && tape?.run.pivot === "done") this.#failure = { ...noteOfFailure(step, error), attempt }
  }

  /** A call has given its result. One in another branch does not end the retries. */
  succeeded(step: string, tape: Tape | undefined): void {
    if (this.ending !== undefined || this.#failure === undefined) return
    const { failedAt } = this.#failure
    if (step === failedAt || !tape?.timers.isPausing(failedAt)) this.#failure = undefined
  }

  /** No call is in flight. If none is to come either, a block has taken the failure. */
  rested({ calls, timers }: Tape): void {
    if (this.ending !== undefined || this.#failure === undefined) return
    if (calls.waiting.size === 0 && !timers.isPausing(this.#failure.failedAt)) this.#failure = undefined
  }

  stateWith(tape: Tape | undefined, lacksKeys: boolean): State {
    const { ending } = this
    const failure = this.#failure
    if (ending !== undefined) return { status: ending.status, note: failure ? JSON.stringify(failure) : "{}" }
    // Another branch may wait meanwhile, and other processes learn that only from the note.
    if (failure !== undefined)
      return { status: "retrying", note: JSON.stringify({ ...failure, waitingFor: tape?.run.waiting?.waitingFor }) }
    const isActive = !lacksKeys && (tape === undefined || tape.busy || tape.calls.waiting.size > 0)
    const rollingBack = tape?.run.rollingBack || undefined
    if (isActive && !rollingBack) return RUNNING
    const note: RunNote = { waitingFor: tape?.run.waiting?.waitingFor, queued: lacksKeys || undefined, rollingBack }
    return { status: isActive ? "running" : "waiting", note: JSON.stringify(note) }
  }
}

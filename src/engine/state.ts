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
  succeeded(tape: Tape | undefined): void {
    if (this.ending !== undefined || this.#failure === undefined) return
    if (!tape?.timers.isPausing(this.#failure.failedAt)) this.#failure = undefined
  }

  stateWith(tape: Tape | undefined, lacksKeys: boolean): State {
    const { ending } = this
    const failure = this.#failure
    if (failure !== undefined) return { status: ending?.status ?? "retrying", note: JSON.stringify(failure) }
    if (ending !== undefined) return { status: ending.status, note: "{}" }
    const isActive = !lacksKeys && (tape === undefined || tape.busy || tape.calls.waiting.size > 0)
    const rollingBack = tape?.run.rollingBack || undefined
    if (isActive && !rollingBack) return RUNNING
    const note: RunNote = { waitingFor: tape?.run.waiting?.waitingFor, queued: lacksKeys || undefined, rollingBack }
    return { status: isActive ? "running" : "waiting", note: JSON.stringify(note) }
  }
}

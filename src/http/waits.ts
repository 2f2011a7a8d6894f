import { clearInterval, clearTimeout, setInterval, setTimeout } from "node:timers"
import type { Desk } from "../engine/desk.js"
import type { Handle } from "../runtime/handle.js"
import { hasOutcome } from "./run-body.js"

/** An engine keeps whoever asks for an outcome until the run ends, which may be never. Further runs are polled. */
export const MAX_WATCHED = 1_000
const POLL = 250

type Wake = () => void

/** The requests that wait for an outcome. Those for one run share one watcher. */
export class Waits {
  readonly #watched = new Map<string, Set<Wake>>()
  readonly #all = new Set<Wake>()

  constructor(
    private readonly desk: () => Desk,
    private readonly stopping: AbortSignal | undefined,
  ) {
    stopping?.addEventListener("abort", () => this.#all.forEach((wake) => wake()), { once: true })
  }

  /** Resolves when the run has an outcome, the time is up, the client leaves or the engine closes. */
  until(run: Pick<Handle, "id" | "outcome">, millis: number, left: AbortSignal): Promise<void> {
    if (left.aborted || this.stopping?.aborted) return Promise.resolve()
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer)
        forget()
        this.#all.delete(wake)
        left.removeEventListener("abort", wake)
        resolve()
      }
      const timer = setTimeout(wake, millis)
      const forget = this.#watch(run, wake) ?? this.#poll(run.id, wake)
      this.#all.add(wake)
      left.addEventListener("abort", wake)
    })
  }

  #watch(run: Pick<Handle, "id" | "outcome">, wake: Wake): (() => void) | undefined {
    const { id } = run
    if (!this.#watched.has(id)) {
      if (this.#watched.size >= MAX_WATCHED) return undefined
      this.#watched.set(id, new Set())
      const ended = this.#ended.bind(this, id)
      run.outcome.then(ended, ended)
    }
    const wakes = this.#watched.get(id)!.add(wake)
    return () => void wakes.delete(wake)
  }

  #ended(id: string): void {
    this.#watched.get(id)!.forEach((wake) => wake())
    this.#watched.delete(id)
  }

  #poll(id: string, wake: Wake): () => void {
    const look = async (): Promise<void> => {
      const run = await this.desk().find(id)
      if (run === undefined || hasOutcome(run.status)) wake()
    }
    let looking: Promise<unknown> | undefined
    const timer = setInterval(() => {
      looking ??= look()
        .catch(wake)
        .finally(() => (looking = undefined))
    }, POLL)
    return () => clearInterval(timer)
  }
}

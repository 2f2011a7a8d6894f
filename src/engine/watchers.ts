import { Closed } from "../runtime/errors.js"
import type { Values } from "../runtime/model.js"
import { ignore } from "../runtime/values.js"
import type { Outcome, Waiting } from "../types/outcome.js"
import type { Link } from "./link.js"
import { isFinal } from "./summary.js"

export type View = Outcome<Values> | Waiting<Values>

/** How many awaited runs one query asks after. An engine that is alone will mostly end them itself. */
const POLLED_ALONE = 100
const POLLED = 2_000

interface Watcher {
  /** Whether a wait will do, as well as an outcome. */
  readonly paused: boolean
  resolve(view: View): void
  reject(error: unknown): void
}

export interface Lookout {
  /** Whether the run is in this process, and will announce itself. */
  isHere(run: string): boolean
  /** Nothing, if it is on the move. */
  look(run: string, paused: boolean): Promise<View | undefined> | View | undefined
}

const unfinished = (run: string): Closed =>
  new Closed(`The engine was closed before it had the outcome of run "${run}". The run is stored: ask another engine.`)

/** Those who await a run. One query a tick serves all whose runs are elsewhere. */
export class Watchers {
  readonly #byRun = new Map<string, Watcher[]>()
  /** Goes round them all. */
  #cursor = this.#byRun.keys()
  #isPolling = false
  #isClosed = false

  constructor(
    private readonly link: Link,
    private readonly lookout: Lookout,
  ) {}

  has(run: string): boolean {
    return this.#byRun.has(run)
  }

  /** `isFollowed`: the run has only just started, and someone will say when it ends. */
  watch(run: string, paused: boolean, isFollowed = false): Promise<View> {
    if (this.#isClosed) return Promise.reject(unfinished(run))
    return new Promise((resolve, reject) => {
      const watchers = this.#byRun.get(run)
      if (watchers === undefined) this.#byRun.set(run, [{ paused, resolve, reject }])
      else watchers.push({ paused, resolve, reject })
      if (!isFollowed) void this.#look(run, paused)
    })
  }

  /** The run may have ended elsewhere. */
  lookAgain(run: string): void {
    if (this.has(run)) void this.#look(run, false)
  }

  #look(run: string, paused: boolean): Promise<void> | void {
    const seen = this.lookout.look(run, paused)
    if (!(seen instanceof Promise)) return this.announce(run, seen)
    return seen.then(
      (view) => this.announce(run, view),
      (error: unknown) => this.#reject(run, error),
    )
  }

  announce(run: string, view: View | undefined): void {
    const watchers = this.#byRun.get(run)
    if (watchers === undefined || view === undefined) return
    const rest: Watcher[] = []
    // Emptied, since the Map may keep the array alive long after it is deleted.
    for (const watcher of watchers.splice(0)) {
      if (watcher.paused || view.status !== "waiting") watcher.resolve(view)
      else rest.push(watcher)
    }
    if (rest.length === 0) this.#byRun.delete(run)
    else this.#byRun.set(run, rest)
  }

  #reject(run: string, error: unknown): void {
    for (const watcher of this.#byRun.get(run) ?? []) watcher.reject(error)
    this.#byRun.delete(run)
  }

  poll(hasCompany: boolean): void {
    if (this.#isPolling) return
    const ids: string[] = []
    for (let left = Math.min(this.#byRun.size, hasCompany ? POLLED : POLLED_ALONE); left > 0; left--) {
      const id = this.#cursor.next().value ?? (this.#cursor = this.#byRun.keys()).next().value!
      if (!this.lookout.isHere(id)) ids.push(id)
    }
    if (ids.length === 0) return
    this.#isPolling = true
    void this.#ask(ids)
      .catch(ignore)
      .then(() => (this.#isPolling = false))
  }

  async #ask(ids: readonly string[]): Promise<void> {
    const records = await this.link.store.list({ ids, limit: ids.length })
    const statuses = new Map(records.map(({ id, status }) => [id, status]))
    const looks = ids.map(async (id) => {
      const status = statuses.get(id)
      const paused = this.#byRun.get(id)?.some((watcher) => watcher.paused)
      const mayDo = status === undefined || status === "stuck" || isFinal(status) || paused
      if (paused !== undefined && mayDo) await this.#look(id, paused)
    })
    await Promise.all(looks)
  }

  close(isLost?: (run: string) => boolean): void {
    this.#isClosed ||= isLost === undefined
    for (const run of this.#byRun.keys()) if (isLost?.(run) ?? true) this.#reject(run, unfinished(run))
  }
}

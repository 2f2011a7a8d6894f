import { Closed } from "../runtime/errors.js"
import type { Handle } from "../runtime/handle.js"
import type { Values } from "../runtime/model.js"
import { ignore } from "../runtime/values.js"
import type { Outcome } from "../types/outcome.js"
import type { Application } from "./application.js"
import type { Desk } from "./desk.js"
import type { Resident } from "./resident.js"
import type { Router } from "./router.js"
import { isFinal } from "./summary.js"
import type { View, Watchers } from "./watchers.js"

/** The engine, as its handles see it. */
interface Counter {
  readonly desk: Desk
  readonly watchers: Watchers
  readonly router: Router | undefined
  resident(run: string): Resident | undefined
  send(run: string, ...event: Parameters<Handle["send"]>): Promise<void>
  cancel(run: string): Promise<boolean>
}

/** What the process that started a run knows of it. */
export interface Kept {
  /** If it ended in this process, with its errors as they were thrown. */
  outcome?: Outcome<Values>
  /** If another runner took its start. */
  sent?: Pick<Application, "flow" | "shard">
}

/** Rule 31: an outcome that nobody awaits is no unhandled rejection when the engine closes. Any other error is. */
export function quietIfClosed<A>(promise: Promise<A>): Promise<A> {
  const quiet: Promise<A> = promise.catch((error: unknown) => {
    if (error instanceof Closed) quiet.catch(ignore)
    throw error
  })
  return quiet
}

/** Makes the handles of durable runs, wherever those are. */
export class Handles {
  constructor(private readonly counter: Counter) {}

  of(id: string, kept: Kept = {}): Handle {
    const watch = (): Promise<Outcome<Values>> => this.#watch(id, kept)
    let outcome: Promise<Outcome<Values>> | undefined
    return {
      id,
      // Only when it is asked for, so that a run which nobody awaits costs nothing.
      get outcome() {
        if (outcome !== undefined) return outcome
        outcome = kept.outcome ? Promise.resolve(kept.outcome) : watch()
        outcome.catch(ignore)
        return outcome
      },
      untilPaused: () => quietIfClosed(this.#untilPaused(id, kept)),
      send: (event, payload, options) => this.counter.send(id, event, payload, options),
      cancel: () => this.counter.cancel(id),
    }
  }

  #watch(id: string, { sent }: Kept): Promise<Outcome<Values>> {
    const isElsewhere = this.counter.resident(id) === undefined
    const watching = this.counter.watchers.watch(id, false, isElsewhere && sent !== undefined)
    if (isElsewhere) this.counter.router?.follow(id, sent?.shard, sent?.flow)
    return watching as Promise<Outcome<Values>>
  }

  async #untilPaused(id: string, { outcome }: Kept): Promise<View> {
    if (outcome !== undefined && isFinal(outcome.status)) return outcome
    await this.counter.desk.sending.after(id)
    await this.counter.resident(id)?.checkMail()
    return this.counter.watchers.watch(id, true)
  }
}

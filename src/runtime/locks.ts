import { Queue, type Ticket } from "./queue.js"

/** One run's place in the queue of each of its keys. */
export interface Claim {
  /** Missing if the keys were free. Through a promise, a run goes on in its own async context and on a flat stack. */
  readonly granted: Promise<void> | undefined
  /** Gives the keys up, or leaves the queues. */
  release(): void
}

interface Claimant {
  /** In how many queues somebody is ahead. */
  behind: number
  grant: (() => void) | undefined
}

/**
 * Rule 16. A run joins the queues of all its keys at once and holds them when it heads them all. Any two runs then
 * stand in the same order in every queue, so they cannot deadlock.
 */
export class Locks {
  readonly #queues = new Map<string, Queue<Claimant>>()

  claim(keys: readonly string[]): Claim {
    const claimant: Claimant = { behind: 0, grant: undefined }
    const tickets = keys.map((key) => {
      let queue = this.#queues.get(key)
      if (queue === undefined) this.#queues.set(key, (queue = new Queue()))
      else claimant.behind++
      return queue.push(claimant)
    })
    return {
      granted: claimant.behind === 0 ? undefined : new Promise((grant) => (claimant.grant = grant)),
      release: () => keys.forEach((key, index) => this.#leave(key, tickets[index]!)),
    }
  }

  #leave(key: string, ticket: Ticket<Claimant>): void {
    const queue = this.#queues.get(key)!
    const wasFirst = queue.first === ticket.value
    queue.remove(ticket)
    const next = queue.first
    if (next === undefined) this.#queues.delete(key)
    else if (wasFirst && --next.behind === 0) next.grant?.()
  }
}

/** Shared by every flow in the process. */
export const PROCESS_LOCKS: Locks = new Locks()

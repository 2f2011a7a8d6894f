import type { Values } from "./model.js"
import { Queue } from "./queue.js"
import type { Parser } from "./schema.js"

export interface EventCode {
  readonly name: string
  readonly parse: Parser | undefined
}

export interface AwaitedEvent extends EventCode {
  /** Whether a wait merges its payload into the context, having no `into`. */
  readonly merged: boolean
}

export interface Letter {
  readonly payload: unknown
  /** No wait for it was known when it came, so the schema of the one that takes it has yet to read it. */
  readonly unread?: true | undefined
}

export interface Waiter {
  readonly event: string
  readonly context: Values
  deliver(letter: Letter): void
}

interface Slot {
  readonly letters: Queue<Letter>
  readonly waiters: Queue<Waiter>
  awaited?: AwaitedEvent
}

/** The events sent to one run, and its waits (rule 15). */
export class Mailbox {
  readonly #slots = new Map<string, Slot>()
  readonly #ids = new Set<string>()
  /** Told when a wait begins. */
  onWait: (() => void) | undefined = undefined

  get firstWaiter(): Waiter | undefined {
    for (const { waiters } of this.#slots.values()) if (waiters.first !== undefined) return waiters.first
    return undefined
  }

  /** Learns of the waits in a flow that a generator runs, which the run's program cannot list. */
  expect(events: ReadonlyMap<string, AwaitedEvent>): void {
    for (const [name, event] of events) this.#slot(name).awaited = event
  }

  expected(name: string): AwaitedEvent | undefined {
    return this.#slots.get(name)?.awaited
  }

  hasSeen(id: string | undefined): boolean {
    return id !== undefined && this.#ids.has(id)
  }

  post(event: string, letter: Letter, id: string | undefined): void {
    if (id !== undefined) this.#ids.add(id)
    const { letters, waiters } = this.#slot(event)
    const waiter = waiters.shift()
    if (waiter === undefined) letters.push(letter)
    else waiter.deliver(letter)
  }

  take(event: string): Letter | undefined {
    return this.#slot(event).letters.shift()
  }

  /** Returns the way to stop waiting. */
  enlist(waiter: Waiter): () => void {
    const { waiters } = this.#slot(waiter.event)
    const ticket = waiters.push(waiter)
    this.onWait?.()
    return () => waiters.remove(ticket)
  }

  #slot(event: string): Slot {
    let slot = this.#slots.get(event)
    if (slot === undefined) this.#slots.set(event, (slot = { letters: new Queue(), waiters: new Queue() }))
    return slot
  }
}

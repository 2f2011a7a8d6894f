import { InvalidInput } from "../runtime/errors.js"
import type { AwaitedEvent } from "../runtime/mailbox.js"
import { readLate } from "../runtime/payload.js"
import { decode } from "./codec.js"
import { encodeGiven } from "./desk.js"
import type { Entry, Hint, Message, Post } from "./entries.js"
import type { Mail } from "./store.js"

type SentEvent = Extract<Message, { readonly type: "event" }>

/** What one run has been sent. Mail can come twice, and so can an event with an id (rule 15). */
export class Inbox {
  readonly #mail = new Set<string>()
  readonly #events = new Set<string>()

  constructor(entries: readonly Entry[]) {
    for (const entry of entries) {
      if ("mail" in entry && entry.mail !== undefined) this.#mail.add(entry.mail)
      if (entry.type === "event" && entry.id !== undefined) this.#events.add(entry.id)
    }
  }

  has({ id }: Mail): boolean {
    return this.#mail.has(id)
  }

  add({ id }: Mail): void {
    this.#mail.add(id)
  }

  /** The event as its wait will get it, the refusal, or nothing for a repeat. */
  async check(event: SentEvent, awaited: AwaitedEvent | undefined): Promise<SentEvent | InvalidInput | undefined> {
    const { name, id } = event
    if (id !== undefined && this.#events.has(id)) return undefined
    const parsed = awaited && (await readLate(awaited, decode(event.value)))
    if (parsed instanceof InvalidInput) return parsed
    try {
      const read = parsed ? { value: encodeGiven(`The payload of "${name}"`, parsed.value) } : { unread: true as const }
      if (id !== undefined) this.#events.add(id)
      return { ...event, ...read }
    } catch (error) {
      return error as InvalidInput
    }
  }
}

/** A message, marked with the mail that brought it, and when it was sent. */
export function open({ id, text }: Mail): [message: Message | Hint, at: number] {
  const { at, ...message } = JSON.parse(text) as Post
  return [{ ...message, mail: id } as Message, at]
}

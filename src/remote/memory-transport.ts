import { setImmediate, setTimeout } from "node:timers"
import { Queue } from "../runtime/queue.js"
import { ignore } from "../runtime/values.js"
import type { Address, Incoming, Receive, Subscription, Transport, TransportConnection } from "../wire/transport.js"

const PAUSE_AFTER_FAILURE = 100

/** A transport within one process. */
export interface MemoryTransport extends Transport {
  /** The messages that could not be read, oldest first. */
  readonly setAside: readonly { readonly body: string; readonly reason: string }[]
  /** Puts any message in a service's queue, as a program without txgen would. Nothing is checked until it is read. */
  publish(
    queue: string,
    message: { readonly body: string | Uint8Array; readonly type?: string; readonly id?: string },
  ): void
}

interface Consumer {
  readonly prefetch: number
  readonly receive: Receive
  readonly inHand: Map<{ readonly message: Incoming }, Promise<void>>
}

class Channel {
  readonly consumers = new Set<Consumer>()
  readonly #messages = new Queue<Incoming>()
  #isDue = false

  constructor(private readonly setAside: (message: Incoming, reason: string) => void) {}

  add(message: Incoming): void {
    this.#messages.push(message)
    this.soon()
  }

  soon(): void {
    if (this.#isDue) return
    this.#isDue = true
    setImmediate(() => {
      this.#isDue = false
      // A set visits again what is put back, so the consumers take turns.
      for (const consumer of this.consumers) {
        if (this.#messages.first === undefined) return
        if (consumer.inHand.size >= consumer.prefetch) continue
        this.consumers.delete(consumer)
        this.consumers.add(consumer)
        this.#deliver(consumer, this.#messages.shift()!)
      }
    })
  }

  #deliver({ inHand, receive }: Consumer, message: Incoming): void {
    const delivery = { message }
    const handle = async (): Promise<void> => {
      try {
        const verdict = await Promise.resolve(message).then(receive)
        if (inHand.delete(delivery) && verdict !== undefined) this.setAside(message, verdict.setAside)
      } catch {
        if (inHand.delete(delivery)) setTimeout(() => this.add(message), PAUSE_AFTER_FAILURE)
      }
      this.soon()
    }
    inHand.set(delivery, handle())
  }
}

/**
 * A transport that lasts as long as this value. Give the same one to an engine and its workers. If the process dies,
 * its messages are lost.
 */
export function memoryTransport(): MemoryTransport {
  const setAside: { body: string; reason: string }[] = []
  const channels = new Map<string, Channel>()

  function channelOf(address: Address): Channel {
    const name = address.channel === "requests" ? address.queue : `${address.queue} ${address.reader}`
    const keep = ({ body }: Incoming, reason: string): void =>
      void setAside.push({ body: Buffer.from(body).toString(), reason })
    return channels.get(name) ?? channels.set(name, new Channel(keep)).get(name)!
  }

  function connect(): TransportConnection {
    const own = new Map<Consumer, Channel>()
    let isClosed = false
    const checkOpen = (): void => {
      if (isClosed) throw new Error("The transport is closed.")
    }
    return {
      async publish(address, { body }) {
        checkOpen()
        channelOf(address).add({ body: Buffer.from(body) })
      },
      async subscribe(address, prefetch, receive): Promise<Subscription> {
        checkOpen()
        const channel = channelOf(address)
        const consumer: Consumer = { prefetch, receive, inHand: new Map() }
        own.set(consumer, channel)
        channel.consumers.add(consumer)
        channel.soon()
        return {
          close() {
            channel.consumers.delete(consumer)
            return Promise.all(consumer.inHand.values()).then(ignore)
          },
        }
      },
      async close() {
        isClosed = true
        for (const [consumer, channel] of own) {
          channel.consumers.delete(consumer)
          for (const { message } of consumer.inHand.keys()) channel.add(message)
          consumer.inHand.clear()
        }
      },
    }
  }

  return {
    setAside,
    publish: (queue, { body, type, id }) =>
      channelOf({ service: queue, queue, channel: "requests" }).add({ body: Buffer.from(body), type, id }),
    open: async () => connect(),
  }
}

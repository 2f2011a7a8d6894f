import { setMaxListeners } from "node:events"
import { setTimeout as sleep } from "node:timers/promises"
import type { Channel, Message, Options } from "amqplib"
import { ignore } from "../../runtime/values.js"
import type { Receive } from "../../wire/transport.js"
import type { Warn } from "../../wire/warnings.js"
import { closedError, deadLettersOf, PAUSE_MILLIS, REASON_HEADER, shortened } from "../common.js"
import { Hand } from "../hand.js"
import { type Line, politely } from "./line.js"
import { type Publisher, Unwritable } from "./publisher.js"

const MAX_PREFETCH = 65_535
const FIRST_RETRY_MILLIS = 50
const LAST_RETRY_MILLIS = 2000

interface Parts {
  readonly line: Line
  readonly publisher: Publisher
  readonly warn: Warn
  readonly queue: string
  readonly prefetch: number
  readonly receive: Receive
}

interface Delivery {
  readonly channel: Channel
  readonly message: Message
}

/** A subscription, over one channel after another. */
export class Consumer {
  readonly #hand: Hand<Delivery>
  readonly #stopped = new AbortController()
  #channel: Channel | undefined
  #tag = ""
  #closing: Promise<void> | undefined

  constructor(private readonly parts: Parts) {
    // The broker's own limit forgets the messages that are still at work from a lost channel.
    this.#hand = new Hand(parts.prefetch, (delivery) => this.#handle(delivery))
    setMaxListeners(0, this.#stopped.signal)
  }

  async start(): Promise<void> {
    const { line, queue, prefetch, warn } = this.parts
    const session = await line.session()
    await session.declare(queue)
    const channel = await session.ask(session.model.createChannel())
    let isAttached = false
    let isOver = false
    const onEnd = (): void => {
      if (isOver) return
      isOver = true
      if (this.#channel === channel) this.#channel = undefined
      if (isAttached) void this.#reattach()
    }
    channel.on("close", onEnd)
    channel.on("error", (cause) => isAttached && warn(`RabbitMQ closed txgen's channel for "${queue}"`, cause))
    const onMessage = (message: Message | null): void => {
      if (message !== null) return this.#hand.add({ channel, message })
      warn(`RabbitMQ ended txgen's subscription to "${queue}", as when a queue is deleted`, undefined)
      onEnd()
      void politely(channel.close())
    }
    try {
      await session.ask(channel.prefetch(Math.min(prefetch, MAX_PREFETCH)))
      if (this.#hand.isStopped) throw closedError()
      this.#channel = channel
      this.#tag = (await session.ask(channel.consume(queue, onMessage))).consumerTag
      if (isOver) throw new Error(`The subscription to "${queue}" ended as it began.`)
      isAttached = true
    } catch (error) {
      onEnd()
      await politely(channel.close())
      throw error
    }
  }

  async #reattach(): Promise<void> {
    let hasWarned = false
    for (let pause = FIRST_RETRY_MILLIS; ; pause = Math.min(pause * 2, LAST_RETRY_MILLIS)) {
      await this.#pause(pause)
      if (this.#hand.isStopped) return
      try {
        return await this.start()
      } catch (cause) {
        if (hasWarned || pause < LAST_RETRY_MILLIS || this.#hand.isStopped) continue
        hasWarned = true
        this.parts.warn(`txgen cannot subscribe to "${this.parts.queue}" again yet, and keeps trying`, cause)
      }
    }
  }

  #pause(millis: number): Promise<void> {
    return sleep(millis, undefined, { signal: this.#stopped.signal }).catch(ignore)
  }

  async #handle(delivery: Delivery): Promise<void> {
    const { channel, message } = delivery
    if (channel !== this.#channel) return
    const { queue, receive, warn } = this.parts
    const { type, correlationId: id } = message.properties as { type?: string; correlationId?: string }
    const header: unknown = message.properties.headers?.traceparent
    const traceparent = typeof header === "string" ? header : undefined
    let verdict: Awaited<ReturnType<Receive>>
    try {
      verdict = await receive({ body: message.content, type, id, traceparent })
      if (verdict !== undefined && channel === this.#channel) {
        await this.#copy(message, deadLettersOf(queue), { [REASON_HEADER]: shortened(verdict.setAside) })
      }
    } catch (cause) {
      if (verdict !== undefined) warn(`txgen could not set aside a message of "${queue}", and will try again`, cause)
      return this.#putBack(delivery)
    }
    this.#settle(delivery, true)
  }

  /** At the back of the queue. A nack would put it first, to block the rest, and count towards a delivery limit. */
  async #putBack(delivery: Delivery): Promise<void> {
    await this.#pause(PAUSE_MILLIS)
    if (delivery.channel !== this.#channel || this.#hand.isStopped) return
    await this.#copy(delivery.message, this.parts.queue, {}).then(
      () => this.#settle(delivery, true),
      () => this.#settle(delivery, false),
    )
  }

  #settle({ channel, message }: Delivery, isDone: boolean): void {
    if (channel !== this.#channel) return
    try {
      if (isDone) channel.ack(message)
      else channel.nack(message)
    } catch {
      // The channel is closing, so the message will come again.
    }
  }

  async #copy({ content, properties }: Message, queue: string, added: object): Promise<void> {
    const { userId, expiration, headers: { CC, BCC: _, ...headers } = {}, ...kept } = properties
    // The broker would act on these: refuse the copy, let it expire, or send it to more queues.
    const moved = { "txgen-user-id": userId, "txgen-expiration": expiration, "txgen-cc": CC }
    const defined = Object.fromEntries(Object.entries(moved).filter(([, value]) => value !== undefined))
    // The client can read properties that it cannot write.
    const choices: Options.Publish[] = [
      { ...kept, headers: { ...headers, ...defined, ...added } },
      { ...kept, headers: added },
      { headers: added },
    ]
    for (const choice of choices) {
      try {
        return await this.parts.publisher.send(queue, content, { ...choice, mandatory: true, persistent: true })
      } catch (error) {
        if (!(error instanceof Unwritable) || choice === choices.at(-1)) throw error
      }
    }
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#drain())
  }

  async #drain(): Promise<void> {
    const drained = this.#hand.stop()
    this.#stopped.abort()
    if (this.#channel !== undefined) void politely(this.#channel.cancel(this.#tag))
    await drained
    const channel = this.#channel
    this.#channel = undefined
    // Sends the last acknowledgements, and gives back the rest.
    if (channel !== undefined) await politely(channel.close())
  }

  abandon(): Promise<void> {
    this.#hand.abandon()
    return this.close()
  }
}

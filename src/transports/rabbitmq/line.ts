import type { Channel, ChannelModel, connect } from "amqplib"
import { messageOf } from "../../runtime/explain.js"
import { ignore } from "../../runtime/values.js"
import { within } from "../../stores/deadlines.js"
import { TransportRefused } from "../../wire/transport.js"
import type { Warn } from "../../wire/warnings.js"
import { closedError } from "../common.js"

const CALL_MILLIS = 10_000
const GOODBYE_MILLIS = 2000
const NOT_FOUND = 404
const PRECONDITION_FAILED = 406

/** Waits a little for a call whose failure changes nothing. */
export const politely = (call: Promise<unknown>): Promise<void> =>
  within(GOODBYE_MILLIS, "RabbitMQ", call).then(ignore, ignore)

/** One connection, from its handshake to its end. */
export class Session {
  constructor(
    readonly model: ChannelModel,
    private readonly socket: AbortController,
  ) {}

  /** Ends it without asking the broker, which fails every call that waits on it. */
  cut(): void {
    this.socket.abort()
  }

  async ask<Result>(call: Promise<Result>): Promise<Result> {
    const timer = setTimeout(() => this.cut(), CALL_MILLIS)
    try {
      return await call
    } finally {
      clearTimeout(timer)
    }
  }

  /** Looks first, since a queue that exists may have other arguments, or belong to someone else. */
  async declare(queue: string): Promise<void> {
    if (await this.#succeeds((channel) => channel.checkQueue(queue), NOT_FOUND)) return
    await this.#succeeds((channel) => channel.assertQueue(queue, { durable: true }), PRECONDITION_FAILED)
  }

  /** A refusal closes its channel, so each call has its own. */
  async #succeeds(call: (channel: Channel) => Promise<unknown>, harmless: number): Promise<boolean> {
    const channel = await this.ask(this.model.createChannel())
    channel.on("error", ignore)
    try {
      await this.ask(call(channel))
    } catch (error) {
      if ((error as { code?: unknown }).code === harmless) return false
      throw error
    }
    await this.ask(channel.close())
    return true
  }
}

/** Connects when it is needed, and again once the connection is lost. */
export class Line {
  #session: Promise<Session> | undefined
  #live: Session | undefined
  #socket: AbortController | undefined
  #isClosed = false

  constructor(
    private readonly dial: typeof connect,
    private readonly url: string,
    private readonly warn: Warn,
  ) {}

  get isClosed(): boolean {
    return this.#isClosed
  }

  session(): Promise<Session> {
    return this.#isClosed ? Promise.reject(closedError()) : (this.#session ??= this.#connect())
  }

  async #connect(): Promise<Session> {
    const socket = (this.#socket = new AbortController())
    const options = { noDelay: true, signal: socket.signal, clientProperties: { connection_name: "txgen" } }
    let model: ChannelModel
    try {
      model = await within(CALL_MILLIS, "It", this.dial(this.url, options))
    } catch (cause) {
      socket.abort()
      this.#session = undefined
      throw this.#explain(cause)
    }
    model.on("error", ignore)
    model.on("close", (cause) => {
      this.#session = this.#live = undefined
      // The client only half closes its socket, which a silent broker would leave open.
      setImmediate(() => socket.abort())
      if (!this.#isClosed) this.warn("txgen lost a connection to RabbitMQ, and will connect again", cause)
    })
    return (this.#live = new Session(model, socket))
  }

  #explain(cause: unknown): Error {
    if (this.#isClosed) return closedError()
    const { host } = new URL(this.url)
    const message = messageOf(cause)
    // The client gives these two no code.
    if (message.includes("ACCESS-REFUSED")) {
      return new TransportRefused(`RabbitMQ at ${host} refused the user name or the password.`, { cause })
    }
    if (message.includes("Expected ConnectionOpenOk")) {
      return new TransportRefused(`RabbitMQ at ${host} has no such virtual host open to this user.`, { cause })
    }
    return new Error(`RabbitMQ at ${host} cannot be reached: ${message}`, { cause })
  }

  async close(): Promise<void> {
    this.#isClosed = true
    if (this.#live !== undefined) await politely(this.#live.model.close())
    this.#socket?.abort()
  }
}

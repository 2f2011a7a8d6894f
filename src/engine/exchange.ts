import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises"
import { InvalidInput } from "../runtime/errors.js"
import { Caller } from "../wire/caller.js"
import {
  readerOfStarts,
  readJson,
  readMessage,
  type Reply,
  type Start,
  Unfit,
  type WireMessage,
} from "../wire/messages.js"
import type { Address, Incoming, Receive, Subscription, TransportConnection } from "../wire/transport.js"
import type { Desk } from "./desk.js"
import type { Link } from "./link.js"
import type { Registered } from "./registry.js"
import { isFinal } from "./summary.js"

const PREFETCH = 500
const PAUSE = 500

/** The engine, as its exchange sees it. */
export interface Office {
  readonly link: Link
  readonly desk: Desk
  /** Whether all that the run has done so far is stored. `false` if it is not here, or has been lost. */
  untilStored(run: string): Promise<boolean>
  /** The run has mail. */
  mailed(run: string): void
  /** Rejects with `InvalidInput` if the id has another run. */
  start(flow: Registered, input: unknown, id: string, traceparent: string): Promise<unknown>
}

/** Takes in what services send an engine. Nothing is acknowledged before its effect is stored (rule 34). */
export class Exchange {
  readonly caller: Caller
  readonly #subscriptions = new Map<string, Promise<Subscription | undefined>>()
  readonly #reader: string
  #isClosed = false

  constructor(
    private readonly transport: TransportConnection,
    private readonly office: Office,
  ) {
    this.#reader = office.link.store.id
    this.caller = new Caller(
      transport,
      this.#reader,
      (replies) => void this.#listen(replies, (message) => this.#onReply(message)),
    )
  }

  /** A service may start a flow in which it has a command of the flow's own name. */
  async open(flows: readonly Registered[], newest: (name: string) => Registered): Promise<void> {
    const listening = flows.flatMap(({ flow, commands }) =>
      commands.flatMap(({ service, queue, name }) => {
        const replies = this.#listen(
          { service, queue, channel: "events", reader: this.#reader },
          (message) => this.#onReply(message),
          true,
        )
        if (name !== flow) return [replies]
        const starts = { service, queue, channel: "events", reader: readerOfStarts(name) } as const
        return [replies, this.#listen(starts, (message) => this.#onStart(newest(name), message), true)]
      }),
    )
    await Promise.all(listening)
  }

  #listen(address: Address, handle: (message: WireMessage) => Promise<void>, isFirstTry = false): Promise<unknown> {
    const id = JSON.stringify(address)
    const receive = async ({ body }: Incoming): ReturnType<Receive> => {
      try {
        await handle(readMessage(readJson(body)))
      } catch (error) {
        if (!(error instanceof Unfit || error instanceof InvalidInput)) throw error
        this.office.link.warn(`txgen set aside a message from "${address.service}"`, error)
        return { setAside: error.message }
      }
      return undefined
    }
    const subscribe = async (): Promise<Subscription | undefined> => {
      while (!this.#isClosed) {
        try {
          return await this.transport.subscribe(address, PREFETCH, receive)
        } catch (error) {
          if (isFirstTry) throw error
          await sleep(PAUSE)
        }
      }
      return undefined
    }
    return this.#subscriptions.get(id) ?? this.#subscriptions.set(id, subscribe()).get(id)!
  }

  async #onReply(message: WireMessage): Promise<void> {
    // On Kafka every reader gets all the events of a service.
    if (message.type === "start" || message.replyTo !== this.#reader) return
    if (message.type !== "reply") throw new Unfit(`A ${message.type} is no reply.`)
    const { desk } = this.office
    const { runId } = message
    if (await this.take(message)) return
    const run = await desk.find(runId)
    if (run === undefined || isFinal(run.status)) return
    await desk.post(runId, { type: "reply", reply: message })
    this.office.mailed(runId)
  }

  /** Gives the reply to the step here that waits for it, and says whether what followed is stored. */
  async take(reply: Reply): Promise<boolean> {
    if (!this.caller.deliver(reply)) return false
    await nextTurn()
    return this.office.untilStored(reply.runId)
  }

  async #onStart(flow: Registered, message: WireMessage): Promise<void> {
    if (message.type !== "start" || message.transaction !== flow.flow) return
    const { input, runId, traceparent }: Start = message
    // Never the span that is active here, which is that of whoever opened the engine.
    await this.office.start(flow, input, runId, traceparent ?? "")
  }

  /** Takes no more messages. Those that it cannot finish with go back to the broker when that closes. */
  async close(): Promise<void> {
    this.#isClosed = true
    this.caller.close()
    await Promise.allSettled(
      [...this.#subscriptions.values()].map(async (subscription) => (await subscription)?.close()),
    )
  }
}

import { clearTimeout, setTimeout } from "node:timers"
import { setTimeout as sleep } from "node:timers/promises"
import * as Context from "effect/Context"
import { Closed } from "../runtime/errors.js"
import { type Answer, type Reply, type Request, writeMessage } from "./messages.js"
import type { Address, ServiceRef, TransportConnection } from "./transport.js"

export interface Asking {
  readonly signal: AbortSignal
  /** Milliseconds after which a request with no reply is sent again. */
  readonly againAfter: number
}

/** Takes requests to services. */
export interface Courier {
  /**
   * Gives the service's answer, even if that is a failure, and keeps trying while the broker is away. Rejects only if
   * the request is too large or no JSON, with `Closed`, or with the signal's reason.
   */
  ask(service: ServiceRef, request: Omit<Request, "replyTo">, asking: Asking): Promise<Answer>
}

/** The service that remote steps need. An engine with a `transport` provides it, and so does `inProcess`. */
export class Remote extends Context.Service<Remote, Courier>()("txgen/Remote") {}

const FIRST_PAUSE = 20
const MAX_PAUSE = 1_000
/** A service that is away for long must not find its queue full of one request. */
const MAX_AGAIN_AFTER = 600_000

interface Waiter {
  readonly attempt: number
  resolve(answer: Answer): void
  reject(error: unknown): void
}

/** An engine's end of a transport: it sends requests, and matches replies to those who wait for them. */
export class Caller implements Courier {
  readonly #waiters = new Map<string, Waiter>()
  #isClosed = false

  constructor(
    private readonly transport: TransportConnection,
    private readonly reader: string,
    /** Makes sure that somebody reads the service's replies. */
    private readonly listen: (replies: Address) => void,
  ) {}

  get isWaiting(): boolean {
    return this.#waiters.size > 0
  }

  async ask(
    { service, queue }: ServiceRef,
    request: Omit<Request, "replyTo">,
    { signal, againAfter }: Asking,
  ): Promise<Answer> {
    const { reader } = this
    const body = writeMessage(Object.assign({ replyTo: reader }, request))
    signal.throwIfAborted()
    if (this.#isClosed) throw new Closed("The engine is closed.")
    const replyTo = { service, queue, channel: "events", reader } as const
    this.listen(replyTo)

    const id = `${request.type} ${request.key}`
    let waiter!: Waiter
    const answer = new Promise<Answer>((resolve, reject) => (waiter = { attempt: request.attempt, resolve, reject }))
    // One from a lease that is lost.
    this.#waiters.get(id)?.reject(new Closed("The run has been taken up anew."))
    this.#waiters.set(id, waiter)
    const abort = (): void => waiter.reject(signal.reason)
    signal.addEventListener("abort", abort)

    let timer: NodeJS.Timeout | undefined
    const isWanted = (): boolean => this.#waiters.get(id) === waiter
    const send = async (patience: number): Promise<void> => {
      for (let pause = FIRST_PAUSE; isWanted(); pause = Math.min(pause * 2, MAX_PAUSE)) {
        try {
          await this.transport.publish({ service, queue, channel: "requests" }, { body, key: request.runId, replyTo })
          break
        } catch {
          // The transport says why. The step's time-out ends the tries.
          await sleep(pause)
        }
      }
      if (patience === Infinity || !isWanted()) return
      timer = setTimeout(() => void send(patience * 2), Math.min(patience, MAX_AGAIN_AFTER))
    }
    void send(againAfter)
    try {
      return await answer
    } finally {
      if (isWanted()) this.#waiters.delete(id)
      signal.removeEventListener("abort", abort)
      clearTimeout(timer)
    }
  }

  /** Gives `false` if nobody here waits for it. A success holds for good, and a failure for its attempt (rule 32). */
  deliver(reply: Reply): boolean {
    const waiter = this.#waiters.get(`${reply.to} ${reply.key}`)
    if (reply.status === "done" || reply.attempt === waiter?.attempt) waiter?.resolve(reply)
    return waiter !== undefined
  }

  /** Whoever takes these runs up asks again, and is answered from the worker's record. */
  close(): void {
    this.#isClosed = true
    for (const waiter of this.#waiters.values()) waiter.reject(new Closed("The engine is closed."))
  }
}

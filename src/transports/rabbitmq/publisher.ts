import type { ConfirmChannel, Options } from "amqplib"
import { Queue } from "../../runtime/queue.js"
import type { Warn } from "../../wire/warnings.js"
import { closedError, CONFIRM_MILLIS } from "../common.js"
import type { Line, Session } from "./line.js"

const TICK_MILLIS = 1000
const TRIES = 3

/** The client cannot write a message's properties. */
export class Unwritable extends Error {}

/** What is known of a queue. Once it is `gone`, it stays so, and a new one takes its place. */
interface Target {
  state: "declaring" | "there" | "gone"
  readonly declared: Promise<void>
}

/** A channel with confirms, and the queues that were declared while it lasted. */
class Outlet {
  readonly #targets = new Map<string, Target>()
  readonly #unconfirmed = new Queue<{ readonly tick: number; readonly reject: (error: Error) => void }>()
  #tick = 0
  /** Why nothing can be sent now. */
  #trouble: Error | undefined

  constructor(
    private readonly session: Session,
    private readonly channel: ConfirmChannel,
    warn: Warn,
    onEnd: () => void,
  ) {
    const watchdog = setInterval(() => this.#watch(), TICK_MILLIS).unref()
    const onBlocked = (reason: string): void => {
      this.#fail(new Error(`RabbitMQ takes no messages for now: ${reason}.`))
      warn("RabbitMQ has blocked txgen from publishing", this.#trouble)
    }
    const onUnblocked = (): void => void (this.#trouble = undefined)
    session.model.on("blocked", onBlocked).on("unblocked", onUnblocked)
    // A message is returned before it is confirmed.
    channel.on("return", ({ fields }) => this.#forget(fields.routingKey))
    channel.on("error", (error) => this.#fail(error))
    channel.prependListener("close", () => {
      clearInterval(watchdog)
      session.model.off("blocked", onBlocked).off("unblocked", onUnblocked)
      this.#fail(new Error("The connection to RabbitMQ ended before the message was confirmed."))
      onEnd()
    })
  }

  #watch(): void {
    const oldest = this.#unconfirmed.first
    this.#tick++
    if (oldest === undefined || (this.#tick - oldest.tick) * TICK_MILLIS <= CONFIRM_MILLIS) return
    this.#fail(new Error(`RabbitMQ did not confirm a message in ${CONFIRM_MILLIS} ms.`))
    this.session.cut()
  }

  #fail(error: Error): void {
    this.#trouble = error
    while (this.#unconfirmed.first !== undefined) this.#unconfirmed.shift()!.reject(error)
  }

  #forget(queue: string): void {
    const target = this.#targets.get(queue)
    if (target !== undefined) target.state = "gone"
    this.#targets.delete(queue)
  }

  targetOf(queue: string): Target {
    if (this.#trouble !== undefined) throw this.#trouble
    const known = this.#targets.get(queue)
    if (known !== undefined) return known
    const target: Target = {
      state: "declaring",
      declared: this.session.declare(queue).then(
        () => {
          if (target.state === "declaring") target.state = "there"
        },
        (error: unknown) => {
          this.#forget(queue)
          throw error
        },
      ),
    }
    this.#targets.set(queue, target)
    return target
  }

  confirmed(queue: string, body: Buffer, options: Options.Publish): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#trouble !== undefined) throw this.#trouble
      const ticket = this.#unconfirmed.push({ tick: this.#tick, reject })
      try {
        this.channel.publish("", queue, body, options, (cause: unknown) => {
          this.#unconfirmed.remove(ticket)
          if (cause === null) resolve()
          else reject(new Error(`RabbitMQ refused a message for the queue "${queue}".`, { cause }))
        })
      } catch (cause) {
        this.#unconfirmed.remove(ticket)
        const isClosing = (cause as Error).name === "IllegalOperationError"
        throw isClosing ? cause : new Unwritable("A message's properties do not fit AMQP.", { cause })
      }
    })
  }
}

export class Publisher {
  #outlet: Outlet | undefined
  #opening: Promise<Outlet> | undefined

  constructor(
    private readonly line: Line,
    private readonly warn: Warn,
  ) {}

  /** Declares the queue and any reply queue first. The options must say `mandatory`. */
  async send(queue: string, body: Buffer, options: Options.Publish, replyQueue?: string): Promise<void> {
    if (this.line.isClosed) throw closedError()
    const outlet = this.#outlet ?? (await (this.#opening ??= this.#open()))
    if (replyQueue !== undefined) {
      const replies = outlet.targetOf(replyQueue)
      if (replies.state === "declaring") await replies.declared
    }
    for (let tries = 0; tries < TRIES; tries++) {
      const target = outlet.targetOf(queue)
      if (target.state === "declaring") await target.declared
      await outlet.confirmed(queue, body, options)
      // A return does not say which message it is, so all that were under way to that queue are sent again.
      if (target.state === "there") return
    }
    throw new Error(`RabbitMQ could not route a message to the queue "${queue}".`)
  }

  async #open(): Promise<Outlet> {
    try {
      const session = await this.line.session()
      const channel = await session.ask(session.model.createConfirmChannel())
      return (this.#outlet = new Outlet(session, channel, this.warn, () => (this.#outlet = undefined)))
    } finally {
      this.#opening = undefined
    }
  }
}

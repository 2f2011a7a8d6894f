import { Arguments } from "../builder/arguments.js"
import { problemWithId } from "../engine/ids.js"
import type { Link } from "../engine/link.js"
import { type Opened, openParts } from "../engine/opening.js"
import { Options } from "../engine/options.js"
import { Turns } from "../engine/turns.js"
import { isValues } from "../runtime/model.js"
import { Spans } from "../runtime/telemetry/spans.js"
import { spanNamedBy, traceparentOf } from "../runtime/telemetry/traceparent.js"
import { ignore } from "../runtime/values.js"
import { readerOfStarts, readJson, readMessage, type Request, Unfit, writeMessage } from "../wire/messages.js"
import type { Incoming, Receive, ServiceRef, Subscription, TransportConnection } from "../wire/transport.js"
import { Archive, recordKeyOf } from "./archive.js"
import { Clerk } from "./clerk.js"
import { allHandlers, checkServices, type Handlers, readHandlers } from "./handlers.js"

const OPTIONS = ["transport", "store", "handlers", "layer", "concurrency", "lease"]
const DEFAULT_CONCURRENCY = 200
/** The most that AMQP can ask for. */
const MAX_CONCURRENCY = 65_535
const PRUNED_AT_ONCE = 1_000

/** A worker as JavaScript sees it. Its types are in `types.ts`. */
class WorkerValue {
  readonly #parts: Opened
  readonly #link: Link
  readonly #transport: TransportConnection
  readonly #turns = new Turns()
  readonly #subscriptions: Subscription[] = []
  #archive: Promise<Archive>
  #closing: Promise<void> | undefined = undefined

  private constructor(parts: Opened) {
    this.#parts = parts
    this.#link = parts.link
    this.#transport = parts.transport!
    this.#archive = this.#join()
  }

  static async open(parts: Opened, services: ReadonlyMap<string, Handlers>, concurrency: number): Promise<WorkerValue> {
    const worker = new WorkerValue(parts)
    try {
      await worker.#archive
      for (const handlers of services.values()) {
        const { service, queue } = handlers.values().next().value!.command
        const receive: Receive = (message) => worker.#receive({ service, queue }, handlers, message)
        worker.#subscriptions.push(
          await worker.#transport.subscribe({ service, queue, channel: "requests" }, concurrency, receive),
        )
      }
      return worker
    } catch (error) {
      await worker.close()
      throw error
    }
  }

  async #join(): Promise<Archive> {
    const archive = new Archive(this.#link, this.#parts.lease)
    archive.signal.addEventListener("abort", () => {
      this.#link.warn("A txgen worker lost its lease, and its commands in flight are tried again", undefined)
      if (this.#closing === undefined) (this.#archive = this.#join()).catch(ignore)
    })
    await archive.open()
    return archive
  }

  async #receive(service: ServiceRef, handlers: Handlers, incoming: Incoming): ReturnType<Receive> {
    let request: Request
    try {
      const json = readJson(incoming.body)
      const isPlain = incoming.type !== undefined && !(isValues(json) && json.txgen !== undefined)
      if (isPlain) return await this.#passOn(service, handlers, incoming, json)
      const message = readMessage(json)
      if (message.type !== "run" && message.type !== "undo") throw new Unfit(`A ${message.type} is no request.`)
      request = message
    } catch (error) {
      if (!(error instanceof Unfit)) throw error
      return this.#setAside(service, error.message)
    }

    const handler = handlers.get(request.command)
    const key = recordKeyOf(service.service, request.key)
    const body = await this.#turns.take(key, async () => {
      const archive = await this.#archive
      const { context } = this.#parts
      const clerk = new Clerk(request, handler, { context, signal: archive.signal, spans: Spans.of(context) })
      return clerk.reply((blank) => archive.take(key, blank))
    })
    await this.#transport.publish(
      { ...service, channel: "events", reader: request.replyTo },
      { body, key: request.runId },
    )
    return handler === undefined && request.type === "run"
      ? this.#setAside(service, "It names an unknown command.")
      : undefined
  }

  #setAside({ service }: ServiceRef, reason: string): { setAside: string } {
    this.#link.warn(`txgen set aside a message for "${service}". ${reason}`, undefined)
    return { setAside: reason }
  }

  /** A plain message starts the transaction that it names. Its stage here then comes as a command, like any other. */
  async #passOn(service: ServiceRef, handlers: Handlers, incoming: Incoming, input: unknown): Promise<undefined> {
    const { type, id } = incoming
    if (!handlers.has(type!)) throw new Unfit("Its type is no transaction that this service has a stage in.")
    const problem = problemWithId(id)
    if (problem !== undefined) throw new Unfit(`Its correlation id is the run's id, and ${problem}.`)
    const traceparent = traceparentOf(spanNamedBy(incoming.traceparent))
    const body = writeMessage({ type: "start", transaction: type!, runId: id!, traceparent, input })
    await this.#transport.publish({ ...service, channel: "events", reader: readerOfStarts(type!) }, { body, key: id! })
  }

  async prune(given: unknown): Promise<number> {
    const args: Options = new Options("prune()")
    const before = args.time("before", args.options("options", given, ["before"]).before)
    return this.#link.inBatches(PRUNED_AT_ONCE, (store) => store.records.prune(before, PRUNED_AT_ONCE))
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#close())
  }

  async #close(): Promise<void> {
    this.#link.patience = this.#parts.lease
    await Promise.allSettled(this.#subscriptions.map((subscription) => subscription.close()))
    await this.#archive.then((archive) => archive.close()).catch(ignore)
    await this.#parts.close()
  }
}

export async function createWorker(given: unknown): Promise<WorkerValue> {
  const args: Arguments = new Arguments("createWorker()")
  const options = args.options("options", given, OPTIONS)
  const services = readHandlers(args, options.handlers)
  const handlers = allHandlers(services)
  if (handlers.length === 0) args.refuse("`handlers` is empty")
  if (options.transport === undefined) args.expected("transport", "a transport, such as rabbitmq(url)", undefined)
  const concurrency = args.count("concurrency", options.concurrency ?? DEFAULT_CONCURRENCY, 1)
  if (concurrency > MAX_CONCURRENCY) args.expected("concurrency", `at most ${MAX_CONCURRENCY}`, concurrency)
  return openParts(args, options, (parts) => {
    checkServices(args, handlers, "layer", parts.context)
    const atomic = handlers.find(({ transactional }) => transactional)
    if (atomic !== undefined && parts.link.store.records.transact === undefined) {
      args.refuse(`"${atomic.command.name}" is \`transactional\`, which needs a PostgreSQL store`)
    }
    return WorkerValue.open(parts, services, concurrency)
  })
}

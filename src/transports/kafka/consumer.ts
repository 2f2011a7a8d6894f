import { Queue, type Ticket } from "../../runtime/queue.js"
import type { Incoming, Receive } from "../../wire/transport.js"
import { PAUSE_MILLIS } from "../common.js"
import { Hand } from "../hand.js"
import type { Cluster } from "./cluster.js"
import {
  called,
  CODES,
  type ConsumerClient,
  type KafkaError,
  type KafkaMessage,
  type TopicPartition,
} from "./driver.js"

const TICK_MILLIS = 500

/** Messages that are read ahead, so that a place in the hand is filled at once. */
const READ_AHEAD = 32

/** With this many rejected messages in memory, no more are read. */
const MAX_REJECTED = 1000

const DEFAULTS = {
  // The least that brokers accept by default. The partitions of a worker that died wait this long.
  "session.timeout.ms": 6000,
  "heartbeat.interval.ms": 500,
  "auto.commit.interval.ms": 500,
  "fetch.wait.max.ms": 50,
  "fetch.queue.backoff.ms": 10,
  "topic.metadata.refresh.interval.ms": 30_000,
}

interface Parts {
  readonly cluster: Cluster
  readonly topic: string
  readonly group: string
  readonly prefetch: number
  readonly receive: Receive
  readonly setAside: (message: KafkaMessage, reason: string) => Promise<void>
}

/** A partition, for as long as it is assigned here without a break. */
interface Claim {
  readonly unfinished: Queue<number>
  /** The offset after the last message that was read. */
  next: number
}

interface Delivery {
  readonly message: KafkaMessage
  readonly claim: Claim
  readonly ticket: Ticket<number>
  wasRejected: boolean
}

function incomingOf({ value, key, headers }: KafkaMessage): Incoming {
  const header = (name: string): string | undefined => headers?.findLast((one) => name in one)?.[name]?.toString()
  const id = header("correlationId") ?? key?.toString()
  return { body: value ?? new Uint8Array(), type: header("type"), id, traceparent: header("traceparent") }
}

/** One member of a consumer group. It never waits in a poll, which would hold one of Node's four pool threads. */
export class Consumer {
  readonly #client: ConsumerClient
  readonly #hand: Hand<Delivery>
  readonly #claims = new Map<number, Claim>()
  readonly #paused = new Map<number, TopicPartition>()
  readonly #rebalances: (() => void)[] = []
  #rejected = 0
  #ticker: NodeJS.Timeout | undefined
  #polling: Promise<void> | undefined
  #mayHaveMore = true
  #wasFull = false
  #isAbandoned = false
  #started: Promise<void> | undefined
  #closing: Promise<void> | undefined

  constructor(private readonly parts: Parts) {
    const { cluster, group, prefetch } = parts
    this.#hand = new Hand(
      prefetch,
      (delivery) => this.#handle(delivery),
      () => this.#read(),
    )
    this.#client = cluster.create(cluster.driver.KafkaConsumer, DEFAULTS, {
      "group.id": group,
      "auto.offset.reset": "earliest",
      // The client commits what is stored here: now and then, before it gives up a partition, and when it closes.
      "enable.auto.commit": true,
      "enable.auto.offset.store": false,
      queue_non_empty_cb: () => {
        this.#mayHaveMore = true
        this.#read()
      },
      rebalance_cb: ({ code }: KafkaError, partitions: TopicPartition[]) => {
        const apply = (): void => this.#rebalance(code === CODES.assign, partitions)
        // A poll that is under way may bring messages from before the change.
        if (this.#polling === undefined) apply()
        else this.#rebalances.push(apply)
      },
    })
    this.#client.setDefaultConsumeTimeout(0)
  }

  start(): Promise<void> {
    return (this.#started = this.parts.cluster.connect(this.#client).then(() => {
      this.#ticker = setInterval(() => this.#tick(), TICK_MILLIS)
      this.#client.subscribe([this.parts.topic])
      this.#read()
    }))
  }

  get #room(): number {
    if (this.#hand.isStopped || this.#rejected >= MAX_REJECTED) return 0
    return this.parts.prefetch + READ_AHEAD - this.#hand.size
  }

  #read(): void {
    const room = this.#room
    if (room <= 0 || this.#ticker === undefined) return
    this.#wasFull = false
    if (this.#paused.size > 0) {
      this.#safely(() => this.#client.resume([...this.#paused.values()]))
      this.#paused.clear()
    }
    if (this.#mayHaveMore) this.#poll(room)
  }

  /** A member that does not poll misses rebalances, and is expelled. One with no room polls with its partitions paused. */
  #tick(): void {
    this.#mayHaveMore = true
    if (this.#room > 0) return this.#read()
    if (this.#wasFull && this.#polling === undefined) {
      const { topic } = this.parts
      for (const partition of this.#claims.keys()) this.#paused.set(partition, { topic, partition })
      this.#safely(() => this.#client.pause([...this.#paused.values()]))
      this.#poll(1)
    }
    this.#wasFull = true
  }

  #poll(count: number): void {
    this.#polling ??= this.#take(count)
  }

  async #take(count: number): Promise<void> {
    this.#mayHaveMore = false
    try {
      const messages = await called<KafkaMessage[]>((done) => this.#client.consume(count, done))
      // The client calls back only when its queue stops being empty.
      if (messages.length > 0) this.#mayHaveMore = true
      for (const message of messages) {
        const claim = this.#claims.get(message.partition)
        if (claim === undefined) continue
        claim.next = message.offset + 1
        this.#hand.add({ message, claim, ticket: claim.unfinished.push(message.offset), wasRejected: false })
      }
    } catch (error) {
      this.parts.cluster.warn(`txgen could not read "${this.parts.topic}", and keeps trying`, error)
    }
    this.#polling = undefined
    for (const apply of this.#rebalances.splice(0)) apply()
    this.#read()
  }

  #rebalance(isGain: boolean, partitions: TopicPartition[]): void {
    const client = this.#client
    for (const { partition } of partitions) {
      if (isGain) this.#claims.set(partition, { unfinished: new Queue(), next: 0 })
      else this.#claims.delete(partition)
    }
    this.#safely(() => {
      if (client.rebalanceProtocol() === "COOPERATIVE") {
        if (isGain) client.incrementalAssign(partitions)
        else client.incrementalUnassign(partitions)
      } else if (isGain) client.assign(partitions)
      else client.unassign()
    })
  }

  #isOurs({ message, claim }: Delivery): boolean {
    return !this.#isAbandoned && this.#claims.get(message.partition) === claim
  }

  async #handle(delivery: Delivery): Promise<void> {
    const { message } = delivery
    const { cluster, receive, setAside, topic } = this.parts
    let verdict: Awaited<ReturnType<Receive>>
    try {
      if (this.#isOurs(delivery)) verdict = await receive(incomingOf(message))
      if (verdict !== undefined && this.#isOurs(delivery)) await setAside(message, verdict.setAside)
    } catch (error) {
      if (verdict !== undefined) cluster.warn(`txgen could not set aside a message of "${topic}" yet`, error)
      if (!delivery.wasRejected) this.#rejected++
      delivery.wasRejected = true
      setTimeout(() => this.#hand.add(delivery), PAUSE_MILLIS).unref()
      return
    }
    if (delivery.wasRejected) this.#rejected--
    if (this.#isOurs(delivery)) this.#finish(delivery)
  }

  #finish({ message: { topic, partition, offset }, claim, ticket }: Delivery): void {
    const wasFirst = claim.unfinished.first === offset
    claim.unfinished.remove(ticket)
    if (!wasFirst) return
    this.#safely(() => this.#client.offsetsStore([{ topic, partition, offset: claim.unfinished.first ?? claim.next }]))
  }

  /** For calls whose failure at worst has messages come again. */
  #safely(call: () => void): void {
    try {
      call()
    } catch (error) {
      if (!this.#hand.isStopped) this.parts.cluster.warn(`txgen has trouble reading "${this.parts.topic}"`, error)
    }
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#drain())
  }

  async #drain(): Promise<void> {
    await Promise.allSettled([this.#hand.stop(), this.#started])
    if (this.#ticker === undefined) return
    clearInterval(this.#ticker)
    await this.#polling
    await called<unknown>((done) => this.#client.disconnect(done))
  }

  abandon(): Promise<void> {
    this.#isAbandoned = true
    this.#hand.abandon()
    return this.close()
  }
}

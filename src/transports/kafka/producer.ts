import { ignore } from "../../runtime/values.js"
import { closedError, CONFIRM_MILLIS } from "../common.js"
import { CALL_MILLIS, type Cluster } from "./cluster.js"
import { called, CODES, type Header, type KafkaError, type ProducerClient } from "./driver.js"

/** The most workers that can share a topic that txgen creates. */
const PARTITIONS = 12
const BROKERS_DEFAULT = -1

const DEFAULTS = {
  "linger.ms": 0,
  "message.timeout.ms": CONFIRM_MILLIS,
  // The broker has the say, so that a message too large to read can still be set aside.
  "message.max.bytes": 100_000_000,
  // As Java's client does.
  partitioner: "murmur2_random",
}

type Settle = (error: unknown) => void

/** One idempotent producer, which a fatal error ends for good. */
export class Producer {
  readonly #client: ProducerClient
  readonly #topics = new Map<string, Promise<void>>()
  readonly #lookups = new Set<Promise<unknown>>()
  readonly #unconfirmed = new Set<Settle>()
  #closing: Promise<void> | undefined

  private constructor(private readonly cluster: Cluster) {
    this.#client = cluster.create(cluster.driver.Producer, DEFAULTS, {
      acks: "all",
      "enable.idempotence": true,
      "delivery.report.only.error": false,
      dr_cb: (error: KafkaError | null, { opaque: settle }: { opaque: Settle }) => settle(error),
    })
    this.#client.setPollInBackground(true)
  }

  static async open(cluster: Cluster): Promise<Producer> {
    const producer = new Producer(cluster)
    await cluster.connect(producer.#client)
    return producer
  }

  get isClosed(): boolean {
    return this.#closing !== undefined
  }

  /** Creates the topic if it is missing and the broker allows. */
  prepare(topic: string): Promise<void> {
    if (this.isClosed) return Promise.reject(closedError())
    let prepared = this.#topics.get(topic)
    if (prepared === undefined) {
      this.#topics.set(topic, (prepared = this.#create(topic)))
      const lookup = prepared.catch(() => this.#topics.delete(topic)).finally(() => this.#lookups.delete(lookup))
      this.#lookups.add(lookup)
    }
    return prepared
  }

  async #create(topic: string): Promise<void> {
    const admin = this.cluster.driver.AdminClient.createFrom(this.#client)
    const wanted = { topic, num_partitions: PARTITIONS, replication_factor: BROKERS_DEFAULT }
    // It exists, or this user may not create it. Then asking about it has a broker create it, if that is set to.
    await called((done) => admin.createTopic(wanted, CALL_MILLIS, done)).catch(ignore)
    try {
      await called<unknown>((done) => this.#client.getMetadata({ topic, allTopics: false, timeout: CALL_MILLIS }, done))
    } catch (error) {
      throw this.cluster.error(`Kafka did not answer about the topic "${topic}"`, error)
    }
  }

  async send(topic: string, key: Buffer | null, value: Buffer | null, headers?: readonly Header[]): Promise<void> {
    await this.prepare(topic)
    if (this.isClosed) throw closedError()
    return new Promise((resolve, reject) => {
      const settle: Settle = (error) => {
        this.#unconfirmed.delete(settle)
        if (!error) return resolve()
        if ((error as KafkaError).code === CODES.fatal) void this.close()
        reject(this.cluster.error(`Kafka did not confirm a message for "${topic}"`, error))
      }
      this.#unconfirmed.add(settle)
      try {
        this.#client.produce(topic, null, value, key, null, settle, headers)
      } catch (error) {
        settle(error)
      }
    })
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#disconnect())
  }

  async #disconnect(): Promise<void> {
    // They use the client's handle from another thread.
    await Promise.all(this.#lookups)
    await called<unknown>((done) => this.#client.disconnect(1000, done))
    for (const settle of this.#unconfirmed) settle(closedError())
  }
}

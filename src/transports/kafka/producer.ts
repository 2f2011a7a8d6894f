import { closedError, CONFIRM_MILLIS } from "../common.js"
import { CALL_MILLIS, type Cluster } from "./cluster.js"
import {
  type AdminClient,
  called,
  CODES,
  type Header,
  type KafkaError,
  type Metadata,
  type ProducerClient,
} from "./driver.js"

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
  readonly #admin: AdminClient
  readonly #topics = new Map<string, Promise<void>>()
  readonly #lookups = new Set<Promise<unknown>>()
  readonly #unconfirmed = new Set<Settle>()
  #closing: Promise<void> | undefined

  private constructor(
    private readonly cluster: Cluster,
    client: ProducerClient,
  ) {
    this.#client = client
    this.#admin = cluster.driver.AdminClient.createFrom(client)
  }

  static async open(cluster: Cluster): Promise<Producer> {
    const client = cluster.create(cluster.driver.Producer, DEFAULTS, {
      acks: "all",
      "enable.idempotence": true,
      "delivery.report.only.error": false,
      dr_cb: (error: KafkaError | null, { opaque: settle }: { opaque: Settle }) => settle(error),
    })
    await cluster.connect(client)
    // Before it is connected, this call crashes the process.
    client.setPollInBackground(true)
    return new Producer(cluster, client)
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
    // Asking about a topic is enough for a broker that creates them by itself.
    const { topics } = await called<Metadata>((done) =>
      this.#client.getMetadata({ topic, allTopics: false, timeout: CALL_MILLIS }, done),
    ).catch((error: unknown) => {
      throw this.cluster.error(`Kafka did not answer about the topic "${topic}"`, error)
    })
    if (topics.some(({ name, partitions }) => name === topic && partitions.length > 0)) return
    const wanted = { topic, num_partitions: PARTITIONS, replication_factor: BROKERS_DEFAULT }
    await called((done) => this.#admin.createTopic(wanted, CALL_MILLIS, done)).catch((error: KafkaError) => {
      if (error.code !== CODES.topicExists) this.cluster.warn(`txgen could not create the topic "${topic}"`, error)
    })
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

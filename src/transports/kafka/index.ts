import { ignore } from "../../runtime/values.js"
import { type Address, type Transport, type TransportConnection, TransportRefused } from "../../wire/transport.js"
import type { Warn } from "../../wire/warnings.js"
import { closedError, deadLettersOf, REASON_HEADER, shortened } from "../common.js"
import { Consumers } from "../consumers.js"
import { Cluster } from "./cluster.js"
import { Consumer } from "./consumer.js"
import { CODES, type KafkaError, type KafkaMessage, loadKafka } from "./driver.js"
import { Producer } from "./producer.js"

/** Checked when the transport is opened, which rejects with `TransportRefused` for a malformed broker. */
export interface KafkaOptions {
  /** Each as `host:port`. */
  readonly brokers: readonly string[]
  /** More settings of librdkafka, such as `security.protocol` and `sasl.username`. */
  readonly config?: Readonly<Record<string, string | number | boolean>> | undefined
}

/**
 * A transport on a Kafka cluster. Needs the package `@confluentinc/kafka-javascript`. Opening it rejects with
 * `TransportRefused` if that is missing, a broker is malformed or the client refuses `config`. It rejects too if no
 * broker can be reached. A connection that is lost later is made again, with a warning.
 */
export function kafka(options: KafkaOptions): Transport {
  return { open: ({ warn }) => open(options, warn) }
}

const topicOf = ({ service, channel }: Address): string => `service.${service}.${channel}`

// No name has a colon, so no two addresses share a group.
const groupOf = (address: Address): string =>
  `txgen:${address.service}:${address.channel === "requests" ? "requests" : `events:${address.reader}`}`

function isBroker(value: unknown): boolean {
  const match = typeof value === "string" ? /^(?:[\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i.exec(value) : null
  return match !== null && Number(match[1] ?? 0) <= 65_535
}

async function open(options: KafkaOptions, warn: Warn): Promise<TransportConnection> {
  const brokers: unknown = options?.brokers
  if (!Array.isArray(brokers) || brokers.length === 0 || !brokers.every(isBroker)) {
    throw new TransportRefused('Kafka\'s brokers are a list like ["host:9092"]. Credentials go in config.')
  }
  const cluster = new Cluster(await loadKafka(), brokers.join(","), options.config ?? {}, warn)
  const consumers = new Consumers()
  let current = await Producer.open(cluster)
  let replacing: Promise<Producer> | undefined
  let isClosed = false

  async function producer(): Promise<Producer> {
    if (isClosed) throw closedError()
    if (!current.isClosed) return current
    return (replacing ??= Producer.open(cluster)
      .then((opened) => (current = opened))
      .finally(() => (replacing = undefined)))
  }

  async function setAside(message: KafkaMessage, reason: string): Promise<void> {
    const { topic, partition, offset, key, value, headers = [] } = message
    const added = [{ [REASON_HEADER]: shortened(reason) }, { "txgen-origin": `${topic}/${partition}/${offset}` }]
    const sender = await producer()
    try {
      await sender.send(deadLettersOf(topic), key, value, [...headers, ...added])
    } catch (error) {
      const { code } = error as KafkaError
      if (code !== CODES.tooLarge && code !== CODES.batchTooLarge) throw error
      // The message itself stays in its topic, where the header points.
      await sender.send(deadLettersOf(topic), null, null, added)
    }
  }

  return {
    async publish(address, { body, key }) {
      return (await producer()).send(topicOf(address), Buffer.from(key), Buffer.from(body))
    },
    async subscribe(address, prefetch, receive) {
      const topic = topicOf(address)
      await (await producer()).prepare(topic)
      if (isClosed) throw closedError()
      return consumers.start(new Consumer({ cluster, topic, group: groupOf(address), prefetch, receive, setAside }))
    },
    async close() {
      isClosed = true
      const left = consumers.abandon()
      await replacing?.catch(ignore)
      await Promise.all([left, current.close()])
    },
  }
}

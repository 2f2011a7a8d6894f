import { execFile } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { createRequire } from "node:module"
import { type AddressInfo, createServer } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { promisify } from "node:util"
import { type ConfirmChannel, connect } from "amqplib"
import { kafka } from "txgen/kafka"
import { rabbitmq } from "txgen/rabbitmq"
import { type Address, memoryTransport, type MemoryTransport, type ServiceRef, type Transport } from "txgen/remote"
import { root } from "./package.js"
import { server } from "./stores.js"

export interface RawMessage {
  body: string | Uint8Array
  type?: string
  id?: string
}

export interface TransportKind {
  name: "memory" | "rabbitmq" | "kafka"
  /** Opens the same broker from another process. Memory has none. */
  url: string | undefined
  /** Brokers are shared by all tests, so give each service a name of its own. Each memory transport is a new broker. */
  transport: () => Transport
  /** Puts any message among a service's requests, as a program without txgen would. */
  publishRaw: (transport: Transport, service: ServiceRef, message: RawMessage) => Promise<void>
  /** What was set aside so far at an address; on memory, at any. Reading leaves it there. */
  setAside: (transport: Transport, address: Address) => Promise<{ body: string; reason: string }[]>
}

export const brokers = {
  rabbitmq: server("TXGEN_TEST_RABBITMQ"),
  /** The folder of RabbitMQ's programs. */
  rabbitmqBin: server("TXGEN_TEST_RABBITMQ_BIN"),
  kafka: server("TXGEN_TEST_KAFKA"),
}

export async function askRabbitmq<Result>(url: string, ask: (channel: ConfirmChannel) => Promise<Result>) {
  const model = await connect(url, { noDelay: true })
  try {
    const channel = await model.createConfirmChannel()
    channel.on("error", () => {})
    const result = await ask(channel)
    await channel.waitForConfirms()
    await channel.close()
    return result
  } finally {
    await model.close()
  }
}

/** Leaves the messages in the queue. */
export const peekQueue = (url: string, queue: string) =>
  askRabbitmq(url, async (channel) => {
    await channel.assertQueue(queue)
    const messages = []
    for (let message; (message = await channel.get(queue));) messages.push(message)
    return messages
  })

export const rabbitmqKind = (url: string): TransportKind => ({
  name: "rabbitmq",
  url,
  transport: () => rabbitmq(url),
  publishRaw: (_, { queue }, { body, type, id }) =>
    askRabbitmq(url, async (channel) => {
      await channel.assertQueue(queue)
      const properties = { ...(type !== undefined && { type }), ...(id !== undefined && { correlationId: id }) }
      channel.sendToQueue(queue, Buffer.from(body), { persistent: true, ...properties })
    }),
  async setAside(_, address) {
    const queue = address.channel === "requests" ? address.queue : `${address.queue}.events.${address.reader}`
    return (await peekQueue(url, `${queue}.dead`)).map(({ content, properties }) => ({
      body: content.toString(),
      reason: properties.headers?.["txgen-reason"],
    }))
  },
})

const hostsOf = (url: string) => url.slice("kafka://".length)

/** Gives a connected `Producer` or `KafkaConsumer` of the client's callback API, and a way to await its methods. */
export async function askKafka<Result>(
  url: string,
  kind: "Producer" | "KafkaConsumer",
  settings: object,
  ask: (client: any, call: (method: string, ...args: unknown[]) => Promise<any>) => Promise<Result>,
) {
  // `.ci/kafka-client` installs it.
  const driver = createRequire(import.meta.url)("@confluentinc/kafka-javascript")
  const client = new driver[kind]({ "bootstrap.servers": hostsOf(url), "enable.metrics.push": false, ...settings })
  const call = (method: string, ...args: unknown[]) => promisify(client[method]).call(client, ...args)
  await call("connect", { allTopics: false })
  try {
    return await ask(client, call)
  } finally {
    await call("disconnect")
  }
}

export const produceRaw = (
  url: string,
  topic: string,
  messages: { body: string | Uint8Array | null; key?: string; partition?: number; headers?: object[] }[],
) =>
  askKafka(url, "Producer", { "message.max.bytes": 10_000_000, dr_cb: true }, async (client, call) => {
    client.setPollInBackground(true)
    for (const { body, key, partition = null, headers } of messages) {
      client.produce(topic, partition, body === null ? null : Buffer.from(body), key, null, undefined, headers)
    }
    await call("flush", 10_000)
  })

/** All of a topic, read outside any group. */
export function peekTopic(url: string, topic: string) {
  const settings = { "group.id": "peek", "enable.auto.commit": false, "allow.auto.create.topics": true }
  return askKafka(url, "KafkaConsumer", { ...settings, "fetch.wait.max.ms": 10 }, async (client, call) => {
    const { topics } = await call("getMetadata", { topic, allTopics: false })
    const starts = []
    let count = 0
    for (const { id: partition } of topics.find(({ name }: { name: string }) => name === topic).partitions) {
      const { lowOffset, highOffset } = await call("queryWatermarkOffsets", topic, partition, 5000)
      starts.push({ topic, partition, offset: lowOffset })
      count += highOffset - lowOffset
    }
    client.assign(starts)
    const messages: { key: Buffer | null; value: Buffer | null; headers?: Record<string, Buffer>[] }[] = []
    while (messages.length < count) messages.push(...(await call("consume", count - messages.length)))
    return messages.map(({ key, value, headers = [] }) => ({
      key: key?.toString(),
      body: value?.toString() ?? "",
      headers: Object.fromEntries(headers.flatMap(Object.entries).map(([name, text]) => [name, String(text)])),
    }))
  })
}

export const kafkaKind = (url: string): TransportKind => ({
  name: "kafka",
  url,
  transport: () => kafka({ brokers: hostsOf(url).split(",") }),
  publishRaw(_, { service }, { body, type, id }) {
    const headers = [...(type === undefined ? [] : [{ type }]), ...(id === undefined ? [] : [{ correlationId: id }])]
    return produceRaw(url, `service.${service}.requests`, [{ body, headers }])
  },
  async setAside(_, { service, channel }) {
    const messages = await peekTopic(url, `service.${service}.${channel}.dead`)
    return messages.map(({ body, headers }) => ({ body, reason: headers["txgen-reason"]! }))
  },
})

/** Memory, and each kind whose broker is running. */
export const transportKinds: TransportKind[] = [
  {
    name: "memory",
    url: undefined,
    transport: memoryTransport,
    publishRaw: async (transport, { queue }, message) => (transport as MemoryTransport).publish(queue, message),
    setAside: async (transport) => [...(transport as MemoryTransport).setAside],
  },
  ...(brokers.rabbitmq ? [rabbitmqKind(brokers.rabbitmq)] : []),
  ...(brokers.kafka ? [kafkaKind(brokers.kafka)] : []),
]

export async function freePorts(count: number) {
  const listeners = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"))
  await Promise.all(listeners.map((listener) => once(listener, "listening")))
  const ports = listeners.map((listener) => (listener.address() as AddressInfo).port)
  await Promise.all(listeners.map((listener) => once(listener.close(), "close")))
  return ports
}

/** Starts a RabbitMQ for one test, if `brokers.rabbitmqBin` is set. It keeps its URL and its data until `drop`. */
export async function privateRabbitmq() {
  const script = join(root, ".ci/rabbitmq")
  const folder = mkdtempSync(join(tmpdir(), "txgen-rabbitmq-"))
  const ports = (await freePorts(3)).map(String)
  const run = (...args: string[]) => promisify(execFile)(script, args)
  const start = () => run("start", folder, brokers.rabbitmqBin!, ...ports)
  const stop = (signal: "KILL" | "TERM" = "KILL") => run("stop", folder, signal)
  await start()
  return {
    url: `amqp://127.0.0.1:${ports[0]}`,
    start,
    stop,
    restart: (signal?: "KILL" | "TERM") => stop(signal).then(start),
    drop: () => stop().then(() => rmSync(folder, { recursive: true, force: true })),
  }
}

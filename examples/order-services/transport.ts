import { kafka } from "txgen/kafka"
import { rabbitmq } from "txgen/rabbitmq"
import type { Address, Transport } from "txgen/remote"

export function brokerAt(url: string): Transport {
  if (url.startsWith("kafka://")) return kafka({ brokers: url.slice("kafka://".length).split(",") })
  if (/^amqps?:\/\//.test(url)) return rabbitmq(url)
  throw new Error("The broker's URL must start with amqp://, amqps:// or kafka://")
}

/** Puts `prefix` before the name of each queue and topic, so that several deployments can share a broker. */
export function prefixed(prefix: string, transport: Transport): Transport {
  const own = (address: Address): Address => ({
    ...address,
    service: prefix + address.service,
    queue: prefix + address.queue,
  })
  return {
    async open(options) {
      const connection = await transport.open(options)
      return {
        publish: (address, message) =>
          connection.publish(own(address), { ...message, replyTo: message.replyTo && own(message.replyTo) }),
        subscribe: (address, prefetch, receive) => connection.subscribe(own(address), prefetch, receive),
        close: () => connection.close(),
      }
    },
  }
}

import { schemeOf } from "../stores/url.js"
import { type Transport, TransportRefused } from "../wire/transport.js"

/** The transport at a RabbitMQ URL, or at `kafka://` and a list of brokers. */
export async function transportAt(url: string): Promise<Transport> {
  switch (schemeOf(url)) {
    case "amqp":
    case "amqps":
      return (await import("./rabbitmq/index.js")).rabbitmq(url)
    case "kafka":
      return (await import("./kafka/index.js")).kafka({ brokers: brokersOf(url) })
    default:
      // What looks like a scheme may be a user's name, so it is not shown.
      throw new TransportRefused("A transport's URL starts with amqp://, amqps:// or kafka://.")
  }
}

function brokersOf(url: string): string[] {
  const list = /^kafka:\/\/([^/?#@]+)\/?$/i.exec(url.trim())?.[1]
  if (list !== undefined) return list.split(",").map((broker) => broker.trim())
  throw new TransportRefused("Write a Kafka URL like kafka://host:9092,other:9092, with no user, path or options.")
}

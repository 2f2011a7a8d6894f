import type { Options } from "amqplib"
import { checkedUrl } from "../../stores/url.js"
import { type Address, type Transport, type TransportConnection, TransportRefused } from "../../wire/transport.js"
import type { Warn } from "../../wire/warnings.js"
import { loadDriver } from "../common.js"
import { Consumers } from "../consumers.js"
import { Consumer } from "./consumer.js"
import { Line } from "./line.js"
import { Publisher } from "./publisher.js"

const HEARTBEAT_SECONDS = 10
const MAX_ID_BYTES = 255

/**
 * A transport on the RabbitMQ at an `amqp://` or `amqps://` URL. Needs the package `amqplib`. Opening it rejects with
 * `TransportRefused` if that is missing, the address is malformed, or the broker refuses the login or the virtual host.
 * It rejects too if the broker cannot be reached. A connection that is lost later is made again, with a warning.
 */
export function rabbitmq(url: string): Transport {
  return { open: ({ warn }) => open(url, warn) }
}

const queueOf = (address: Address): string =>
  address.channel === "requests" ? address.queue : `${address.queue}.events.${address.reader}`

function withHeartbeat(given: string): string {
  const checked = typeof given === "string" ? checkedUrl(given, ["amqp", "amqps"]) : undefined
  const url = checked !== undefined && URL.canParse(checked) ? new URL(checked) : undefined
  if (!url?.hostname) {
    throw new TransportRefused(
      "The RabbitMQ URL is malformed. Write it like amqp://user:password@host:5672/vhost, " +
        "with any of @ : / ? # % in the password percent-encoded.",
    )
  }
  if (!url.searchParams.has("heartbeat")) url.searchParams.set("heartbeat", String(HEARTBEAT_SECONDS))
  return url.href
}

async function open(given: string, warn: Warn): Promise<TransportConnection> {
  const url = withHeartbeat(given)
  const { connect } = await loadDriver("amqplib", import("amqplib"))
  // A broker that is short of memory stops reading from a connection that publishes. Consumers must go on, to free it.
  const [outward, inward] = [new Line(connect, url, warn), new Line(connect, url, warn)]
  await outward.session()
  const publisher = new Publisher(outward, warn)
  const consumers = new Consumers()

  return {
    publish(address, { body, key, replyTo }) {
      const replyQueue = replyTo && queueOf(replyTo)
      const options: Options.Publish = { mandatory: true, persistent: true, contentType: "application/json" }
      if (Buffer.byteLength(key) <= MAX_ID_BYTES) options.correlationId = key
      if (replyQueue !== undefined) options.replyTo = replyQueue
      return publisher.send(queueOf(address), Buffer.from(body), options, replyQueue)
    },
    async subscribe(address, prefetch, receive) {
      return consumers.start(
        new Consumer({ line: inward, publisher, warn, queue: queueOf(address), prefetch, receive }),
      )
    },
    async close() {
      await Promise.all([outward.close(), consumers.abandon().then(() => inward.close())])
    },
  }
}

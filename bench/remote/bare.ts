import { randomUUID } from "node:crypto"
import { type ConfirmChannel, connect, type Options } from "amqplib"
import { type Contender, STEPS } from "./work.js"

/** As txgen does, it publishes on one connection and consumes on another. */
async function open(broker: string, queue: string, prefetch: number) {
  const connection = () => connect(broker, { noDelay: true })
  const outward: ConfirmChannel = await (await connection()).createConfirmChannel()
  const inward = await (await connection()).createChannel()
  await inward.assertQueue(queue, { durable: true })
  await inward.prefetch(prefetch)
  const send = (to: string, body: object, options: Options.Publish): Promise<void> =>
    new Promise((resolve, reject) => {
      const all = { persistent: true, mandatory: true, contentType: "application/json", ...options }
      outward.sendToQueue(to, Buffer.from(JSON.stringify(body)), all, (error) => (error ? reject(error) : resolve()))
    })
  return { inward, send }
}

export const bare: Contender = {
  async answer({ broker, service }) {
    const { inward, send } = await open(broker, service, 200)
    await inward.consume(service, (request) => {
      const { replyTo, correlationId } = request!.properties
      const { count } = JSON.parse(request!.content.toString())
      void send(replyTo, { count: count + 1 }, { correlationId }).then(() => inward.ack(request!))
    })
  },

  async ask({ broker, service }) {
    const replyTo = `${service}.replies`
    const { inward, send } = await open(broker, replyTo, 500)
    const waiting = new Map<string, (count: number) => void>()
    await inward.consume(replyTo, (reply) => {
      const { correlationId } = reply!.properties
      waiting.get(correlationId)!(JSON.parse(reply!.content.toString()).count)
      waiting.delete(correlationId)
      inward.ack(reply!)
    })
    const saga = async (): Promise<number> => {
      let count = 0
      for (let step = 0; step < STEPS; step++) {
        const correlationId = randomUUID()
        const reply = new Promise<number>((resolve) => waiting.set(correlationId, resolve))
        void send(service, { count }, { correlationId, replyTo })
        count = await reply
      }
      return count
    }
    return { saga, queues: [service, replyTo] }
  },
}

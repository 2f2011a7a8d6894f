import { inspect } from "node:util"
import { rabbitmq } from "txgen/rabbitmq"
import { TransportRefused } from "txgen/remote"
import { describe, test, vi } from "vitest"
import { askRabbitmq, brokers, freePorts, peekQueue, privateRabbitmq } from "../support/transports.js"
import { gate, noting, numbers, proxyTo, scene, sorted, until } from "./support.js"

vi.setConfig({ maxConcurrency: 20, testTimeout: 180_000 })

const url = brokers.rabbitmq!

/** A method of the class `connection`, as AMQP frames it. */
function connectionFrame(method: number, ...args: number[]) {
  return Buffer.from([1, 0, 0, 0, 0, 0, 4 + args.length, 0, 10, 0, method, ...args, 0xce])
}

describe.runIf(url).concurrent("rabbitmq", () => {
  test.runIf(brokers.rabbitmqBin)("messages and subscriptions outlive a broker that is killed", async (context) => {
    const broker = await privateRabbitmq()
    context.onTestFinished(broker.drop)
    const { open, send, requests, events, warnings } = scene(rabbitmq(broker.url), context)
    const connection = await open()
    const [worker, reader] = [noting(), noting()]
    await connection.subscribe(requests, 5, worker.receive)
    await connection.publish(events("late"), { body: "1", key: "run" })
    await broker.stop()
    await context.expect(send(connection, ["-1"])).rejects.toThrow("RabbitMQ")
    await context.expect(connection.subscribe(requests, 1, worker.receive)).rejects.toThrow("cannot be reached")
    await broker.start()
    await send(connection, ["2"])
    await connection.subscribe(events("late"), 1, reader.receive)
    await until(() => context.expect([reader.bodies, worker.bodies]).toEqual([["1"], ["2"]]))
    context.expect(warnings[0]?.message).toContain("lost a connection")
  })

  test("a request has the documented properties, and its reply queue is there", async (context) => {
    const { open, requests, events } = scene(rabbitmq(url), context)
    await (await open()).publish(requests, { body: "{}", key: "run-1", replyTo: events("shop") })
    const replyTo = `${requests.queue}.events.shop`
    await askRabbitmq(url, (channel) => channel.checkQueue(replyTo))
    const [message] = await peekQueue(url, requests.queue)
    context.expect(message?.properties).toMatchObject({
      replyTo,
      correlationId: "run-1",
      contentType: "application/json",
      deliveryMode: 2,
      type: undefined,
    })
  })

  test("after a dropped connection, what was in hand comes again within the prefetch", async (context) => {
    const proxy = await proxyTo(url, context)
    const { open, send, requests } = scene(rabbitmq(proxy.url), context)
    const connection = await open()
    await send(connection, numbers(2))
    const held = gate()
    const got = noting(() => held.opened)
    await connection.subscribe(requests, 2, got.receive)
    await until(() => context.expect(got.bodies).toHaveLength(2))
    const state = () => askRabbitmq(url, (channel) => channel.checkQueue(requests.queue))
    proxy.set("refuse")
    proxy.drop()
    await until(async () => context.expect(await state()).toMatchObject({ consumerCount: 0, messageCount: 2 }))
    proxy.set("pass")
    await until(async () => context.expect(await state()).toMatchObject({ consumerCount: 1, messageCount: 0 }))
    await send(connection, ["2"])
    context.expect(got.bodies).toHaveLength(2)
    held.open()
    await until(() => context.expect(got.bodies.toSorted()).toEqual(["0", "0", "1", "1", "2"]))
  })

  test("a message for a queue that was deleted is not lost", async (context) => {
    const { open, send, requests } = scene(rabbitmq(url), context)
    const connection = await open()
    await send(connection, ["-1"])
    await askRabbitmq(url, (channel) => channel.deleteQueue(requests.queue))
    await send(connection, numbers(50))
    const messages = await peekQueue(url, requests.queue)
    context.expect(sorted(messages.map(({ content }) => content.toString()))).toEqual(numbers(50))
  })

  test("a subscription outlives its queue", async (context) => {
    const { open, send, requests, warnings } = scene(rabbitmq(url), context)
    const connection = await open()
    const got = noting()
    await connection.subscribe(requests, 1, got.receive)
    await askRabbitmq(url, (channel) => channel.deleteQueue(requests.queue))
    await send(connection, ["1"])
    await until(() => context.expect(got.bodies).toEqual(["1"]))
    context.expect(warnings[0]?.message).toContain("deleted")
  })

  test("a quorum queue is used as it is, and its delivery limit loses no rejected message", async (context) => {
    const { open, send, requests } = scene(rabbitmq(url), context)
    const quorum = { arguments: { "x-queue-type": "quorum", "x-delivery-limit": 1 } }
    await askRabbitmq(url, (channel) => channel.assertQueue(requests.queue, quorum))
    const connection = await open()
    await send(connection, ["1"])
    const got = noting(() => Promise.reject(new Error("Not now")))
    await connection.subscribe(requests, 1, got.receive)
    await until(() => context.expect(got.bodies.length).toBeGreaterThan(3))
  })

  test("a dead letter keeps its properties, but for those that the broker would act on", async (context) => {
    const { open, requests } = scene(rabbitmq(url), context)
    const kept = { type: "t", correlationId: "c", messageId: "m", appId: "a", contentType: "text/plain" }
    await askRabbitmq(url, async (channel) => {
      await channel.assertQueue(requests.queue)
      const options = { ...kept, expiration: 600_000, userId: "guest", CC: requests.queue, headers: { own: 1 } }
      channel.sendToQueue(requests.queue, Buffer.from("x"), options)
    })
    const got = noting(async () => ({ setAside: "Why" }))
    const subscription = await (await open()).subscribe(requests, 1, got.receive)
    await until(() => context.expect(got.bodies).toEqual(["x"]))
    await subscription.close()
    const [dead] = await peekQueue(url, `${requests.queue}.dead`)
    const headers = { own: 1, "txgen-reason": "Why", "txgen-expiration": "600000", "txgen-user-id": "guest" }
    context.expect(dead?.properties).toMatchObject({ ...kept, headers, expiration: undefined, deliveryMode: 2 })
    context.expect(await peekQueue(url, requests.queue)).toEqual([])
  })

  test("a message stays in its queue while its dead letter is refused", async (context) => {
    const { open, send, requests, warnings } = scene(rabbitmq(url), context)
    const dead = `${requests.queue}.dead`
    const full = { maxLength: 0, arguments: { "x-overflow": "reject-publish" } }
    await askRabbitmq(url, (channel) => channel.assertQueue(dead, full))
    const connection = await open()
    await send(connection, ["1"])
    const got = noting(async () => ({ setAside: "Why" }))
    const subscription = await connection.subscribe(requests, 1, got.receive)
    await until(() => context.expect(got.bodies.length).toBeGreaterThan(1))
    await subscription.close()
    context.expect(await peekQueue(url, requests.queue)).toHaveLength(1)
    context.expect(warnings[0]?.message).toContain("could not set aside")
  })

  test.for([
    ["silent", "?heartbeat=1", "ended before"],
    ["deaf", "", "did not confirm"],
  ] as const)("publishing to a %s broker rejects, and works once it is back", async ([mode, query, error], context) => {
    const proxy = await proxyTo(url, context)
    const { open, send } = scene(rabbitmq(proxy.url + query), context)
    const connection = await open()
    await send(connection, ["1"])
    proxy.set(mode)
    await context.expect(send(connection, ["2"])).rejects.toThrow(error)
    proxy.set("pass")
    await until(() => send(connection, ["3"]))
  })

  test("publishing rejects while the broker blocks it", async (context) => {
    const proxy = await proxyTo(url, context)
    const { open, send, warnings } = scene(rabbitmq(proxy.url), context)
    const connection = await open()
    await send(connection, ["1"])
    proxy.tell(connectionFrame(60, 10, ...Buffer.from("low on RAM")))
    await until(() => context.expect(warnings[0]?.message).toContain("blocked"))
    await context.expect(send(connection, ["2"])).rejects.toThrow("low on RAM")
    proxy.tell(connectionFrame(61))
    await until(() => send(connection, ["3"]))
  })

  test("close() ends though the broker is silent", async (context) => {
    const proxy = await proxyTo(url, context)
    const { open, send, requests } = scene(rabbitmq(proxy.url), context)
    const connection = await open()
    await send(connection, ["1"])
    await connection.subscribe(requests, 1, noting().receive)
    proxy.set("silent")
    const sending = send(connection, ["2"]).catch((error) => error)
    await connection.close()
    context.expect(await sending).toBeInstanceOf(Error)
  })

  test("a wrong password or virtual host is refused, a broker that is away is not, and no password shows", async (context) => {
    const errorAt = (address: string) =>
      scene(rabbitmq(address), context)
        .open()
        .catch((error) => error)
    const [port] = await freePorts(1)
    const errors = await Promise.all([
      errorAt(url.replace("//", "//guest:hunter2@")),
      errorAt(`${url}/missing`),
      errorAt(`amqp://guest:hunter2@127.0.0.1:${port}`),
    ])
    context.expect(errors.map((error) => error instanceof TransportRefused)).toEqual([true, true, false])
    context.expect(errors[2].message).toContain("cannot be reached")
    context.expect(inspect(errors, { depth: 10 })).not.toContain("hunter2")
  })
})

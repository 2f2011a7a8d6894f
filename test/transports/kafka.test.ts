import { spawn } from "node:child_process"
import { inspect } from "node:util"
import { kafka } from "txgen/kafka"
import { TransportRefused } from "txgen/remote"
import { describe, test, vi } from "vitest"
import { askKafka, brokers, freePorts, kafkaKind, peekTopic, produceRaw } from "../support/transports.js"
import { gate, noting, numbers, scene, sorted, until } from "./support.js"

vi.setConfig({ maxConcurrency: 20 })

const url = brokers.kafka!
const transport = () => kafkaKind(url).transport()
const topicOf = ({ service }: { service: string }) => `service.${service}.requests`

const committed = (requests: { service: string }) =>
  askKafka(url, "KafkaConsumer", { "group.id": `txgen:${requests.service}:requests` }, async (_, call) => {
    const [{ offset }] = await call("committed", [{ topic: topicOf(requests), partition: 0 }], 5000)
    return offset
  })

const fill = (requests: { service: string }, count: number) =>
  produceRaw(
    url,
    topicOf(requests),
    numbers(count).map((body) => ({ body, partition: 0 })),
  )

describe.runIf(url).concurrent("kafka", () => {
  test("messages go to the service's topics, keyed by the run", async (context) => {
    const { open, requests, events } = scene(transport(), context)
    const connection = await open()
    await connection.publish(requests, { body: "1", key: "run-1", replyTo: events("shop") })
    await connection.publish(events("shop"), { body: "2", key: "run-2" })
    context.expect(await peekTopic(url, topicOf(requests))).toEqual([{ key: "run-1", body: "1", headers: {} }])
    context.expect(await peekTopic(url, `service.${requests.service}.events`)).toMatchObject([{ key: "run-2" }])
  })

  test("the offset is committed up to the first message that is slow or rejected", async (context) => {
    const { open, requests } = scene(transport(), context)
    await fill(requests, 10)
    const slow = gate()
    let isRejecting = true
    const got = noting((body) => {
      if (body === "6" && isRejecting) throw new Error("Not now")
      return body === "3" ? slow.opened : undefined
    })
    await (await open()).subscribe(requests, 4, got.receive)
    await until(() => context.expect(sorted(got.bodies)).toEqual(numbers(10)))
    await until(async () => context.expect(await committed(requests)).toBe(3))
    slow.open()
    await until(async () => context.expect(await committed(requests)).toBe(6))
    isRejecting = false
    await until(async () => context.expect(await committed(requests)).toBe(10))
  })

  test("after a rebalance an unfinished message comes again, and its first delivery commits nothing", async (context) => {
    const { open, requests } = scene(transport(), context)
    await fill(requests, 5)
    const [first, second] = [gate(), gate()]
    const gates = [first, second]
    const got = noting((body) => (body === "2" ? gates.shift()?.opened : undefined))
    const [one, two] = await Promise.all([open(), open()])
    await one.subscribe(requests, 4, got.receive)
    await until(async () => context.expect(await committed(requests)).toBe(2))
    await two.subscribe(requests, 4, got.receive)
    await until(() => context.expect(got.bodies).toEqual([...numbers(5), "2", "3", "4"]))
    first.open()
    await new Promise((resolve) => setTimeout(resolve, 1500))
    context.expect(await committed(requests)).toBe(2)
    second.open()
    await until(async () => context.expect(await committed(requests)).toBe(5))
  })

  test("a consumer that has no room for longer than its poll interval stays in its group", async (context) => {
    const config = { "max.poll.interval.ms": 6000 }
    const { open, requests, warnings } = scene(kafka({ brokers: [new URL(url).host], config }), context)
    await fill(requests, 100)
    const held = gate()
    const got = noting(() => held.opened)
    await (await open()).subscribe(requests, 1, got.receive)
    await until(() => context.expect(got.bodies).toEqual(["0"]))
    await new Promise((resolve) => setTimeout(resolve, 8000))
    held.open()
    await until(() => context.expect(got.bodies).toEqual(numbers(100)))
    context.expect(warnings).toEqual([])
  })

  test("the key stands in for a missing id, and a dead letter keeps key and headers", async (context) => {
    const { open, requests } = scene(transport(), context)
    await produceRaw(url, topicOf(requests), [{ body: null, key: "run-1", partition: 0, headers: [{ type: "t" }] }])
    const got = noting(async () => ({ setAside: "Why" }))
    const subscription = await (await open()).subscribe(requests, 1, got.receive)
    await until(() => context.expect(got.messages).toEqual([{ body: new Uint8Array(), type: "t", id: "run-1" }]))
    await subscription.close()
    const headers = { type: "t", "txgen-reason": "Why", "txgen-origin": `${topicOf(requests)}/0/0` }
    context.expect(await peekTopic(url, `${topicOf(requests)}.dead`)).toEqual([{ key: "run-1", body: "", headers }])
    context.expect(await committed(requests)).toBe(1)
  })

  test("a message too large to copy leaves a dead letter that points to it", async (context) => {
    const config = { "message.max.bytes": 10_000 }
    const { open, requests } = scene(kafka({ brokers: [new URL(url).host], config }), context)
    await produceRaw(url, topicOf(requests), [{ body: "x".repeat(20_000), partition: 0 }])
    const got = noting(async () => ({ setAside: "Why" }))
    const subscription = await (await open()).subscribe(requests, 1, got.receive)
    await until(() => context.expect(got.bodies).toHaveLength(1))
    await subscription.close()
    const headers = { "txgen-reason": "Why", "txgen-origin": `${topicOf(requests)}/0/0` }
    context.expect(await peekTopic(url, `${topicOf(requests)}.dead`)).toEqual([{ body: "", headers }])
  })

  test("with the broker gone, publishing and subscribing reject, and close() ends", async (context) => {
    const mock = spawn("kcat", ["-C", "-b", "127.0.0.1", "-t", "idle", "-X", "test.mock.num.brokers=1"])
    context.onTestFinished(() => void mock.kill("SIGKILL"))
    let log = ""
    mock.stderr.on("data", (data) => (log += data))
    const host = await until(() => /with (127[\d.:]+)\s/.exec(log)![1]!)
    const config = { "message.timeout.ms": 4000 }
    const { open, send, requests, warnings } = scene(kafka({ brokers: [host], config }), context)
    const connection = await open()
    await send(connection, ["1"])
    const got = noting()
    await connection.subscribe(requests, 1, got.receive)
    await until(() => context.expect(got.bodies).toEqual(["1"]))
    mock.kill("SIGKILL")
    await until(() => context.expect(warnings[0]?.message).toContain("Kafka"))
    await Promise.all([
      context.expect(send(connection, ["2"])).rejects.toThrow("did not confirm"),
      context.expect(connection.subscribe(requests, 1, got.receive)).rejects.toThrow("cannot be reached"),
    ])
    await connection.close()
  })

  test("a wrong setting is refused, a broker that is away is not, and no password shows", async (context) => {
    const away = [`127.0.0.1:${(await freePorts(1))[0]}`]
    const errorWith = (config: Record<string, string>) =>
      scene(kafka({ brokers: away, config: { "sasl.password": "hunter2", ...config } }), context)
        .open()
        .catch((error) => error)
    const errors = await Promise.all([errorWith({ "security.protocol": "hunter2" }), errorWith({})])
    context.expect(errors.map((error) => error instanceof TransportRefused)).toEqual([true, false])
    context.expect(errors[0].message).toContain("security.protocol")
    context.expect(errors[1].message).toContain("cannot be reached")
    context.expect(inspect(errors, { depth: 10 })).not.toContain("hunter2")
  })
})

import { connect } from "amqplib"
import { tx } from "txgen"
import { createEngine, memoryStore } from "txgen/engine"
import { command, createWorker, remote } from "txgen/remote"
import { beforeEach, describe, test, vi } from "vitest"
import { uniqueName } from "../support/stores.js"
import { askKafka, produceRaw, transportKinds } from "../support/transports.js"

class OutOfStock extends Error {}

const until = (holds) => vi.waitUntil(holds, { timeout: 50_000, interval: 100 })

// The stranger knows docs/wire.md, and nothing of txgen. It takes one request at a time, and all of them twice.
const strangersBrokers = {
  async rabbitmq(url, service, answer) {
    const connection = await connect(url, { noDelay: true })
    const channel = await connection.createConfirmChannel()
    const send = (queue, message) => {
      channel.sendToQueue(queue, Buffer.from(JSON.stringify(message)), { persistent: true })
      return channel.waitForConfirms()
    }
    await channel.assertQueue(service, { durable: true })
    await channel.prefetch(1)
    let handling
    const handle = async (message) => {
      for (const reply of answer(JSON.parse(message.content))) await send(message.properties.replyTo, reply)
      channel.ack(message)
    }
    const { consumerTag } = await channel.consume(service, (message) => void (handling = handle(message)))
    return {
      async start(message) {
        const { queue } = await channel.assertQueue(`${service}.events.starts.${message.transaction}`, {
          durable: true,
        })
        await send(queue, message)
      },
      async close() {
        await channel.cancel(consumerTag)
        await handling
        await connection.close()
      },
    }
  },

  async kafka(url, service, answer) {
    const send = (...messages) =>
      produceRaw(
        url,
        `service.${service}.events`,
        messages.map((message) => ({ key: message.runId, body: JSON.stringify(message) })),
      )
    const settings = { "group.id": service, "enable.auto.commit": false, "allow.auto.create.topics": true }
    let isOpen = true
    const reading = askKafka(url, "KafkaConsumer", { ...settings, "fetch.wait.max.ms": 20 }, async (client, call) => {
      const topic = `service.${service}.requests`
      const { topics } = await call("getMetadata", { topic, allTopics: false })
      const { partitions } = topics.find(({ name }) => name === topic)
      client.assign(partitions.map(({ id }) => ({ topic, partition: id, offset: 0 })))
      client.setDefaultConsumeTimeout(50)
      for (;;) {
        if (!isOpen) return
        for (const { value } of await call("consume", 1)) await send(...answer(JSON.parse(value)))
      }
    })
    return { start: send, close: () => ((isOpen = false), reading) }
  },
}

function strangersStock() {
  const [records, trace, requests] = [new Map(), [], []]

  function decide({ type, key, attempt, input }) {
    const record = records.get(key) ?? records.set(key, {}).get(key)
    if (type === "undo") {
      if (record.answer?.status === "done" && !record.isUndone) trace.push(`-${record.sku}`)
      record.isUndone = true
      return { status: "done" }
    }
    if (record.isUndone) return { status: "failed", error: { name: "Undone", message: "It has been undone." } }
    if (record.answer?.status === "done" || attempt <= record.attempt) return record.answer
    const { sku } = input
    trace.push(`+${sku}`)
    const answer =
      sku === "gold"
        ? { status: "failed", error: { name: "OutOfStock", message: "None left", fields: { sku } } }
        : { status: "done", output: { holdId: `hold-${trace.length}` } }
    return Object.assign(record, { sku, attempt, answer }).answer
  }

  function reply(request) {
    const { type, runId, key, attempt, replyTo } = request
    return { txgen: 1, type: "reply", to: type, runId, key, attempt, replyTo, unheardOf: true, ...decide(request) }
  }

  return { trace, requests, answer: (request) => (requests.push(request), [reply(request), reply(request)]) }
}

describe.for(["rabbitmq", "kafka"])("on %s", { concurrent: true, timeout: 120_000 }, (name) => {
  const kind = transportKinds.find((each) => each.name === name)!
  beforeEach(({ skip }) => skip(kind === undefined, "Its broker is not running"))

  async function engineOf(flows, { onTestFinished }) {
    const endings = []
    const onEnd = ({ id }, { status }) => void endings.push(`${id} ${status}`)
    const engine = await createEngine({ flows, store: memoryStore(), transport: kind.transport(), onEnd })
    onTestFinished(() => engine.close(), 60_000)
    return { engine, endings }
  }

  async function strangerAt(service, { onTestFinished }) {
    const stock = strangersStock()
    const broker = await strangersBrokers[kind.name](kind.url, service, stock.answer)
    onTestFinished(broker.close, 60_000)
    return { ...stock, ...broker }
  }

  async function workerOf(handlers, { onTestFinished }) {
    const worker = await createWorker({ transport: kind.transport(), store: memoryStore(), handlers })
    onTestFinished(() => worker.close(), 60_000)
  }

  test("a worker that knows only the wire format succeeds, fails and undoes", async (context) => {
    const { expect } = context
    const service = uniqueName()
    const { trace, requests } = await strangerAt(service, context)
    const flow = tx("order")
      .step(remote(command(service, "reserve", { errors: [OutOfStock] })))
      .step("check", ({ sku }) => {
        if (sku === "salt") throw new Error("No salt")
      })
    const { engine } = await engineOf([flow], context)

    expect(await engine.run(flow, { sku: "tea" })).toEqual({ sku: "tea", holdId: "hold-1" })
    const refused = await engine.safeRun(flow, { sku: "gold" })
    expect(refused).toMatchObject({ status: "rolledBack", error: { message: "None left", sku: "gold" } })
    expect(refused.error).toBeInstanceOf(OutOfStock)
    expect(await engine.safeRun(flow, { sku: "salt" }, { id: "salty" })).toMatchObject({ status: "rolledBack" })

    expect(trace).toEqual(["+tea", "+gold", "+salt", "-salt"])
    const { key, replyTo } = requests[2]
    const both = { txgen: 1, command: "reserve", runId: "salty", key, attempt: 1, replyTo }
    expect(requests.slice(2)).toEqual([
      { ...both, type: "run", input: { sku: "salt" } },
      { ...both, type: "undo" },
    ])
  })

  test("it starts a transaction, even twice and before the orchestrator is there", async (context) => {
    const service = uniqueName()
    const { trace, start } = await strangerAt(service, context)
    const message = { txgen: 1, type: "start", transaction: "restock", runId: "r-1", input: { sku: "tea" } }
    await start(message)
    await start(message)
    const { endings } = await engineOf([tx("restock").step(remote(command(service, "restock")))], context)
    await until(() => endings.length > 0)
    await start(message)
    await start({ ...message, runId: "r-2", input: { sku: "gold" } })
    await until(() => endings.length > 1)
    context.expect(endings).toEqual(["r-1 committed", "r-2 rolledBack"])
    context.expect(trace).toEqual(["+tea", "+gold"])
  })

  test("garbage, an oversized message, an unknown command and a throw block nothing", async (context) => {
    const { expect } = context
    const service = uniqueName()
    const address = { service, queue: service, channel: "requests" }
    const [echo, unknown] = [command(service, "echo"), command(service, "unknown")]
    const flows = [tx("echoing").step(remote(echo)), tx("lost").step(remote(unknown))]
    const calls = []
    const run = ({ word }) => {
      calls.push(word)
      if (word === "boom") throw new Error("It broke")
      return { echoed: word }
    }
    const request = { txgen: 1, type: "run", command: "echo", runId: "big", key: "big", attempt: 1, replyTo: "nobody" }
    const oversized = JSON.stringify({ ...request, input: { word: "x".repeat(1_000_000) } })
    for (const body of ["{not json", oversized]) await kind.publishRaw(undefined, address, { body })
    const transport = kind.transport()
    // With one in hand at a time, any of them that stayed would hold up the rest.
    const opening = createWorker({ transport, store: memoryStore(), handlers: [echo.handle({ run })], concurrency: 1 })
    context.onTestFinished(() => opening.then((worker) => worker.close()), 60_000)
    const [{ engine }] = await Promise.all([engineOf(flows, context), opening])

    expect(await engine.safeRun(flows[1], {})).toMatchObject({
      status: "rolledBack",
      error: { name: "InvalidInput", message: expect.stringContaining('no handler for the command "unknown"') },
    })
    expect(await engine.safeRun(flows[0], { word: "boom" })).toMatchObject({
      status: "rolledBack",
      error: { name: "Unexpected", cause: { name: "RemoteError", message: expect.stringContaining("It broke") } },
    })
    expect(await engine.run(flows[0], { word: "hello" })).toMatchObject({ echoed: "hello" })
    expect(calls).toEqual(["boom", "hello"])

    const dead = await until(() => kind.setAside(transport, address).then((all) => all.length >= 3 && all))
    const bodyOf = (reason) => dead.find((letter) => reason.test(letter.reason))?.body
    expect(dead).toHaveLength(3)
    expect(bodyOf(/not JSON/)).toBe("{not json")
    expect(JSON.parse(bodyOf(/unknown command/))).toMatchObject({ command: "unknown" })
    // Kafka's copy may be too large to have a body.
    expect([oversized.length, ...(kind.name === "kafka" ? [0] : [])]).toContain(bodyOf(/limit is 1000000/)?.length)
  })

  test("a service's plain message, sent twice, is one run whose own stage runs once", async (context) => {
    const [own, other] = [uniqueName(), uniqueName()]
    const calls = []
    const stages = [own, other].map((service) => command(service, "account.create"))
    const flow = tx("account.create").step(remote(stages[0])).step(remote(stages[1]))
    const handlers = stages.map((stage) =>
      stage.handle({ run: ({ name }, { runId }) => void calls.push([runId, stage.service, name]) }),
    )
    const [{ engine, endings }] = await Promise.all([engineOf([flow], context), workerOf(handlers, context)])
    const publish = (id) =>
      kind.publishRaw(undefined, { service: own, queue: own }, { type: "account.create", id, body: '{"name":"Ana"}' })

    await Promise.all([publish("a-1"), publish("a-1")])
    await until(() => endings.length > 0)
    await publish("a-1")
    await publish("a-2")
    await until(() => endings.length > 1)

    context.expect(endings).toEqual(["a-1 committed", "a-2 committed"])
    context.expect(await engine.list()).toHaveLength(2)
    context.expect(calls).toEqual(["a-1", "a-2"].flatMap((id) => [own, other].map((service) => [id, service, "Ana"])))
  })
})

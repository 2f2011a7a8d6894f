import { execFile } from "node:child_process"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { promisify } from "node:util"
import { MAX_MESSAGE } from "txgen/remote"
import { describe, test, vi } from "vitest"
import { transportKinds } from "../support/transports.js"
import { gate, noting, numbers, scene, sorted, until } from "./support.js"

// A Kafka group takes seconds to form, so the tests wait side by side.
vi.setConfig({ maxConcurrency: 20 })

describe.concurrent.each(transportKinds)("$name", (kind) => {
  test("a message waits for a subscriber that comes after its sender has gone", async (context) => {
    const { open, send, requests } = scene(kind.transport(), context)
    const sender = await open()
    const bodies = ['"żółć 🧾"', JSON.stringify("x".repeat(MAX_MESSAGE - 2))]
    await send(sender, bodies)
    await sender.close()
    const got = noting()
    await (await open()).subscribe(requests, 5, got.receive)
    await until(() => context.expect(got.bodies.length).toBe(2))
    context.expect(bodies.map((body) => got.bodies.includes(body))).toEqual([true, true])
    context.expect(got.messages.map(({ type }) => type)).toEqual([undefined, undefined])
  })

  test("the workers of a service share its requests", async (context) => {
    const { open, requests } = scene(kind.transport(), context)
    const [one, two] = [noting(), noting()]
    const [first, second] = await Promise.all([open(), open()])
    await Promise.all([first.subscribe(requests, 4, one.receive), second.subscribe(requests, 4, two.receive)])
    let round = 0
    await until(async () => {
      await first.publish(requests, { body: "-1", key: `warm-${round++}` })
      context.expect(Math.min(one.bodies.length, two.bodies.length)).toBeGreaterThan(0)
    })
    await Promise.all(numbers(200).map((body) => first.publish(requests, { body, key: body })))
    const all = () => [...one.bodies, ...two.bodies].filter((body) => body !== "-1")
    await until(() => context.expect(sorted(all())).toEqual(numbers(200)))
    context.expect(all()).toHaveLength(200)
  })

  test("each reader gets its events, apart from the requests", async (context) => {
    const { open, requests, events } = scene(kind.transport(), context)
    const connection = await open()
    const long = "r".repeat(120)
    await connection.publish(events("a"), { body: "1", key: "run" })
    await connection.publish(events(long), { body: "2", key: "run" })
    await connection.publish(requests, { body: "3", key: "k".repeat(300), replyTo: events("a") })
    const [a, b, worker] = [noting(), noting(), noting()]
    await connection.subscribe(events("a"), 1, a.receive)
    await connection.subscribe(events(long), 1, b.receive)
    await connection.subscribe(requests, 1, worker.receive)
    await until(() => context.expect([a.bodies.includes("1"), b.bodies.includes("2")]).toEqual([true, true]))
    await until(() => context.expect(worker.bodies).toEqual(["3"]))
    context.expect([...a.bodies, ...b.bodies]).not.toContain("3")
  })

  test("a plain message brings its type, its id and its very bytes", async (context) => {
    const { open, requests, transport } = scene(kind.transport(), context)
    const body = Buffer.from([0xff, 0, 0xfe])
    await kind.publishRaw(transport, requests, { body, type: "account.create", id: "run-1" })
    const got = noting()
    await (await open()).subscribe(requests, 1, got.receive)
    await until(() => context.expect(got.messages).toEqual([{ body, type: "account.create", id: "run-1" }]))
  })

  test("as many messages as the prefetch are in hand, and no more", async (context) => {
    const { open, send, requests } = scene(kind.transport(), context)
    const connection = await open()
    await send(connection, numbers(100))
    const held = gate()
    const got = noting(() => held.opened)
    await connection.subscribe(requests, 7, got.receive)
    await until(() => context.expect(got.bodies.length).toBeGreaterThanOrEqual(7))
    // Long enough for Kafka's consumer to pause its partitions.
    await sleep(2000)
    context.expect(got.bodies).toHaveLength(7)
    held.open()
    await until(() => context.expect(sorted(got.bodies)).toEqual(numbers(100)))
    context.expect(got.bodies).toHaveLength(100)
  })

  test("a slow message holds up no other", async (context) => {
    const { open, send, requests } = scene(kind.transport(), context)
    const connection = await open()
    await send(connection, numbers(300))
    const got = noting((body) => (body === "0" ? gate().opened : undefined))
    await connection.subscribe(requests, 2, got.receive)
    await until(() => context.expect(sorted(got.bodies)).toEqual(numbers(300)))
  })

  test("a rejected message comes again as it was, and holds up no other", async (context) => {
    const { open, send, requests, transport } = scene(kind.transport(), context)
    const connection = await open()
    await kind.publishRaw(transport, requests, { body: "-1", type: "bad", id: "run" })
    await send(connection, numbers(5))
    const got = noting()
    await connection.subscribe(requests, 1, (message) => {
      const noted = got.receive(message)
      if (message.type === "bad") throw new Error("Not now")
      return noted
    })
    const tries = () => got.messages.filter(({ type, id }) => type === "bad" && id === "run")
    await until(() => context.expect(tries().length).toBeGreaterThanOrEqual(3))
    await until(() => context.expect(got.bodies.filter((body) => body !== "-1").toSorted()).toEqual(numbers(5)))
  })

  test.for(["requests", "events"])("a message among the %s is set aside with its reason", async (channel, context) => {
    const { open, requests, events, transport } = scene(kind.transport(), context)
    const address = channel === "requests" ? requests : events("reader")
    const connection = await open()
    for (const body of ["garbage", "1"]) await connection.publish(address, { body, key: "run" })
    const got = noting(async (body) => (body === "1" ? undefined : { setAside: "It is żółć." }))
    const subscription = await connection.subscribe(address, 1, got.receive)
    await until(() => context.expect(got.bodies).toEqual(["garbage", "1"]))
    await subscription.close()
    context.expect(await kind.setAside(transport, address)).toEqual([{ body: "garbage", reason: "It is żółć." }])
  })

  test("a subscription that closes takes no more, waits for those in hand, and acknowledges them", async (context) => {
    const { open, send, requests } = scene(kind.transport(), context)
    const connection = await open()
    await send(connection, numbers(6))
    const held = gate()
    const first = noting(() => held.opened)
    const subscription = await connection.subscribe(requests, 2, first.receive)
    await until(() => context.expect(first.bodies).toHaveLength(2))
    const closing = subscription.close().then(() => "closed")
    context.expect(await Promise.race([closing, sleep(200, "waiting")])).toBe("waiting")
    held.open()
    await closing
    await connection.close()
    const second = noting()
    await (await open()).subscribe(requests, 10, second.receive)
    await until(() => context.expect(second.bodies).toContain("5"))
    context.expect([first.bodies, sorted(second.bodies)]).toEqual([numbers(2), numbers(6).slice(2)])
  })

  test("a connection that closes gives back what is in hand, and refuses more", async (context) => {
    const { open, send, requests } = scene(kind.transport(), context)
    const connection = await open()
    await send(connection, numbers(3))
    const held = gate()
    const first = noting(() => held.opened)
    const subscription = await connection.subscribe(requests, 3, first.receive)
    await until(() => context.expect(first.bodies).toHaveLength(3))
    await connection.close()
    held.open()
    await subscription.close()
    await context.expect(send(connection, ["3"])).rejects.toThrow("closed")
    await context.expect(connection.subscribe(requests, 1, first.receive)).rejects.toThrow("closed")
    const second = noting()
    await (await open()).subscribe(requests, 3, second.receive)
    await until(() => context.expect(sorted(second.bodies)).toEqual(numbers(3)))
  })

  test.runIf(kind.url)("nothing is printed, and nothing keeps the process alive after close()", async (context) => {
    const { service } = scene(kind.transport(), context).requests
    const args = ["--import", "tsx", join(import.meta.dirname, "exits.ts"), kind.url!, service]
    const output = await promisify(execFile)(process.execPath, args, { timeout: 45_000 })
    context.expect(output).toEqual({ stdout: "closed\n", stderr: "" })
  })
})

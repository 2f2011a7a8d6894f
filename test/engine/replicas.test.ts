import { setTimeout as sleep } from "node:timers/promises"
import { Redacted } from "effect"
import { Cancelled, event, InvalidInput, RunEnded, tx, UnknownRun } from "txgen"
import { describe, expect, test } from "vitest"
import { z } from "zod"
import { Declined } from "../support/errors.js"
import { storeKinds } from "../support/stores.js"
import { isReleased, never, outcomeOf, site, until, world } from "./support.js"

const go = event("go")
const quick = { lease: 2000 }

describe.each(storeKinds)("two engines on $name", (kind) => {
  test("start one run for one id, and refuse another input or flow", async () => {
    const [{ open }, w] = [await site(kind), world()]
    const [flow, other] = [tx("f").step(w.step("a")), tx("g").step(w.step("a"))]
    const events = []
    const options = { ...quick, onEvent: ({ type }) => events.push(type) }
    const [one, two] = [await open([flow, other], options), await open([flow, other], options)]
    const input = (secret) => ({ n: 1, secret: Redacted.make(secret) })
    const runs = [one, two, one, two].map((engine) => engine.safeRun(flow, input("x"), { id: "r" }))
    expect((await Promise.all(runs)).map(({ status }) => status)).toEqual(Array(4).fill("committed"))
    await expect(one.start(flow, input("y"), { id: "r" })).rejects.toThrow("has another input")
    await expect(two.start(other, input("x"), { id: "r" })).rejects.toThrow('is of the flow "f"')
    expect([w.trace(), events]).toEqual(["+a", ["runStarted", "started", "done", "runEnded"]])
  })

  test("send, cancel and await each other's runs, with or without the flow", async () => {
    const [{ open }, w] = [await site(kind), world()]
    const flow = tx("f")
      .step(w.step("a"))
      .wait(event("go", z.object({ by: z.string() })))
      .pivot(w.step("p", { undo: false }))
      .wait(event("end"))
    const [owner, client] = [await open([flow], quick), await open([], quick)]
    for (const id of ["r", "s"]) await owner.start(flow, {}, { id })
    expect(await client.cancel("s")).toBe(true)
    expect((await outcomeOf(client, "s")).error).toBeInstanceOf(Cancelled)
    await expect(client.send("s", go, {})).rejects.toBeInstanceOf(RunEnded)
    await expect(client.send("nobody", go, {})).rejects.toBeInstanceOf(UnknownRun)
    await expect(client.send("r", go, { by: 1 })).rejects.toBeInstanceOf(InvalidInput)
    await client.send("r", go, { by: "ana" })
    expect((await (await client.get("r")).untilPaused()).waitingFor).toBe("end")
    expect(await client.cancel("r")).toBe(false)
    await client.send("r", event("end"))
    expect((await outcomeOf(client)).context).toEqual({ by: "ana" })
  })

  test("hold exclusive keys between them, in order of arrival", async () => {
    const { open } = await site(kind)
    const order = []
    const flow = tx("f", { exclusive: () => ["k\0", "\ud800"] }).step("a", async ({ n }) => {
      order.push(n)
      await sleep(5)
      order.push(n)
    })
    const engines = [await open([flow], quick), await open([flow], quick)]
    const runs = []
    for (let n = 0; n < 8; n++) runs.push(await engines[n % 2].start(flow, { n }))
    await Promise.all(runs.map((run) => run.outcome))
    expect(order.join("")).toBe("0011223344556677")
  })

  test("one that has lost its lease stores and starts nothing more, and then joins again", async () => {
    const [{ open }, w] = [await site(kind), world()]
    const flow = tx("f").step(w.step("a")).step(w.step("b"))
    let wake
    w.does("a", () => new Promise((resolve) => (wake = resolve)), { by: "second" })
    const first = await open([flow], quick)
    const run = await first.start(flow, {}, { id: "r" })
    await until(() => wake)
    first.line.state = "away"
    await Promise.allSettled(first.line.inFlight)
    await first.expire()
    await outcomeOf(await open([flow], quick))
    first.line.state = "up"
    wake({ by: "first" })
    expect([(await run.outcome).context, w.calls("b").length]).toEqual([{ by: "second" }, 1])
    expect((await first.safeRun(flow, {})).status).toBe("committed")
  })

  test("one takes over when the other falls silent", async () => {
    const [{ open }, w] = [await site(kind), world()]
    const flow = tx("f").step(w.step("a"))
    w.does("a", never)
    const [first, second] = [await open([flow], { lease: 600 }), await open([flow], { lease: 600 })]
    await first.start(flow, {}, { id: "r" })
    await until(() => w.calls("a").length === 1)
    first.line.state = "away"
    expect((await outcomeOf(second)).status).toBe("committed")
  })

  test("onEnd is called again if the first engine died in it", async () => {
    const { open } = await site(kind)
    const flow = tx("f").fail(new Declined())
    const heard = []
    const first = await open([flow], { onEnd: never })
    await first.safeRun(flow, {}, { id: "r" })
    await first.crash()
    const second = await open([flow], { onEnd: (run, { status }) => heard.push([run, status]) })
    await until(() => heard.length > 0)
    await second.close()
    await (await open([flow], { onEnd: (run) => heard.push(run) })).close()
    expect(heard).toEqual([[{ id: "r", flow: "f" }, "rolledBack"]])
  })
})

test("untilPaused answers while the run is still in memory", async () => {
  const { open, direct } = await site()
  const flow = tx("f")
    .step("a", () => {})
    .wait(go)
  const engine = await open([flow])
  await (await engine.start(flow, {}, { id: "r" })).untilPaused()
  expect(await isReleased(direct)).toBe(false)
})

describe("concurrency", () => {
  test("limits the runs with a call in flight, and a run that waits holds no slot", async () => {
    const { open } = await site()
    const load = { now: 0, most: 0 }
    const work = async () => {
      load.most = Math.max(load.most, ++load.now)
      await sleep(1)
      load.now--
    }
    const flow = tx("f").step("a", work).wait(go).step("b", work)
    const engine = await open([flow], { concurrency: 3 })
    const runs = await Promise.all(Array.from({ length: 30 }, () => engine.start(flow, {})))
    await Promise.all(runs.map((run) => run.untilPaused()))
    await Promise.all(runs.map((run) => run.send(go).then(() => run.outcome)))
    expect(load).toEqual({ now: 0, most: 3 })
  })

  test("a run that sleeps too briefly to leave memory holds no slot", async () => {
    const w = world()
    const dozing = tx("f")
      .step(w.step("a"))
      .repeat((t) => t.sleep(20), { times: Infinity })
    const other = tx("g").step(w.step("b"))
    const engine = await (await site()).open([dozing, other], { concurrency: 1 })
    await engine.start(dozing, {})
    await engine.run(other)
    expect(w.trace()).toBe("+a +b")
  })

  test("a backlog waits in the store, and drains", async () => {
    const { open, direct } = await site()
    let letGo
    const gate = new Promise((resolve) => (letGo = resolve))
    const flow = tx("f").step("a", () => gate)
    const engine = await open([flow], { concurrency: 10 })
    const runs = await Promise.all(Array.from({ length: 2500 }, () => engine.start(flow, {})))
    expect((await direct.list({ owner: engine.line.engine, limit: 9999 })).length).toBeLessThan(1100)
    expect(await runs.at(-1).cancel()).toBe(true)
    letGo()
    const outcomes = await Promise.all(runs.map((run) => run.outcome))
    expect(outcomes.filter(({ status }) => status === "committed").length).toBe(2499)
  })
})

test("many runs share few commits, and a lone saga needs one for each step and one more", async () => {
  const { open } = await site()
  const flow = tx("f")
    .step("a", async () => {})
    .step("b", async () => {})
    .step("c", async () => {})
  const engine = await open([flow])
  const commits = () => engine.line.calls.filter((name) => name === "write").length
  await engine.run(flow)
  expect(commits()).toBe(4)
  await Promise.all(Array.from({ length: 200 }, () => engine.run(flow)))
  expect(commits()).toBe(8)
})

import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises"
import { Context, Effect, Layer } from "effect"
import { action, Cancelled, Closed, event, TimedOut, tx } from "txgen"
import { describe, expect, test } from "vitest"
import { z } from "zod"
import { Declined } from "../support/errors.js"
import { leftOver } from "../support/runs.js"
import { storeKinds } from "../support/stores.js"
import { isReleased, never, outcomeOf, site, statusOf, until, world } from "./support.js"

const go = event("go")

describe.each(storeKinds)("on $name", (kind) => {
  test("a crash repeats the call in flight with its key and attempt, and no finished one", async () => {
    const [{ open }, w] = [await site(kind), world()]
    const flow = tx("f").step(w.step("a")).step(w.step("b"))
    w.does("a", { x: 1 })
    w.does("b", never)
    const first = await open([flow])
    await first.start(flow, { n: 0 }, { id: "r" })
    await until(() => w.calls("b").length === 1)
    await first.crash()
    expect(await outcomeOf(await open([flow]))).toMatchObject({ status: "committed", context: { n: 0, x: 1 } })
    expect(w.trace()).toBe("+a +b")
    expect(w.calls("b")[1]).toEqual(w.calls("b")[0])
  })

  test("a rollback goes on backwards, though the step would now succeed", async () => {
    const [{ open }, w] = [await site(kind), world()]
    const flow = tx("f").step(w.step("a")).step(w.step("b")).step(w.step("c"))
    w.does("c", new Declined("no"))
    w.does("-a", never)
    const first = await open([flow])
    await first.start(flow, {}, { id: "r" })
    await until(() => w.calls("-a").length === 1)
    await first.crash()
    const outcome = await outcomeOf(await open([flow]))
    expect([w.trace(), outcome.status, outcome.error]).toEqual(["+a +b !c -b -a", "rolledBack", expect.any(Declined)])
  })

  test("a waiting run leaves memory, and an event or its deadline brings it back", async () => {
    const [{ open, direct }, w] = [await site(kind), world()]
    const flow = tx("f").step(w.step("a")).wait(go, { timeout: 4000 })
    w.does("a", { x: 1 })
    const engine = await open([flow])
    const [sent, left] = [await engine.start(flow, {}, { id: "r" }), await engine.start(flow, {}, { id: "s" })]
    await until(() => isReleased(direct))
    expect(await sent.untilPaused()).toEqual({ status: "waiting", waitingFor: "go", context: { x: 1 } })
    expect(await engine.list({ status: "waiting" })).toMatchObject([{ waitingFor: "go" }, { waitingFor: "go" }])
    await sent.send(go, { by: "ana" })
    expect((await sent.outcome).context).toEqual({ x: 1, by: "ana" })
    expect((await left.outcome).error).toBeInstanceOf(TimedOut)
    expect(w.trace()).toBe("+a +a -a")
  })

  test("a repeat that polls for long keeps a short log, and recovers", async () => {
    const { open, direct } = await site(kind)
    const keys = new Set()
    const poll = (ctx, step) => (keys.add(step.key), { n: ctx.n + 1 })
    const flow = tx("f")
      .repeat((t) => t.step("poll", poll), { times: Infinity, until: (ctx) => ctx.n === 450 })
      .wait(go)
    const first = await open([flow])
    await (await first.start(flow, { n: 0 }, { id: "r" })).untilPaused()
    await first.crash()
    expect((await direct.read(["r"]))[0].pages.join("\n").split("\n").length).toBeLessThan(200)
    const second = await open([flow])
    await second.send("r", go)
    expect([(await outcomeOf(second)).context, keys.size]).toEqual([{ n: 450 }, 450])
  })
})

describe("after a crash", () => {
  async function crashedIn(w, flow, label, input = {}) {
    const { open } = await site()
    const first = await open([flow])
    await first.start(flow, input, { id: "r" })
    await until(() => w.calls(label).length > 0)
    await first.crash()
    return open
  }

  test.each([
    [false, "stuck", "!a"],
    [true, "rolledBack", "!a ~a"],
  ])("a later failure does not end the doubt (cleanup: %s)", async (cleanup, status, trace) => {
    const w = world()
    const flow = tx("f").step(w.step("a", { cleanup }))
    w.does("a", never, new Declined())
    const outcome = await outcomeOf(await (await crashedIn(w, flow, "a"))([flow]))
    expect([outcome.status, w.trace()]).toEqual([status, trace])
  })

  test("attempts are counted on, and the crash spends none", async () => {
    const w = world()
    const flow = tx("f").step(w.step("a", { retry: { attempts: 3 }, cleanup: true }))
    w.does("a", new Declined(), never, new Declined(), new Declined())
    const { open } = await site()
    const first = await open([flow])
    await first.start(flow, {}, { id: "r" })
    await until(() => w.calls("a").length === 2)
    await first.crash()
    expect((await outcomeOf(await open([flow]))).status).toBe("rolledBack")
    expect(w.calls("a").map(({ attempt }) => attempt)).toEqual([1, 2, 2, 3])
  })

  test("no spec, schema, mapper or matcher gives another answer", async () => {
    const w = world()
    let before = true
    const flow = tx("f", { input: z.object({ token: z.string().default(() => crypto.randomUUID()) }) })
      .optional(() => before, w.step("sync"))
      .optional(async () => before, w.step("async"))
      .loop(() => (before ? ["x"] : []), w.step("turn"))
      .recover(w.step("bad"), [() => before], w.step("handler"))
      .step(w.step("mapped"), { with: (ctx) => ({ token: ctx.token, nonce: Math.random() }) })
      .step(w.step("last", { cleanup: true }))
    w.does("bad", new Declined())
    w.does("last", never, new Declined())
    const open = await crashedIn(w, flow, "last")
    before = false
    await outcomeOf(await open([flow]))
    expect(w.trace()).toBe("+sync +async +turn !bad +handler +mapped !last ~last -mapped -handler -turn -async -sync")
    expect(w.calls("-mapped")[0].ctx).toEqual(w.calls("mapped")[0].ctx)
    expect(w.calls("last")[1].ctx).toEqual(w.calls("last")[0].ctx)
  })

  test("a generator is run again with its stored results and errors", async () => {
    const w = world()
    const [a, b, c] = ["a", "b", "c"].map((name) => w.step(name))
    const flow = tx("f").gen(function* (_, { step }) {
      const { x } = yield* step(a, {})
      try {
        yield* step(b, {})
      } catch (error) {
        if (error instanceof Declined) yield* step(c, { x })
      }
      return { x }
    })
    w.does("a", { x: 7 })
    w.does("b", new Declined())
    w.does("c", never)
    const outcome = await outcomeOf(await (await crashedIn(w, flow, "c"))([flow]))
    expect([w.trace(), outcome.context]).toEqual(["+a !b +c", { x: 7 }])
  })

  test("a matcher knows the class of an error that was stored before it was asked", async () => {
    class Busy extends Error {}
    const w = world()
    const flow = tx("f").recover((t) => t.concurrent(w.step("a"), w.step("b")), [Busy], w.step("h"))
    w.does("a", new Busy())
    w.does("b", never)
    const { open, direct } = await site()
    const first = await open([flow])
    await first.start(flow, {}, { id: "r" })
    await until(async () => (await direct.read(["r"]))[0].pages.join().includes('"failed"'))
    await first.crash()
    expect([(await outcomeOf(await open([flow]))).status, w.trace()]).toEqual(["committed", "!a +b -b +h"])
  })

  test("a layer that cannot be built now pauses the run, and does not fail it", async () => {
    const w = world()
    const Db = Context.Service("Db")
    let builds = 0
    const layer = Layer.effect(
      Db,
      Effect.suspend(() => (++builds === 2 ? Effect.fail("down") : Effect.succeed({}))),
    )
    const flow = tx("f")
      .step(w.step("a", { uses: { db: Db } }))
      .provide(layer)
    w.does("a", never)
    const open = await crashedIn(w, flow, "a")
    expect([(await outcomeOf(await open([flow]))).status, builds]).toEqual(["committed", 3])
  })

  test("a cancellation that came meanwhile is heard before the pivot", async () => {
    const w = world()
    const flow = tx("f")
      .step(w.step("a"))
      .pivot(w.step("p", { undo: false }))
    w.does("a", never)
    const open = await crashedIn(w, flow, "a")
    expect(await (await open([])).cancel("r")).toBe(true)
    expect([(await outcomeOf(await open([flow]))).error, w.trace()]).toEqual([expect.any(Cancelled), "+a -a"])
  })

  test.each([
    [0, "committed"],
    [700, "rolledBack"],
  ])("an event sent after %d ms, while no engine ran, is weighed against the deadline", async (delay, status) => {
    const { open } = await site()
    const flow = tx("f").wait(go, { timeout: 600 })
    const [first, sender] = [await open([flow]), await open([], { lease: 100 })]
    await first.start(flow, {}, { id: "r" })
    await first.crash()
    await sleep(delay)
    await sender.send("r", go)
    await sleep(700 - delay)
    expect((await outcomeOf(await open([flow]))).status).toBe(status)
  })

  test("of a sleep and a time-out that are both overdue, the earlier counts", async () => {
    const { open } = await site()
    const flow = tx("f").timeout((t) => t.sleep(300), 200)
    const first = await open([flow])
    await first.start(flow, {}, { id: "r" })
    await first.crash()
    await sleep(350)
    expect((await outcomeOf(await open([flow]))).error).toBeInstanceOf(TimedOut)
  })

  test("an event whose id was sent before it does nothing", async () => {
    const w = world()
    const flow = tx("f").wait(go).step(w.step("a")).wait(go)
    w.does("a", never)
    const { open } = await site()
    const first = await open([flow])
    await (await first.start(flow, {}, { id: "r" })).send(go, { n: 1 }, { id: "m1" })
    await until(() => w.calls("a").length === 1)
    await first.crash()
    const second = await open([flow])
    await second.send("r", go, { n: 2 }, { id: "m1" })
    expect(await (await second.get("r")).untilPaused()).toMatchObject({ status: "waiting", context: { n: 1 } })
  })

  test("a retry block gives new keys to the turns of a long repeat", async () => {
    const w = world()
    const keys = new Set()
    const flow = tx("f").retry(
      (t) => t.repeat((t) => t.step("poll", (_, step) => void keys.add(step.key)), { times: 150 }).step(w.step("z")),
      { attempts: 2 },
    )
    w.does("z", new Declined(), never)
    const { open } = await site()
    const first = await open([flow])
    await first.start(flow, {}, { id: "r" })
    await until(() => w.calls("z").length === 2)
    await first.crash()
    expect([(await outcomeOf(await open([flow]))).status, keys.size]).toEqual(["committed", 300])
  })

  test("a long repeat still undoes each turn that has an undo", async () => {
    const w = world()
    const turn = (t) => t.step("count", ({ n }) => ({ n: n + 1 })).optional(({ n }) => n % 120 === 0, w.step("a"))
    const flow = tx("f")
      .repeat(turn, { times: 400 })
      .step(w.step("z", { cleanup: true }))
    w.does("z", never, new Declined())
    await outcomeOf(await (await crashedIn(w, flow, "z", { n: 0 }))([flow]))
    expect(w.calls("-a").map(({ ctx }) => ctx.n)).toEqual([360, 240, 120])
  })

  test("five times in one step, the run is stuck, and runs on their last chance go alone", async () => {
    const { open } = await site()
    const calls = []
    let fixed = false
    const deadly = action("deadly", { run: ({ name }) => (calls.push(name), fixed ? undefined : never()) })
    const flow = tx("f").step(deadly)
    let engine = await open([flow])
    for (const name of ["r", "s"]) await engine.start(flow, { name }, { id: name })
    for (const expected of [2, 4, 6, 8, 9]) {
      await until(() => calls.length >= expected)
      await sleep(20)
      expect(calls.length).toBe(expected)
      await engine.crash()
      fixed = expected === 9
      engine = await open([flow])
    }
    const [killer, other] = calls[8] === "r" ? ["r", "s"] : ["s", "r"]
    const outcome = await outcomeOf(engine, killer)
    expect([leftOver(outcome), outcome.error.message]).toEqual(["deadly:inDoubt", expect.stringContaining("5 times")])
    expect((await outcomeOf(engine, other)).status).toBe("committed")
    expect((await (await engine.retry(killer)).outcome).status).toBe("committed")
  })
})

describe("close (rule 31)", () => {
  test("lets the call in flight finish, starts no other, and leaves no doubt", async () => {
    const [{ open }, w] = [await site(), world()]
    const flow = tx("f").step(w.step("a")).step(w.step("b"))
    w.does("a", () => sleep(50))
    w.does("b", new Declined())
    const first = await open([flow])
    const [awaited, ignored] = [await first.start(flow, {}, { id: "r" }), await first.get("r")]
    const { outcome } = awaited
    void ignored.outcome
    await first.close()
    expect(w.trace()).toBe("+a")
    await expect(outcome).rejects.toBeInstanceOf(Closed)
    await expect(first.start(flow, {})).rejects.toBeInstanceOf(Closed)
    expect([(await outcomeOf(await open([flow]))).status, w.trace()]).toEqual(["rolledBack", "+a !b -a"])
  })

  test("ends, and rolls nothing back, when a step awaits another run or uses the engine", async () => {
    const [{ open }, w] = [await site(), world()]
    const [parent, child] = [tx("f").step(w.step("a")).step(w.step("b")), tx("child").wait(go)]
    const first = await open([parent, child])
    w.does("b", () => first.run(child, {}, { id: "child" }))
    void first.safeRun(parent, {}, { id: "r" })
    await until(() => statusOf(first, "child"))
    await first.close()
    expect([(await outcomeOf(await open([parent]))).status, w.trace()]).toEqual(["committed", "+a !b +b"])
  })

  test("lets no deadline pass over an event that it has left unread", async () => {
    const [{ open }, w] = [await site(), world()]
    const flow = tx("f").concurrent(w.step("a"), (t) => t.step(w.step("b")).wait(go, { timeout: 1 }))
    let letGo
    const gate = new Promise((resolve) => (letGo = resolve))
    w.does("a", () => gate.then(() => sleep(50)))
    w.does("b", () => gate)
    const first = await open([flow])
    await first.start(flow, {}, { id: "r" })
    const closing = first.close()
    const second = await open([flow])
    await second.send("r", go)
    letGo()
    await closing
    expect([(await outcomeOf(second)).status, w.trace()]).toEqual(["committed", "+b +a"])
  })

  test("ends when the store is away for good", async () => {
    const { open } = await site()
    const flow = tx("f").wait(go)
    const engine = await open([flow], { lease: 200 })
    engine.line.state = "away"
    const starting = engine.start(flow, {}).catch((error) => error)
    await engine.close()
    expect(await starting).toBeInstanceOf(Closed)
  })
})

test("a sleep does not overtake an earlier time-out while the store is slow", async () => {
  const flow = tx("f").timeout((t) => t.sleep(40), 20)
  const engine = await (await site()).open([flow])
  engine.line.tamper.mail = (pass) => sleep(100).then(pass)
  expect((await engine.safeRun(flow)).error).toBeInstanceOf(TimedOut)
})

test("a run goes on when the store took its start and the answer was lost", async () => {
  const w = world()
  const flow = tx("f").step(w.step("a"))
  const engine = await (await site()).open([flow])
  engine.line.tamper.write = async (pass) => {
    delete engine.line.tamper.write
    await pass()
    throw new Error("the answer was lost")
  }
  expect([(await engine.safeRun(flow)).status, w.trace()]).toEqual(["committed", "+a"])
})

test("no cancellation is confirmed until it is stored", async () => {
  const flow = tx("f").step(world().step("a")).wait(go)
  const engine = await (await site()).open([flow])
  const run = await engine.start(flow)
  await run.untilPaused()
  let store
  engine.line.tamper.write = (pass) => new Promise((resolve) => (store = () => resolve(pass())))
  const answers = []
  const cancel = () => void run.cancel().then((answer) => answers.push(answer))
  cancel()
  await until(() => store)
  cancel()
  await nextTurn()
  const early = [...answers]
  delete engine.line.tamper.write
  store()
  await until(() => answers.length === 2)
  expect([early, answers]).toEqual([[], [true, true]])
})

test("a store that is away pauses a run, and no time-out of a call runs meanwhile", async () => {
  const [{ open }, w] = [await site(), world()]
  const flow = tx("f")
    .step(w.step("a"))
    .step(w.step("b", { timeout: 100 }))
  const engine = await open([flow])
  w.does("a", () => void (engine.line.state = "away"))
  const run = await engine.start(flow, {}, { id: "r" })
  await sleep(300)
  expect(w.trace()).toBe("+a")
  engine.line.state = "up"
  expect([(await run.outcome).status, w.trace(), await statusOf(engine)]).toEqual(["committed", "+a +b", "committed"])
})

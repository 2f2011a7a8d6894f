import { setTimeout as sleep } from "node:timers/promises"
import { Logger } from "effect"
import { Cancelled, InDoubt, TimedOut, tx } from "txgen"
import { command as commandOf, inProcess, remote, RemoteError } from "txgen/remote"
import { describe, expect, test } from "vitest"
import { connectionReset, Declined } from "../support/errors.js"
import { leftOver } from "../support/runs.js"
import { storeKinds } from "../support/stores.js"
import { never, outcomeOf, services, until } from "./support.js"

const types = ({ sent }) => sent.map(({ type, command }) => `${type} ${command}`).join(", ")
const drop = () => {}

describe.each(storeKinds)("with records on $name", (kind) => {
  test("a failure undoes the steps before it, and the one that failed gets no undo", async () => {
    const s = await services(kind)
    const flow = tx("f")
      .step(remote(s.define("a")))
      .step(remote(s.define("b", { undo: false })))
      .step(remote(s.define("c")))
    s.w.does("a", { id: 7 })
    s.w.does("c", new Declined("no"))
    await s.worker()
    const { status, error } = await (await s.engine([flow])).safeRun(flow, { n: 1 })
    expect([status, error, s.w.trace()]).toEqual(["rolledBack", new Declined("no"), "+a +b !c -a"])
    expect(types(s.requests)).toBe("run a, run b, run c, undo b, undo a")
    expect(s.w.calls("-a")[0]).toMatchObject({ ctx: { n: 1, id: 7 }, key: s.w.calls("a")[0].key })
  })

  test("two workers carry each command out once, however often it comes (rule 32)", async () => {
    const s = await services(kind)
    const flow = tx("f")
      .step(remote(s.define("a")))
      .step(remote(s.define("b")))
    s.w.does("b", new Declined())
    s.w.does("a", () => sleep(30))
    s.requests.tamper = s.replies.tamper = (_, pass) => Promise.all([pass(), pass(), sleep(20).then(() => pass())])
    await s.worker()
    await s.worker()
    expect((await (await s.engine([flow])).safeRun(flow)).status).toBe("rolledBack")
    await s.replied(9)
    expect(s.w.trace()).toBe("+a !b -a")
  })

  test("an undo that overtakes its command does nothing, and bars the key (rule 33)", async () => {
    const s = await services(kind)
    const flow = tx("f").step(remote(s.define("a"), { timeout: 50 }))
    let late
    s.requests.tamper = ({ type }, pass) => (type === "run" ? void (late = pass) : pass())
    await s.worker()
    const { status, error } = await (await s.engine([flow])).safeRun(flow)
    await late()
    await s.replied(2)
    expect([status, error, s.w.trace()]).toEqual(["rolledBack", expect.any(TimedOut), ""])
  })

  test.each([
    [undefined, { cleanup: false }, "committed", "+a"],
    [new Declined(), { cleanup: true }, "rolledBack", "!a ~a"],
    [new Declined(), { cleanup: false }, "stuck", "!a"],
  ])("a worker that died in mid-command applies rules 1 and 7 (%#)", async (second, options, status, trace) => {
    const s = await services(kind)
    const flow = tx("f").step(remote(s.define("a", options), { undoRetry: { attempts: 1 } }))
    s.w.does("a", never, second)
    const first = await s.worker()
    const run = await (await s.engine([flow])).start(flow)
    await until(() => s.w.calls("a").length === 1)
    await first.crash()
    await s.worker()
    expect([(await run.outcome).status, s.w.trace()]).toEqual([status, trace])
    expect(s.w.calls("a")[1]).toEqual(s.w.calls("a")[0])
  })
})

async function outcomeWith(s, flow, input = {}) {
  await s.worker()
  return (await s.engine([flow])).safeRun(flow, input, { id: "r" })
}

test("a failure holds for its attempt only", async () => {
  const s = await services()
  s.w.does("a", new Declined(), { n: 2 })
  s.requests.tamper = (_, pass) => Promise.all([pass(), pass({ attempt: 1 })])
  const outcome = await outcomeWith(s, tx("f").step(remote(s.define("a"), { retry: { attempts: 2 } })))
  expect([outcome.context, s.w.trace()]).toEqual([{ n: 2 }, "!a +a"])
})

test("a reply that is lost is given again to the next attempt", async () => {
  const s = await services()
  s.replies.tamper = ({ attempt }, pass) => (attempt === 1 ? drop() : pass())
  const outcome = await outcomeWith(s, tx("f").step(remote(s.define("a"), { timeout: 100, retry: { attempts: 9 } })))
  expect([outcome.status, s.w.trace()]).toEqual(["committed", "+a"])
})

test("a repeat is answered with the output as it was, even if the handler has changed its object since", async () => {
  const [a, output] = [commandOf("shop", "a"), { items: ["tea"], at: new Date(0) }]
  const courier = inProcess([a.handle({ run: () => output })])
  const request = { type: "run", command: "a", runId: "r", key: "k", input: {} }
  const ask = (attempt) => courier.ask(a, { ...request, attempt }, { signal: new AbortController().signal })
  const sent = { status: "done", output: { items: ["tea"], at: "1970-01-01T00:00:00.000Z" } }
  expect(await ask(1)).toMatchObject({ ...sent, attempt: 1 })
  output.items.push("salt")
  expect(await ask(2)).toMatchObject({ ...sent, attempt: 2 })
})

test("a step that timed out is undone once its handler has finished", async () => {
  const s = await services()
  s.w.does("a", () => sleep(150))
  const outcome = await outcomeWith(s, tx("f").step(remote(s.define("a"), { timeout: 50 })))
  expect([outcome.status, s.w.trace()]).toEqual(["rolledBack", "+a -a"])
})

test.each([
  [new Declined(), "rolledBack", Declined],
  [connectionReset(), "rolledBack", Error],
  [new InDoubt("perhaps"), "rolledBack", Error],
])("a handler's cleanup runs after any failure: %s", async (thrown, status, type) => {
  const s = await services()
  s.w.does("a", thrown)
  const outcome = await outcomeWith(s, tx("f").step(remote(s.define("a", { cleanup: true }))))
  expect([outcome.status, outcome.error, s.w.trace()]).toEqual([status, expect.any(type), "!a ~a"])
})

test("a cancellation sends an undo for the command in flight", async () => {
  const s = await services()
  const flow = tx("f").step(remote(s.define("a")))
  s.w.does("a", () => sleep(50))
  await s.worker()
  const run = await (await s.engine([flow])).start(flow)
  await until(() => s.w.calls("a").length === 1)
  await run.cancel()
  expect([(await run.outcome).error, s.w.trace()]).toEqual([expect.any(Cancelled), "+a -a"])
})

test("a cancellation while the engine is down undoes the command that it had sent", async () => {
  const s = await services()
  const flow = tx("f").step(remote(s.define("a")))
  s.replies.tamper = (reply, pass) => (s.replies.sent.length === 1 ? drop() : pass())
  await s.worker()
  const first = await s.engine([flow])
  await first.start(flow, {}, { id: "r" })
  await s.replied(1)
  await first.crash()
  const cancelling = (await s.engine([])).cancel("r")
  await sleep(100)
  const run = await (await s.engine([flow])).get("r")
  expect([await cancelling, (await run.outcome).status, s.w.trace()]).toEqual([true, "rolledBack", "+a -a"])
})

test("a block that tries again gives the command a new key", async () => {
  const s = await services()
  const [a, b] = [remote(s.define("a")), remote(s.define("b"))]
  s.w.does("b", new Declined())
  const flow = tx("f").retry(
    (t) =>
      t.gen(function* (_, { step }) {
        yield* step(a, {})
        yield* step(b, {})
      }),
    { attempts: 2 },
  )
  expect([(await outcomeWith(s, flow)).status, s.w.trace()]).toEqual(["committed", "+a !b -a +a +b"])
})

describe("a pivot", () => {
  test.each([
    [undefined, "committed", "+a +p"],
    [new Declined(), "rolledBack", "+a !p -a"],
  ])("is asked until it answers, and is never sent an undo (%#)", async (answer, status, trace) => {
    const s = await services()
    let lost = 0
    s.w.does("p", answer)
    s.replies.tamper = ({ key }, pass) => (key.includes(".p.") && lost++ < 3 ? drop() : pass())
    const flow = tx("f")
      .step(remote(s.define("a")))
      .pivot(remote(s.define("p", { cleanup: true }), { timeout: 20 }))
    expect([(await outcomeWith(s, flow)).status, s.w.trace()]).toEqual([status, trace])
    expect(types(s.requests)).not.toContain("undo p")
  })

  test("that throws something undeclared leaves the run stuck, and retry asks it anew", async () => {
    const s = await services()
    s.w.does("p", new TypeError("bug"))
    const flow = tx("f").pivot(remote(s.define("p")))
    await s.worker()
    const engine = await s.engine([flow])
    const outcome = await engine.safeRun(flow, {}, { id: "r" })
    expect([leftOver(outcome), outcome.error.cause]).toEqual(["p:inDoubt", new RemoteError("shop", "TypeError", "bug")])
    expect([(await (await engine.retry("r")).outcome).status, s.w.trace()]).toEqual(["committed", "!p +p"])
  })

  test("is not in doubt for crashes of the engine, however many", async () => {
    const s = await services()
    const flow = tx("f").pivot(remote(s.define("p")))
    let engine = await s.engine([flow])
    await engine.start(flow, {}, { id: "r" })
    for (let count = 1; count <= 6; count++) {
      await until(() => s.requests.sent.length === count)
      await engine.crash()
      engine = await s.engine([flow])
    }
    s.w.does("p", new Declined())
    await s.worker()
    expect([(await outcomeOf(engine)).status, s.w.trace()]).toEqual(["rolledBack", "!p"])
  })
})

test("an undo that failed is carried out anew by retry", async () => {
  const s = await services()
  s.w.does("-a", new Error("down"))
  const flow = tx("f")
    .step(remote(s.define("a"), { undoRetry: { attempts: 1 } }))
    .fail(new Declined())
  await s.worker()
  const engine = await s.engine([flow])
  expect(leftOver(await engine.safeRun(flow, {}, { id: "r" }))).toBe("a:undoFailed")
  expect([(await (await engine.retry("r")).outcome).status, s.w.trace()]).toEqual(["rolledBack", "+a !-a -a"])
})

test("a command that kills five workers is not run a sixth time", async () => {
  const s = await services()
  const flow = tx("f").step(remote(s.define("a", { cleanup: true })))
  s.w.does("a", ...Array(9).fill(never))
  const run = await (await s.engine([flow])).start(flow)
  for (let count = 1; count <= 5; count++) {
    const worker = await s.worker()
    await until(() => s.w.calls("a").length === count)
    await worker.crash()
  }
  await s.worker()
  const { status, error } = await run.outcome
  expect([status, error.message, s.w.trace()]).toEqual(["rolledBack", expect.stringContaining("5 times"), "~a"])
})

describe("a reply (rule 34)", () => {
  test("that comes while the engine is down is not lost, even if the worker is gone by then", async () => {
    const s = await services()
    const flow = tx("f").step(remote(s.define("a")))
    const first = await s.engine([flow])
    await first.start(flow, {}, { id: "r" })
    await until(() => s.requests.sent.length === 1)
    await first.crash()
    const worker = await s.worker()
    await s.replied(1)
    await worker.close()
    expect((await outcomeOf(await s.engine([flow]))).status).toBe("committed")
  })

  test("stays with the broker while the engine cannot store it", async () => {
    const s = await services()
    const flow = tx("f").step(remote(s.define("a")))
    const first = await s.engine([flow])
    s.w.does("a", () => void (first.line.state = "away"))
    const worker = await s.worker()
    await first.start(flow, {}, { id: "r" })
    await s.replied(1)
    await worker.close()
    await sleep(50)
    await first.crash()
    expect((await outcomeOf(await s.engine([flow]))).status).toBe("committed")
  })

  test("that reaches another replica finds its run", async () => {
    const s = await services()
    const a = remote(s.define("a"))
    const flow = tx("f").loop(6, a)
    await s.worker()
    const [one] = [await s.engine([flow]), await s.engine([flow])]
    expect([(await one.safeRun(flow)).status, s.requests.sent.length]).toEqual(["committed", 6])
  })
})

test("close hands back a run whose pivot has not answered, and the next engine finishes it", async () => {
  const s = await services()
  const flow = tx("f").pivot(remote(s.define("p")))
  const first = await s.engine([flow])
  await first.start(flow, {}, { id: "r" })
  await first.close()
  await s.worker()
  expect([(await outcomeOf(await s.engine([flow]))).status, s.w.trace()]).toEqual(["committed", "+p"])
})

test("a worker whose store is away warns once, however many calls fail, and goes on afterwards", async () => {
  const s = await services()
  s.define("a")
  const warnings = []
  const worker = await s.worker({ layer: Logger.layer([Logger.make(({ message }) => warnings.push(String(message)))]) })
  worker.line.state = "away"
  const pruning = Promise.all([1, 2, 3].map(() => worker.prune({ before: 0 })))
  await until(() => warnings.length > 0)
  worker.line.calls.length = 0
  await until(() => worker.line.calls.filter((name) => name === "prune").length > 3)
  worker.line.state = "up"
  expect(await pruning).toEqual([0, 0, 0])
  expect(warnings).toEqual(["txgen cannot use its store. Runs are paused until it can: the store is away"])
})

test("a worker that closes finishes what it has in hand", async () => {
  const s = await services()
  const flow = tx("f").step(remote(s.define("a")))
  s.w.does("a", () => sleep(100))
  const worker = await s.worker()
  const run = await (await s.engine([flow])).start(flow)
  await until(() => s.w.calls("a").length === 1)
  await worker.close()
  expect([(await run.outcome).status, s.w.calls("a").length]).toEqual(["committed", 1])
})

describe("a service's plain message", () => {
  const plain = (s, id, body = '{"name":"ana"}', type = "open") => s.transport.publish("shop", { type, id, body })

  test("starts its transaction, once", async () => {
    const s = await services()
    const flow = tx("open")
      .step(remote(s.define("open")))
      .step(remote(s.define("bill")))
    await s.worker()
    plain(s, "r")
    plain(s, "r")
    const engine = await s.engine([flow])
    await until(() => engine.get("r"))
    expect((await outcomeOf(engine)).context).toEqual({ name: "ana" })
    plain(s, "r")
    plain(s, "r", '{"name":"bob"}')
    await until(() => s.transport.setAside.length === 1)
    expect([s.w.trace(), s.transport.setAside[0].reason]).toEqual([
      "+open +bill",
      expect.stringContaining("another input"),
    ])
  })

  test("is set aside if it has no id, no JSON or an unknown type", async () => {
    const s = await services()
    s.define("open")
    await s.worker()
    plain(s, undefined)
    plain(s, "r", "{")
    plain(s, "r", "{}", "other")
    await until(() => s.transport.setAside.length === 3)
    expect(s.transport.setAside.map(({ reason }) => reason).toSorted()).toEqual(
      ["not JSON", "correlation id", "no transaction"].map((words) => expect.stringContaining(words)),
    )
  })
})

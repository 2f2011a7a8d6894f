import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { context, propagation, trace, TraceFlags } from "@opentelemetry/api"
import { Effect, Redacted } from "effect"
import fc from "fast-check"
import { action, event, tx } from "txgen"
import { cluster } from "txgen/cluster"
import { createEngine, memoryStore } from "txgen/engine"
import { createHandler } from "txgen/http"
import { postgres } from "txgen/postgres"
import { command, createWorker, inProcess, Remote, remote } from "txgen/remote"
import { sqlite } from "txgen/sqlite"
import { checkFlow } from "txgen/testing"
import { afterAll, describe, expect, it, onTestFinished } from "vitest"
import { isReleased, never, outcomeOf, site, until, world } from "../engine/support.js"
import { services } from "../remote/support.js"
import { Declined } from "../support/errors.js"
import { freshPostgres, servers } from "../support/stores.js"
import { askRabbitmq, brokers, transportKinds } from "../support/transports.js"
import { startCollector } from "./collector.js"
import { otlp } from "./otlp.js"
import { inSpan, startSdk } from "./sdk.js"

const collector = await startCollector()
const throwsFor = (name) => (span) => {
  if (span.name === name) throw new Error("broken")
}
const broken = {
  onStart: throwsFor("breaks at its start"),
  onEnd: throwsFor("breaks at its end"),
  forceFlush: async () => {},
  shutdown: async () => {},
}
const sdk = startSdk(collector.url, "sdk", [broken])
afterAll(() => sdk.stop().then(() => collector.close()))

const { paths, counts, spansOf, pointsOf } = collector
const nothing = () => {}
const decline = () => Promise.reject(new Declined())
const approved = event("approved")
const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
const TRACEPARENT = `00-${TRACE}-00f067aa0ba902b7-01`

function newFile() {
  const folder = mkdtempSync(join(tmpdir(), "txgen-telemetry-"))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return join(folder, "runs.db")
}

describe("in memory", () => {
  it.each(["run", "safeRun", "start", "effect"])(
    "nests the spans of %s in the caller's, and a step's in its attempt's",
    async (way) => {
      const w = world()
      const query = async () => {
        await new Promise(setImmediate)
        await inSpan("query")
      }
      w.does("a", query)
      w.does("-a", query)
      w.does("b", new Declined(), new Declined())
      const flow = tx(way)
        .step(w.step("a"))
        .step(w.step("b", { retry: { attempts: 2, delay: 0 } }))
      await inSpan("request", async () => {
        const started = flow[way]()
        await Promise.allSettled([way === "effect" ? Effect.runPromise(started) : (started.outcome ?? started)])
      })
      await sdk.flush()
      const inRun = ["a", "a > query", "b!", "b!", "undo a", "undo a > query"].map(
        (path) => `request > ${way} > ${path}`,
      )
      expect(paths(way)).toEqual(["request", ...inRun, `request > ${way}!`])
      expect(spansOf(way).findLast(({ name }) => name === "b").attributes).toEqual({
        "txgen.flow": way,
        "txgen.run_id": expect.any(String),
        "txgen.step": "b",
        "txgen.phase": "run",
        "txgen.attempt": 2,
        "txgen.status": "failed",
        "error.type": "Declined",
      })
      expect(counts(way, "txgen.run.outcomes")).toEqual({ rolledBack: 1 })
      expect(counts(way, "txgen.run.duration")).toEqual({ rolledBack: 1 })
      expect(counts(way, "txgen.retries")).toEqual({ "run b": 1 })
      expect(counts(way, "txgen.attempt.duration")).toEqual({ "run done a": 1, "run failed b": 2, "undo done a": 1 })
    },
  )

  it("nests the spans of an Effect, of a lazy query and of an inner run, and keeps the caller's baggage", async () => {
    const inner = tx("inner").step("c", () => ({ tenant: propagation.getActiveBaggage().getEntry("tenant").value }))
    const flow = tx("kinds")
      .step("effect", () =>
        Effect.sleep(1).pipe(Effect.andThen(Effect.promise(() => inSpan("sdk"))), Effect.withSpan("own")),
      )
      // oxlint-disable-next-line unicorn/no-thenable
      .step("lazy", () => ({ then: (resolve) => resolve(inSpan("query")) }))
      .step("outer", () => inner.run())
    const baggage = propagation.setBaggage(context.active(), propagation.createBaggage({ tenant: { value: "t" } }))
    expect(await context.with(baggage, () => flow.run())).toEqual({ tenant: "t" })
    await sdk.flush()
    expect(paths("kinds")).toEqual(
      [
        "",
        " > effect",
        " > effect > own",
        " > effect > own > sdk",
        " > lazy",
        " > lazy > query",
        " > outer",
        " > outer > inner",
        " > outer > inner > c",
      ].map((path) => `kinds${path}`),
    )
  })

  it.each(["start", "end"])("runs as ever if the SDK throws at the %s of a span in a step's Effect", async (when) => {
    const flow = tx("broken").step("a", () => Effect.withSpan(Effect.succeed({ a: 1 }), `breaks at its ${when}`))
    expect(await flow.run()).toEqual({ a: 1 })
  })

  it("counts stuck runs, and keeps loop turns out of the labels", async () => {
    const book = action("book", { run: nothing, undo: decline, undoRetry: { attempts: 1 } })
    const flow = tx("stuck").loop(3, book).step("pay", decline)
    for (const _ of [1, 2]) await flow.safeRun()
    await sdk.flush()
    expect(counts("stuck", "txgen.run.stuck")).toEqual({ undoFailed: 2 })
    expect(counts("stuck", "txgen.attempt.duration")).toEqual({
      "run done book": 6,
      "run failed pay": 2,
      "undo failed book": 6,
    })
  })

  it("ends the span of an attempt that is given up on, once", async () => {
    let finish
    const slow = action("slow", { run: () => new Promise((resolve) => (finish = resolve)), timeout: 5 })
    await tx("late").step(slow).safeRun()
    finish()
    await sdk.flush()
    expect(paths("late")).toEqual(["late > slow!", "late!"])
    expect(counts("late", "txgen.attempt.duration")).toEqual({ "run inDoubt slow": 1 })
  })

  it("exports no input, output or error message", async () => {
    const flow = tx("secrets")
      .step(
        "a",
        () => ({ token: "hunter2" }),
        () => Promise.reject({ name: "hunter2" }),
      )
      .step("b", () => Promise.reject(new Error("postgres://me:hunter2@db")))
    await flow.safeRun({ password: "hunter2", key: Redacted.make("hunter2") })
    await sdk.flush()
    expect(paths("secrets")).toContain("secrets > undo a!")
    expect(collector.everything()).not.toContain("hunter2")
  })

  it("reports once if Effect's exporters are set up too", async () => {
    const flow = tx("both").step("a", () => inSpan("query"))
    await inSpan("request", () => Effect.runPromise(Effect.provide(flow.effect(), otlp(collector.url, "effect"))))
    await sdk.flush()
    expect(paths("both")).toEqual(["request", "request > both", "request > both > a", "request > both > a > query"])
    expect(spansOf("both").find(({ name }) => name === "a").service).toBe("effect")
    expect(counts("both", "txgen.run.outcomes")).toEqual({ committed: 1 })
  })

  it.each([false, true])("reports nothing of a trial (durable: %s)", async (durable) => {
    const name = `trial ${durable}`
    const hold = command("trials", "hold", {})
    const setup = () => ({
      flow: tx(name)
        .step(remote(hold))
        .step("b", nothing)
        .provide(Remote, inProcess([hold.handle({ run: nothing, undo: nothing, cleanup: nothing })])),
    })
    await sdk.flush()
    const before = collector.spans.length
    await checkFlow({ input: fc.constant({}), setup, durable })
    await sdk.flush()
    expect(collector.spans.slice(before)).toEqual([])
    expect(counts(name, "txgen.attempt.duration")).toEqual({})
    await setup().flow.run()
    await sdk.flush()
    expect(paths(name)).toContain(`${name} > hold > hold`)
  })
})

describe("durable runs", () => {
  it("links the spans after a restart to the first, and reports nothing twice", async () => {
    const w = world()
    w.does("a", new Declined())
    const flow = tx("restart")
      .step(w.step("a", { retry: { attempts: 2, delay: 0 } }))
      .wait(approved)
      .step("b", () => inSpan("query"))
    const file = newFile()
    const first = await createEngine({ flows: [flow], store: sqlite(file) })
    await inSpan("request", async () => (await first.start(flow, {}, { id: "r" })).untilPaused())
    const paused = Date.now()
    await first.close()
    const second = await createEngine({ flows: [flow], store: sqlite(file) })
    await (await second.get("r")).untilPaused()
    await second.start(flow, {}, { id: "r" })
    const waited = Date.now() - paused
    await inSpan("approval", () => second.send("r", approved))
    await outcomeOf(second)
    await second.close()
    await sdk.flush()

    const run = "request > restart"
    expect(paths("restart")).toEqual([
      "request",
      run,
      `${run} > a`,
      `${run} > a!`,
      `${run} > restart`,
      `${run} > restart > b`,
      `${run} > restart > b > query`,
    ])
    const [before, after] = spansOf("restart").filter(({ name }) => name === "restart")
    expect(before.attributes["txgen.status"]).toBe("suspended")
    expect(after.attributes).toMatchObject({ "txgen.status": "committed", "txgen.resumed": true })
    expect(after.links).toMatchObject([{ traceId: before.traceId, spanId: before.spanId }])
    expect(counts("restart", "txgen.run.outcomes")).toEqual({ committed: 1 })
    expect(counts("restart", "txgen.retries")).toEqual({ "run a": 1 })
    expect(counts("restart", "txgen.attempt.duration")).toEqual({ "run failed a": 1, "run done a": 1, "run done b": 1 })
    expect(pointsOf("restart", "txgen.run.duration")[0].sum * 1_000).toBeGreaterThan(waited - 2)
  })

  it("stays in the trace of a process that was killed", async () => {
    const file = newFile()
    const child = spawn(
      process.execPath,
      ["--import", "tsx", join(import.meta.dirname, "killed.ts"), collector.url, file],
      { stdio: "inherit" },
    )
    expect(await once(child, "exit")).toEqual([null, "SIGKILL"])
    const engine = await createEngine({
      flows: [tx("killed").step("a", nothing).step("b", nothing)],
      store: sqlite(file),
    })
    await outcomeOf(engine)
    await engine.close()
    await sdk.flush()
    expect(paths("killed")).toEqual(["? > a", "? > killed", "? > killed > b"])
    const [a, , run] = spansOf("killed")
    expect(run.links).toMatchObject([{ traceId: a.traceId, spanId: a.parentSpanId }])
    expect(counts("killed", "txgen.attempt.duration")).toEqual({ "run done a": 1, "run done b": 1 })
  })

  it("ends its span when it leaves memory for a long wait", async () => {
    const { open, direct } = await site()
    const flow = tx("idle").wait(approved)
    const engine = await open([flow])
    await engine.start(flow, {}, { id: "r" })
    await until(() => isReleased(direct))
    await until(() => sdk.flush().then(() => paths("idle").length > 0))
    await engine.send("r", approved)
    await outcomeOf(engine)
    await sdk.flush()
    expect(paths("idle")).toEqual(["idle", "idle > idle"])
  })

  it("ends the spans that are open when the lease is lost", async () => {
    const [{ open }, w] = [await site(), world()]
    w.does("a", never)
    const flow = tx("lease").step(w.step("a"))
    const engine = await open([flow], { lease: 2_000 })
    await engine.start(flow, {}, { id: "r" })
    await until(() => w.calls("a").length === 1)
    await engine.expire()
    await outcomeOf(engine)
    await sdk.flush()
    expect(spansOf("lease").map(({ name, attributes }) => `${name} ${attributes["txgen.status"]}`)).toEqual([
      "a suspended",
      "lease suspended",
      "a done",
      "lease committed",
    ])
    expect(counts("lease", "txgen.run.outcomes")).toEqual({ committed: 1 })
  })

  it("reports nothing of a repeated start, even of a run that ends with no call", async () => {
    const { open } = await site()
    const flow = tx("repeat")
    for (const engine of [await open([flow]), await open([flow])]) await engine.run(flow, {}, { id: "r" })
    await sdk.flush()
    expect(paths("repeat")).toEqual(["repeat"])
    expect(counts("repeat", "txgen.run.outcomes")).toEqual({ committed: 1 })
  })

  it("counts a stuck run once, and then the outcome of its retry", async () => {
    const [{ open }, w] = [await site(), world()]
    w.does("b", new Declined())
    w.does("-a", new Error("away"))
    const flow = tx("remedy").step(w.step("a")).step(w.step("b"))
    const engine = await open([flow])
    await engine.safeRun(flow, {}, { id: "r" })
    await (
      await engine.retry("r")
    ).outcome
    await sdk.flush()
    expect(counts("remedy", "txgen.run.stuck")).toEqual({ undoFailed: 1 })
    expect(counts("remedy", "txgen.run.outcomes")).toEqual({ stuck: 1, rolledBack: 1 })
    expect(paths("remedy")).toEqual([
      "remedy > a",
      "remedy > b!",
      "remedy > remedy > undo a",
      "remedy > remedy!",
      "remedy > undo a!",
      "remedy!",
    ])
  })

  it("counts a run that a changed flow leaves stuck", async () => {
    const { open } = await site()
    const flowWith = (name) => tx("changed").step(name, nothing).wait(approved)
    const old = flowWith("a")
    const first = await open([old])
    await (await first.start(old, {}, { id: "r" })).untilPaused()
    await first.close()
    const second = await open([flowWith("b")])
    await second.send("r", approved)
    await outcomeOf(second)
    await sdk.flush()
    expect(counts("changed", "txgen.run.stuck")).toEqual({ flowChanged: 1 })
  })

  it("keeps one caller's span and baggage from the runs that share its commit", async () => {
    const seen: unknown[] = []
    const look = () => void seen.push([trace.getActiveSpan(), propagation.getActiveBaggage()])
    const flow = tx("neighbours").step("a", nothing)
    const engine = await createEngine({ flows: [flow], store: memoryStore(), onEnd: look })
    onTestFinished(() => engine.close())
    const baggage = propagation.setBaggage(context.active(), propagation.createBaggage({ tenant: { value: "a" } }))
    await Promise.all([context.with(baggage, () => inSpan("request", () => engine.run(flow))), engine.run(flow)])
    expect(seen).toEqual([
      [undefined, undefined],
      [undefined, undefined],
    ])
  })

  it("keeps runs that share a commit in their own traces, and one that is not sampled out of all", async () => {
    const { open } = await site()
    const flow = tx("batch").step("a", ({ n }) => inSpan(`query ${n}`))
    const engine = await open([flow])
    const unsampled = trace.setSpanContext(context.active(), {
      traceId: TRACE,
      spanId: "1".repeat(16),
      traceFlags: TraceFlags.NONE,
    })
    await Promise.all([
      context.with(unsampled, () => engine.run(flow, { n: 0 })),
      inSpan("request", () => engine.run(flow, { n: 1 })),
      engine.run(flow, { n: 2 }),
    ])
    await sdk.flush()
    expect(paths("batch").filter((path) => path.includes("query"))).toEqual([
      "batch > a > query 2",
      "request > batch > a > query 1",
    ])
    expect(counts("batch", "txgen.run.outcomes")).toEqual({ committed: 3 })
  })
})

it.runIf(servers.postgres)("keeps the caller's trace when a cluster's client starts a run", async () => {
  const { url, drop } = await freshPostgres()
  onTestFinished(drop)
  const flow = tx("placed").step("a", nothing)
  const open = (options) => createEngine({ flows: [flow], store: postgres(url), placement: cluster(options) })
  const client = await open({ clientOnly: true })
  onTestFinished(() => client.close())
  const stored = await inSpan("with no runner", () => client.start(flow))
  const runner = await open({})
  onTestFinished(() => runner.close())
  await stored.outcome
  await inSpan("with a runner", () => client.run(flow))
  await runner.close()
  await sdk.flush()
  expect(paths("placed").filter((path) => path.endsWith("> a"))).toEqual([
    expect.stringMatching(/^with a runner > placed/),
    "with no runner > placed > placed > a",
  ])
})

it("joins the trace that an HTTP request names", async () => {
  const engine = await createEngine({ flows: [tx("posted").step("a", nothing)], store: memoryStore() })
  onTestFinished(() => engine.close())
  const headers = { traceparent: TRACEPARENT, prefer: "wait=30", "content-type": "application/json" }
  await createHandler(engine)(new Request("http://localhost/flows/posted", { method: "POST", headers, body: "{}" }))
  await sdk.flush()
  expect(spansOf("posted").map(({ traceId }) => traceId)).toEqual([TRACE, TRACE])
})

describe("remote steps", () => {
  async function shop(transport, flowOf) {
    const service = `shop-${crypto.randomUUID()}`
    const hold = command(service, service, {})
    const handlers = [hold.handle({ run: () => inSpan("query"), undo: nothing })]
    const flow = flowOf(tx(service).step(remote(hold)))
    const worker = await createWorker({ transport, store: memoryStore(), handlers })
    const engine = await createEngine({ transport, store: memoryStore(), flows: [flow] })
    onTestFinished(() => engine.close().then(() => worker.close()))
    const seen = () => paths(service).map((path) => path.replaceAll(service, "shop"))
    return { service, flow, engine, seen }
  }

  it.each(transportKinds)("joins a worker's spans to the attempt's over $name", async (kind) => {
    const { service, flow, engine, seen } = await shop(kind.transport(), (t) => t.step("pay", decline))
    await engine.safeRun(flow)
    await sdk.flush()
    expect(seen()).toEqual([
      "shop > pay!",
      "shop > shop",
      "shop > shop > shop",
      "shop > shop > shop > query",
      "shop > undo shop",
      "shop > undo shop > undo shop",
      "shop!",
    ])
    const [server, client] = [2, 3]
    expect(
      spansOf(service)
        .filter(({ name }) => name.startsWith("undo"))
        .map((span) => span.kind),
    ).toEqual([server, client])
  })

  it.runIf(brokers.rabbitmq)("starts a run in the trace of a plain message", async () => {
    const { service, engine } = await shop(transportKinds[1].transport(), (t) => t)
    await askRabbitmq(brokers.rabbitmq, async (channel) => {
      channel.sendToQueue(service, Buffer.from("{}"), {
        type: service,
        correlationId: "r",
        headers: { traceparent: TRACEPARENT },
      })
    })
    await (
      await until(() => engine.get("r"))
    ).outcome
    await sdk.flush()
    expect(spansOf(service).at(-1)).toMatchObject({ traceId: TRACE, parentSpanId: "00f067aa0ba902b7" })
  })

  it.each([
    [TRACEPARENT, true],
    [`01${TRACEPARENT.slice(2)}-more`, true],
    [`${TRACEPARENT}-more`, false],
    [`ff${TRACEPARENT.slice(2)}`, false],
    [TRACEPARENT.toUpperCase(), false],
    [TRACEPARENT.replace("00f067aa0ba902b7", "0".repeat(16)), false],
    [[TRACEPARENT], false],
    [null, false],
  ])("does the work of a request with the traceparent %j (joined: %s)", async (traceparent, joined) => {
    const { define, requests, engine, worker } = await services()
    const flow = tx("wire").step(remote(define("hold")))
    requests.tamper = (_, pass) => pass({ traceparent })
    await worker()
    const id = crypto.randomUUID()
    await (await engine([flow])).run(flow, {}, { id })
    await sdk.flush()
    const span = collector.spans.find(
      ({ attributes }) => attributes["txgen.run_id"] === id && attributes["txgen.service"],
    )
    expect([span.traceId === TRACE, Boolean(span.parentSpanId)]).toEqual([joined, joined])
  })
})

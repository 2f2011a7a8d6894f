import { Effect, Layer, Metric, Tracer } from "effect"
import fc from "fast-check"
import { action, event, tx } from "txgen"
import { createEngine, memoryStore } from "txgen/engine"
import { command, createWorker, remote } from "txgen/remote"
import { checkFlow } from "txgen/testing"
import { afterAll, expect, it } from "vitest"
import { outcomeOf } from "../engine/support.js"
import { services } from "../remote/support.js"
import { Declined } from "../support/errors.js"
import { transportKinds } from "../support/transports.js"
import { startCollector } from "./collector.js"
import { otlp, otlpMetrics } from "./otlp.js"

const collector = await startCollector()
afterAll(() => collector.close())

const { url, paths, counts, spansOf, pointsOf } = collector
const nothing = () => {}
const query = () => Effect.withSpan(Effect.void, "query")

/** A registry of its own, as another process would have. */
const exporting = (service) => Layer.provideMerge(otlp(url, service), Layer.succeed(Metric.MetricRegistry, new Map()))

it("exports the spans and metrics of a run, and none of its values", async () => {
  const flow = tx("order")
    .step(
      action("a", { run: query, undo: () => Effect.fail(new Error("hunter2")), undoRetry: { attempts: 2, delay: 0 } }),
    )
    .step("b", () => Effect.fail(new Declined("hunter2")))
  await Effect.runPromise(
    flow
      .effect({ password: "hunter2" })
      .pipe(Effect.ignore, Effect.withSpan("request"), Effect.provide(exporting("app"))),
  )
  const inRun = ["a", "a > query", "b!", "undo a!", "undo a!"].map((path) => `request > order > ${path}`)
  expect(paths("order")).toEqual(["request", ...inRun, "request > order!"])
  expect(counts("order", "txgen.run.outcomes")).toEqual({ stuck: 1 })
  expect(counts("order", "txgen.run.stuck")).toEqual({ undoFailed: 1 })
  expect(counts("order", "txgen.retries")).toEqual({ "undo a": 1 })
  expect(counts("order", "txgen.attempt.duration")).toEqual({ "run done a": 1, "run failed b": 1, "undo failed a": 2 })
  expect(pointsOf("order", "txgen.run.duration")).toMatchObject([{ count: 1, unit: "s" }])
  expect(collector.everything()).not.toContain("hunter2")
})

it("exports through a layer that the flow provides", async () => {
  const flow = tx("provided").step("a", nothing).provide(exporting("app"))
  await flow.run()
  expect(paths("provided")).toEqual(["provided", "provided > a"])
  expect(counts("provided", "txgen.run.outcomes")).toEqual({ committed: 1 })
})

it("makes no span in a trial of a flow that provides a tracer", async () => {
  const made = []
  const tracer = Tracer.make({ span: (options) => (made.push(options.name), new Tracer.NativeSpan(options)) })
  const flow = tx("trial").step("a", nothing).provide(Layer.succeed(Tracer.Tracer, tracer))
  await checkFlow({ input: fc.constant({}), setup: () => ({ flow }) })
  await flow.run()
  expect(made).toEqual(["trial", "a"])
})

it("counts with a metrics exporter alone", async () => {
  await Effect.runPromise(Effect.provide(tx("counted").effect(), otlpMetrics(url, "metrics")))
  expect(counts("counted", "txgen.run.outcomes")).toEqual({ committed: 1 })
  expect(paths("counted")).toEqual([])
})

it("makes no metric, and sends and stores no trace context, when nothing is set up", async () => {
  const { define, requests, engine, worker, direct } = await services()
  const flow = tx("bare").step(remote(define("hold")))
  await worker()
  await (await engine([flow])).run(flow, {}, { id: "r" })
  await Effect.runPromise(tx("bare").effect())
  expect(JSON.stringify([requests.sent, await direct.read(["r"])])).toMatch(/^(?!.*traceparent).*"run".*begun/)
  expect(Effect.runSync(Metric.snapshot).filter(({ attributes }) => attributes?.["txgen.flow"] === "bare")).toEqual([])
})

it.each(["span", "end"])("runs as ever if the tracer throws in %s", async (method) => {
  const broken = () => {
    throw new Error("broken")
  }
  const tracer = { span: (options) => Object.assign(new Tracer.NativeSpan(options), { end: broken }), [method]: broken }
  const flow = tx("broken").step("a", () => ({ a: 1 }))
  const engine = await createEngine({
    flows: [flow],
    store: memoryStore(),
    layer: Layer.succeed(Tracer.Tracer, tracer),
  })
  expect(await Effect.runPromise(Effect.withTracer(flow.effect(), tracer))).toEqual({ a: 1 })
  expect(await engine.run(flow)).toEqual({ a: 1 })
  await engine.close()
})

it.each(transportKinds.slice(0, 2))("keeps one trace over $name and across a restart", async (kind) => {
  const [transport, store, name] = [kind.transport(), memoryStore(), `flow over ${kind.name}`]
  const hold = command(`shop-${crypto.randomUUID()}`, "hold", {})
  const approved = event("approved")
  const flow = tx(name).step("a", nothing).wait(approved).step(remote(hold))
  const handlers = [hold.handle({ run: query })]
  const worker = await createWorker({ transport, store: memoryStore(), handlers, layer: exporting("worker") })
  const first = await createEngine({ transport, store, flows: [flow], layer: exporting("first") })
  const start = Effect.promise(async () => (await first.start(flow, {}, { id: "r" })).untilPaused())
  await Effect.runPromise(start.pipe(Effect.withSpan("request"), Effect.provide(exporting("app"))))
  await first.close()
  const second = await createEngine({ transport, store, flows: [flow], layer: exporting("second") })
  await second.send("r", approved)
  await outcomeOf(second)
  await Promise.all([second.close(), worker.close()])

  const [run, again] = [`request > ${name}`, `request > ${name} > ${name}`]
  expect(paths(name)).toEqual([
    "request",
    run,
    `${run} > a`,
    again,
    `${again} > hold`,
    `${again} > hold > hold`,
    `${again} > hold > hold > query`,
  ])
  const [before, after] = spansOf(name).filter((span) => span.name === name)
  expect([before.service, after.service]).toEqual(["first", "second"])
  expect(after.links).toMatchObject([{ traceId: before.traceId, spanId: before.spanId }])
  expect(counts(name, "txgen.attempt.duration")).toEqual({ "run done a": 1, "run done hold": 1 })
})

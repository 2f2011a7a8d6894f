import { Cause, Context, Data, Effect, Exit, Fiber, Layer, Tracer } from "effect"
import { TestClock } from "effect/testing"
import { action, InvalidFlow, RolledBack, spec, Stuck, TimedOut, tx, Unexpected } from "txgen"
import { describe, expect, it } from "vitest"

class Declined extends Data.TaggedError("Declined") {}
class Bank extends Context.Service()("Bank") {}
class Config extends Context.Service()("Config") {}

const logged = (log, name, extra = {}) =>
  action(name, { run: () => void log.push(`+${name}`), undo: () => void log.push(`-${name}`), ...extra })

describe("Effects as steps", () => {
  it("mixes plain, async and Effect actions and specs in one flow", async () => {
    const flow = tx()
      .step("plain", () => ({ a: 1 }))
      .step("async", async (ctx) => ({ b: ctx.a + 1 }))
      .optional(
        spec("effect", (ctx) => Effect.delay(Effect.succeed(ctx.b === 2), 1)),
        (t) => t.step("effect", (ctx) => Effect.succeed({ c: ctx.b + 1 })),
      )
    expect(await flow.run()).toEqual({ a: 1, b: 2, c: 3 })
    expect(await Effect.runPromise(flow.effect())).toEqual({ a: 1, b: 2, c: 3 })
  })

  it("starts a new run each time its Effect is run, and none before", async () => {
    let runs = 0
    const effect = tx()
      .step("count", () => ({ n: ++runs }))
      .effect()
    expect(runs).toBe(0)
    expect(await Effect.runPromise(Effect.all([effect, effect]))).toEqual([{ n: 1 }, { n: 2 }])
  })

  it("fails with RolledBack, whose cause is the typed error itself", async () => {
    const declined = new Declined()
    const error = await Effect.runPromise(
      Effect.flip(
        tx()
          .step("pay", () => Effect.fail(declined))
          .effect(),
      ),
    )
    expect(error).toBeInstanceOf(RolledBack)
    expect(error.cause).toBe(declined)
  })

  it("reports a defect and an UnknownError as Unexpected", async () => {
    for (const effect of [Effect.die("boom"), Effect.tryPromise(() => Promise.reject(new Error("boom")))]) {
      const outcome = await tx()
        .step("a", () => effect)
        .safeRun()
      expect(outcome.error).toBeInstanceOf(Unexpected)
    }
  })

  it("runs the Effect that an async function returned, and does not merge it", async () => {
    expect(
      await tx()
        .step("a", async () => Effect.succeed({ a: 1 }))
        .run(),
    ).toEqual({ a: 1 })
  })

  it("holds a step in doubt when the flow that it ran got stuck", async () => {
    const inner = tx().pivot(action("p", { run: () => Promise.reject(new Error("lost")) }))
    const outcome = await tx()
      .step(
        "outer",
        () => inner.effect(),
        () => {},
      )
      .safeRun()
    expect(outcome).toMatchObject({ status: "stuck", unresolved: [{ step: "outer", reason: "inDoubt" }] })
  })
})

describe("interruption", () => {
  it("interrupts the step, and rolls back before the fiber ends", async () => {
    const log = []
    const flow = tx()
      .step(
        logged(log, "a", {
          undo: () =>
            Effect.delay(
              Effect.sync(() => log.push("-a")),
              5,
            ),
        }),
      )
      .step("b", () => Effect.onInterrupt(Effect.never, () => Effect.sync(() => log.push("interrupted"))))
    const fiber = Effect.runFork(flow.effect())
    await Effect.runPromise(Fiber.interrupt(fiber))
    expect(log).toEqual(["+a", "interrupted", "-a"])
    expect(Cause.hasInterruptsOnly(fiber.pollUnsafe().cause)).toBe(true)
  })

  it("shows Stuck in the cause when the rollback left something", async () => {
    const a = logged([], "a", { undo: () => Effect.die("no"), undoRetry: { attempts: 1 } })
    const fiber = Effect.runFork(tx().step(a).sleep("1 hour").effect())
    await Effect.runPromise(Fiber.interrupt(fiber))
    expect(Cause.squash(fiber.pollUnsafe().cause)).toBeInstanceOf(Stuck)
  })

  it("lets a run whose pivot has started finish", async () => {
    const log = []
    const flow = tx()
      .step(logged(log, "a"))
      .pivot(action("p", { run: () => Effect.sleep(5) }))
      .step(logged(log, "z"))
    await Effect.runPromise(Fiber.interrupt(Effect.runFork(flow.effect())))
    expect(log).toEqual(["+a", "+z"])
  })
})

it("takes every delay and deadline from Effect's clock", async () => {
  const times = []
  const hang = action("hang", {
    run: () =>
      Effect.andThen(
        Effect.clockWith((clock) => Effect.sync(() => times.push(clock.currentTimeMillisUnsafe() / 3_600_000))),
        Effect.never,
      ),
    timeout: "1 hour",
    retry: { attempts: 2, delay: "2 hours" },
  })
  const error = await Effect.runPromise(
    Effect.gen(function* () {
      const fiber = yield* Effect.forkChild(Effect.flip(tx().sleep("1 day").step(hang).effect()))
      yield* TestClock.adjust("28 hours")
      return yield* Fiber.join(fiber)
    }).pipe(Effect.provide(TestClock.layer())),
  )
  expect(times).toEqual([24, 27])
  expect(error.cause).toBeInstanceOf(TimedOut)
})

describe("services", () => {
  class Db {
    constructor(public label) {}
  }
  const read = action("read", { uses: { db: Db }, run: (_, { db }) => ({ label: db.label }) })

  it("hands classes and Effect keys to run and undo", async () => {
    const seen = []
    const look = (_, { db, bank }) => void seen.push([db.label, bank])
    const flow = tx()
      .step(action("a", { uses: { db: Db, bank: Bank }, run: look, undo: look }))
      .fail(new Declined())
    await flow.provide(Db, new Db("main")).provide(Bank, "acme").safeRun()
    expect(seen).toEqual([
      ["main", "acme"],
      ["main", "acme"],
    ])
  })

  it("takes what the flow lacks from the Effect around it", async () => {
    const flow = tx().step("a", () => Effect.map(Bank, (bank) => ({ bank })))
    expect(await Effect.runPromise(Effect.provideService(flow.effect(), Bank, "outer"))).toEqual({ bank: "outer" })
    const own = flow.provide(Bank, "own").effect()
    expect(await Effect.runPromise(Effect.provideService(own, Bank, "outer"))).toEqual({ bank: "own" })
  })

  it("lets a later provide replace an earlier one, and leaves the first flow as it was", async () => {
    const real = tx().step(read).provide(Db, new Db("real"))
    expect(await real.provide(Db, new Db("fake")).run()).toEqual({ label: "fake" })
    expect(await real.run()).toEqual({ label: "real" })
  })

  it("keeps a nested flow's services to its own steps", async () => {
    const inner = tx("inner").step(read, { into: "inner" }).provide(Db, new Db("inner"))
    const context = await tx().step(inner).step(read).provide(Db, new Db("outer")).run()
    expect(context).toEqual({ inner: { label: "inner" }, label: "outer" })
  })

  it("tells two classes of one name apart", async () => {
    const Other = (() =>
      class Db {
        label = "other"
      })()
    expect((await tx().step(read).provide(Other, new Other()).safeRun()).status).toBe("rolledBack")
  })

  it("refuses a run with a service missing before any step", async () => {
    const log = []
    const outcome = await tx("f")
      .step(logged(log, "a"))
      .optional(() => true, tx().step(read))
      .safeRun()
    expect(log).toEqual([])
    expect(outcome.error.cause).toBeInstanceOf(InvalidFlow)
    expect(outcome.error.message).toBe('Flow "f": "read" uses Db, which is not provided. Add .provide(Db, value).')
  })

  const scopedBank = (log) =>
    Layer.effect(
      Bank,
      Effect.acquireRelease(
        Effect.map(Config, (name) => (log.push("open"), name)),
        () => Effect.sync(() => log.push("close")),
      ),
    )

  it("builds a nested flow's layer once, and releases it after the rollback", async () => {
    const log = []
    const pay = action("pay", {
      uses: { bank: Bank },
      run: (_, { bank }) => void log.push(`+${String(bank)}`),
      undo: (_, { bank }) => log.push(`-${String(bank)}`),
    })
    const inner = tx().step(pay).provide(scopedBank(log)).provide(Layer.succeed(Config, "acme"))
    await tx().loop(2, inner).fail(new Declined()).safeRun()
    expect(log).toEqual(["open", "+acme", "+acme", "-acme", "-acme", "close"])
  })

  it("builds a layer once however often a generator, or a flow in a loop, enters its flow", async () => {
    const log = []
    const inner = tx()
      .step("a", () => {})
      .provide(scopedBank(log))
    const body = function* (_, { step }) {
      for (let turn = 0; turn < 3; turn++) yield* step(inner)
    }
    await tx().loop(3, tx().gen(body).provide(Config, "acme")).run()
    expect(log).toEqual(["open", "close"])
  })

  it("keeps a layer open for the undo of an attempt that settles after the run", async () => {
    const log = []
    let finish
    const slow = logged(log, "slow", { run: () => new Promise((resolve) => (finish = resolve)), timeout: 1 })
    const outcome = await tx("f", { grace: 1 }).step(slow).provide(scopedBank(log)).provide(Config, "acme").safeRun()
    expect([outcome.status, ...log]).toEqual(["stuck", "open"])
    finish()
    await expect.poll(() => log).toEqual(["open", "-slow", "close"])
  })

  it("rolls back with a layer's own error", async () => {
    const declined = new Declined()
    const outcome = await tx()
      .step("a", () => {})
      .provide(Layer.effect(Bank, Effect.fail(declined)))
      .safeRun()
    expect(outcome.error).toBe(declined)
  })
})

describe("spans", () => {
  function recorder() {
    const spans = []
    const tracer = Tracer.make({ span: (options) => spans[spans.push(new Tracer.NativeSpan(options)) - 1] })
    const seen = () =>
      spans.map((span) => [span.name, span.parent.value?.name, span.status.exit && Exit.isSuccess(span.status.exit)])
    return { tracer, seen }
  }
  const flow = tx("order")
    .step(
      "a",
      () => Effect.withSpan(Effect.void, "query"),
      () => {},
    )
    .step("b", () => Promise.reject(new Error("no")))

  it("nests a span for each call in the run's, and a step's own spans in the call's", async () => {
    const { tracer, seen } = recorder()
    await Effect.runPromise(flow.effect().pipe(Effect.ignore, Effect.withSpan("request"), Effect.withTracer(tracer)))
    expect(seen()).toEqual([
      ["request", undefined, true],
      ["order", "request", false],
      ["a", "order", true],
      ["query", "a", true],
      ["b", "order", false],
      ["undo a", "order", true],
    ])
  })

  it("uses a tracer that the flow was given", async () => {
    const { tracer, seen } = recorder()
    await flow.provide(Layer.succeed(Tracer.Tracer, tracer)).safeRun()
    expect(seen().map(([name]) => name)).toEqual(["order", "a", "query", "b", "undo a"])
  })
})

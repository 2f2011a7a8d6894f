import { Context, Data, Effect, Layer, Redacted } from "effect"
import { action, Conflict, event, InvalidFlow, InvalidInput, tx } from "txgen"
import { createEngine, memoryStore } from "txgen/engine"
import { describe, expect, test } from "vitest"
import { leftOver } from "../support/runs.js"
import { storeKinds } from "../support/stores.js"
import { never, outcomeOf, site, until, world } from "./support.js"

const go = event("go")

const values = () => ({
  date: new Date(5),
  big: 2n ** 80n,
  map: new Map([[{ k: 1 }, new Set([NaN, -0, undefined])]]),
  missing: undefined,
  numbers: [Infinity, -Infinity, NaN, -0],
  bytes: new Uint8Array([0, 255, 3]).subarray(1),
  buffer: Buffer.from("hi"),
  text: "nul \0 lone \ud800 line \n \u2028 quote ' \" \\ 😀",
  "odd \0 \udc00 key": null,
})

describe.each(storeKinds)("on $name", (kind) => {
  test("a fresh run and a recovered one see equal inputs, results and payloads (rule 27)", async () => {
    const [{ open }, w] = [await site(kind), world()]
    const flow = tx("f").step(w.step("a \0 '"), { into: "result" }).wait(go, { into: "payload" }).step(w.step("b"))
    w.does("a \0 '", values())
    w.does("b", never)
    const first = await open([flow])
    const id = `it's "r" \\ {é😀}`
    await (await first.start(flow, { ...values(), secret: Redacted.make({ pin: 1 }) }, { id })).send(go, values())
    await until(() => w.calls("b").length === 1)
    await first.crash()
    await outcomeOf(await open([flow]), id)
    const stored = (await outcomeOf(await open([]), id)).context
    for (const { secret, ...rest } of [...w.calls("b").map(({ ctx }) => ctx), stored]) {
      expect(rest).toStrictEqual({ ...values(), result: values(), payload: values() })
      expect(Redacted.value(secret)).toEqual({ pin: 1 })
    }
  })
})

test("no byte beside a Buffer is stored", async () => {
  const { open, direct } = await site()
  const flow = tx("f").wait(go)
  await (
    await open([flow])
  ).start(flow, { small: Buffer.from("a"), view: new Uint8Array(9000).subarray(0, 1) }, { id: "r" })
  expect((await direct.read(["r"]))[0].pages.join("").length).toBeLessThan(500)
})

test("a result that its step changes later stays as it was stored", async () => {
  const list = [1]
  const flow = tx("f")
    .step("a", () => ({ list }))
    .step("b", () => void list.push(2))
  expect(await (await (await site()).open([flow])).run(flow)).toEqual({ list: [1] })
})

describe("an error that is read from the store", () => {
  class Listed extends Error {
    constructor(readonly amount: bigint) {
      super(`short by ${amount}`)
    }
  }
  class Tagged extends Data.TaggedError("Tagged")<{ code: number }> {}

  async function stored(thrown, errors = []) {
    const { open } = await site()
    const failing = action("a", { run: () => Promise.reject(thrown), errors })
    const flow = tx("f").gen(function* (_, { step }) {
      yield* step(failing, {})
    })
    await (await open([flow])).safeRun(flow, {}, { id: "r" })
    return (await outcomeOf(await open([flow]))).error
  }

  test("is of its class, if that is listed", async () => {
    expect(await stored(new Listed(5n), [Listed])).toStrictEqual(new Listed(5n))
    const tagged = await stored(new Tagged({ code: 3 }), [Tagged])
    expect([tagged, tagged._tag, tagged.code]).toEqual([expect.any(Tagged), "Tagged", 3])
    expect((await stored(new Conflict("lost"))).cause).toBeInstanceOf(Conflict)
  })

  test("is of its own flow's class when another flow lists one of the same name", async () => {
    const [own, other] = [1, 2].map(() => class Refused extends Error {})
    const flows = [own, other].map((Refused, index) =>
      tx(`f${index}`).step("a", () => Promise.reject(new Refused()), { errors: [Refused] }),
    )
    const { open } = await site()
    await (await open(flows)).safeRun(flows[0], {}, { id: "r" })
    const engine = await open(flows)
    expect((await outcomeOf(engine)).error).toBeInstanceOf(own)
  })

  test("else has its tag, message, cause and storable fields", async () => {
    class Other extends Error {
      readonly _tag = "Other"
      status = 502
      socket = () => {}
      self = this
    }
    const { cause } = await stored(new Other("down", { cause: new TypeError("inner") }))
    expect([cause._tag, cause.message, cause.status, cause.cause]).toEqual([
      "Other",
      "down",
      502,
      expect.any(TypeError),
    ])
    expect([cause instanceof Error, cause instanceof Other, "socket" in cause]).toEqual([true, false, false])
  })

  test.each(["text", { code: 1 }, null])("may be any value: %j", async (thrown) => {
    expect((await stored(thrown)).cause).toEqual(thrown)
  })
})

describe("a result that cannot be stored", () => {
  class Socket {
    open = true
  }
  const nested = (length) => Array.from({ length }).reduce((inner) => ({ inner }), {})

  test.each([
    [{ id: 1, user: { notify() {} } }, '"user.notify" is a function'],
    [{ id: 1, list: [new Socket()] }, '"list[0]" is an instance of Socket'],
    [{ id: 1, text: "x".repeat(5_000_000) }, "the limit is 4194304"],
    [{ id: 1, deep: nested(100_000) }, "nested too deeply"],
    [{ id: 1, deep: nested(501) }, "the limit is 500 levels"],
  ])("is undone, and the error names the step and the key (%#)", async (result, why) => {
    const w = world()
    w.does("a", result)
    const flow = tx("f").step(w.step("a")).step(w.step("b"))
    const { status, error } = await (await (await site()).open([flow])).safeRun(flow)
    expect([status, w.trace(), w.calls("-a")[0].ctx.id]).toEqual(["rolledBack", "+a -a", 1])
    expect(error.message).toContain('The result of "a" cannot be stored')
    expect(error.message).toContain(why)
  })

  test("leaves the run stuck at the pivot, until its output is given", async () => {
    const flow = tx("f").pivot("p", () => ({ socket: new Socket() }))
    const engine = await (await site()).open([flow])
    expect(leftOver(await engine.safeRun(flow, {}, { id: "r" }))).toBe("p:afterPivot")
    expect((await (await engine.resolve("r", "p", { as: "done", output: { ok: 1 } })).outcome).context).toEqual({
      ok: 1,
    })
  })

  test.each([
    ["id", "rolledBack"],
    ["socket", "stuck"],
  ])("is undone after a crash, if the undo needs only what was stored (it reads %s)", async (key, status) => {
    const [{ open }, w] = [await site(), world()]
    w.does("a", { id: { open: true }, socket: new Socket() })
    w.does("-a", never, (ctx) => ctx[key].open)
    const flow = tx("f").step(w.step("a"))
    const first = await open([flow])
    await first.start(flow, {}, { id: "r" })
    await until(() => w.calls("-a").length === 1)
    await first.crash()
    expect((await outcomeOf(await open([flow]))).status).toBe(status)
  })
})

describe("is refused, with nothing stored:", () => {
  const flow = tx("f").wait(go)

  test.each([
    ["an input that cannot be stored", { pay() {} }, undefined, '"pay" is a function'],
    ["a long id", {}, { id: "x".repeat(257) }, "1 to 256 characters"],
    ["an id with a NUL", {}, { id: "a\0" }, "no control character"],
    ["an unknown option", {}, { ID: "a" }, "no such option"],
  ])("%s", async (_, input, options, message) => {
    const engine = await (await site()).open([flow])
    const refusal = await engine.start(flow, input, options).catch((error) => error)
    expect([refusal, refusal.message, await engine.list()]).toEqual([
      expect.any(InvalidInput),
      expect.stringContaining(message),
      [],
    ])
  })

  test("a flow that the engine lacks, or that has no name or the name of another", async () => {
    const engine = await (await site()).open([flow])
    await expect(engine.start(tx("g").wait(go))).rejects.toThrow('lacks the flow "g"')
    await expect(engine.start(tx("f").sleep(1))).rejects.toThrow("another flow")
    for (const flows of [[tx().wait(go)], [flow, tx("f").sleep(1)]]) {
      await expect(createEngine({ flows, store: memoryStore() })).rejects.toBeInstanceOf(InvalidFlow)
    }
    await expect(createEngine({ flows: [flow] })).rejects.toThrow("`store` must be a store")
  })
})

test("a run whose log is full starts no further step, and rolls back", async () => {
  const w = world()
  const big = "x".repeat(4_000_000)
  const flow = tx("f")
    .step(w.step("a"))
    .loop(100, (t) => t.step("fill", () => ({ big })))
  const { error } = await (await (await site()).open([flow])).safeRun(flow)
  expect([error.message, w.trace()]).toEqual([expect.stringContaining('so "loop[17]/fill" did not start'), "+a -a"])
})

test("the engine's layer serves every flow, and is released by close", async () => {
  const Db = Context.Service("Db")
  const log = []
  const layer = Layer.effect(
    Db,
    Effect.acquireRelease(Effect.succeed({ n: 1 }), () => Effect.sync(() => log.push("released"))),
  )
  const flow = tx("f").step("a", () => Effect.map(Effect.service(Db), ({ n }) => ({ n })))
  const engine = await createEngine({ flows: [flow], store: memoryStore(), layer })
  log.push(await engine.run(flow))
  await engine.close()
  expect(log).toEqual([{ n: 1 }, "released"])
})

test("list filters and pages, newest first", async () => {
  const [f, g] = [tx("f").sleep(0), tx("g").wait(go)]
  const engine = await (await site()).open([f, g])
  for (const id of ["1", "2", "3"]) await engine.run(f, {}, { id })
  await engine.start(g, {}, { id: "4" })
  const ids = async (options) => (await engine.list(options)).map(({ id }) => id).join("")
  expect([
    await ids(),
    await ids({ flow: "f", limit: 2 }),
    await ids({ after: "3" }),
    await ids({ status: "waiting" }),
  ]).toEqual(["4321", "32", "21", "4"])
  expect(await ids({ since: new Date(Date.now() + 1000) })).toBe("")
  await expect(engine.list({ status: "done" })).rejects.toThrow("`status` must be one of")
})

test("a run with no id gets a version 7 UUID of its own, with the time of its start", async () => {
  const flow = tx("f")
  const engine = await (await site()).open([flow])
  const before = Date.now()
  const ids = (await Promise.all(Array.from({ length: 100 }, () => engine.start(flow)))).map(({ id }) => id)
  expect(new Set(ids).size).toBe(100)
  for (const id of ids) {
    expect(id).toMatch(/^[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/)
    expect(parseInt(id.slice(0, 13).replace("-", ""), 16)).toSatisfy((time) => time >= before && time <= Date.now())
  }
})

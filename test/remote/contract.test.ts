import { Context, Data, Effect, Layer, Redacted, Schema } from "effect"
import fc from "fast-check"
import { InDoubt, InvalidFlow, InvalidInput, tx } from "txgen"
import { toMermaid } from "txgen/diagram"
import { createEngine, memoryStore } from "txgen/engine"
import * as remotes from "txgen/remote"
import { command, createWorker, inProcess, memoryTransport, Remote, remote } from "txgen/remote"
import { checkFlow } from "txgen/testing"
import * as v from "valibot"
import { describe, expect, onTestFinished, test } from "vitest"
import { z } from "zod"
import { readFlows } from "../../codegen/read/index.js"
import { execute, project } from "../codegen/read/project.js"
import { Declined } from "../support/errors.js"
import { askPostgres, freshPostgres, servers } from "../support/stores.js"
import { services, until } from "./support.js"

async function through(s, flow, input) {
  await s.worker()
  return (await s.engine([flow])).safeRun(flow, input)
}

test.each([
  ["Zod", z.object({ cents: z.string().transform(Number) })],
  ["strict Zod", z.strictObject({ cents: z.string().transform(Number) })],
  ["Valibot", v.object({ cents: v.pipe(v.string(), v.transform(Number)) })],
  ["Effect Schema", Schema.Struct({ cents: Schema.NumberFromString })],
])("only the keys that a schema of %s reads are sent, either way, and it transforms them once", async (_, schema) => {
  const s = await services()
  s.w.does("a", { cents: "7", secret: "of the service" })
  const flow = tx("f").step(remote(s.define("a", { input: schema, output: schema })))
  const { context } = await through(s, flow, { cents: "5", password: "of the flow" })
  expect([s.requests.sent[0].input, s.w.calls("a")[0].ctx]).toEqual([{ cents: "5" }, { cents: 5 }])
  expect([s.replies.sent[0].output, context]).toEqual([{ cents: "7" }, { cents: 7, password: "of the flow" }])
})

test.each([
  [z.object({}), {}],
  [z.record(z.string(), z.number()), { n: 1 }],
  [undefined, { n: 1 }],
])("a schema that names no key sends what it keeps (%#)", async (input, sent) => {
  const s = await services()
  await through(s, tx("f").step(remote(s.define("a", { input }))), { n: 1 })
  expect(s.requests.sent[0].input).toEqual(sent)
})

test.each([
  ["a loose Zod object whose keys are absent", z.looseObject({ note: z.string().optional() }), {}],
  ["a loose Valibot object whose keys are absent", v.looseObject({ note: v.optional(v.string()) }), {}],
  ["a strict object with no keys", z.strictObject({}), {}],
  ["a record of some keys", z.partialRecord(z.enum(["n", "m"]), z.number()), { n: 1 }],
  ["a schema that copies its input", z.preprocess((all) => ({ ...all }), z.object({ n: z.number() })), { n: 1 }],
  ["a union", z.union([z.object({ m: z.number() }), z.object({ n: z.number() })]), { n: 1 }],
  ["an async refinement", z.object({ n: z.number().refine(async () => true) }), { n: 1 }],
])("the rest of the context stays at home with %s", async (_, input, sent) => {
  const s = await services()
  const { status } = await through(s, tx("f").step(remote(s.define("a", { input }))), { n: 1, password: "secret" })
  expect([status, s.requests.sent[0].input]).toEqual(["committed", sent])
})

test.each([
  ["Zod", z.record(z.string(), z.number())],
  ["Valibot", v.record(v.string(), v.number())],
  ["Effect Schema", Schema.Record(Schema.String, Schema.Number)],
])("a record of %s with a wrong value fails, and does not pass as an empty one", async (_, schema) => {
  const s = await services()
  s.w.does("b", { n: 1, m: "2" })
  const flows = [
    tx("in").step(remote(s.define("a", { input: schema }))),
    tx("out").step(remote(s.define("b", { output: schema }))),
  ]
  await s.worker()
  const engine = await s.engine(flows)
  for (const flow of flows) {
    const { status, error } = await engine.safeRun(flow, { n: 1, m: "2" })
    expect([status, error.message]).toEqual(["rolledBack", expect.stringContaining("fails its schema: m:")])
  }
  expect(s.w.trace()).toBe("+b -b")
})

test("an input that fails its schema is refused where it arrives, and rolls back even a pivot", async () => {
  const s = await services()
  const flow = tx("f").pivot(remote(s.define("a", { input: z.object({ n: z.number() }) })))
  const { status, error } = await through(s, flow, { n: "1" })
  expect([status, error, s.w.trace()]).toEqual(["rolledBack", expect.any(InvalidInput), ""])
  expect(error.message).toContain('Invalid input for command "a": n:')
})

test.each([
  [{ n: 1n }, '"n" is a bigint'],
  [{ n: NaN }, '"n" is NaN'],
  [{ n: new Map() }, '"n" is an instance of a class'],
  [{ n: Redacted.make("s") }, '"n" is an instance of a class'],
  [{ n: "x".repeat(1_000_000) }, "the limit is 1000000"],
])("what cannot be sent fails the step, and nothing is sent (%#)", async (input, why) => {
  const s = await services()
  const { status, error } = await through(s, tx("f").step(remote(s.define("a"))), input)
  expect([status, error.message, s.requests.sent]).toEqual(["rolledBack", expect.stringContaining(why), []])
})

test.each([
  [{ n: "wrong" }, "Invalid output"],
  [{ n: 1n }, "cannot be sent"],
  [{ n: "x".repeat(1_000_000) }, "cannot be sent"],
  [5, "cannot be sent"],
])("an output that is wrong or cannot be sent is undone (%#)", async (output, why) => {
  const s = await services()
  s.w.does("a", output)
  const { status, error } = await through(
    s,
    tx("f").step(remote(s.define("a", { output: z.object({ n: z.number() }) }))),
    {},
  )
  expect([status, error.message, s.w.trace()]).toEqual(["rolledBack", expect.stringContaining(why), "+a -a"])
})

test("a declared error comes back as its class with its fields, and any other with none", async () => {
  class Short extends Data.TaggedError("Short")<{ by: number }> {}
  const s = await services()
  const a = remote(s.define("a", { errors: [Short] }))
  const flow = tx("f").step(a)
  s.w.does("a", new Short({ by: 3 }), Object.assign(new Error("bug"), { name: "Short", token: "secret" }))
  await s.worker()
  const engine = await s.engine([flow])
  const { error } = await engine.safeRun(flow)
  expect([error, error._tag, error.by]).toEqual([expect.any(Short), "Short", 3])
  expect((await engine.safeRun(flow)).error._tag).toBe("Unexpected")
  expect(JSON.stringify(s.replies.sent)).not.toContain("secret")
})

test("garbage, an oversized message, an unknown command and a handler that throws block nothing behind them", async () => {
  const s = await services()
  const [known, unknown] = [tx("known").step(remote(s.define("a"))), tx("unknown").step(remote(command("shop", "b")))]
  const garbage = [
    "",
    "{",
    "[]",
    '{"txgen":2}',
    '{"txgen":1,"type":"run"}',
    new Uint8Array([255]),
    " ".repeat(1_000_001),
  ]
  for (const body of garbage) s.transport.publish("shop", { body })
  s.w.does("a", () => Promise.reject(undefined))
  await s.worker({ concurrency: 1 })
  const engine = await s.engine([known, unknown])
  const [first, second, third] = await Promise.all([unknown, known, known].map((flow) => engine.safeRun(flow)))
  expect([first.error.message, second.status, third.status]).toEqual([
    expect.stringContaining("no handler"),
    "rolledBack",
    "committed",
  ])
  expect(s.transport.setAside.length).toBe(garbage.length + 1)
})

test("a handler may be an Effect, with services from the worker's layer", async () => {
  const Rate = Context.Service("Rate")
  const convert = command("bank", "convert", { input: z.object({ n: z.number() }), errors: [Declined] })
  const run = ({ n }, { rate }) =>
    n < 0 ? Effect.fail(new Declined()) : Effect.map(Effect.service(Rate), (same) => ({ n: n * rate * same }))
  const options = {
    transport: memoryTransport(),
    store: memoryStore(),
    handlers: [convert.handle({ run, uses: { rate: Rate } })],
  }
  await expect(createWorker(options)).rejects.toThrow("uses Rate, which `layer` does not give")
  expect(() => inProcess(options.handlers)).toThrow("uses Rate, which `context` does not give")
  const worker = await createWorker({ ...options, layer: Layer.succeed(Rate, 2) })
  const flow = tx("f").step(remote(convert))
  const engine = await createEngine({ flows: [flow], store: options.store, transport: options.transport })
  expect([await engine.run(flow, { n: 3 }), (await engine.safeRun(flow, { n: -1 })).error]).toEqual([
    { n: 12 },
    new Declined(),
  ])
  expect([await worker.prune({ before: 0 }), await worker.prune({ before: Date.now() + 1000 })]).toEqual([0, 2])
  await Promise.all([engine.close(), worker.close()])
})

test("mistakes are refused where they are made", async () => {
  const a = command("shop", "a")
  const parts = { transport: memoryTransport(), store: memoryStore() }
  const handler = a.handle({ run() {} })
  expect(() => command("the shop", "a")).toThrow(InvalidFlow)
  expect(() => remote({})).toThrow("made by command()")
  await expect(createEngine({ flows: [tx("f").step(remote(a))], store: parts.store })).rejects.toThrow(
    "needs a `transport`",
  )
  await expect(createWorker({ ...parts, handlers: [handler, handler] })).rejects.toThrow("two handlers")
  await expect(createWorker({ ...parts, handlers: [a.handle({ run() {}, transactional: true })] })).rejects.toThrow(
    "PostgreSQL",
  )
})

test.runIf(servers.postgres)("a transactional handler has its effect exactly once", async () => {
  const { schema, drop, store } = await freshPostgres()
  onTestFinished(drop)
  const s = await services({ fresh: async () => ({ store, drop: async () => {} }) })
  const table = `${schema}.credits`
  await askPostgres(servers.postgres, `CREATE TABLE ${table} (cents int)`)
  let calls = 0
  const credit = command("bank", "credit", { errors: [Declined] })
  let crashed
  const handler = credit.handle({
    transactional: true,
    async run({ cents }, { db }) {
      await db.query(`INSERT INTO ${table} VALUES ($1)`, [cents])
      if (++calls === 1) await new Promise((wake) => (crashed = wake))
      if (cents > 100) throw new Declined()
    },
    undo: ({ cents }, { db }) => db.query(`INSERT INTO ${table} VALUES ($1)`, [-Number(cents)]),
  })
  const flow = tx("f")
    .step(remote(credit))
    .step(remote(credit), { with: () => ({ cents: 999 }) })
  const frozen = await s.worker({ handlers: [handler] })
  const run = await (await s.engine([flow])).start(flow, { cents: 5 })
  await until(() => crashed)
  await frozen.expire()
  await s.worker({ handlers: [handler] })
  crashed()
  expect((await run.outcome).status).toBe("rolledBack")
  expect(await askPostgres(servers.postgres, `SELECT cents FROM ${table} ORDER BY 1`)).toEqual([
    { cents: -5 },
    { cents: 5 },
  ])
})

test.runIf(servers.postgres).each([
  [new InDoubt("The bank did not answer"), "stuck"],
  [Object.assign(new Error("reset"), { code: "ECONNRESET" }), "rolledBack"],
])("a transactional handler is in doubt only if it says so: %s", async (thrown, status) => {
  const s = await services({ fresh: () => freshPostgres() })
  const pay = command("bank", "pay")
  await s.worker({ handlers: [pay.handle({ transactional: true, run: () => Promise.reject(thrown), undo() {} })] })
  const flow = tx("f").step(remote(pay, { undoRetry: { attempts: 1 } }))
  expect((await (await s.engine([flow])).safeRun(flow)).status).toBe(status)
})

describe("a remote step is an action like any other", () => {
  const hold = command("stock", "hold", { input: z.object({ qty: z.number() }) })
  const pay = command("bank", "pay", { errors: [Declined] })
  const flow = tx("order")
    .step(remote(hold, { retry: { attempts: 2 } }))
    .pivot(remote(pay))

  const check = (released, durable) =>
    checkFlow({
      input: fc.record({ qty: fc.integer({ min: 1, max: 5 }) }),
      runs: 3,
      durable,
      setup() {
        const stock = { left: 9 }
        const handlers = [
          hold.handle({ run: ({ qty }) => void (stock.left -= qty), undo: ({ qty }) => (stock.left += released(qty)) }),
          pay.handle({ run() {} }),
        ]
        return { flow: flow.provide(Remote, inProcess(handlers)), snapshot: () => stock }
      },
    })

  test.each([false, true])("under checkFlow (durable: %s)", async (durable) => {
    await check((qty) => qty, durable)
    await expect(check(() => 1, durable)).rejects.toThrow("the snapshot is not as it was")
  })

  test("in diagrams, and to the reader of source", () => {
    const source = `import { tx } from "txgen"
      import { command, remote } from "txgen/remote"
      class Declined extends Error {}
      const hold = command("stock", "hold"), pay = command("bank", "pay", { errors: [Declined] })
      export const order = tx("order").step(remote(hold)).loop(2, remote(hold, { timeout: 5, retry: { attempts: 2 } }))
        .pivot(remote(pay, { timeout: "1 second" }))`
    const { flows, warnings } = readFlows([project({ "order.ts": source })])
    const { plan } = execute(source, { "txgen/remote": remotes }).order
    expect([flows[0].plan, warnings]).toEqual([plan, []])
    expect(toMermaid(plan, { format: "sequence" })).toMatch(/stock[^]*bank/)
  })
})

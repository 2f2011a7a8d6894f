import { execFile } from "node:child_process"
import { promisify } from "node:util"
import { Effect } from "effect"
import { action, event, InvalidInput, TimedOut, tx } from "txgen"
import { expect, it } from "vitest"
import { z } from "zod"

it("runs and undoes a million loop turns on a flat stack", async () => {
  let held = 0
  const hold = action("hold", {
    run: () => {
      held++
    },
    undo: () => held--,
  })
  const outcome = await tx()
    .loop(1_000_000, hold)
    .step("peak", () => ({ peak: held }))
    .fail("no")
    .safeRun()
  expect([outcome.status, outcome.steps.at(-2).output, held]).toEqual(["rolledBack", { peak: 1_000_000 }, 0])
})

it("runs a chain of 20,000 steps that never wait", async () => {
  const add = action("add", { run: (ctx) => Effect.succeed({ n: ctx.n + 1 }) })
  const flow = Array.from({ length: 20_000 }).reduce((chain) => chain.step(add), tx())
  expect(await flow.run({ n: 0 })).toEqual({ n: 20_000 })
})

it.each([
  ["repeat", (t) => t.repeat((turn) => turn.step("a", () => {}), { times: Infinity })],
  ["retry block", (t) => t.retry((body) => body.fail("no"), { attempts: Infinity })],
  ["retry", (t) => t.step("a", () => Promise.reject(new Error("no")), { retry: { attempts: Infinity } })],
])("times out an endless %s that never waits", async (_, body) => {
  expect((await tx().timeout(body, 20).safeRun()).error).toBeInstanceOf(TimedOut)
})

it("leaves no timer, listener, key or heap after 100,000 runs on one signal", async () => {
  const script = `${import.meta.dirname}/many-runs.ts`
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ["--expose-gc", "--import", "tsx", script])
  const { grownBytes, ...left } = JSON.parse(stdout)
  expect(left).toEqual({ committed: 50_000, rolledBack: 50_000, timers: 0, listeners: 0 })
  // Ten bytes a run: one leaked object each would be several times that.
  expect(grownBytes).toBeLessThan(1_000_000)
  expect(stderr).toBe("")
})

it("drains 100,000 runs on one key in order, on a flat stack", async () => {
  const order = []
  const flow = tx("f", { exclusive: () => "one" })
    .step("a", ({ n }) => (n === 0 ? Promise.resolve() : undefined))
    .step("b", ({ n }) => void order.push(n))
  await Promise.all(Array.from({ length: 100_000 }, (_, n) => flow.run({ n })))
  expect(order.findIndex((n, index) => n !== index)).toBe(-1)
  expect(order).toHaveLength(100_000)
})

it("keeps apart the events of flows that grew from one start", async () => {
  const [text, number] = [event("said", z.string()), event("said", z.number())]
  const start = tx("f").wait(event("first"))
  const [left, right] = [start.wait(text, { into: "said" }), start.wait(number, { into: "said" })]
  expect(() => left.wait(number)).toThrow('two events are named "said"')
  expect(() => left.sleep(0).wait(number)).toThrow('two events are named "said"')
  const run = right.start()
  await expect(run.send(text, "one")).rejects.toThrow(InvalidInput)
  await run.send(event("first"))
  await run.send(number, 1)
  expect((await run.outcome).context).toEqual({ said: 1 })
})

it("makes 100,000 calls of a generator that never wait, all asked for beforehand", async () => {
  const add = action("add", { run: ({ n }) => ({ n: n + 1 }) })
  const flow = tx().gen(function* (_, { step }) {
    let sum = 0
    for (const call of Array.from({ length: 100_000 }, () => step(add, { n: 0 }))) sum += (yield* call).n
    return { sum }
  })
  expect(await flow.run()).toEqual({ sum: 100_000 })
})

it.each([3, 300])("gives each step a new plain context with all of %i keys, in order", async (width) => {
  const mark = Symbol("mark")
  const keys = Object.fromEntries(Array.from({ length: width }, (_, n) => [`key${n}`, n]))
  const input = { ...keys, ...JSON.parse('{ "__proto__": { "polluted": true } }'), [mark]: 0, toString: "text" }
  const [seen, gave] = [[], (n) => ({ key1: n, [`new${n}`]: undefined, [mark]: n })]
  const flow = tx().repeat((t) => t.step("a", (context) => gave(seen.push(context))), { times: 40 })
  await flow.run(input)
  expect(seen).toHaveLength(40)
  let expected = input
  for (const [n, context] of seen.entries()) {
    expect(Object.getPrototypeOf(context)).toBe(Object.prototype)
    expect(Reflect.ownKeys(context)).toEqual(Reflect.ownKeys(expected))
    expect(Object.getOwnPropertyDescriptors(context)).toEqual(Object.getOwnPropertyDescriptors(expected))
    expected = { ...expected, ...gave(n + 1) }
  }
})

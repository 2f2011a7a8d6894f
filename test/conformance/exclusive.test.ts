import fc from "fast-check"
import { Cancelled, tx } from "txgen"
import { aroundEach, expect, test } from "vitest"
import {
  connectionReset,
  failing,
  fake,
  isolated,
  now,
  run,
  sleep,
  start,
  startTimes,
  trace,
} from "../support/index.js"

aroundEach(isolated)

const locked = () => tx("locked", { exclusive: ({ keys }) => keys })
const slow = (name) => locked().step(fake(name, { takes: 10 }))

test("runs of any flow that share a key go one at a time, in order of arrival", async () => {
  await Promise.all(["a", "b", "c"].map((name) => run(slow(name), { keys: "k" })))
  expect([trace(), now()]).toEqual(["+a +b +c", 30])
})

test("different keys never wait for each other", async () => {
  await Promise.all([["x"], "y", [], ["z", "z"]].map((keys) => run(slow("a"), { keys })))
  expect(now()).toBe(10)
})

test("a key is held through the rollback", async () => {
  const fails = locked()
    .step(fake("a", { undo: { takes: 10 } }))
    .step(failing("x"))
  await Promise.all([run(fails, { keys: "k" }), run(slow("b"), { keys: "k" })])
  expect(startTimes("b")).toEqual([10])
})

test("a stuck run gives its keys up", async () => {
  const stuck = locked().step(fake("x", { fails: connectionReset() }))
  const outcomes = await Promise.all([run(stuck, { keys: "k" }), run(slow("b"), { keys: "k" })])
  expect(outcomes.map(({ status }) => status)).toEqual(["stuck", "committed"])
})

test("a waiter that is cancelled leaves every queue at once", async () => {
  const holder = await start(slow("a"), { keys: "x" })
  const waiter = await start(slow("b"), { keys: ["x", "y"] })
  const behind = await start(slow("c"), { keys: "y" })
  await sleep(3)
  expect(await waiter.cancel()).toBe(true)
  expect([(await waiter.outcome).error instanceof Cancelled, now()]).toEqual([true, 3])
  await Promise.all([holder.outcome, behind.outcome])
  expect([trace(), startTimes("c")]).toEqual(["+a +c", [3]])
})

test("a waiter that is cancelled lets nobody ahead of it start early", async () => {
  const holder = await start(slow("a"), { keys: "x" })
  const ahead = await start(slow("b"), { keys: ["x", "y"] })
  const waiter = await start(slow("c"), { keys: "y" })
  await sleep(3)
  await waiter.cancel()
  await Promise.all([holder.outcome, ahead.outcome])
  expect([trace(), startTimes("b")]).toEqual(["+a +b", [10]])
})

test("a key that is no string fails the run before any step", async () => {
  expect((await run(slow("a"), { keys: undefined })).error.message).toContain(
    "`exclusive` must give strings, not undefined",
  )
  expect(trace()).toBe("")
})

test("a flow with exclusive cannot be a step or a body", () => {
  expect(() => tx().step(slow("a"))).toThrow('the flow "locked" has `exclusive`, so it cannot be a step')
  expect(() => tx().loop(2, slow("a"))).toThrow("cannot be a step")
})

test("with any sets of keys, each run starts just when the last earlier run that shares one ends", async () => {
  const flow = locked()
    .step("begin", () => ({ from: now() }))
    .sleep(({ takes }) => takes)
    .step("end", () => ({ to: now() }))
  const request = fc.record({ keys: fc.shuffledSubarray(["p", "q", "r", "s"]), takes: fc.integer({ min: 1, max: 9 }) })
  const property = fc.asyncProperty(fc.array(request), async (requests) => {
    const arrival = now()
    const spans = (await Promise.all(requests.map((input) => run(flow, input)))).map(({ context }) => context)
    for (const [index, { keys, from }] of spans.entries()) {
      const ahead = spans.slice(0, index).filter((earlier) => earlier.keys.some((key) => keys.includes(key)))
      expect(from).toBe(Math.max(arrival, ...ahead.map(({ to }) => to)))
    }
  })
  await fc.assert(property, { seed: 1 })
})

import { Data, Effect, Exit, Option, Result } from "effect"
import fc from "fast-check"
import { action, tx } from "txgen"
import { checkFlow, flowProperty } from "txgen/testing"
import { expect, it, onTestFinished, vi } from "vitest"
import { confirm, Ledger } from "./corpus/world.js"

const few = { input: fc.constant({}), seed: 1, runs: 2 }

it("lets a step finish after a sibling that takes a while", async () => {
  const check = checkFlow({
    ...few,
    setup: () => {
      let price = 10
      const discount = action("discount", { run: () => void (price = 8) })
      const invoice = action("invoice", { run: () => Effect.map(Effect.sleep(200), () => ({ due: price })) })
      return { flow: tx().concurrent(discount, invoice) }
    },
    invariant: ({ outcome }) => outcome.status !== "committed" || outcome.context.due === 8,
  })
  await expect(check).rejects.toThrow('discount" starts after the steps beside it')
})

class Branch extends Ledger {
  readonly city = "Oslo"
}

it.each([
  [new Ledger(), "snapshot is a Ledger, whose state cannot be cloned"],
  [{ bank: new Branch() }, "snapshot.bank is a Branch, whose state cannot be cloned"],
  [{ stock: Effect.sync(() => 1) }, "snapshot.stock is an Effect"],
  [() => 1, "`snapshot` gave a function"],
  [Effect.sync(() => 1), "`snapshot` gave an Effect"],
])("refuses a snapshot in which a change would go unseen (%#)", async (state, words) => {
  const check = checkFlow({ ...few, setup: () => ({ flow: tx().step(confirm), snapshot: () => state }) })
  await expect(check).rejects.toThrow(words)
})

it("takes Effect's own data types for plain data", async () => {
  const state = [Option.some(1), Result.succeed(1), Exit.succeed(1), new (Data.TaggedError("Late"))()]
  const { steps } = await checkFlow({ ...few, setup: () => ({ flow: tx().step(confirm), snapshot: () => state }) })
  expect(steps.covered).toEqual(["confirm"])
})

it("names the step at fault when the snapshot is a thenable, as a query builder's is", async () => {
  const check = checkFlow({
    ...few,
    setup: () => {
      let rows = 0
      const flow = tx()
        .step("insert", () => void (rows += 1))
        .step(confirm)
      // oxlint-disable-next-line no-thenable -- the case under test
      return { flow, snapshot: () => ({ then: (resolve) => resolve({ rows }) }) }
    },
  })
  await expect(check).rejects.toThrow('likely step: "insert"')
})

it("takes -0 for the amount 0", async () => {
  const { undos } = await checkFlow({
    ...few,
    setup: () => {
      let owed = 0
      const flow = tx().step("flip", () => {}, { undo: () => void (owed = -owed) })
      return { flow, snapshot: () => ({ owed }) }
    },
  })
  expect(undos.covered).toEqual(["flip"])
})

it("names an error that has no message", async () => {
  const check = checkFlow({
    ...few,
    faults: ["fail"],
    setup: () => ({ flow: tx().pivot(confirm) }),
    invariant: ({ outcome }) => outcome.status === "committed",
  })
  await expect(check).rejects.toThrow('rolledBack at "confirm": Declined\n')
})

it("lets one property be asserted twice at once", { timeout: 10_000 }, async () => {
  const property = flowProperty({ input: few.input, setup: () => ({ flow: tx().sleep("1 day").step(confirm) }) })
  const results = await Promise.all([1, 2].map((seed) => fc.check(property, { seed, numRuns: 2 })))
  expect(results.map(({ failed }) => failed)).toEqual([false, false])
})

it("works under a test runner's fake timers, and names them when they stop a fake", async () => {
  vi.useFakeTimers()
  onTestFinished(() => void vi.useRealTimers())
  const report = await checkFlow({ ...few, setup: () => ({ flow: tx().sleep("1 day").step(confirm) }) })
  expect(report.steps.covered).toEqual(["confirm"])

  const flow = tx().step("slow", () => new Promise<void>((resolve) => setTimeout(resolve, 1)))
  await expect(checkFlow({ ...few, patience: 50, setup: () => ({ flow }) })).rejects.toThrow("turn fake timers off")
})

it("gives each trial its own input, so a fake may keep and change it", async () => {
  const statuses = new Set<string>()
  const flow = tx<{ orders: { status: string }[] }>().step("ship", ({ orders: [order] }) => {
    statuses.add(order!.status)
    order!.status = "shipped"
  })
  await checkFlow({
    ...few,
    input: fc.constant<string>("new").map((status) => ({ orders: [{ status }] })),
    setup: () => ({ flow }),
  })
  expect([...statuses]).toEqual(["new"])
})

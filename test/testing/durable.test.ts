import { Effect } from "effect"
import fc from "fast-check"
import { action, event, tx } from "txgen"
import { CheckFailed, checkFlow, flowProperty } from "txgen/testing"
import { describe, expect, it } from "vitest"
import { confirm, Declined, Ledger, payment, takeOne, voids } from "./corpus/world.js"

const seeds = Array.from({ length: 20 }, (_, index) => index + 1)

const optionsOf = (build, options = {}) => ({
  durable: true,
  seed: 1,
  runs: 2,
  input: payment,
  setup: () => {
    const bank = new Ledger()
    return { flow: build(bank), snapshot: bank.snapshot }
  },
  ...options,
})
const check = (build, options) => checkFlow(optionsOf(build, options))

async function failureOf(build, options) {
  const failure = await check(build, options).catch((error) => error)
  expect(failure).toBeInstanceOf(CheckFailed)
  return failure
}

/** The check of a flow that is sound in memory, and not durably. */
async function durableFailureOf(build, options = {}) {
  await check(build, { ...options, durable: false })
  return failureOf(build, options)
}

describe("a generator that is not deterministic", () => {
  const using = (make) => (bank) =>
    tx("order").gen(function* (_ctx, { step }) {
      yield* step(takeOne(bank, "reserve"), { order: { id: make() } })
    })

  it.each([
    ["a random id", () => crypto.randomUUID()],
    ["the time", () => Date.now()],
  ])("is found on every seed when it makes %s", async (_, make) => {
    for (const seed of seeds) {
      const { message, counterexample } = await failureOf(using(make), { seed })
      expect(message).toMatch(
        /generator "gen" is not deterministic.*"gen\/reserve" is given other needs \(needs.order.id: /,
      )
      expect(counterexample).toMatchObject({ likelyStep: "gen/reserve", faults: [expect.stringContaining("crashes")] })
    }
  })

  it("is found on every seed when it asks for other steps", async () => {
    const build = (bank) =>
      tx("order").gen(function* (_ctx, { step }) {
        yield* step(takeOne(bank, Math.random() < 0.5 ? "left" : "right"))
      })
    for (const seed of seeds) {
      const { message } = await failureOf(build, { seed, runs: 10 })
      expect(message).toMatch(/generator "gen" is not deterministic.*The log has "gen\/(left|right)" next/)
    }
  })

  it("is found when only what it returns changes", async () => {
    const build = (bank) =>
      tx("order")
        .gen(function* (_ctx, { step }) {
          yield* step(takeOne(bank, "reserve"))
          return { id: Math.random() }
        })
        .step(confirm)
    expect((await durableFailureOf(build)).message).toMatch(/a generator before "confirm" is not deterministic/)
  })

  it("is not seen in a new function, or in a random value from an action", async () => {
    const makeId = action("makeId", { run: () => ({ id: crypto.randomUUID(), at: new Date() }) })
    const { steps } = await check((bank) =>
      tx("order").gen(function* (_ctx, { step }) {
        yield* step(takeOne(bank, "reserve"), { ...(yield* step(makeId)), onDone: () => {} })
      }),
    )
    expect(steps.covered).toEqual(["gen/makeId", "gen/reserve"])
  })
})

it("finds a catch that depends on a class which is not listed", async () => {
  class Busy extends Error {}
  const build = (errors) => (bank) =>
    tx("pay").gen(function* (_ctx, { step }) {
      try {
        yield* step(action("card", { run: () => Promise.reject(new Busy()), errors }))
      } catch (error) {
        if (!(error instanceof Busy)) throw error
        yield* step(takeOne(bank, "wallet"))
      }
    })
  expect((await durableFailureOf(build([]))).message).toMatch(
    /"gen\/card" threw Busy, which comes back as a plain Error/,
  )
  expect((await check(build([Busy]))).steps.covered).toContain("gen/wallet")
})

describe("what is not safe to repeat", () => {
  it("is found in an action", async () => {
    const debit = (bank) =>
      action("debit", { run: () => bank.add("payer", -1), undo: (_ctx, { undoKey }) => bank.post(undoKey, "payer", 1) })
    const { counterexample } = await durableFailureOf((bank) => tx().step(debit(bank)).step(confirm))
    expect(counterexample.likelyStep).toBe("debit")
    expect(counterexample.faults).toContain('"debit" has its effect, but the process crashes before that is stored')
  })

  it.each(["undo", "cleanup"])("is found in %s", async (phase) => {
    const debit = (bank) => {
      let taken = false
      const run = (_ctx, { key }) => ((taken = true), bank.post(key, "payer", -1))
      return action("debit", { run, ...voids(bank), [phase]: () => bank.add("payer", Number(taken)) })
    }
    const { counterexample } = await durableFailureOf((bank) => tx().step(debit(bank)).step(confirm))
    expect(counterexample.faults).toHaveLength(2)
    expect(counterexample.faults[1]).toBe(
      `the ${phase} of "debit" has its effect, but the process crashes before that is stored`,
    )
  })

  it("is found through the invariant in a run that commits", async () => {
    const { message } = await durableFailureOf(
      (bank) => tx().pivot(action("pay", { run: () => bank.add("payee", 1) })),
      {
        invariant: ({ outcome, after }) => outcome.status !== "committed" || after.payee === 1,
      },
    )
    expect(message).toMatch(/invariant does not hold[^]*-> 2\n {2}likely step: "pay"/)
  })
})

describe("what cannot be stored", () => {
  const approved = event("approved")
  const unfit = fc.constant({ cents: 1, socket: new WeakMap() })

  it.each([
    ['The result of "open"', () => tx().step("open", () => ({ socket: new WeakMap() })), {}],
    ["The input", () => tx().step(confirm), { input: unfit }],
    ['The payload of "approved"', () => tx().wait(approved), { events: [[approved, unfit]] }],
  ])("%s", async (subject, build, options) => {
    const { message } = await durableFailureOf(build, options)
    expect(message).toContain(`${subject} cannot be stored: "socket" is an instance of WeakMap.`)
  })
})

it("reports a step that never works after the pivot, within a few attempts", async () => {
  let most = 0
  const notify = (_ctx, { attempt }) => ((most = Math.max(most, attempt)), Promise.reject(new Error("no such address")))
  const { message, counterexample } = await failureOf(() => tx().pivot(confirm).step("notify", notify))
  expect(message).toMatch(/"notify" failed 30 times after the pivot \(no such address\).*without end/)
  expect([counterexample.faults, most]).toEqual([[], 30])
})

describe("a run that a crash alone leaves stuck", () => {
  const refused = (bank) =>
    action("hold", { run: () => Promise.reject(new Declined()), undo: voids(bank).undo, errors: [Declined] })

  it("is counted, and fails under strict", async () => {
    const build = (bank) => tx().step(refused(bank))
    const { stuck } = await check(build, { faults: ["crash"] })
    expect(stuck).toMatchObject([{ step: "hold", reason: "inDoubt", fix: expect.stringContaining("cleanup") }])
    expect((await failureOf(build, { faults: ["crash"], strict: true })).message).toMatch(/process died.*cleanup/)
  })

  it("passes under strict at a pivot that is refused, which no flow can help", async () => {
    const pay = action("pay", { run: () => Promise.reject(new Declined()), errors: [Declined] })
    const { stuck } = await check(() => tx().pivot(pay), { faults: ["crash"], strict: true })
    expect(stuck).toMatchObject([{ step: "pay", fix: expect.stringContaining("a person") }])
  })
})

it("restarts in waits and sleeps, also after the pivot, and passes a sound flow of every kind of block", async () => {
  const approved = event("approved")
  const slow = (bank, name) =>
    action(name, {
      run: (_ctx, { key }) =>
        Effect.andThen(
          Effect.sleep(300),
          Effect.sync(() => bank.post(key, name, -1)),
        ),
      ...voids(bank),
      timeout: 1000,
      retry: { attempts: 2, delay: 50 },
    })
  const build = (bank) =>
    tx("all", { exclusive: () => "key" })
      .concurrent(slow(bank, "a"), takeOne(bank, "b"))
      .wait(approved, { timeout: "1 day" })
      .loop(2, takeOne(bank, "c"))
      .recover(confirm, [Declined], takeOne(bank, "d"))
      .pivot(action("pay", { run: () => {}, errors: [Declined] }))
      .sleep("1 hour")
      .step("mail", (_ctx, { key }) => bank.post(key, "mail", 1))
  const { outcomes } = await check(build, {
    runs: 3,
    events: [[approved, fc.constant({ by: "ana" })]],
    invariant: ({ outcome, after }) =>
      outcome.status !== "committed" || [after.a, after.b, after.c, after.mail].join() === "-1,-1,-2,1",
  })
  expect(Math.min(outcomes.committed, outcomes.rolledBack)).toBeGreaterThan(0)

  // Only a restart runs a generator twice, and here only the sleep can be its place.
  let starts = 0
  const nap = tx("nap").sleep("1 hour")
  const napping = () =>
    tx().gen(function* (_ctx, { step }) {
      starts++
      yield* step(nap)
    })
  const { trials } = await check(napping, { faults: ["crash"] })
  expect(starts).toBeGreaterThan(trials)
})

it("works as a property", async () => {
  const build = () => tx().step("open", () => ({ close: () => {} }))
  const { errorInstance } = await fc.check(flowProperty(optionsOf(build)), { seed: 1 })
  expect(errorInstance.message).toMatch(/"close" is a function/)
})

it("refuses crashes for a check that is not durable", async () => {
  await expect(check(() => tx(), { durable: false, faults: ["crash"] })).rejects.toThrow(
    /"crash" needs `durable: true`/,
  )
  await expect(check(() => tx(), { durable: "yes" })).rejects.toThrow(/durable.*true or false/)
})

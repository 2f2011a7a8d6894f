import { setTimeout as sleep } from "node:timers/promises"
import { fc as vitestFc } from "@fast-check/vitest"
import { Data, Effect, Schema } from "effect"
import fc from "fast-check"
import { action, event, InvalidFlow, tx } from "txgen"
import { CheckFailed, checkFlow, flowProperty } from "txgen/testing"
import { describe, expect, it } from "vitest"
import { z } from "zod"

class Declined extends Error {}
const nothing = () => {}
const input = fc.record({ qty: fc.integer({ min: 1, max: 50 }) })

/** A world of holds by key. `hold(name)` is a sound step on it, which `changes` may spoil. */
function holds(build, pause = async () => {}) {
  return () => {
    const held = new Map()
    const release = async (_, { key }) => (await pause(), held.delete(key))
    const hold = (name, changes = {}) =>
      action(name, {
        run: async ({ qty }, { key }) => void (await pause(), held.set(key, qty)),
        undo: release,
        cleanup: release,
        ...changes,
      })
    return { flow: build(hold, held), snapshot: () => ({ total: [...held.values()].reduce((a, b) => a + b, 0) }) }
  }
}
const check = (build, options = {}) => checkFlow({ input, setup: holds(build), runs: 5, seed: 1, ...options })
const failure = (promise) =>
  promise.then(
    () => expect.unreachable("the check passed"),
    (error) => error,
  )

it("reports the trials, outcomes, steps and undos of a check that passes", async () => {
  const report = await check((hold) => tx().step(hold("a")).step(hold("b")), { runs: 1, faults: ["fail"] })
  expect(report).toMatchObject({
    seed: 1,
    inputs: 1,
    stuck: [],
    steps: { covered: ["a", "b"], missed: [] },
    undos: { covered: ["a"], missed: ["b"] },
  })
  expect(report.outcomes).toEqual({ committed: 1, rolledBack: report.trials - 1, stuck: 0 })
})

it("reports a failure as a bug report, which its seed replays", async () => {
  const build = (hold, held) =>
    tx("order")
      .step(hold("a"))
      .step(hold("b", { undo: (ctx, { key }) => ctx.qty < 7 && held.delete(key) }))
      .step(hold("c"))
  const error = await failure(check(build, { seed: undefined, runs: undefined, faults: ["fail"] }))
  expect(error).toBeInstanceOf(CheckFailed)
  const [, runs] = /runs: (\d+)/.exec(error.message)
  expect(error.message).toBe(`Flow "order": the run rolled back, but the snapshot is not as it was.
  input:       { qty: 7 }
  faults:      "c" fails before it has any effect
  trace:       +a +b !c ~c -b -a
               (+ done, ! failed, - undone, ~ cleaned up, < event)
  outcome:     rolledBack at "c": injected failure
  changed:     snapshot.total: 0 -> 7
  likely step: "b"
  replay:      { seed: ${error.seed}, runs: ${runs} }`)
  expect((await failure(check(build, { seed: error.seed, runs: Number(runs), faults: ["fail"] }))).message).toBe(
    error.message,
  )
})

describe("time", () => {
  it("checks days of sleeps, backoff and an action's own Effect.sleep without waiting", async () => {
    const report = await check((hold) =>
      tx()
        .sleep("30 days")
        .step(hold("a", { retry: { attempts: 4, delay: "1 hour", backoff: 2, jitter: true } }))
        .step("nap", () => Effect.sleep("1 day")),
    )
    expect(report.outcomes.committed).toBeGreaterThan(5)
  })

  it("lets fakes with real timers finish before any deadline", async () => {
    const slowEffect = () =>
      Effect.timeout(
        Effect.promise(() => sleep(2)),
        "5 seconds",
      )
    const build = (hold) =>
      tx()
        .optional(() => sleep(2, true), hold("a", { timeout: "5 seconds" }))
        .step("b", slowEffect)
    const report = await checkFlow({ input, setup: holds(build, () => sleep(2)), runs: 2, faults: [] })
    expect(report.outcomes).toEqual({ committed: 2, rolledBack: 0, stuck: 0 })
    expect(
      (await checkFlow({ input, setup: holds(build, () => sleep(2)), runs: 1 })).outcomes.rolledBack,
    ).toBeGreaterThan(5)
  })

  it.each([
    [() => tx().wait(event("approved")), 'it waits for "approved". Give that event a payload'],
    [() => tx().step("hang", () => new Promise(nothing)), 'the run of "hang" gave no result in 60 ms of real time'],
    [() => tx().repeat((t) => t.step("poll", nothing), { times: Infinity }), "it was still going after 200000 calls"],
  ])("fails a run that does not end: %s", async (build, reason) => {
    const error = await failure(check(build, { patience: 60, input: fc.constant({}) }))
    expect(error.message).toContain(`the run did not end: ${reason}`)
  })
})

describe("faults", () => {
  const approved = event("approved")
  const events = [[approved, fc.constant({})]]
  const everything = (hold) =>
    tx()
      .concurrent(hold("a", { timeout: 100 }), hold("b"))
      .wait(approved, { timeout: "1 day" })
      .step(hold("c"))

  async function endingsUnder(faults) {
    const endings = new Set()
    await check(everything, {
      faults,
      events,
      invariant: ({ outcome }) => endings.add(outcome.error?.message ?? "committed"),
    })
    return [...endings]
  }

  it.each([
    ["fail", "injected failure"],
    ["lostReply", "injected lost reply"],
    ["timeout", '"concurrent/a" gave no result within 100 ms.'],
    ["cancel", "The run was cancelled."],
    ["event", '"approved" did not come within 86400000 ms.'],
  ])("injects only %s when asked to", async (kind, ending) => {
    expect(await endingsUnder([kind])).toEqual(["committed", ending])
    expect(await endingsUnder({ [kind]: false })).not.toContain(ending)
  })

  it("fails an undo once, and so finds one that has no second attempt", async () => {
    const build = (hold) =>
      tx()
        .step(hold("a", { undoRetry: { attempts: 1 } }))
        .fail("no")
    expect((await check(build, { faults: ["undoFail"] })).stuck).toMatchObject([
      { step: "a", reason: "undoFailed", fix: expect.stringContaining("undoRetry") },
    ])
  })

  it("lets concurrent steps finish in either order", async () => {
    const orders = new Set()
    const setup = () => {
      const order = []
      const mark = (name) => action(name, { run: () => void order.push(name) })
      return { flow: tx().concurrent(mark("a"), mark("b")), snapshot: () => order }
    }
    await checkFlow({
      input,
      setup,
      faults: ["reorder"],
      runs: 1,
      invariant: ({ after }) => orders.add(after.join("")),
    })
    expect(orders).toEqual(new Set(["ab", "ba"]))
  })

  it("injects declared errors, which reach handlers and the pivot's rollback", async () => {
    class Busy extends Data.TaggedError("Busy") {}
    class Short extends Error {
      constructor(order) {
        super(order.lines.join())
      }
    }
    const ended = new Set()
    const report = await check(
      (hold) =>
        tx()
          .recover(hold("a", { errors: [Busy] }), ["Busy"], hold("instead"))
          .recover(hold("b", { errors: [Short] }), [(error) => error.message === "tea"], hold("other"))
          .pivot(action("pay", { run: nothing, errors: [Declined] })),
      { errors: [new Short({ lines: ["tea"] })], invariant: ({ outcome }) => ended.add(outcome.error?.constructor) },
    )
    expect(report.undos.missed).toEqual([])
    expect(ended).toContain(Declined)
  })
})

describe("stuck runs", () => {
  const noCleanup = (hold) => tx().step(hold("a", { cleanup: undefined }))

  it("counts one that a lost reply alone caused, with the fix, and fails it under strict", async () => {
    const fix = 'Give "a" a `cleanup` that removes its effect by `step.key`.'
    const report = await check(noCleanup)
    expect(report.stuck).toEqual([{ step: "a", reason: "inDoubt", trials: report.outcomes.stuck, fix }])
    expect((await failure(check(noCleanup, { strict: true }))).message).toContain(fix)
  })

  it("passes under strict a flow that does all it can", async () => {
    const pay = action("pay", {
      run: nothing,
      errors: [Declined],
      retry: { attempts: 2, except: [Declined] },
      timeout: 50,
    })
    const report = await check(
      (hold) =>
        tx()
          .step(hold("a", { retry: { attempts: 3 } }))
          .pivot(pay)
          .step("mail", nothing),
      { strict: true, runs: 100 },
    )
    expect(report.outcomes.committed).toBeGreaterThan(100)
  })

  it("always fails one that the flow's own code caused", async () => {
    const error = await failure(
      check((hold) =>
        tx()
          .step(hold("a", { undo: () => Promise.reject(new Error("404")) }))
          .step(hold("b")),
      ),
    )
    expect(error.message).toContain('the run got stuck at "a" (undoFailed: 404)')
  })
})

it("fails for a step that no trial reached, unless that is allowed", async () => {
  const build = (hold) =>
    tx()
      .step(hold("a"))
      .optional(({ qty }) => qty > 50, hold("bulk"))
  expect((await failure(check(build))).message).toContain('no trial reached "optional/bulk"')
  for (const allowUnreached of [true, ["bulk"]])
    expect((await check(build, { allowUnreached })).steps.missed).toEqual(["optional/bulk"])
})

it("applies an invariant to committed runs, whether it throws or gives false", async () => {
  for (const invariant of [({ after }) => after.total < 10, ({ after }) => expect(after.total).toBeLessThan(10)]) {
    const { counterexample } = await failure(check((hold) => tx().step(hold("a")), { invariant, runs: 50 }))
    expect(counterexample).toMatchObject({ input: { qty: 10 }, faults: [], outcome: { status: "committed" } })
  }
})

it("takes an async setup and snapshot, clones the snapshot, and tears each world down", async () => {
  let open = 0
  const setup = async () => {
    const rows = [new Set()]
    open++
    const flow = tx()
      .step("insert", () => void rows[0].add("row"))
      .step("next", nothing)
    return { flow, snapshot: async () => rows, teardown: async () => open-- }
  }
  const { message } = await failure(checkFlow({ input, setup }))
  expect(message).toContain("snapshot[0].has('row'): (absent) -> true\n  likely step: \"insert\"")
  expect(open).toBe(0)
})

it.each([fc, vitestFc])("gives a property for fc.assert", async ({ assert }) => {
  await assert(flowProperty({ input, setup: holds((hold) => tx().step(hold("a"))) }), { numRuns: 3 })
  const error = await failure(
    assert(flowProperty({ input, setup: holds((hold) => tx().step(hold("a", { cleanup: nothing }))) })),
  )
  expect(error.cause.counterexample).toMatchObject({
    input: { qty: 1 },
    faults: ['"a" has its effect, but its reply is lost'],
  })
})

it.each([
  [
    "Effect",
    Schema.Struct({ qty: Schema.Int.check(Schema.isBetween({ minimum: 1, maximum: 9 })), at: Schema.FiniteFromString }),
  ],
  ["Zod", z.object({ qty: z.int().min(1).max(9), sku: z.string().regex(/^[a-z]{3}$/) })],
])("makes inputs from a schema of %s", async (_, schema) => {
  const seen = new Set()
  const invariant = ({ input, outcome }) => seen.add(input.qty) && outcome.status === "committed"
  await check((hold) => tx("f", { input: schema }).step(hold("a")), {
    input: undefined,
    runs: 30,
    faults: false,
    invariant,
  })
  expect(seen.size).toBeGreaterThan(3)
})

it.each([
  [{ input: { qty: 1 } }, "`input` must be a fast-check arbitrary"],
  [{ input: undefined }, "The flow has no `input` schema"],
  [{ faults: ["flood"] }, "`faults[0]` must be one of fail,"],
  [{ numRuns: 5 }, 'has no "numRuns"'],
  [{ setup: () => tx() }, "`setup` must return { flow, snapshot }"],
  [
    { setup: () => ({ flow: tx(), snapshot: () => ({ bank: new WeakMap() }) }) },
    "snapshot.bank is a WeakMap, whose state cannot be cloned",
  ],
  [{ setup: () => ({ flow: tx().step("a", nothing, { uses: { map: Map } }) }) }, "uses Map, which is not provided"],
])("refuses a check that would prove nothing: %o", async (options, message) => {
  const error = await failure(check((hold) => tx().step(hold("a")), options))
  expect(error).toBeInstanceOf(InvalidFlow)
  expect(error.message).toContain(message)
})

it("covers a generator's steps and its catch, in a flow with an exclusive key", async () => {
  const build = (changes) => (hold) =>
    tx("f", { exclusive: () => "k" }).gen(function* (ctx, { step }) {
      try {
        yield* step(hold("a"), ctx)
      } catch {
        yield* step(hold("instead", changes), ctx)
      }
      yield* step(hold("b"), ctx)
    })
  expect((await check(build({}))).undos).toEqual({
    covered: expect.arrayContaining(["gen/a", "gen/instead", "gen/b"]),
    missed: [],
  })
  expect((await failure(check(build({ undo: nothing })))).counterexample.likelyStep).toBe("gen/instead")
})

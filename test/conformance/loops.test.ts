import { Exhausted, tx } from "txgen"
import { aroundEach, describe, expect, test } from "vitest"
import {
  a,
  asked,
  b,
  calls,
  expectCommit,
  expectRollback,
  failing,
  fake,
  isolated,
  no,
  now,
  Skip,
  startTimes,
  Stop,
  z,
} from "../support/index.js"

aroundEach(isolated)

describe("loop (rule 18)", () => {
  const counted = (first, second) =>
    tx()
      .step(fake("count", { gives: { times: 3 } }))
      .loop(
        (ctx) => ctx.times,
        (t) => t.step(first).step(second),
        { breakOn: [Stop], continueOn: [Skip] },
      )

  test("takes its count from the context", () => expectCommit(counted(a, b), "+count +a +b +a +b +a +b"))

  test("breakOn ends the loop, and the error stays in the steps", async () => {
    const error = new Stop()
    const { steps } = await expectCommit(counted(fake("a", { fails: [null, error] }), b), "+count +a +b !a")
    expect(steps.at(-1)).toMatchObject({ id: "loop[1]/a", status: "failed", error })
  })

  test("continueOn drops the turn, and the error stays in the steps", async () => {
    const error = new Skip()
    const { steps } = await expectCommit(counted(fake("a", { fails: [null, null, error] }), b), "+count +a +b +a +b !a")
    expect(steps.at(-1)).toMatchObject({ id: "loop[2]/a", status: "failed", error })
  })

  test("any other failure rolls the run back", () => expectRollback(counted(a, failing("b")), "+count +a !b -a -count"))

  test("breakOn rolls back the turn that failed and keeps the earlier ones", () =>
    expectCommit(counted(a, fake("b", { fails: [null, new Stop()] })).step(z), "+count +a +b +a !b -a +z"))

  test("a turn that was rolled back is not undone again", () =>
    expectRollback(
      tx()
        .loop(3, (t) => t.step(a).step(fake("b", { fails: [null, new Skip()] })), { continueOn: [Skip] })
        .step(failing("z")),
      "+a +b +a !b -a +a +b !z -b -a -b -a",
    ))

  test("runs no turn for 0 or an empty array, and gives an empty array", async () => {
    const { context } = await expectCommit(
      tx()
        .loop(0, a, { into: "x" })
        .loop(() => [], b, { into: "y" }),
      "",
    )
    expect(context).toEqual({ x: [], y: [] })
  })

  test("a turn sees item and index, and so does its undo", async () => {
    await expectRollback(
      tx()
        .loop(() => ["x", "y"], a)
        .step(failing("z")),
      "+a +a !z -a -a",
    )
    const turns = [
      { item: "x", index: 0 },
      { item: "y", index: 1 },
    ]
    expect(calls("a").map(({ ctx }) => ctx)).toEqual(turns)
    expect(calls("a", "undo").map(({ ctx }) => ctx)).toEqual(turns.toReversed())
  })

  test("as and indexAs let an inner loop see the outer turn", async () => {
    await expectCommit(
      tx().loop(
        () => ["x"],
        (t) => t.loop(1, a),
        { as: "row", indexAs: "rowIndex" },
      ),
      "+a",
    )
    expect(calls("a")[0].ctx).toEqual({ row: "x", rowIndex: 0, item: 0, index: 0 })
  })

  test("nothing leaves a turn without into or carry", async () => {
    const { context } = await expectCommit(tx().loop(2, fake("a", { gives: { x: 1 } })), "+a +a", { item: "mine" })
    expect(context).toEqual({ item: "mine" })
    expect(calls("a")[1].ctx).toEqual({ item: 1, index: 1 })
  })

  test("into collects finished turns only, and a turn that succ ended is finished", async () => {
    const turn = (t) =>
      t
        .step(fake("a", { gives: (n) => ({ n }) }))
        .optional(
          (ctx) => ctx.index === 2,
          (u) => u.succ(),
        )
        .step(fake("b", { fails: [null, new Skip()], gives: { b: true } }))
    const { context } = await expectCommit(
      tx().loop(3, turn, { into: "turns", continueOn: [Skip] }),
      "+a +b +a !b -a +a",
    )
    expect(context).toEqual({ turns: [{ n: 0, b: true }, { n: 2 }] })
  })

  test("carry passes from turn to turn and out, but not from a turn that was rolled back", async () => {
    const add = fake("a", { gives: (_, ctx) => ({ sum: ctx.sum + ctx.item, other: 1 }) })
    const turn = (t) => t.step(add).step(fake("b", { fails: [null, new Skip()] }))
    const flow = tx().loop(() => [1, 10, 100], turn, { carry: ["sum"], continueOn: [Skip] })
    expect((await expectCommit(flow, "+a +b +a !b -a +a +b", { sum: 0 })).context).toEqual({ sum: 101 })
  })
})

describe("repeat (rule 19)", () => {
  const poll = fake("poll", { gives: (n) => ({ n }) })

  test("without until, runs all its turns", () => expectCommit(tx().repeat(a, { times: 3 }).step(z), "+a +a +a +z"))

  test("asks until after each turn, and keeps the last turn's keys", async () => {
    const flow = tx().repeat(poll, { times: Infinity, until: asked("s", (_, ctx) => ctx.n === 1) })
    expect((await expectCommit(flow, "+poll ?s +poll ?s")).context).toEqual({ n: 1 })
  })

  test("succeeds when until holds after the last turn", () =>
    expectCommit(tx().repeat(poll, { times: 2, until: (ctx) => ctx.n === 1 }), "+poll +poll"))

  test("fails with Exhausted when until never held, and undoes every turn", async () => {
    const outcome = await expectRollback(tx().repeat(a, { times: 2, until: no }).step(z), "+a +a -a -a")
    expect(outcome.error).toBeInstanceOf(Exhausted)
    expect(outcome.failedAt).toBe("repeat")
  })

  test("pauses between turns only", async () => {
    await expectCommit(tx().repeat(a, { times: 3, every: "1 second" }), "+a +a +a")
    expect([...startTimes("a"), now()]).toEqual([0, 1000, 2000, 2000])
  })
})

describe("a bad count (rule 19)", () => {
  for (const count of [-1, 1.5, NaN]) {
    test(`${count} is refused, by its option's name, where the flow is defined`, () => {
      expect(() => tx().loop(count, a)).toThrow(/over|count/)
      expect(() => tx().repeat(a, { times: count })).toThrow(/times/)
      expect(() => tx().retry(a, { attempts: count })).toThrow(/attempts/)
    })

    test(`${count} fails the run when it is computed`, async () => {
      const outcome = await expectRollback(
        tx()
          .step(a)
          .loop(() => count, b),
        "+a -a",
      )
      expect(outcome.error.message).toMatch(/over|count/)
      expect(outcome.failedAt).toBe("loop")
    })
  }

  test("attempts below 1 are refused where the flow or action is defined", () => {
    expect(() => tx().retry(a, { attempts: 0 })).toThrow(/attempts/)
    expect(() => fake("a", { retry: { attempts: 0 } })).toThrow(/attempts/)
  })
})

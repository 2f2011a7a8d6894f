import { tx } from "txgen"
import { aroundEach, describe, expect, test } from "vitest"
import {
  a,
  b,
  c,
  calls,
  Declined,
  expectCommit,
  expectRollback,
  failing,
  fake,
  isolated,
  run,
} from "../support/index.js"

aroundEach(isolated)

const seen = (name, phase) => calls(name, phase).map(({ ctx }) => ctx)

describe("the context (rule 5)", () => {
  test("is made anew by each step's result", async () => {
    const input = { n: 0 }
    const flow = tx()
      .step(fake("a", { gives: { n: 1, x: 1 } }))
      .step(fake("b", { gives: { n: 2 } }))
    expect((await expectCommit(flow, "+a +b", input)).context).toEqual({ n: 2, x: 1 })
    expect([input, ...seen("a"), ...seen("b")]).toEqual([{ n: 0 }, { n: 0 }, { n: 1, x: 1 }])
  })

  test("takes results from plain, async and Effect actions alike", async () => {
    const [plain, async, effect] = ["plain", "async", "effect"].map((style) =>
      fake(style, { style, gives: { [style]: 1 } }),
    )
    const { context } = await expectCommit(tx().step(plain).step(effect).step(async), "+plain +effect +async")
    expect(context).toEqual({ plain: 1, async: 1, effect: 1 })
  })

  test("reaches undo as it was after the step, whatever later steps wrote", async () => {
    await run(
      tx()
        .step(fake("a", { gives: { id: 1 } }))
        .step(fake("b", { gives: { id: 2, late: 1 } }))
        .step(failing("z")),
      { x: 0 },
    )
    expect(seen("a", "undo")).toEqual([{ x: 0, id: 1 }])
  })

  test("reaches undo with the step's result in place of a key that it replaced", async () => {
    await run(
      tx()
        .step(fake("a", { gives: { id: "new" } }))
        .step(failing("z")),
      { id: "old" },
    )
    expect(seen("a", "undo")).toEqual([{ id: "new" }])
  })

  test("is adapted by with and nested by into, and undo sees the action's own view", async () => {
    const flow = tx().step(fake("a", { gives: { id: 1 } }), { with: (ctx) => ({ sku: ctx.line }), into: "hold" })
    await expectRollback(flow.step(failing("z")), "+a !z -a", { line: "x" })
    expect(seen("a")).toEqual([{ sku: "x" }])
    expect(seen("z")).toEqual([{ line: "x", hold: { id: 1 } }])
    expect(seen("a", "undo")).toEqual([{ sku: "x", id: 1 }])
  })

  test("reaches cleanup as run received it", async () => {
    await run(tx().step(failing("a", { cleanup: true }), { with: () => ({ sku: "x" }) }), { other: 1 })
    expect(seen("a", "cleanup")).toEqual([{ sku: "x" }])
  })

  test("gets from a nested flow only what its steps gave", async () => {
    const inner = tx().step(fake("a", { gives: { id: 1 } }))
    const flow = tx()
      .step(inner, { with: () => ({ sku: "inner" }) })
      .step(inner, { into: "second" })
    expect((await expectCommit(flow, "+a +a", { sku: "outer" })).context).toEqual({
      sku: "outer",
      id: 1,
      second: { id: 1 },
    })
  })

  test("reaches an inline step and its undo", async () => {
    const undone = []
    await run(
      tx()
        .step(
          "double",
          (ctx) => ({ m: ctx.n * 2 }),
          (ctx) => void undone.push(ctx),
        )
        .step(failing("z")),
      { n: 2 },
    )
    expect(undone).toEqual([{ n: 2, m: 4 }])
  })
})

describe("a flow (rule 5)", () => {
  test("is not changed by building on it", async () => {
    const base = tx().step(a)
    base.step(b)
    await expectCommit(base.step(c), "+a +c")
  })

  test("is shared by overlapping runs, each of which undoes only its own work", async () => {
    const flow = tx()
      .step(fake("a", { takes: (_, ctx) => 50 - ctx.n, gives: (_, ctx) => ({ own: ctx.n }) }))
      .step(fake("b", { takes: 7, fails: (_, ctx) => ctx.n % 2 === 1 && new Declined() }))
    const outcomes = await Promise.all([0, 1, 2, 3].map((n) => run(flow, { n })))
    expect(outcomes.map(({ context }) => context?.own)).toEqual([0, undefined, 2, undefined])
    expect(seen("a", "undo")).toEqual([
      { n: 3, own: 3 },
      { n: 1, own: 1 },
    ])
  })
})

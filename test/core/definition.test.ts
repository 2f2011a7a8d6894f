import { action, allOf, event, has, InvalidFlow, not, spec, tx } from "txgen"
import { describe, expect, it } from "vitest"

const run = () => {}
const a = action("a", { run })
const p = action("p", { run })
const f = () => tx("f")

describe("a mistake that shows at run time is thrown where the flow is defined", () => {
  it.each([
    [() => action("", { run }), "action(): `name` must be a string that is not empty"],
    [() => action("a", {}), 'Action "a": `run` must be a function, not undefined'],
    [() => action("a", { run, compensate: run }), '`options` has no "compensate". It takes run, undo,'],
    [() => action("a", { run, undo: "b" }), "`undo` must be a function or an action"],
    [() => action("a", { run, errors: ["Oops"] }), "`errors[0]` must be an error class"],
    [() => action("a", { run, retry: { attempts: 0 } }), "`retry.attempts` must be a whole number from 1, not 0"],
    [() => action("a", { run, retry: 3 }), "`retry` must be an object, not 3"],
    [() => action("a", { run, retry: { attempts: 2, backoff: NaN } }), "`retry.backoff` must be a factor above 0"],
    [() => action("a", { run, undoRetry: { attempts: 2, on: [3] } }), "`undoRetry.on[0]` must be an error class"],
    [
      () => action("a", { run, timeout: "5 secs" }),
      '`timeout` must be milliseconds from 0, or a duration such as "5 seconds", not "5 secs"',
    ],
    [() => action("a", { run, timeout: NaN }), "`timeout` must be milliseconds"],
    [() => action("a", { run, uses: { key: Map } }), "`uses.key` would hide step.key"],
    [() => action("a", { run, uses: { db: new Map() } }), "`uses.db` must be a class or an Effect service key"],
    [() => spec("s"), 'Spec "s": `test` must be a function'],
    [() => allOf(has("a"), true), "`specs[1]` must be a spec or a function"],
    [() => event("e", {}), 'Event "e": `schema` must be a Standard Schema or an Effect Schema'],
    [() => tx("f", { onUndoFailure: "stop" }), '`onUndoFailure` must be "continue" or "halt", not "stop"'],
    [() => tx("f", { grace: -1 }), "`grace` must be milliseconds from 0"],
    [
      () => f().step(undefined),
      'Flow "f", .step(): `the step` must be an action, a flow, or a name and a function, not undefined',
    ],
    [() => f().step(a, { as: "x" }), '`options` has no "as"'],
    [() => f().optional(a, a), "`spec` must be a spec or a function"],
    [() => f().optional(has("x"), (t) => void t.step(a)), "the callback `body` must return its chain"],
    [() => f().match("kind", {}), "there must be at least one case"],
    [() => f().loop(-1, a), "`over` must be a whole number from 0, not -1"],
    [() => f().loop(1.5, a), "`over` must be a whole number from 0, not 1.5"],
    [() => f().loop(2, a, { concurrency: 0 }), "`concurrency` must be a whole number from 1"],
    [() => f().loop(2, a, { carry: ["sum"], concurrency: 2 }), "cannot go with `concurrency`"],
    [() => f().repeat(a, { times: NaN }), "`times` must be a whole number from 0, not NaN"],
    [() => f().retry(a), "`policy.attempts` must be a whole number from 1"],
    [() => f().wait("approved"), "`event` must be made by event()"],
    [() => f().sleep(new Date("never")), "the Date is invalid"],
    [() => f().recover(a, Error, a), "`matcher` must be an array"],
    [() => f().fail(TypeError), "it takes an error, not its class"],
    [() => f().succ(), "Write an early exit as (t) => t.succ()"],
    [() => f().provide(Map), "a key needs its value"],
    [() => f().pivot(p).pivot(a), '"a" is a second pivot, after "p"'],
    [() => f().step(tx().pivot(p)).pivot(a), '"a" is a second pivot, after "p"'],
    [() => f().loop(2, (t) => t.pivot(p)), 'the pivot "p" is inside a block'],
    [() => f().retry(tx().pivot(p), { attempts: 2 }), 'the pivot "p" is inside a block'],
    [() => f().pivot(action("p", { run, undo: run })), 'the pivot "p" has `undo`'],
    [() => f().pivot(action("p", { run, cleanup: run })), 'the pivot "p" has `cleanup`'],
    [
      () =>
        f()
          .pivot(p)
          .optional(has("x"), (t) => t.fail("no")),
      '`fail` comes after the pivot "p"',
    ],
  ])("%#: %s", (define, message) => {
    expect(define).toThrow(InvalidFlow)
    expect(define).toThrow(message)
  })
})

describe("limits", () => {
  const grow = (times, start, next) => Array.from({ length: times }).reduce(next, start)

  it("runs flows nested 100 deep, and refuses more", async () => {
    const deep = grow(
      100,
      tx().step("a", () => ({ a: 1 })),
      (inner) => tx().step(inner),
    )
    expect(await deep.run()).toEqual({ a: 1 })
    expect(() => tx().step(deep)).toThrow("nest more than 100 deep")
    expect(() => grow(101, has("a"), (inner) => not(inner))).toThrow("nest more than 100 deep")
  })

  it("refuses a flow that doubles itself past a million nodes", () => {
    expect(() => grow(40, tx().step(a), (half) => tx().step(half).step(half))).toThrow("more than 1000000 steps")
  })
})

describe("the plan", () => {
  it("is plain data with the ids that a run reports", () => {
    class Skip extends Error {}
    const hold = action("hold", {
      run,
      undo: a,
      errors: [Skip],
      service: "stock",
      retry: { attempts: Infinity },
      timeout: "1 second",
    })
    const { plan } = tx("f", { version: 2 })
      .loop(3, (t) => t.retry(hold, { attempts: 2 }), { continueOn: [Skip, "Gone", () => true] })
      .pivot(p)
    const held = {
      kind: "step",
      id: "loop/hold",
      name: "hold",
      pivot: false,
      errors: ["Skip"],
      service: "stock",
      undo: "a",
      attempts: "unlimited",
      timeout: 1000,
      branches: [],
    }
    const retry = { kind: "retry", id: "loop/(retry)", attempts: 2, branches: [{ label: "body", steps: [held] }] }
    expect(plan).toStrictEqual({
      name: "f",
      version: 2,
      steps: [
        {
          kind: "loop",
          id: "loop",
          over: 3,
          continueOn: ["Skip", "Gone", "(predicate)"],
          branches: [{ label: "body", steps: [retry] }],
        },
        { kind: "step", id: "p", name: "p", pivot: true, errors: [], branches: [] },
      ],
    })
    expect(JSON.parse(JSON.stringify(plan))).toStrictEqual(plan)
  })

  it("gives steps distinct ids and header-safe keys whatever their names", async () => {
    const keys = []
    const keep = (_, step) => void keys.push(step.key)
    const names = ["a", "a", "a#2", "loop[0]/a", "(retry)", "注文\n", "\ud800", "\ud801"]
    const flow = names.reduce((chain, name) => chain.step(name, keep), tx()).loop(1, (t) => t.step("a", keep))
    const { steps } = await flow.safeRun()
    expect(new Set(steps.map((step) => step.id)).size).toBe(9)
    expect(new Set(keys).size).toBe(9)
    for (const key of keys) expect(key).toMatch(/^[\w.%()-]+$/)
  })
})

import { allOf, anyOf, has, not, tx } from "txgen"
import { aroundEach, describe, expect, test } from "vitest"
import {
  a,
  asked,
  b,
  c,
  d,
  Declined,
  expectCommit,
  expectRollback,
  failing,
  fake,
  Fatal,
  isolated,
  no,
  statuses,
  yes,
  z,
} from "../support/index.js"

aroundEach(isolated)

describe("optional", () => {
  test("runs its body when the spec holds", () => expectCommit(tx().optional(yes, a).step(z), "+a +z"))
  test("skips its body when the spec does not hold", () => expectCommit(tx().optional(no, a).step(z), "+z"))
  test("undoes the body that ran", () => expectRollback(tx().optional(yes, a).step(failing("z")), "+a !z -a"))
  test("runs the else body when the spec does not hold", () => expectCommit(tx().optional(no, a, b).step(z), "+b +z"))
  test("undoes only the branch that ran", () => expectRollback(tx().optional(no, a, b).step(failing("z")), "+b !z -b"))

  test("takes an inline predicate, which sees what earlier steps gave", () =>
    expectCommit(
      tx()
        .step(fake("a", { gives: { n: 2 } }))
        .optional((ctx) => ctx.n === 2, b, c),
      "+a +b",
    ))

  for (const style of ["plain", "async", "effect"]) {
    test(`follows the answer of a spec that is ${style}`, () =>
      expectCommit(
        tx()
          .optional(asked("s", false, style), a, b)
          .optional(asked("t", true, style), c, d),
        "?s +b ?t +c",
      ))
  }
})

describe("specs", () => {
  const all = (first) => allOf(asked("s1", first), asked("s2", true, "async"), asked("s3", true, "effect"))

  test("allOf holds when all do, asked left to right", () =>
    expectCommit(tx().optional(all(true), a).step(z), "?s1 ?s2 ?s3 +a +z"))
  test("allOf asks no further after one that does not hold", () =>
    expectCommit(tx().optional(all(false), a).step(z), "?s1 +z"))

  test("anyOf asks no further after one that holds", () =>
    expectCommit(
      tx().optional(anyOf(asked("s1", false, "async"), asked("s2", true, "effect"), asked("s3", true)), a),
      "?s1 ?s2 +a",
    ))

  test("anyOf does not hold when none does", () =>
    expectCommit(
      tx().optional(
        anyOf(no, () => false),
        a,
        b,
      ),
      "+b",
    ))

  test("not turns round the answer, not the promise of it", () =>
    expectCommit(
      tx()
        .optional(not(asked("s", false, "async")), a)
        .optional(not(yes), b),
      "?s +a",
    ))

  for (const [coupon, expected] of [
    [undefined, "+b"],
    [null, "+b"],
    [0, "+a"],
    ["", "+a"],
    [false, "+a"],
  ]) {
    test(`has ${expected === "+a" ? "holds" : "does not hold"} for ${JSON.stringify(coupon)}`, () =>
      expectCommit(tx().optional(has("coupon"), a, b), expected, { coupon }))
  }
})

describe("match", () => {
  test("runs and undoes only the case that the key names", () =>
    expectRollback(tx().match("kind", { x: a, y: b }).step(failing("z")), "+b !z -b", { kind: "y" }))

  for (const kind of ["other", "toString", undefined]) {
    test(`rolls back when the key is ${kind}, which has no case`, () =>
      expectRollback(tx().step(a).match("kind", { x: b }).step(z), "+a -a", { kind }))
  }
})

describe("fail", () => {
  const error = new Declined("no")
  const flow = (s) =>
    tx()
      .step(a)
      .optional(s, (t) => t.fail(error))
      .step(z)

  test("rolls back with the error itself", async () => {
    const outcome = await expectRollback(flow(yes), "+a -a")
    expect(outcome.error).toBe(error)
    expect(outcome.failedAt).toBe("optional/fail")
    expect(statuses(outcome)).toBe("a:undone optional/fail:failed")
  })

  test("does nothing in a branch that is not taken", () => expectCommit(flow(no), "+a +z"))

  test("makes its error from the context", async () => {
    const { error } = await expectRollback(
      tx()
        .step(a)
        .fail((ctx) => new Fatal(ctx.why)),
      "+a -a",
      { why: "closed" },
    )
    expect(error).toEqual(new Fatal("closed"))
  })
})

describe("succ (rule 17)", () => {
  const early = (t) =>
    t
      .step(a)
      .optional(yes, (u) => u.succ())
      .step(b)

  test("ends the whole flow, which commits", () => expectCommit(early(tx()), "+a"))
  test("ends a procedure", () => expectCommit(tx().procedure(early).step(z), "+a +z"))
  test("ends only the nearest procedure", () =>
    expectCommit(
      tx()
        .procedure((t) => t.procedure(early).step(c))
        .step(z),
      "+a +c +z",
    ))
  test("ends a loop's turn", () => expectCommit(tx().loop(2, early).step(z), "+a +a +z"))
  test("ends a repeat's turn", () => expectCommit(tx().repeat(early, { times: 2 }).step(z), "+a +a +z"))
  test("ends a flow used as a body", () => expectCommit(tx().optional(yes, early(tx())).step(z), "+a +z"))
  test("ends a flow used as the body of a retry", () =>
    expectCommit(tx().retry(early(tx()), { attempts: 2 }).step(z), "+a +z"))

  test("ends a flow used as a step, whose skipped steps are not undone", () =>
    expectRollback(tx().step(early(tx())).step(failing("z")), "+a !z -a"))

  test("ends one concurrent branch and leaves its siblings running", () =>
    expectCommit(
      tx()
        .concurrent(early, (t) => t.sleep(10).step(c))
        .step(z),
      "+a +c +z",
    ))

  const keywords = {
    optional: (t) => t.optional(yes, early),
    match: (t) => t.match("kind", { x: early }),
    retry: (t) => t.retry(early, { attempts: 2 }),
    timeout: (t) => t.timeout(early, 100),
    recover: (t) => t.recover(early, [() => true], d),
    "recover's handler": (t) => t.recover((u) => u.fail(new Declined()), [Declined], early),
  }
  for (const [keyword, block] of Object.entries(keywords)) {
    test(`passes through the callback of ${keyword}`, () =>
      expectCommit(
        tx()
          .procedure((t) => block(t).step(c))
          .step(z),
        "+a +z",
        { kind: "x" },
      ))
  }

  test("keeps what a timeout block gave so far", async () => {
    const flow = tx().timeout((t) => t.step(fake("a", { gives: { n: 1 } })).succ(), 100)
    expect((await expectCommit(flow, "+a")).context).toEqual({ n: 1 })
  })

  test("keeps what the procedure gave so far", async () => {
    const flow = tx().procedure((t) => t.retry((u) => u.step(fake("a", { gives: { n: 1 } })).succ(), { attempts: 2 }))
    expect((await expectCommit(flow, "+a")).context).toEqual({ n: 1 })
  })
})

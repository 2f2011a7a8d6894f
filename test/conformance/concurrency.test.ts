import { event, tx } from "txgen"
import { aroundEach, describe, expect, test } from "vitest"
import {
  a,
  asked,
  b,
  bare,
  c,
  calls,
  connectionReset,
  Declined,
  expectCommit,
  expectRollback,
  expectStuck,
  failing,
  fake,
  Fatal,
  isolated,
  leftOver,
  now,
  pendingTimers,
  Skip,
  startTimes,
  Stop,
  z,
} from "../support/index.js"

aroundEach(isolated)

const slow = fake("slow", { takes: 50, obeys: true })
const bad = failing("bad", { takes: 10 })

describe("concurrent", () => {
  test("runs its branches side by side, each on the context before it, and joins their keys", async () => {
    const second = (t) => t.step(fake("b", { takes: 20, gives: { y: 2 } })).step(c)
    const flow = tx()
      .concurrent(fake("a", { takes: 10, gives: { x: 1, n: 1 } }), second)
      .step(z)
    expect((await expectCommit(flow, "+a +b +c +z", { n: 0 })).context).toEqual({ n: 1, x: 1, y: 2 })
    expect(calls("c")).toEqual([expect.objectContaining({ ctx: { n: 0, y: 2 }, startedAt: 20 })])
  })

  test("fails the run when branches give different values for one key", async () => {
    const flow = tx().concurrent(
      fake("a", { takes: 1, gives: { total: 1 } }),
      fake("b", { takes: 2, gives: { total: 2 } }),
    )
    expect((await expectRollback(flow, "+a +b -b -a")).error.message).toContain("total")
  })

  test("is undone in the order in which its steps ended, across branches", () =>
    expectRollback(
      tx()
        .concurrent((t) => t.step(fake("a", { takes: 10 })).step(fake("c", { takes: 20 })), fake("b", { takes: 20 }))
        .step(failing("z")),
      "+a +b +c !z -c -b -a",
    ))

  test("lets a block in one branch roll back that branch's work only", () => {
    const retried = (t) =>
      t.retry((u) => u.step(a).step(fake("b", { takes: 20, fails: [new Declined()] })), { attempts: 2 })
    return expectCommit(tx().concurrent(retried, fake("c", { takes: 10 })), "+a +c !b -a +a +b")
  })
})

describe("when a branch fails (rule 14)", () => {
  test("steps in flight finish, unaborted, and are undone", async () => {
    const outcome = await expectRollback(tx().concurrent(slow, bad), "!bad +slow -slow")
    expect([outcome.error, outcome.failedAt]).toEqual([expect.any(Declined), "concurrent/bad"])
  })

  test("an Effect in flight is not interrupted", () =>
    expectRollback(tx().concurrent(fake("slow", { takes: 50, style: "effect" }), bad), "!bad +slow -slow"))

  test("nothing is undone until the steps in flight have finished", () =>
    expectRollback(
      tx()
        .step(a)
        .concurrent(bare("slow", { takes: 50 }), (t) => t.step(b).step(bad)),
      "+a +b !bad +slow -b -a",
    ))

  test("siblings start no further step", () =>
    expectRollback(
      tx().concurrent((t) => t.step(slow).step(b), bad),
      "!bad +slow -slow",
    ))

  test("siblings ask no further spec", () =>
    expectRollback(
      tx().concurrent((t) => t.repeat(slow, { times: 2, until: asked("s", false) }), bad),
      "!bad +slow -slow",
    ))

  test("siblings start no further attempt, and the first failure is the run's error", async () => {
    const flow = tx().concurrent(fake("b", { takes: 50, fails: new Fatal(), retry: { attempts: 3 } }), bad)
    expect((await expectRollback(flow, "!bad !b")).error).toBeInstanceOf(Declined)
  })

  test("waits, sleeps and pauses end at once, however deep", async () => {
    const nested = (t) =>
      t.concurrent(
        (u) => u.wait(event("e")),
        (u) => u.sleep(1000),
      )
    const pausing = failing("b", { retry: { attempts: 2, delay: 1000 } })
    await expectRollback(tx().concurrent(nested, pausing, bad), "!b !bad")
    expect([now(), pendingTimers()]).toEqual([10, 0])
  })

  test("a sibling that ends in doubt makes the run stuck", async () => {
    const outcome = await expectStuck(
      tx().concurrent(fake("b", { takes: 50, fails: connectionReset() }), bad),
      "!bad !b",
    )
    expect(leftOver(outcome)).toBe("concurrent/b:inDoubt")
  })

  test("a block around them all can try again", () =>
    expectCommit(
      tx().retry((t) => t.concurrent(slow, fake("bad", { takes: 10, fails: [new Declined()] })), { attempts: 2 }),
      "!bad +slow -slow +bad +slow",
    ))
})

describe("a concurrent loop", () => {
  const turn = (options) =>
    fake("a", { takes: (_, ctx) => ctx.item, gives: (_, ctx) => ({ ms: ctx.item }), ...options })
  const looping = (body, options) =>
    tx().loop(() => [50, 10, 20, 5], body, { concurrency: 2, into: "turns", ...options })
  const kept = ({ context }) => context.turns.map(({ ms }) => ms)

  test("keeps to its limit, and collects in turn order", async () => {
    expect(kept(await expectCommit(looping(turn()), "+a +a +a +a"))).toEqual([50, 10, 20, 5])
    expect(startTimes("a")).toEqual([0, 0, 10, 30])
  })

  test("starts no new turn after a failure, and undoes those in flight (rule 14)", () =>
    expectRollback(looping(turn({ fails: [null, new Declined()] })), "!a +a -a"))

  test("starts no new turn after breakOn, and keeps those in flight", async () => {
    const body = (t) => t.step(turn({ fails: [null, new Stop()] })).step(b)
    expect(kept(await expectCommit(looping(body, { breakOn: [Stop] }), "!a +a +b"))).toEqual([50])
  })

  test("rolls back only the turn that continueOn drops (rule 18)", async () => {
    const body = (t) => t.step(b).step(turn({ fails: [null, new Skip()] }))
    const outcome = await expectCommit(looping(body, { continueOn: [Skip] }), "+b +b !a -b +b +a +b +a +a")
    expect(kept(outcome)).toEqual([50, 20, 5])
    expect(calls("b", "undo")[0].ctx.index).toBe(1)
  })
})

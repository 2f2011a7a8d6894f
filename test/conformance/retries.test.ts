import { Cancelled, Conflict, TimedOut, tx } from "txgen"
import { aroundEach, describe, expect, test } from "vitest"
import {
  a,
  b,
  c,
  calls,
  connectionReset,
  d,
  Declined,
  expectCommit,
  expectEnd,
  expectRollback,
  expectStuck,
  failing,
  fake,
  Fatal,
  isolated,
  now,
  run,
  sleep,
  start,
  startTimes,
  z,
} from "../support/index.js"

aroundEach(isolated)

describe("a retry block (rule 10)", () => {
  const [first, second, third] = [new Declined("1"), new Declined("2"), new Declined("3")]
  const retried = (...fails) => tx().retry(fake("a", { fails }), { attempts: 3, delay: 100, except: [Fatal] })

  test("tries again after one failure", () => expectCommit(retried(first), "!a +a"))
  test("tries again after two failures", () => expectCommit(retried(first, second), "!a !a +a"))

  test("gives up with the last error, and does not pause after the last attempt", async () => {
    expect((await expectRollback(retried(first, second, third), "!a !a !a")).error).toBe(third)
    expect([...startTimes("a"), now()]).toEqual([0, 100, 200, 200])
  })

  test("does not try again after an error in except", async () => {
    expect((await expectRollback(retried(new Fatal()), "!a")).error).toBeInstanceOf(Fatal)
  })

  test("first rolls back its own partial work, and nothing before it", () =>
    expectCommit(
      tx()
        .step(c)
        .retry((t) => t.step(a).step(fake("b", { fails: [first] })), { attempts: 2 }),
      "+c +a !b -a +a +b",
    ))

  test("cleans up the step that failed before it tries again", () =>
    expectCommit(tx().retry(fake("a", { fails: [connectionReset()], cleanup: true }), { attempts: 2 }), "!a ~a +a"))

  test("starts each try from the context it began with", async () => {
    const body = (t) => t.step(fake("a", { gives: [{ stale: 1 }, { fresh: 1 }] })).step(fake("b", { fails: [first] }))
    expect((await expectCommit(tx().retry(body, { attempts: 2 }), "+a !b -a +a +b")).context).toEqual({ fresh: 1 })
    expect(calls("a")[1].ctx).toEqual({})
  })

  test("multiplies with an action's own retry", async () => {
    await expectRollback(tx().retry(failing("a", { retry: { attempts: 2 } }), { attempts: 2 }), "!a !a !a !a")
    expect(calls("a").map(({ attempt }) => attempt)).toEqual([1, 2, 1, 2])
  })

  test("reports a step once, with its attempts added up and the absorbed error", async () => {
    const { steps } = await expectCommit(retried(first), "!a +a")
    expect(steps).toMatchObject([{ id: "a", status: "done", attempts: 2, error: first }])
  })
})

describe("an action's own retry", () => {
  test("rolls nothing back between attempts (rule 10)", () =>
    expectRollback(tx().step(failing("a", { cleanup: true, retry: { attempts: 3 } })), "!a !a !a ~a"))

  test("does not clean up a step that succeeded in the end", () =>
    expectRollback(
      tx()
        .step(fake("a", { fails: [new Declined()], cleanup: true, retry: { attempts: 2 } }))
        .step(failing("z")),
      "!a +a !z -a",
    ))
})

const retriers = {
  "an action's policy": (options, retry) => tx().step(failing("a", { ...options, retry })),
  "a block's policy": (options, policy) => tx().retry(failing("a", options), policy),
}
for (const [title, retrying] of Object.entries(retriers)) {
  describe(`${title} to retry`, () => {
    test("has no delay by default", async () => {
      await expectRollback(retrying({}, { attempts: 3 }), "!a !a !a")
      expect(now()).toBe(0)
    })

    test("multiplies the delay by backoff, up to maxDelay", async () => {
      await run(retrying({}, { attempts: 5, delay: "100 millis", backoff: 3, maxDelay: 500 }))
      expect([...startTimes("a"), now()]).toEqual([0, 100, 400, 900, 1400, 1400])
    })

    test("varies the delay with jitter", async () => {
      await run(retrying({}, { attempts: 20, delay: 1000, jitter: true }))
      const pauses = startTimes("a")
        .slice(1)
        .map((at, i) => at - startTimes("a")[i])
      expect(new Set(pauses).size).toBeGreaterThan(5)
    })

    test("may have no limit", async () => {
      const outcome = await run(retrying({ fails: (n) => n < 50 && new Declined() }, { attempts: Infinity }))
      expect([outcome.status, calls("a").length]).toEqual(["committed", 51])
    })

    const matchers = { class: Conflict, tag: "Conflict", predicate: (error) => error instanceof Conflict }
    for (const [kind, matcher] of Object.entries(matchers)) {
      test(`retries only what on matches by ${kind}, as it was thrown`, () =>
        expectRollback(
          retrying({ fails: [new Conflict("lost"), new Declined()] }, { attempts: 5, on: [matcher] }),
          "!a !a",
        ))
    }

    test("lets except win over on", () =>
      expectRollback(retrying({}, { attempts: 3, on: [Error], except: [Declined] }), "!a"))
  })
}

describe("recover", () => {
  test("rolls its body back and then runs the handler", () =>
    expectCommit(
      tx()
        .step(a)
        .recover((t) => t.step(b).step(failing("c")), [Declined], d),
      "+a +b !c -b +d",
    ))

  test("skips the handler when the body succeeds", () => expectCommit(tx().recover(a, [Declined], d), "+a"))
  test("lets other errors through", () => expectRollback(tx().step(a).recover(failing("b"), [Fatal], d), "+a !b -a"))
  test("does not recover from its own handler", () =>
    expectRollback(tx().recover(failing("b"), [Declined], failing("d")), "!b !d"))

  test("has its handler undone by a later failure", () =>
    expectRollback(
      tx()
        .recover((t) => t.step(a).step(failing("b")), [Declined], d)
        .step(failing("z")),
      "+a !b -a +d !z -d",
    ))

  test("shows the handler the error as thrown, and none of the body's keys", async () => {
    const error = new RangeError("undeclared")
    const body = (t) => t.step(fake("a", { gives: { stale: 1 } })).step(fake("b", { fails: error }))
    const { context } = await expectCommit(
      tx().recover(body, [RangeError], fake("d", { gives: { d: 1 } })),
      "+a !b -a +d",
    )
    expect(calls("d")[0].ctx).toEqual({ error })
    expect(context).toEqual({ d: 1 })
  })

  test("leaves a key named error as it was", async () => {
    const { context } = await expectCommit(tx().recover(failing("a"), [Declined], d), "!a +d", { error: "mine" })
    expect(context).toEqual({ error: "mine" })
  })
})

const absorbers = {
  retry: (t, body) => t.retry(body, { attempts: 3 }),
  recover: (t, body) => t.recover(body, [() => true], d),
  breakOn: (t, body) => t.loop(2, body, { breakOn: [() => true] }),
  continueOn: (t, body) => t.loop(2, body, { continueOn: [() => true] }),
}
for (const [keyword, absorbing] of Object.entries(absorbers)) {
  describe(`${keyword} does not absorb`, () => {
    const around = (body) => (t) => absorbing(t.step(a), body).step(z)

    test("a failure whose rollback failed (rule 10)", async () => {
      const body = (t) => t.step(fake("b", { undo: { fails: new Error("down") } })).step(failing("c"))
      const outcome = await expectStuck(around(body)(tx()), "+a +b !c !-b !-b !-b -a")
      expect(outcome.error).toBeInstanceOf(Declined)
      expect(outcome.unresolved).toMatchObject([{ reason: "undoFailed" }])
    })

    test("a failure that leaves a step in doubt (rule 10)", () =>
      expectStuck(around(fake("b", { fails: connectionReset() }))(tx()), "+a !b -a"))

    test("a failure that an inner block could not roll back (rule 10)", () =>
      expectStuck(around((t) => t.retry(fake("b", { fails: connectionReset() }), { attempts: 2 }))(tx()), "+a !b -a"))

    const pausing = around((t) => t.step(b).sleep(1000))

    test("a cancellation (rule 11)", async () => {
      const handle = await start(pausing(tx()))
      await sleep(10)
      await handle.cancel()
      expect((await expectEnd(handle.outcome, "+a +b -b -a", "rolledBack")).error).toBeInstanceOf(Cancelled)
    })

    test("the time-out of a block around it (rule 11)", async () => {
      expect((await expectRollback(tx().timeout(pausing, 10), "+a +b -b -a")).error).toBeInstanceOf(TimedOut)
    })

    test("the failure of a sibling branch (rule 11)", () =>
      expectRollback(tx().concurrent(pausing, failing("bad", { takes: 10 })), "+a +b !bad -b -a"))
  })
}

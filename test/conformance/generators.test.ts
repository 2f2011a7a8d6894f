import { Cancelled, event, InvalidFlow, TimedOut, tx, Unexpected } from "txgen"
import { aroundEach, describe, expect, test } from "vitest"
import {
  a,
  b,
  bare,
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
  ids,
  isolated,
  keys,
  leftOver,
  now,
  sleep,
  start,
  z,
} from "../support/index.js"

aroundEach(isolated)

const gen = (code) => tx().gen(code)

/** Runs `what` in a try, `d` in its catch and `c` in its finally. */
const guarded = (what) =>
  function* (_, { step }) {
    try {
      yield* step(what)
    } catch {
      yield* step(d)
    } finally {
      yield* step(c)
    }
  }

test("hands a step its needs, gives its result, and adds only what it returns", async () => {
  const double = fake("double", { gives: (_, { n }) => ({ twice: n * 2 }) })
  const flow = gen(function* (ctx, { step }) {
    const { twice } = yield* step(double, { n: ctx.seed })
    return { total: twice + (yield* step(tx("inner").step(double), { n: 10 })).twice, none: yield* step(a) }
  })
  const outcome = await expectCommit(flow, "+double +double +a", { seed: 1 })
  expect(outcome.context).toEqual({ seed: 1, total: 22, none: {} })
  expect(calls("double").map(({ ctx }) => ctx)).toEqual([{ n: 1 }, { n: 10 }])
  expect(ids(outcome)).toEqual(["gen/double", "gen/inner/double", "gen/a"])
})

test("rolls its steps back with the chain's, and keeps a declared error declared", async () => {
  const error = new Declined()
  const flow = tx()
    .step(a)
    .gen(function* (_, { step }) {
      for (let turn = 0; turn < 2; turn++) yield* step(b)
      yield* step(fake("x", { fails: error, cleanup: true, retry: { attempts: 2 } }))
    })
  const outcome = await expectRollback(flow, "+a +b +b !x !x ~x -b -b -a")
  expect(outcome).toMatchObject({
    error,
    failedAt: "gen/x",
    steps: [{}, { id: "gen/b" }, { id: "gen/b#2" }, { attempts: 2 }],
  })
  expect(outcome.error).toBe(error)
  expect(new Set(keys("b")).size).toBe(2)
})

test("rolls back for a throw of its own, which is undeclared", async () => {
  const flow = gen(function* (_, { step }) {
    yield* step(a)
    throw new Declined()
  })
  expect((await expectRollback(flow, "+a -a")).error).toBeInstanceOf(Unexpected)
})

test("waits, sleeps and runs steps side by side through flows", async () => {
  const approved = event("approved")
  const flow = gen(function* (_, { step }) {
    yield* step(tx().sleep(100).concurrent(a, b))
    return yield* step(tx().wait(approved))
  })
  const handle = await start(flow)
  expect([(await handle.untilPaused()).waitingFor, now()]).toEqual(["approved", 100])
  await expect(handle.send(approved, 5)).rejects.toThrow("expected an object")
  await handle.send(approved, { by: "sales" })
  expect((await expectEnd(handle.outcome, "+a +b", "committed")).context).toEqual({ by: "sales" })
})

test("starts anew, with new keys, when a retry block tries it again", async () => {
  const flaky = fake("x", { fails: [new Declined()] })
  const body = function* (_, { step }) {
    yield* step(a)
    yield* step(flaky)
  }
  await expectCommit(
    tx().retry((t) => t.gen(body), { attempts: 2 }),
    "+a !x -a +a +x",
  )
  expect(new Set(keys("a")).size).toBe(2)
})

describe("catch and finally", () => {
  test("a catch absorbs a failure once that call's own work is rolled back", async () => {
    await expectCommit(
      tx()
        .step(a)
        .gen(guarded(tx().step(b).step(failing("x"))))
        .step(z),
      "+a +b !x -b +d +c +z",
    )
  })

  test("a catch does not see a failure that left something unresolved", async () => {
    const outcome = await expectStuck(
      tx()
        .step(a)
        .gen(guarded(fake("x", { fails: connectionReset() }))),
      "+a !x +c -c -a",
    )
    expect(leftOver(outcome)).toBe("gen/x:inDoubt")
  })

  test("a catch does not see a cancellation", async () => {
    const handle = await start(
      tx()
        .step(a)
        .gen(guarded(tx().sleep(100))),
    )
    await sleep(10)
    await handle.cancel()
    expect((await expectEnd(handle.outcome, "+a +c -c -a", "rolledBack")).error).toBeInstanceOf(Cancelled)
  })

  test("a catch does not see the time-out of a block around it", async () => {
    const outcome = await expectRollback(
      tx().timeout((t) => t.gen(guarded(tx().sleep(100))), 10),
      "+c -c",
    )
    expect(outcome.error).toBeInstanceOf(TimedOut)
  })

  test("a catch sees the time-out of a block inside it", () =>
    expectCommit(gen(guarded(tx().timeout((t) => t.sleep(100), 10))), "+d +c"))

  test("a catch does not see a sibling's failure", () =>
    expectRollback(
      tx().concurrent((t) => t.gen(guarded(tx().sleep(100))), failing("x", { takes: 5 })),
      "!x +c -c",
    ))

  test("a finally runs when a sibling fails while the last step before it succeeds", () =>
    expectRollback(
      tx().concurrent((t) => t.gen(guarded(fake("w", { takes: 30 }))), failing("x", { takes: 5 })),
      "!x +w +c -c -w",
    ))

  test("a step that fails in a finally does not let a catch further out absorb a time-out", async () => {
    const body = function* (_, { step }) {
      try {
        try {
          yield* step(tx().sleep(100))
        } finally {
          yield* step(failing("x"))
        }
      } catch {
        yield* step(d)
      }
      yield* step(z)
    }
    await expectRollback(
      tx().timeout((t) => t.gen(body), 10),
      "!x",
    )
  })

  test("a catch gets the undeclared error when branches failed in several ways", async () => {
    const flow = gen(function* (_, { step }) {
      try {
        return yield* step(tx().concurrent(failing("x"), fake("y", { fails: new RangeError(), takes: 1 })))
      } catch (error) {
        return { caught: error.name }
      }
    })
    expect((await expectCommit(flow, "!x !y")).context).toEqual({ caught: "RangeError" })
  })

  test("a block around it must match every branch that failed", async () => {
    const body = function* (_, { step }) {
      yield* step(tx().concurrent(failing("x"), fake("y", { fails: new RangeError(), takes: 1 })))
    }
    await expectRollback(
      tx().recover((t) => t.gen(body), [RangeError], d),
      "!x !y",
    )
  })

  test("a return in a finally does not absorb what a catch may not", async () => {
    const body = function* (_, { step }) {
      try {
        yield* step(tx().sleep(100))
      } finally {
        // oxlint-disable-next-line no-unsafe-finally
        return {}
      }
    }
    await expectRollback(
      tx()
        .step(a)
        .timeout((t) => t.gen(body), 10),
      "+a -a",
    )
  })
})

describe("after the pivot", () => {
  const pair = tx().step(b).step(failing("x"))

  test("a failure that is caught is rolled back", () =>
    expectCommit(tx().pivot(bare("p")).gen(guarded(pair)), "+p +b !x -b +d +c"))

  test("a failure that cannot be rolled back skips the catch and runs the finally", () =>
    expectStuck(
      tx()
        .pivot(bare("p"))
        .gen(guarded(fake("x", { fails: connectionReset(), retry: { attempts: 1 } }))),
      "+p !x +c",
    ))

  test("a failure that cannot be rolled back does not even enter the catch", async () => {
    const caught = []
    const flow = tx()
      .pivot(bare("p"))
      .gen(function* (_, { step }) {
        try {
          yield* step(fake("x", { fails: connectionReset(), retry: { attempts: 1 } }))
        } catch (error) {
          caught.push(error)
        }
      })
    await expectStuck(flow, "+p !x")
    expect(caught).toEqual([])
  })

  test("a failure that is not caught undoes nothing", async () => {
    const flow = tx()
      .pivot(bare("p"))
      .gen(function* (_, { step }) {
        yield* step(pair)
      })
    expect(leftOver(await expectStuck(flow, "+p +b !x"))).toBe("gen/flow/x:afterPivot")
  })
})

describe("mistakes", () => {
  test.each([
    [(step) => [step(b)], "`yield step(b)` lacks its `*`"],
    [() => [Promise.resolve()], "may yield only through `yield* step(...)`"],
    [(step) => step(tx().step(b).pivot(bare("p"))), 'the pivot "p" is inside a generator'],
    [(step) => step(tx("locked", { exclusive: () => "k" }).step(b)), 'the flow "locked" has `exclusive`'],
    [(step) => step(fake("x", { uses: { map: Map } })), '"x" uses Map, which is not provided'],
    [(step) => step(undefined), "must be an action or a flow, not undefined"],
    [(step) => (step(b), []), "called step(b) but never ran it"],
  ])("fail the run, past any catch: %s", async (mistake, message) => {
    const flow = gen(function* (_, { step }) {
      yield* step(a)
      try {
        yield* mistake(step)
      } catch {
        yield* step(d)
      }
    })
    expect((await expectRollback(flow, "+a -a")).error.message).toContain(message)
  })

  test("an async generator is refused where it is defined, and a plain function when it runs", async () => {
    expect(() => gen(async function* () {})).toThrow(InvalidFlow)
    expect(() => gen(async () => {})).toThrow("not async")
    expect(
      (
        await expectRollback(
          gen(() => ({})),
          "",
        )
      ).error.message,
    ).toContain("takes a `function*`")
  })

  test("a generator that runs itself without end is refused", async () => {
    const endless = gen(function* (_, { step }) {
      yield* step(endless)
    })
    expect((await expectRollback(endless, "")).error.message).toContain("more than 100 deep")
  })
})

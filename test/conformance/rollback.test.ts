import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { action, Cancelled, not, spec, TimedOut, tx, Unexpected } from "txgen"
import { aroundEach, describe, expect, test } from "vitest"
import {
  a,
  asked,
  b,
  bare,
  d,
  Declined,
  expectEnd,
  expectRollback,
  expectStuck,
  failing,
  fake,
  isolated,
  leftOver,
  now,
  run,
  sleep,
  start,
  startTimes,
  statuses,
  trace,
  z,
} from "../support/index.js"

aroundEach(isolated)

describe("a rollback (rule 6)", () => {
  for (const style of ["plain", "async", "effect"]) {
    test(`undoes finished ${style} steps newest first`, async () => {
      const flow = tx().step(fake("a", { style })).step(fake("b", { style })).step(failing("c", { style })).step(z)
      const outcome = await expectRollback(flow, "+a +b !c -b -a")
      expect(outcome.error).toBeInstanceOf(Declined)
      expect([outcome.failedAt, statuses(outcome)]).toEqual(["c", "a:undone b:undone c:failed"])
    })
  }

  test("undoes one step at a time, even those that ran side by side", async () => {
    const undo = { takes: 100 }
    await run(
      tx()
        .concurrent(fake("a", { takes: 20, undo }), fake("b", { takes: 10, undo }))
        .step(failing("z")),
    )
    expect([...startTimes("a", "undo"), ...startTimes("b", "undo"), now()]).toEqual([20, 120, 220])
  })

  test("follows the log, and asks no spec again", () =>
    expectRollback(
      tx()
        .optional(asked("s", [true, false]), a, b)
        .step(failing("z")),
      "?s +a !z -a",
    ))

  test("passes over a step with no undo, which stays done", async () => {
    const outcome = await expectRollback(tx().step(a).step(bare("b")).step(failing("z")), "+a +b !z -a")
    expect(statuses(outcome)).toBe("a:undone b:done z:failed")
  })
})

describe("anything that goes wrong rolls back (rule 8)", () => {
  const bug = new TypeError("bug")
  const thrower = () => {
    throw bug
  }
  const places = {
    "a plain step": (t) => t.step("b", thrower),
    "an async step": (t) => t.step("b", async () => thrower()),
    "an Effect, as a defect": (t) => t.step("b", () => Effect.sync(thrower)),
    "a spec": (t) => t.optional(spec("s", thrower), b),
    "an async spec": (t) =>
      t.optional(
        not(async () => thrower()),
        b,
      ),
    "an Effect spec": (t) =>
      t.optional(
        spec("s", () => Effect.die(bug)),
        b,
      ),
    with: (t) => t.step(fake("b", { cleanup: true }), { with: thrower }),
    "a nested flow's with": (t) => t.step(tx().step(b), { with: thrower }),
    "a loop's mapper": (t) => t.loop(thrower, b),
    until: (t) => t.repeat((u) => u.sleep(1), { times: 2, until: thrower }),
    "a sleep's mapper": (t) => t.sleep(thrower),
    "a fail's mapper": (t) => t.fail(thrower),
  }
  for (const [place, add] of Object.entries(places)) {
    test(`a throw in ${place} arrives as Unexpected`, async () => {
      const { error } = await expectRollback(add(tx().step(a)), "+a -a")
      expect(error).toBeInstanceOf(Unexpected)
      expect(error.message).toBe("bug")
      expect(error.cause).toBe(bug)
    })
  }

  for (const value of [undefined, null, "text", 0, Object.create(null)]) {
    test(`a thrown ${JSON.stringify(value)} is a failure like any other`, async () => {
      const { error } = await expectRollback(
        tx()
          .step(a)
          .step("b", () => Promise.reject(value)),
        "+a -a",
      )
      expect(error).toBeInstanceOf(Unexpected)
      expect(error.cause).toBe(value)
    })
  }

  const matchers = {
    "an action's retry": (t) => t.step(failing("b", { retry: { attempts: 2, on: [thrower] } })),
    "a retry block": (t) => t.retry(failing("b"), { attempts: 2, except: [thrower] }),
    recover: (t) => t.recover(failing("b"), [thrower], d),
    continueOn: (t) => t.loop(2, failing("b"), { continueOn: [thrower] }),
  }
  for (const [place, add] of Object.entries(matchers)) {
    test(`a throw in the matcher of ${place} absorbs nothing`, () => expectRollback(add(tx().step(a)), "+a !b -a"))
  }

  test("an Effect that interrupts itself fails its step", () =>
    expectRollback(
      tx()
        .step(a)
        .step("b", () => Effect.interrupt)
        .step(z),
      "+a -a",
    ))

  test("an interrupted fiber ends only when its run is rolled back", async () => {
    const fiber = Effect.runFork(
      tx()
        .step(fake("a", { undo: { takes: 50 } }))
        .sleep(1000)
        .step(z)
        .effect({}),
    )
    await sleep(10)
    await Effect.runPromise(Fiber.interrupt(fiber))
    expect([trace(), now()]).toEqual(["+a -a", 60])
  })
})

describe("nothing interrupts a rollback (rule 8)", () => {
  const body = (t) =>
    t
      .step(a)
      .step(fake("b", { undo: { takes: 100, obeys: true } }))
      .step(failing("c"))

  test("not a cancellation, which is refused", async () => {
    const handle = await start(body(tx()))
    await sleep(10)
    expect(await handle.cancel()).toBe(false)
    expect((await expectEnd(handle.outcome, "+a +b !c -b -a", "rolledBack")).error).toBeInstanceOf(Declined)
  })

  test("not a cancellation during a block's rollback, which then tries no more", async () => {
    const handle = await start(tx().retry(body, { attempts: 2 }))
    await sleep(10)
    expect(await handle.cancel()).toBe(true)
    expect((await expectEnd(handle.outcome, "+a +b !c -b -a", "rolledBack")).error).toBeInstanceOf(Cancelled)
  })

  test("not the time-out of a block around it", () =>
    expectRollback(
      tx().timeout((t) => t.retry(body, { attempts: 2 }), 10),
      "+a +b !c -b -a",
    ))

  test("not a time-out during the rollback of a last turn, whose loop then fails", async () => {
    const flow = tx().timeout((t) => t.loop(1, body, { continueOn: [Declined] }), 10)
    expect((await expectRollback(flow, "+a +b !c -b -a")).error).toBeInstanceOf(TimedOut)
  })

  test("not Effect interruption", async () => {
    const fiber = Effect.runFork(body(tx()).effect({}))
    await sleep(10)
    await Effect.runPromise(Fiber.interrupt(fiber))
    expect(trace()).toBe("+a +b !c -b -a")
  })
})

describe("an undo or cleanup that fails (rule 9)", () => {
  const down = new Error("down")
  const undoing = (options, flowOptions) => tx("flow", flowOptions).step(a).step(fake("b", options)).step(failing("z"))

  test("is tried three times with backoff, the rest rolls back, and both errors are kept", async () => {
    const outcome = await expectStuck(undoing({ undo: { fails: down } }), "+a +b !z !-b !-b !-b -a")
    expect([...startTimes("b", "undo"), now()]).toEqual([0, 100, 300, 300])
    expect(outcome.error).toBeInstanceOf(Declined)
    expect(outcome.unresolved).toEqual([{ step: "b", reason: "undoFailed", error: down }])
    expect([outcome.failedAt, statuses(outcome)]).toEqual(["z", "a:undone b:undoFailed z:failed"])
  })

  test("leaves nothing over when a retry succeeds", () =>
    expectRollback(undoing({ undo: { fails: [down, down] } }), "+a +b !z !-b !-b -b -a"))

  test("leaves nothing over when an abandoned attempt succeeds and the next one fails", () => {
    const undo = { takes: [220, 40], fails: [null, down] }
    return expectRollback(undoing({ undo, timeout: 50, undoRetry: { attempts: 2 } }), "+a +b !z -b !-b -a")
  })

  test("is left over when the matcher of its undoRetry throws", async () => {
    const undoRetry = { attempts: 2, on: [(error) => error.missing.code] }
    const { unresolved } = await expectStuck(undoing({ undo: { fails: down }, undoRetry }), "+a +b !z !-b -a")
    expect(unresolved).toEqual([{ step: "b", reason: "undoFailed", error: expect.any(TypeError) }])
  })

  test("follows undoRetry, whose delay and backoff default to 100 ms and 2", async () => {
    await run(undoing({ undo: { fails: down }, undoRetry: { attempts: 4 } }))
    expect(startTimes("b", "undo")).toEqual([0, 100, 300, 700])
  })

  test("does not follow the retry of run", () =>
    expectStuck(undoing({ undo: { fails: down }, retry: { attempts: 9 } }), "+a +b !z !-b !-b !-b -a"))

  test("stops the rollback under halt", async () => {
    const outcome = await expectStuck(
      undoing({ undo: { fails: down } }, { onUndoFailure: "halt" }),
      "+a +b !z !-b !-b !-b",
    )
    expect([leftOver(outcome), statuses(outcome)]).toEqual(["b:undoFailed", "a:done b:undoFailed z:failed"])
  })

  test("stops the whole rollback under halt when it began in a block", () => {
    const body = (t) =>
      t
        .step(b)
        .step(fake("c", { undo: { fails: down } }))
        .step(failing("z"))
    return expectStuck(
      tx("flow", { onUndoFailure: "halt" }).step(a).retry(body, { attempts: 2 }),
      "+a +b +c !z !-c !-c !-c",
    )
  })

  test("stops the rollback in a nested flow under the outer flow's halt", () =>
    expectStuck(
      tx("outer", { onUndoFailure: "halt" }).step(undoing({ undo: { fails: down } })),
      "+a +b !z !-b !-b !-b",
    ))

  test("is named along with every other one", async () => {
    const once = { undoRetry: { attempts: 1 } }
    const flow = tx()
      .step(fake("a", { undo: { fails: down }, ...once }))
      .step(failing("b", { cleanup: { fails: down }, ...once }))
    expect(leftOver(await expectStuck(flow, "+a !b !~b !-a"))).toBe("b:undoFailed a:undoFailed")
  })

  for (const [timeout, limit] of [
    [undefined, 30_000],
    [50, 50],
  ]) {
    test(`times out after ${limit} ms when the action's time-out is ${timeout}`, async () => {
      const flow = undoing({ undo: { takes: Infinity, obeys: true }, undoRetry: { attempts: 1 }, timeout })
      const { unresolved } = await expectStuck(flow, "+a +b !z !-b -a")
      expect(unresolved).toEqual([{ step: "b", reason: "undoFailed", error: expect.any(TimedOut) }])
      expect(now()).toBe(limit)
    })
  }

  test("does not hold up the rest for ever when it ignores its signal", () =>
    expectStuck(undoing({ undo: { takes: Infinity } }), "+a +b !z -a"))

  test("has the retry and time-out of the action that serves as the undo", async () => {
    let attempts = 0
    const reject = action("reject", {
      run: () => (attempts++, Effect.never),
      retry: { attempts: 2, delay: 5 },
      timeout: 20,
    })
    await expectStuck(
      tx()
        .step(action("create", { run: () => {}, undo: reject }))
        .step(failing("z")),
      "!z",
    )
    expect([attempts, now()]).toEqual([2, 45])
  })
})

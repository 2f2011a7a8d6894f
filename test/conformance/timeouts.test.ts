import { event, TimedOut, tx } from "txgen"
import { aroundEach, describe, expect, test } from "vitest"
import {
  a,
  b,
  bare,
  c,
  calls,
  d,
  Declined,
  expectCommit,
  expectRollback,
  expectStuck,
  failing,
  fake,
  isolated,
  leftOver,
  now,
  pendingTimers,
  run,
  sleep,
  startTimes,
  trace,
  z,
} from "../support/index.js"

aroundEach(isolated)

const late = (options) => fake("late", { takes: 60, timeout: 20, ...options })

describe("an action's time-out (rule 12)", () => {
  for (const style of ["async", "effect"]) {
    test(`stops a step that is ${style}, and cleans it up`, async () => {
      const outcome = await expectRollback(
        tx()
          .step(a)
          .step(late({ style, obeys: true, cleanup: true })),
        "+a !late ~late -a",
      )
      expect([outcome.error, outcome.failedAt, now()]).toEqual([expect.any(TimedOut), "late", 20])
    })
  }

  test("shows as aborted to a step that looks at its signal only afterwards", async () => {
    await run(tx().step(late()))
    expect(calls("late")[0].step.signal.aborted).toBe(true)
  })

  test("waits for a late result, and undoes it", async () => {
    const { error } = await expectRollback(
      tx()
        .step(a)
        .step(late({ gives: { id: 1 } }))
        .step(z),
      "+a +late -late -a",
    )
    expect(error).toBeInstanceOf(TimedOut)
    expect(calls("late", "undo")).toMatchObject([{ ctx: { id: 1 }, startedAt: 60 }])
  })

  test("does not wait for a step with neither undo nor cleanup", async () => {
    await expectRollback(
      tx()
        .step(a)
        .step(late({ undo: false })),
      "+a -a",
    )
    expect(now()).toBe(20)
  })

  test("starts the next attempt, with a fresh signal, only when the last has settled", async () => {
    await expectCommit(
      tx().step(late({ takes: [60, 5], fails: [new Error("late")], retry: { attempts: 2 } })),
      "!late +late",
    )
    expect(startTimes("late")).toEqual([0, 60])
    expect(calls("late").map(({ step }) => step.signal.aborted)).toEqual([true, false])
  })

  test("counts a late result when attempts are left", async () => {
    const flow = tx()
      .step(late({ gives: { id: 1 }, retry: { attempts: 2 } }))
      .step(z)
    expect((await expectCommit(flow, "+late +z")).context).toEqual({ id: 1 })
  })

  test("undoes a late result of the last attempt", () =>
    expectRollback(
      tx().step(late({ takes: [0, 60], fails: [new Declined()], retry: { attempts: 2 } })),
      "!late +late -late",
    ))

  test("undoes a late result before a block tries again", () =>
    expectCommit(tx().retry(late({ takes: [60] }), { attempts: 2 }), "+late -late +late"))

  test("takes a late declared error to mean that the step failed", async () => {
    const { error } = await expectRollback(
      tx()
        .step(a)
        .step(late({ fails: new Declined() })),
      "+a !late -a",
    )
    expect(error).toBeInstanceOf(Declined)
  })

  test("stays in doubt after a late undeclared error", async () => {
    expect(leftOver(await expectStuck(tx().step(late({ fails: new Error("aborted") })), "!late"))).toBe("late:inDoubt")
  })
})

describe("a timeout block (rule 12)", () => {
  test("keeps the keys of a body that is in time, and does not limit what follows", async () => {
    const flow = tx()
      .timeout(fake("a", { takes: 10, gives: { x: 1 } }), 20)
      .sleep(100)
      .step(z)
    expect((await expectCommit(flow, "+a +z")).context).toEqual({ x: 1 })
  })

  test("limits its body as a whole", async () => {
    const body = (t) =>
      t
        .step(fake("a", { takes: 15 }))
        .step(fake("b", { takes: 15, obeys: true, cleanup: true }))
        .step(c)
    expect((await expectRollback(tx().timeout(body, 20), "+a !b ~b -a")).error).toBeInstanceOf(TimedOut)
    expect(now()).toBe(20)
  })

  test("undoes a late result even when the action has attempts left", () =>
    expectRollback(
      tx()
        .timeout(late({ retry: { attempts: 3 } }), 40)
        .step(z),
      "+late -late",
    ))

  test("stays TimedOut after a late declared error, which ends the doubt", async () => {
    const { error } = await expectRollback(tx().timeout(failing("a", { takes: 60 }), 20), "!a")
    expect(error).toBeInstanceOf(TimedOut)
  })

  test("ends the pause between attempts", async () => {
    await expectRollback(tx().timeout(failing("a", { retry: { attempts: 3, delay: 1000 } }), 20), "!a")
    expect(now()).toBe(20)
  })

  test("ends a spec that never answers", () =>
    expectRollback(
      tx()
        .step(a)
        .timeout((t) => t.optional(() => sleep(Infinity), b), 20),
      "+a -a",
    ))

  test("is absorbed by a block around it, and starts afresh", () =>
    expectCommit(
      tx().retry((t) => t.timeout(fake("a", { takes: [60, 15] }), 20), { attempts: 2, on: [TimedOut] }),
      "+a -a +a",
    ))

  test("is not absorbed between it and an inner, longer one", () =>
    expectRollback(
      tx().timeout((t) => t.recover((u) => u.timeout((v) => v.sleep(500), 100), [TimedOut], d), 20),
      "",
    ))
})

describe("an attempt that outlasts the grace (rule 13)", () => {
  const impatient = () => tx("flow", { grace: 10 }).step(a)

  test("makes the run stuck, by default after 5 seconds", async () => {
    const outcome = await expectStuck(
      tx()
        .step(a)
        .step(late({ takes: Infinity })),
      "+a -a",
    )
    expect([leftOver(outcome), now()]).toEqual(["late:inDoubt", 5020])
  })

  test("has the outer flow's grace in a nested flow", async () => {
    await expectStuck(impatient().step(tx("inner").step(late({ takes: Infinity }))), "+a -a")
    expect(now()).toBe(30)
  })

  test("is undone when it succeeds after the run has ended", async () => {
    await expectStuck(impatient().step(late({ gives: { id: 1 } })), "+a -a")
    await sleep(100)
    expect(trace()).toBe("+a -a +late -late")
    expect(calls("late", "undo")[0].ctx).toEqual({ id: 1 })
  })

  test("makes the run stuck in spite of its cleanup, and is cleaned up again when it fails", async () => {
    const outcome = await expectStuck(
      impatient().step(late({ fails: new Error("late"), cleanup: true })),
      "+a ~late -a",
    )
    await sleep(100)
    expect([leftOver(outcome), trace()]).toEqual(["late:inDoubt", "+a ~late -a !late ~late"])
  })

  test("is cleaned up when it succeeds and has no undo", async () => {
    await expectStuck(impatient().step(late({ undo: false, cleanup: true })), "+a ~late -a")
    await sleep(100)
    expect(trace()).toBe("+a ~late -a +late ~late")
  })

  test("makes the run stuck even if another attempt succeeded", async () => {
    const flow = impatient()
      .step(late({ takes: [60], retry: { attempts: 2 } }))
      .step(failing("z"))
    const outcome = await expectStuck(flow, "+a +late !z -late -a")
    await sleep(100)
    expect([leftOver(outcome), trace()]).toEqual(["late:inDoubt", "+a +late !z -late -a +late -late"])
  })

  test("leaves nothing over when it settled before the rollback", () =>
    expectRollback(
      impatient()
        .step(late({ takes: [60], retry: { attempts: 2 } }))
        .sleep(100)
        .step(failing("z")),
      "+a +late +late !z -late -a",
    ))

  test("is left alone when the run commits", async () => {
    await expectCommit(impatient().step(late({ takes: [60], retry: { attempts: 2 } })), "+a +late")
    await sleep(100)
    expect(trace()).toBe("+a +late +late")
  })

  test("keeps a block from trying again", () =>
    expectStuck(impatient().retry(late({ cleanup: true }), { attempts: 2 }), "+a ~late -a"))
})

describe("timers (rule 13)", () => {
  const days = (n) => n * 86_400_000

  test("none outlives its run", async () => {
    const waiting = (t) => t.wait(event("e"), { timeout: 9000 })
    const body = (t) => t.step(fake("a", { takes: 1, timeout: 9000 })).concurrent(waiting, (u) => u.sleep(9000), late())
    await expectRollback(tx().timeout(body, 9000), "+a +late -late -a")
    expect([pendingTimers(), now()]).toEqual([0, 61])
  })

  const pauses = {
    "a sleep": (t) => t.sleep("60 days"),
    "a sleep until a date": (t) => t.sleep(() => new Date(days(60))),
    "a wait": (t) => t.wait(event("e"), { timeout: days(60) }),
    "a timeout block": (t) => t.timeout((u) => u.wait(event("e")), days(60)),
    "an action's time-out": (t) => t.step(bare("a", { takes: Infinity, timeout: days(60) })),
    "a retry's delay": (t) => t.step(failing("a", { retry: { attempts: 2, delay: days(60) } })),
  }
  for (const [title, add] of Object.entries(pauses)) {
    test(`${title} may be longer than setTimeout allows`, async () => {
      await run(add(tx()))
      expect(now()).toBe(days(60))
    })
  }

  test("a sleep until a date in the past ends at once", async () => {
    await expectCommit(
      tx()
        .sleep(100)
        .sleep(() => new Date(50))
        .step(z),
      "+z",
    )
    expect(now()).toBe(100)
  })
})

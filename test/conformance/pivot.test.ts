import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { event, InvalidFlow, tx } from "txgen"
import { aroundEach, describe, expect, test } from "vitest"
import {
  a,
  b,
  bare,
  c,
  d,
  Declined,
  durable,
  expectCommit,
  expectEnd,
  expectRollback,
  expectStuck,
  failing,
  fake,
  isolated,
  keys,
  leftOver,
  now,
  run,
  Skip,
  sleep,
  start,
  startTimes,
  statuses,
  trace,
  yes,
  z,
} from "../support/index.js"

aroundEach(isolated)

const bug = new Error("bug")
const pivoting = (options) => tx().step(a).pivot(bare("p", options))

describe("the order saga", () => {
  function order({ verify, authorize, approve } = {}) {
    return tx("placeOrder")
      .step(fake("createOrder"))
      .step(bare("verifyCustomer", { fails: verify }))
      .pivot(bare("authorizeCard", { fails: authorize }))
      .step(bare("approveOrder", { fails: approve }))
  }
  const verified = "+createOrder +verifyCustomer"

  test("commits when all is well", () => expectCommit(order(), `${verified} +authorizeCard +approveOrder`))

  test("rejects the order when the customer is refused", () =>
    expectRollback(order({ verify: new Declined() }), "+createOrder !verifyCustomer -createOrder"))

  test("rejects the order when the card is declined", () =>
    expectRollback(order({ authorize: new Declined() }), `${verified} !authorizeCard -createOrder`))

  test("is stuck when the card may have been charged", async () => {
    expect(leftOver(await expectStuck(order({ authorize: bug }), `${verified} !authorizeCard`))).toBe(
      "authorizeCard:inDoubt",
    )
  })

  test("keeps trying to approve the order", () =>
    expectCommit(
      order({ approve: [bug, bug] }),
      `${verified} +authorizeCard !approveOrder !approveOrder +approveOrder`,
    ))
})

describe("cancellation (rule 21)", () => {
  const flow = () =>
    tx()
      .step(fake("a", { takes: 20 }))
      .pivot(bare("p", { takes: 20, obeys: true }))
      .sleep(20)
      .step(z)

  for (const [when, at, accepted, expected, status] of [
    ["is accepted before the pivot, which never starts", 10, true, "+a -a", "rolledBack"],
    ["is refused while the pivot runs", 30, false, "+a +p +z", "committed"],
    ["is refused after the pivot", 50, false, "+a +p +z", "committed"],
  ]) {
    test(`cancel ${when}`, async () => {
      const handle = await start(flow())
      await sleep(at)
      expect(await handle.cancel()).toBe(accepted)
      await expectEnd(handle.outcome, expected, status)
    })
  }

  test("by signal is ignored once the pivot has started", () => {
    const controller = new AbortController()
    setTimeout(() => controller.abort(), 30)
    return expectEnd(run(flow(), {}, { signal: controller.signal }), "+a +p +z", "committed")
  })

  test("by Effect interruption is ignored once the pivot has started", async () => {
    const fiber = Effect.runFork(flow().effect({}))
    await sleep(30)
    await Effect.runPromise(Fiber.interrupt(fiber))
    await sleep(100)
    expect(trace()).toBe("+a +p +z")
  })
})

describe("a pivot that fails (rule 22)", () => {
  const retry = { attempts: 2 }

  test("rolls back after an Effect's typed error", () =>
    expectRollback(pivoting({ style: "effect", fails: new Declined() }), "+a !p -a"))
  test("rolls back when every attempt was declined", () =>
    expectRollback(pivoting({ fails: new Declined(), retry }), "+a !p !p -a"))
  test("is tried again by its own retry", () => expectCommit(pivoting({ fails: [bug], retry }).step(z), "+a !p +p +z"))

  test("is in doubt when a declared error follows an attempt in doubt", async () => {
    expect(leftOver(await expectStuck(pivoting({ fails: [bug, new Declined()], retry }), "+a !p !p"))).toBe("p:inDoubt")
  })

  test("is in doubt after an undeclared error, and the message says how to declare one", async () => {
    const stuck = await pivoting({ fails: bug })
      .run({})
      .catch((error) => error)
    expect([trace(), statuses(stuck)]).toEqual(["+a !p", "a:done p:inDoubt"])
    expect(stuck.message).toContain("errors")
  })

  test("is in doubt after Effect's UnknownError", () =>
    expectStuck(pivoting({ run: () => Effect.tryPromise(() => Promise.reject(bug)) }), "+a"))

  test("is in doubt after Effect's UnknownError even if errors lists it", () =>
    expectStuck(
      pivoting({ run: () => Effect.tryPromise(() => Promise.reject(bug)), errors: [Cause.UnknownError] }),
      "+a",
    ))

  test("is in doubt when it timed out and the grace has passed", async () => {
    const outcome = await expectStuck(pivoting({ takes: Infinity, timeout: 20 }), "+a")
    expect([leftOver(outcome), now()]).toEqual(["p:inDoubt", 5020])
  })

  test("has happened when its result is late (rule 12)", () =>
    expectCommit(pivoting({ takes: 60, timeout: 20 }).step(z), "+a +p +z"))

  test("has not happened when a declared error is late (rule 12)", () =>
    expectRollback(pivoting({ takes: 60, timeout: 20, fails: new Declined() }), "+a !p -a"))

  test("has not started when its with throws", () =>
    expectRollback(
      tx()
        .step(a)
        .pivot(bare("p"), { with: (ctx) => ctx.missing.card }),
      "+a -a",
    ))
})

describe("after the pivot (rule 23)", () => {
  test.runIf(durable)("a failing step is tried without end, with capped backoff", async () => {
    await expectCommit(pivoting().step(fake("c", { fails: (call) => call < 12 && bug })), `+a +p ${"!c ".repeat(12)}+c`)
    expect(startTimes("c").slice(-4)).toEqual([51_100, 81_100, 111_100, 141_100])
  })

  test.runIf(!durable)("a failing step gets five attempts with backoff, and then nothing is undone", async () => {
    const outcome = await expectStuck(
      pivoting()
        .step(b)
        .step(fake("c", { fails: bug })),
      "+a +p +b !c !c !c !c !c",
    )
    expect([...startTimes("c"), now()]).toEqual([0, 100, 300, 700, 1500, 1500])
    expect(outcome.unresolved).toEqual([{ step: "c", reason: "afterPivot", error: bug }])
    expect(new Set(keys("c")).size).toBe(1)
  })

  test("a declared error is not retried by default", async () => {
    expect(leftOver(await expectStuck(pivoting().step(failing("b")), "+a +p !b"))).toBe("b:afterPivot")
  })

  test("a step that timed out is retried by default", () =>
    expectCommit(pivoting().step(bare("b", { takes: [60], timeout: 20, obeys: true })), "+a +p !b +b"))

  test("a step's own retry replaces the default", () =>
    expectStuck(pivoting().step(fake("b", { fails: bug, retry: { attempts: 2 } })), "+a +p !b !b"))

  test("a step's own retry covers declared errors", () =>
    expectCommit(pivoting().step(fake("b", { fails: [new Declined()], retry: { attempts: 2 } })), "+a +p !b +b"))

  test("a retry block replaces the default, and undoes nothing when it gives up", () =>
    expectStuck(
      pivoting().retry((t) => t.step(b).step(fake("c", { fails: bug })), { attempts: 2 }),
      "+a +p +b !c -b +b !c",
    ))

  test("a retry block replaces the default in the blocks inside it too", () =>
    expectStuck(
      pivoting().retry((t) => t.loop(1, fake("c", { fails: [bug, bug] })), { attempts: 2 }),
      "+a +p !c !c",
    ))

  test("recover still rolls back its own work", () =>
    expectCommit(
      pivoting().recover((t) => t.step(b).step(failing("c")), [Declined], d),
      "+a +p +b !c -b +d",
    ))

  test("continueOn still rolls back its turn", () =>
    expectCommit(
      pivoting().loop(2, (t) => t.step(b).step(fake("c", { fails: [new Skip()] })), { continueOn: [Skip] }),
      "+a +p +b !c -b +b +c",
    ))

  test("a late result counts (rule 12)", () =>
    expectCommit(
      pivoting()
        .step(bare("b", { takes: 60, timeout: 20 }))
        .step(z),
      "+a +p +b +z",
    ))

  const failures = {
    "a wait that times out": (t) => t.wait(event("e"), { timeout: 10 }),
    "a timeout block": (t) => t.timeout((u) => u.sleep(100), 10),
    "a spec that throws": (t) => t.optional((ctx) => ctx.missing.key, c),
  }
  for (const [title, add] of Object.entries(failures)) {
    test(`${title} undoes nothing`, async () => {
      expect((await expectStuck(add(pivoting().step(b)), "+a +p +b")).unresolved).toMatchObject([
        { reason: "afterPivot" },
      ])
    })
  }

  test("a failing branch undoes none of its siblings", () =>
    expectStuck(pivoting().concurrent(fake("b", { takes: 20 }), failing("c", { takes: 10 })), "+a +p !c +b"))
})

describe("where a pivot may stand (rule 24)", () => {
  test("a nested flow's pivot is the outer flow's", async () => {
    const outcome = await expectStuck(tx().step(b).step(pivoting()).step(failing("z")), "+b +a +p !z")
    expect(leftOver(outcome)).toBe("z:afterPivot")
  })

  test("a nested flow that ends before its pivot leaves the run free to roll back", () =>
    expectRollback(
      tx()
        .step(
          tx()
            .step(a)
            .optional(yes, (t) => t.succ())
            .pivot(bare("p")),
        )
        .step(failing("z")),
      "+a !z -a",
    ))

  const misplaced = {
    "a second pivot": () => pivoting().pivot(bare("q")),
    "a second pivot in a nested flow": () => pivoting().step(pivoting()),
    "a pivot inside a block": () => tx().optional(yes, (t) => t.pivot(bare("p"))),
    "a flow with a pivot inside a block": () => tx().retry(pivoting(), { attempts: 2 }),
    "a pivot with undo": () => tx().pivot(a),
    "a pivot with cleanup": () => tx().pivot(bare("p", { cleanup: true })),
    "fail after a pivot": () => pivoting().optional(yes, (t) => t.fail(new Declined())),
  }
  for (const [title, define] of Object.entries(misplaced)) {
    test(`${title} is refused where the flow is defined`, () => expect(define).toThrow(InvalidFlow))
  }
})

import { Cancelled, event, tx } from "txgen"
import { aroundEach, describe, expect, test } from "vitest"
import {
  a,
  c,
  calls,
  Declined,
  expectEnd,
  fake,
  isolated,
  leftOver,
  now,
  pendingTimers,
  run,
  sleep,
  start,
  trace,
  z,
} from "../support/index.js"

aroundEach(isolated)

async function expectCancelled(flow, expectedTrace, status = "rolledBack") {
  const handle = await start(flow)
  await sleep(10)
  expect(await handle.cancel()).toBe(true)
  const outcome = await expectEnd(handle.outcome, expectedTrace, status)
  expect(outcome.error).toBeInstanceOf(Cancelled)
  return outcome
}

describe("a cancellation (rules 8 and 12)", () => {
  const slow = (options) =>
    tx()
      .step(a)
      .step(fake("slow", { takes: 100, ...options }))

  test("ends a wait", () => expectCancelled(tx().step(a).wait(event("e")), "+a -a"))

  test("ends a sleep at once", async () => {
    await expectCancelled(tx().step(a).sleep(1000).step(z), "+a -a")
    expect([now(), pendingTimers()]).toEqual([10, 0])
  })

  test("ends the pause between attempts", async () => {
    await expectCancelled(slow({ takes: 0, fails: new Declined(), retry: { attempts: 3, delay: 1000 } }), "+a !slow -a")
    expect(now()).toBe(10)
  })

  for (const style of ["async", "effect"]) {
    test(`stops at once a step with cleanup that is ${style}`, async () => {
      await expectCancelled(slow({ style, obeys: true, cleanup: true, retry: { attempts: 3 } }), "+a !slow ~slow -a")
      expect(now()).toBe(10)
    })

    test(`lets a step with undo but no cleanup that is ${style} finish, and undoes it`, () =>
      expectCancelled(slow({ style, obeys: true }).step(z), "+a +slow -slow -a"))
  }

  test("leaves no timer for the grace of such a step", async () => {
    await expectCancelled(slow(), "+a +slow -slow -a")
    expect(pendingTimers()).toBe(0)
  })

  test("stays the run's error when a block times out while such a step runs on", () =>
    expectCancelled(tx().timeout(slow(), 20), "+a +slow -slow -a"))

  test("aborts such a step after the grace, which leaves it in doubt", async () => {
    const outcome = await expectCancelled(slow({ takes: Infinity, obeys: true }), "+a !slow -a", "stuck")
    expect([leftOver(outcome), now()]).toEqual(["slow:inDoubt", 5010])
  })

  test("aborts a step with neither undo nor cleanup, and does not wait for it", async () => {
    await expectCancelled(slow({ undo: false }), "+a -a")
    expect([calls("slow")[0].step.signal.aborted, now()]).toEqual([true, 10])
  })

  test("undoes a late result of the last step", () => expectCancelled(slow({ cleanup: true }), "+a +slow -slow -a"))
  test("is the run's error even when the step then fails", () =>
    expectCancelled(slow({ fails: new Declined() }), "+a !slow -a"))

  test("reaches every concurrent branch", () =>
    expectCancelled(
      tx().concurrent(
        (t) => t.step(a).wait(event("e")),
        fake("b", { takes: 50 }),
        (t) => t.sleep(1000).step(c),
      ),
      "+a +b -b -a",
    ))

  test("is refused when the run has ended", async () => {
    const handle = await start(tx().step(a))
    await handle.outcome
    expect([await handle.cancel(), trace()]).toEqual([false, "+a"])
  })
})

describe("a run's signal", () => {
  test("cancels it, with the reason as the cause", async () => {
    const controller = new AbortController()
    setTimeout(() => controller.abort("shutdown"), 10)
    const pending = run(tx().step(a).sleep(1000), {}, { signal: controller.signal })
    const { error } = await expectEnd(pending, "+a -a", "rolledBack")
    expect([error, error.cause]).toEqual([expect.any(Cancelled), "shutdown"])
  })

  test("lets no step start when it is already aborted", async () => {
    const { error } = await expectEnd(run(tx().step(a), {}, { signal: AbortSignal.abort() }), "", "rolledBack")
    expect(error).toBeInstanceOf(Cancelled)
  })

  test("keeps a step from starting when its with aborts it", () => {
    const controller = new AbortController()
    const flow = tx()
      .step(a)
      .step(c, { with: (ctx) => (controller.abort(), ctx) })
    return expectEnd(run(flow, {}, { signal: controller.signal }), "+a -a", "rolledBack")
  })

  test("is heard between plain steps", () => {
    const controller = new AbortController()
    const aborting = fake("a", { style: "plain", gives: () => controller.abort() })
    const flow = tx()
      .step(aborting)
      .step(fake("b", { style: "plain" }))
    return expectEnd(run(flow, {}, { signal: controller.signal }), "+a -a", "rolledBack")
  })
})

import { event, InvalidInput, RunEnded, TimedOut, tx } from "txgen"
import { aroundEach, describe, expect, test } from "vitest"
import { z as zod } from "zod"
import {
  a,
  b,
  Declined,
  expectEnd,
  expectRollback,
  fake,
  isolated,
  now,
  pendingTimers,
  sleep,
  start,
  trace,
} from "../support/index.js"

aroundEach(isolated)

const e = event("e")
const slow = fake("slow", { takes: 50 })
const twice = () => tx().step(slow).wait(e, { into: "first" }).wait(e, { into: "second" })

describe("wait", () => {
  const flow = () => tx().step(a).wait(e, { timeout: 100 }).step(b)

  test("goes on when the event comes, with its payload in the context", async () => {
    const handle = await start(flow())
    await sleep(50)
    expect(trace()).toBe("+a")
    await handle.send(e, { by: "ana" })
    expect((await expectEnd(handle.outcome, "+a +b", "committed")).context).toEqual({ by: "ana" })
    expect([now(), pendingTimers()]).toEqual([50, 0])
  })

  test("fails with TimedOut when none comes", async () => {
    const outcome = await expectRollback(flow(), "+a -a")
    expect([outcome.error, outcome.failedAt, now()]).toEqual([expect.any(TimedOut), "e", 100])
  })

  test("is not ended by another event", async () => {
    const handle = await start(flow())
    await handle.send(event("other"), {}).catch(() => {})
    await expectEnd(handle.outcome, "+a -a", "rolledBack")
  })

  test("shows in untilPaused, which gives the outcome once there is no wait left", async () => {
    const handle = await start(twice(), { n: 0 })
    expect(await handle.untilPaused()).toEqual({ status: "waiting", context: { n: 0 }, waitingFor: "e" })
    await handle.send(e, { n: 1 })
    expect(await handle.untilPaused()).toEqual({
      status: "waiting",
      context: { n: 0, first: { n: 1 } },
      waitingFor: "e",
    })
    await handle.send(e, { n: 2 })
    expect(await handle.untilPaused()).toMatchObject({ status: "committed" })
  })
})

describe("an event (rule 15)", () => {
  test("is kept when it is sent before its wait", async () => {
    const handle = await start(tx().step(slow).wait(e))
    await handle.send(e, {})
    await expectEnd(handle.outcome, "+slow", "committed")
  })

  test("is consumed once, in order", async () => {
    const handle = await start(twice())
    for (const n of [1, 2, 3]) await handle.send(e, { n })
    expect((await handle.outcome).context).toEqual({ first: { n: 1 }, second: { n: 2 } })
  })

  test("goes to only one of two branches that wait for it", async () => {
    const waiting = (t) => t.wait(e, { timeout: 100 }).step(a)
    const handle = await start(tx().concurrent(waiting, waiting))
    await sleep(10)
    await handle.send(e, {})
    await expectEnd(handle.outcome, "+a -a", "rolledBack")
  })

  test("is not given back by a rollback", async () => {
    const body = (t) => t.wait(e, { timeout: 100 }).step(fake("b", { fails: [new Declined()] }))
    const handle = await start(tx().retry(body, { attempts: 2 }))
    await handle.send(e, {})
    expect((await expectEnd(handle.outcome, "!b", "rolledBack")).error).toBeInstanceOf(TimedOut)
  })

  test("is not taken by a wait that has timed out", async () => {
    const handle = await start(
      tx()
        .recover((t) => t.wait(e, { timeout: 10 }), [TimedOut], slow)
        .wait(e),
    )
    await sleep(20)
    await handle.send(e, { n: 1 })
    expect((await handle.outcome).context).toEqual({ n: 1 })
  })

  test("does nothing when its id was sent before, even once that one is consumed", async () => {
    const handle = await start(twice())
    await handle.send(e, { n: 1 }, { id: "m1" })
    await handle.send(e, { n: 2 }, { id: "m1" })
    await sleep(100)
    await handle.send(e, { n: 3 }, { id: "m1" })
    await handle.send(e, { n: 4 }, { id: "m2" })
    expect((await handle.outcome).context).toEqual({ first: { n: 1 }, second: { n: 4 } })
  })

  test("wins over the time-out when it is accepted just before the deadline", async () => {
    // Set first, this timer fires first in the same turn of the event loop as the deadline's.
    const sent = new Promise((resolve) => setTimeout(() => resolve(handle.send(e, {})), 100))
    const handle = await start(tx().wait(e, { timeout: 100 }).step(b))
    await sent
    await expectEnd(handle.outcome, "+b", "committed")
  })

  test("is refused when its payload fails the schema, and neither the run nor its id is affected", async () => {
    const approved = event("approved", zod.object({ by: zod.string() }))
    const handle = await start(tx().wait(approved))
    await expect(handle.send(approved, { by: 1 }, { id: "m1" })).rejects.toBeInstanceOf(InvalidInput)
    await handle.send(approved, { by: "ana" }, { id: "m1" })
    expect((await handle.outcome).context).toEqual({ by: "ana" })
  })

  test("is refused when the run has ended", async () => {
    const handle = await start(tx().wait(e, { timeout: 10 }))
    await handle.outcome
    await expect(handle.send(e, {})).rejects.toBeInstanceOf(RunEnded)
  })
})

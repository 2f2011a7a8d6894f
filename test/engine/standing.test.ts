import { event, tx } from "txgen"
import { describe, expect, test } from "vitest"
import { never, site, statusOf, until, world } from "./support.js"

const go = event("go")
const bug = new Error("bug")
const twice = { attempts: 2, delay: 1 }
const pivoted = () => tx("f").pivot("p", () => {})

/** Starts a run, and gives the summary and the wait that a process without the flow finds once it has paused. */
async function pausedAfter(flow, isThere = () => true) {
  const { open } = await site()
  const engine = await open([flow])
  const run = await engine.start(flow, {}, { id: "r" })
  await until(isThere)
  await run.untilPaused()
  const other = await open(undefined)
  const [summary] = await other.list()
  expect(summary.waitingFor).toBe("go")
  expect(await (await other.get("r")).untilPaused()).toMatchObject({ status: "waiting", waitingFor: "go" })
  return summary
}

describe("a run that waits for an event after its pivot", () => {
  test("is no longer retrying once a handler has taken the failure", async () => {
    const w = world()
    w.does("b", bug, bug)
    const flow = pivoted().recover(w.step("b", { retry: twice }), [Error], (t) => t.wait(go))
    const { status, error } = await pausedAfter(flow)
    expect([status, error]).toEqual(["waiting", undefined])
  })

  test("says so while another branch keeps retrying", async () => {
    const w = world()
    w.does("b", bug)
    const flow = pivoted().concurrent(w.step("b", { retry: { attempts: 2, delay: 60_000 } }), (t) => t.wait(go))
    expect(await pausedAfter(flow, () => w.trace() === "!b")).toMatchObject({ status: "retrying", error: "bug" })
  })
})

test("a late result ends the retries of its step", async () => {
  const w = world()
  let finish
  w.does("b", () => new Promise((resolve) => (finish = resolve)))
  w.does("z", never)
  const flow = tx("f", { grace: 1 })
    .pivot("p", () => {})
    .step(w.step("b", { timeout: 1, retry: { attempts: 2, delay: 60_000 } }))
    .step(w.step("z"))
  const engine = await (await site()).open([flow])
  await engine.start(flow, {}, { id: "r" })
  await until(async () => (await statusOf(engine)) === "retrying")
  finish()
  await until(() => w.calls("z").length === 1)
  expect(await statusOf(engine)).toBe("running")
})

import { event, tx } from "txgen"
import { createEngine, memoryStore } from "txgen/engine"
import { expect, it, onTestFinished } from "vitest"
import { site } from "./support.js"

const tick = event("tick")

async function engineFor(flow, store) {
  const engine = await createEngine({ flows: [flow], store })
  onTestFinished(() => engine.close())
  return engine
}

it("takes each event once and in order from a sender that never waits for I/O", async () => {
  const sent = Array.from({ length: 350 }, (_, n) => ({ n }))
  const flow = tx("f").loop(sent.length, (t) => t.wait(tick), { into: "taken" })
  const run = await (await engineFor(flow, memoryStore())).start(flow)
  for (const payload of sent) await run.send(tick, payload)
  expect((await run.outcome).context.taken).toEqual(sent)
})

it("folds more turns at a time after many steps, and resumes from those folds", async () => {
  let polls = 0
  const flow = tx("f")
    .loop(1000, (t) => t.step("a", () => {}))
    .repeat((t) => t.step("poll", () => ({ polls: ++polls })), { times: 550 })
    .wait(tick)
  const store = memoryStore()
  const first = await engineFor(flow, store)
  await (await first.start(flow, {}, { id: "r" })).untilPaused()
  await first.close()
  const run = await (await engineFor(flow, store)).get("r")
  await run.send(tick)
  const { context, steps } = await run.outcome
  expect([context.polls, polls, steps.filter(({ name }) => name === "poll").length]).toEqual([550, 550, 150])
})

it.each([0, 1, 3])("gives the outcome of its own run of %i steps without reading the store", async (steps) => {
  const flow = tx("f").loop(steps, (t) => t.step("a", async () => {}))
  const engine = await (await site()).open([flow])
  expect((await engine.safeRun(flow)).status).toBe("committed")
  expect(engine.line.calls).not.toContain("read")
})

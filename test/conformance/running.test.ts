import { InDoubt, RolledBack, Stuck, tx } from "txgen"
import { aroundEach, describe, expect, test } from "vitest"
import { a, Declined, expectEnd, failing, fake, isolated, run, sleep } from "../support/index.js"

aroundEach(isolated)

describe("run", () => {
  test("gives the context", async () => {
    expect(
      await tx()
        .step(fake("a", { gives: { x: 1 } }))
        .run({ n: 0 }),
    ).toEqual({ n: 0, x: 1 })
  })

  for (const [type, error] of [
    [RolledBack, new Declined()],
    [Stuck, new InDoubt("perhaps")],
  ]) {
    test(`rejects with ${type.name}, whose cause is the outcome's error`, async () => {
      const flow = tx().step(fake("a", { fails: error }))
      const rejection = await flow.run({}).catch((thrown) => thrown)
      expect(rejection).toBeInstanceOf(type)
      expect(rejection.cause).toEqual((await flow.safeRun({})).error)
    })
  }
})

test("an outcome reports each step's name, attempts, output and error", async () => {
  const bug = new Error("bug")
  const { steps } = await run(
    tx()
      .step(fake("a", { gives: { x: 1 } }))
      .loop(1, fake("b", { fails: bug, retry: { attempts: 2 } })),
  )
  expect(steps).toEqual([
    { id: "a", name: "a", status: "undone", attempts: 1, output: { x: 1 } },
    { id: "loop[0]/b", name: "b", status: "failed", attempts: 2, error: bug },
  ])
})

describe("onEvent", () => {
  const flow = () =>
    tx("flow")
      .step(a)
      .step(failing("b", { retry: { attempts: 2 }, cleanup: true }))

  test("hears every start, end, retry and undo, in order", async () => {
    const events = []
    await run(flow(), {}, { id: "r1", onEvent: (event) => events.push(event) })
    expect(
      events.map(({ type, phase, step, attempt }) => [type, phase, step, attempt].filter(Boolean).join(" ")),
    ).toEqual([
      "runStarted",
      "started run a 1",
      "done run a 1",
      "started run b 1",
      "failed run b 1",
      "retrying run b 2",
      "started run b 2",
      "failed run b 2",
      "rollingBack b",
      "started cleanup b 1",
      "done cleanup b 1",
      "started undo a 1",
      "done undo a 1",
      "runEnded",
    ])
    for (const event of events) expect(event).toMatchObject({ runId: "r1", flow: "flow" })
  })

  const listeners = {
    throws: () => {
      throw new Error("listener")
    },
    rejects: () => Promise.reject(new Error("listener")),
    "never settles": () => sleep(Infinity),
  }
  for (const [title, onEvent] of Object.entries(listeners)) {
    test(`changes no run when it ${title} (rule 8)`, async () => {
      const { error } = await expectEnd(run(flow(), {}, { onEvent }), "+a !b !b ~b -a", "rolledBack")
      expect(error).toBeInstanceOf(Declined)
    })
  }
})

// The host is not public, so this is the one test that reaches into the source.
import { Context } from "effect"
import { InDoubt, tx } from "txgen"
import { expect, it } from "vitest"
import { FlowValue } from "../../src/builder/flow.js"
import { startWithHandle } from "../../src/runtime/handle.js"

const start = (flow, host) => startWithHandle(FlowValue.programOf(flow), { context: Context.empty(), ...host }, {})

it("calls nothing, and reports no outcome, until the journal has stored what led to it", async () => {
  const seen = []
  let unstored = []
  const journal = {
    append: (entry) => unstored.push([entry.type, entry.phase, entry.step].filter(Boolean).join(" ")),
    whenStored: (proceed) =>
      setTimeout(() => {
        seen.push(unstored)
        unstored = []
        proceed()
      }),
  }
  const flow = tx()
    .step(
      "a",
      () => void seen.push("+a"),
      () => seen.push("-a"),
    )
    .fail("no")
  await start(flow, { journal }).outcome
  expect(seen).toEqual([
    ["runStarted", "started run a"],
    "+a",
    ["done run a", "rollingBack fail", "started undo a"],
    "-a",
    ["done undo a", "runEnded"],
  ])
})

it("lets the host lose the reply of a call", async () => {
  const seen = []
  const flow = tx().step("a", () => void seen.push("+a"), { cleanup: () => seen.push("~a") })
  const intercept = ({ facts }, perform, settle) =>
    perform((result) => settle(facts.phase === "run" ? { ok: false, error: new InDoubt("lost") } : result))
  expect((await start(flow, { intercept }).outcome).status).toBe("rolledBack")
  expect(seen).toEqual(["+a", "~a"])
})

// The host is not public, so this is the one test that reaches into the source.
import { Context } from "effect"
import { InDoubt, tx } from "txgen"
import { expect, it } from "vitest"
import { FlowValue } from "../../src/builder/flow.js"
import { startWithHandle } from "../../src/runtime/handle.js"

const start = (flow, host) => startWithHandle(FlowValue.programOf(flow), { context: Context.empty(), ...host }, {})

it("lets the host lose the reply of a call", async () => {
  const seen = []
  const flow = tx().step("a", () => void seen.push("+a"), { cleanup: () => seen.push("~a") })
  const intercept = ({ facts }, perform, settle) =>
    perform((result) => settle(facts.phase === "run" ? { ok: false, error: new InDoubt("lost") } : result))
  expect((await start(flow, { intercept }).outcome).status).toBe("rolledBack")
  expect(seen).toEqual(["+a", "~a"])
})

import { inspect } from "node:util"
import { action, tx } from "txgen"
import { expect, it } from "vitest"

class Declined extends Error {}
const nothing = () => {}
const raise = (error) => () => Promise.reject(error)
const pay = action("pay", { run: raise(new Declined("no funds")), errors: [Declined] })
const errorOf = (flow, input) => flow.run(input).catch((error) => error)

it("says of a rollback which step failed and why, and what was undone", async () => {
  const error = await errorOf(
    tx("order").step("create", nothing, nothing).step("verify", nothing).step("hold", nothing, nothing).step(pay),
  )
  expect(String(error)).toBe(
    [
      'RolledBack: Flow "order" rolled back: "pay" failed with Declined: no funds',
      "  undone: hold, create",
      "  done, with no undo: verify",
    ].join("\n"),
  )
  expect(inspect(error)).toContain(error.message)
})

it("says of a stuck run what is left over", async () => {
  const hold = action("hold", { run: nothing, undo: raise(new Error("stock is down")), undoRetry: { attempts: 1 } })
  const error = await errorOf(tx("order").step("create", nothing, nothing).step(hold).step(pay))
  expect(String(error)).toBe(
    [
      'Stuck: Flow "order" is stuck: "pay" failed with Declined: no funds',
      '  left over: "hold" could not be undone (Error: stock is down)',
      "  undone: create",
    ].join("\n"),
  )
})

it("says how to declare an error when a pivot is in doubt", async () => {
  const error = await errorOf(
    tx("order")
      .step("create", nothing, nothing)
      .pivot(action("pay", { run: raise(new Error("503")) })),
  )
  expect(error.message).toContain('left over: "pay" may have happened (Error: 503)')
  expect(error.message).toContain("still in place: create")
  expect(error.message).toContain("list its class in the action's `errors`")
})

it("prints neither the input nor what the steps gave", async () => {
  const error = await errorOf(
    tx()
      .step("login", () => ({ token: "s3cret" }), nothing)
      .step(pay),
    { password: "hunter2" },
  )
  expect(inspect(error, { depth: 9 }) + JSON.stringify(error)).not.toMatch(/s3cret|hunter2/)
  expect(error.steps[0].output).toEqual({ token: "s3cret" })
})

it("stays short however many steps were undone", async () => {
  const error = await errorOf(
    tx()
      .loop(1000, (t) => t.step("a", nothing, nothing))
      .step(pay),
  )
  expect(error.message).toMatch(/undone: loop\[999\]\/a, .*, loop\[980\]\/a and 980 more$/)
})

it.each([undefined, null, 7, Symbol("s"), Object.create(null)])("copes with a thrown %o", async (thrown) => {
  const error = await errorOf(tx().step("a", raise(thrown)))
  expect(error._tag).toBe("RolledBack")
  expect(error.cause.cause).toBe(thrown)
})

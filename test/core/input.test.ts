import { Schema } from "effect"
import { InvalidInput, tx } from "txgen"
import * as v from "valibot"
import { describe, expect, it, vi } from "vitest"
import { z } from "zod"

const schemas = {
  Zod: z.object({ lines: z.array(z.object({ qty: z.string().transform(Number) })) }),
  "async Zod": z.object({ lines: z.array(z.object({ qty: z.string().transform(async (qty) => Number(qty)) })) }),
  Valibot: v.object({ lines: v.array(v.object({ qty: v.pipe(v.string(), v.transform(Number)) })) }),
  Effect: Schema.Struct({ lines: Schema.Array(Schema.Struct({ qty: Schema.NumberFromString })) }),
}

describe.each(Object.entries(schemas))("an input schema of %s", (_, input) => {
  it("gives the steps what it parsed", async () => {
    expect(await tx("f", { input }).run({ lines: [{ qty: "2" }] })).toEqual({ lines: [{ qty: 2 }] })
  })

  it("refuses bad input before any step, with the path at fault", async () => {
    const step = vi.fn()
    const outcome = await tx("f", { input })
      .step("a", step)
      .safeRun({ lines: [{ qty: "1" }, { qty: null }] })
    expect(outcome).toMatchObject({
      status: "rolledBack",
      failedAt: "input",
      error: { issues: [{ path: ["lines", 1, "qty"] }] },
    })
    expect(outcome.error).toBeInstanceOf(InvalidInput)
    expect(outcome.error.message).toMatch(/^Invalid input for flow "f": lines\.1\.qty: /)
    expect(step).not.toHaveBeenCalled()
  })
})

it("checks a nested flow's input too, and rolls back what came before", async () => {
  const undo = vi.fn()
  const inner = tx("inner", { input: z.object({ qty: z.number() }) }).step("b", () => {})
  const outcome = await tx()
    .step("a", () => ({ qty: "2" }), undo)
    .step(inner)
    .safeRun()
  expect(outcome).toMatchObject({ status: "rolledBack", failedAt: "inner", error: { _tag: "InvalidInput" } })
  expect(undo).toHaveBeenCalledOnce()
})

it.each([
  [null, undefined, "expected an object, got null"],
  [[1], undefined, "expected an object, got an array"],
  ["hunter2", undefined, "expected an object, got a string"],
  [{}, { id: 7 }, "id: expected a string that is not empty, got a number"],
  [{}, { signal: new AbortController() }, "signal: expected an AbortSignal"],
  [{}, { onEvent: "log" }, "onEvent: expected a function"],
  [{}, { timeout: 5 }, "timeout: no such option"],
])("refuses the input %j with the options %j", async (input, options, message) => {
  const step = vi.fn()
  const { error } = await tx().step("a", step).safeRun(input, options)
  expect(error).toBeInstanceOf(InvalidInput)
  expect(error.message).toContain(message)
  expect(step).not.toHaveBeenCalled()
})

it("undoes a step whose result cannot join the context, and says why", async () => {
  const undo = vi.fn()
  const { error } = await tx()
    .step("count", () => 3, undo)
    .safeRun()
  expect(error.message).toContain('"count" gave a number')
  expect(undo).toHaveBeenCalledOnce()
})

it("keeps a __proto__ key as data", async () => {
  const hostile = JSON.parse('{ "__proto__": { "admin": true } }')
  const context = await tx()
    .concurrent((t) => t.step("a", () => hostile))
    .run(hostile)
  expect(context.admin).toBeUndefined()
  expect(Object.hasOwn(context, "__proto__")).toBe(true)
})

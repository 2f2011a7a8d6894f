import { fileURLToPath } from "node:url"
import { globSync } from "tinyglobby"
import { expect, test } from "vitest"
import { checkFiles } from "../../../codegen/check/index.js"
import { HEADER, project } from "../read/project.js"

const PIECES = `const held = action("held", { run, undo: run }), pay = action("pay", { run, errors: [Error] }), yes = has("k")\n`
const check = (code: string) => checkFiles([project({ "f.ts": HEADER + PIECES + code })])
const retried = (run: string, more = "") =>
  `tx().step("x", ${run}, { retry: { attempts: 3${more} }, errors: [RangeError] })`

test("the examples raise no alarm", () => {
  const cwd = fileURLToPath(new URL("../../../examples", import.meta.url))
  const { findings, flows } = checkFiles(globSync("**/*.ts", { cwd, absolute: true, ignore: ["**/node_modules"] }))
  expect(findings).toEqual([])
  expect(flows.length).toBeGreaterThan(0)
})

test.each([
  ["undo-without-cleanup", `tx().step("x", run, { undo: run, timeout: 5 })`],
  ["undo-without-cleanup", `tx().timeout(tx().step(held), "1 second")`],
  ["undo-without-cleanup", `tx().pivot(pay).retry((t) => t.timeout(held, 5), { attempts: 2 })`],
  ["retry-without-key", retried("(ctx) => go(ctx.key)")],
  ["retry-without-key", retried("(ctx, { signal }) => go(signal)")],
  ["retry-without-key", retried("(ctx, step) => go(step.signal, ctx.step, (step) => step.key)")],
  ["retry-without-key", retried("run", ", on: [TypeError]")],
  ["pivot-without-error", `tx().pivot(a)`],
  ["pivot-without-error", `tx().pivot("x", () => bank.pay())`],
  ["unreachable-step", `tx().fail(e).step(a).step(b)`],
  ["unreachable-step", `tx().optional(yes, (t) => t.succ(), (t) => t.fail(e)).step(a)`],
  ["unreachable-step", `tx().step(tx().fail(e)).step(a)`],
  ["unreachable-step", `tx().loop(0, a)`],
  ["unreachable-step", `tx().optional(() => false, a).step(b)`],
  ["unreachable-step", `tx().optional(() => { return true }, a, b).step(c)`],
  ["unreachable-step", `tx().optional(() => true, (t) => t.fail(e)).step(a)`],
  ["unreachable-step", `tx().repeat(a, { times: Infinity }).step(b)`],
  ["invalid-flow", `tx().pivot(pay).fail(e)`],
  ["invalid-flow", `tx().sleep("5 secs")`],
  ["invalid-flow", `tx().loop(-1, a)`],
])("%s is found in %s", (rule, code) => {
  expect(check(code).findings).toMatchObject([{ rule, line: 4, fix: expect.stringMatching(/\w/) }])
})

test.each([
  `tx().step(held).timeout(a, 5).timeout(held, Infinity)`,
  `tx().step("x", run, { undo: run, cleanup: run, timeout: 5 })`,
  `tx().pivot(pay).timeout(held, 5).step(a)`,
  `tx().retry(held, { attempts: 3 })`,
  `tx().optional(() => true, a).optional((ctx) => { if (ctx.x) return true; return false }, b, c)`,
  retried("(ctx, step) => go(step.key)"),
  retried("(ctx, { key: id }) => go(id)"),
  retried("(ctx, step) => { const { key } = step }"),
  retried("(ctx, step) => go({ step })"),
  retried("(...all) => go(...all)"),
  retried("imported"),
  retried("run", ", on: [RangeError, Conflict]"),
  `import { Effect } from "effect"; tx().pivot("x", () => Effect.fail(e))`,
  `tx().optional(yes, (t) => t.fail(e)).procedure((t) => t.succ()).loop(2, (t) => t.succ()).step(a)`,
  `tx().recover((t) => t.fail(e), [Error], b).loop(2, (t) => t.fail(e), { continueOn: [Error] }).step(a)`,
  `tx().procedure((t) => t.optional(yes, (u) => u.succ()).fail(e)).step(a)`,
])("nothing is found in %s", (code) => {
  expect(check(code)).toMatchObject({ findings: [], flows: [expect.anything()] })
})

test.each([
  [0, `tx().pivot(a) // txgen-ignore`],
  [0, `tx()\r\n  // txgen-ignore unreachable-step, pivot-without-error -- it cannot fail\r\n  .pivot(a)`],
  [0, `/* txgen-ignore */\nconst x =\n  action("x", { run })\ntx().pivot(x)`],
  [1, `tx().pivot(a) // txgen-ignore unreachable-step`],
  [1, `tx().step(b) // txgen-ignore\n  .pivot(a)`],
])("a comment leaves %i findings in %j", (count, code) => {
  expect(check(code).findings).toHaveLength(count)
})

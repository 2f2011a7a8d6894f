import type { PlanNode } from "txgen"
import { expect, test } from "vitest"
import { readFlows } from "../../../codegen/read/index.js"
import { HEADER, project } from "./project.js"

const read = (code: string) => readFlows([project({ "f.ts": HEADER + code })])

const outline = (steps: readonly PlanNode[]): string =>
  steps
    .map(
      (node) =>
        (node.kind === "unknown" ? "?" : node.kind === "step" ? node.name : node.kind) +
        node.branches.map((branch) => `(${outline(branch.steps)})`).join(""),
    )
    .join(" ")

test.each([
  [
    "a step under if",
    `let f = tx("f").step(a); if (process.env.X) f = f.step(b); f = f.step(c); export { f }`,
    "a ? c",
  ],
  [
    "steps under for",
    `export function make(all) { let f = tx("f").step(a); for (const s of all) f = f.step(b); return f }`,
    "a ?",
  ],
  ["a chain that may be replaced", `let f = tx("f").step(a); if (x) f = other; export default f.step(c)`, "? c"],
  ["reduce", `export const f = [a, b].reduce((t, s) => t.step(s), tx("f").step(c)).step(a)`, "c ? a"],
  ["a computed name", `export const f = tx("f").step(action(process.env.X, { run })).step(b)`, "? b"],
  ["an unknown spread", `export const f = tx("f").step(action("x", { run, ...more() }))`, "?"],
  ["changed options", `const o = { run }; if (x) o.undo = run; export const f = tx("f").step(action("x", o))`, "?"],
  ["a changed list", `const all = [a]; all.push(b); export const f = tx("f").concurrent(...all)`, "?"],
  ["a changed field", `class S { x = a; swap() { this.x = b } } export const f = tx("f").step(new S().x)`, "?"],
  ["a missing import", `import { base, x } from "./gone.js"; export const f = base.step(a).step(x)`, "? a ?"],
  ["an unknown choice", `export const f = tx("f").procedure((t) => (x ? t.step(a) : t.step(b)))`, "procedure(?)"],
  ["a parameter", `export const make = (x = a) => tx("f").step(x).step(b)`, "? b"],
  ["an unknown method", `export const f = tx("f").step(a).other(b).step(c)`, "a ? c"],
  [
    "endless recursion",
    `const r = (t) => t.procedure(r).procedure(r); export const f = tx("f").procedure(r).step(a)`,
    "procedure(?) a",
  ],
  [
    "a step added by a callback",
    `let h = tx("x").step(a); [b].forEach(s => { h = h.step(s) }); export const f = h`,
    "a ?",
  ],
  [
    "a step added by a callback in a factory",
    `export function make() { let h = tx("x").step(a); [b].forEach(s => { h = h.step(s) }); return h }`,
    "a ?",
  ],
  [
    "a step added by a function",
    `let k = tx("x").step(a); function add(s) { k = k.step(s) } add(b); export const f = k`,
    "a ?",
  ],
  [
    "a step added by a method",
    `class B { f = tx("x").step(a); add(s) { this.f = this.f.step(s); return this } }; export const f = new B().add(b).f`,
    "a ?",
  ],
  [
    "a step added while constructing",
    `class C { constructor() { this.f = tx("x").step(a); this.more() } more() { this.f = this.f.step(b) } }`,
    "a ?",
  ],
  [
    "a step added to an object's field",
    `const o = { f: tx("x").step(a) }; o.f = o.f.step(b); export const f = o.f`,
    "a ?",
  ],
  [
    "a list changed by a callee",
    `const l = [a]; const push = (x) => { x.push(b) }; push(l); tx("x").concurrent(...l)`,
    "?",
  ],
  ["a list lent to unread code", `const l = [a]; plugins.extend(l); tx("x").concurrent(...l)`, "?"],
  ["options changed through an alias", `const o = { run }, p = o; p.undo = run; tx("x").step(action("x", o))`, "?"],
  [
    "options changed by a callee",
    `const o = { run }; function set({ o }) { o.undo = run } set({ o }); tx("x").step(action("x", o))`,
    "?",
  ],
  [
    "a step under ?:",
    `export function make(audit: boolean) { const t = tx("m").step("a", () => {}); return audit ? t.step("audit", () => {}) : t }`,
    "a ?",
  ],
  [
    "a step under an option",
    `export function make({ audit = false } = {}) { const t = tx("m").step(a), u = t.step(b); return audit ? u : t }`,
    "a ?",
  ],
  [
    "a step under an early return",
    `export function make(x) { const t = tx("m").step(a); if (x) return t.step(b); return t.step(c) }`,
    "a ?",
  ],
  ["a flow in itself", `export const f = tx("f").step(f)`, "?"],
])("%s is a box with a warning at its line", (_what, code, expected) => {
  const { flows, warnings } = read(code)
  expect(flows.map(({ plan }) => outline(plan.steps))).toEqual([expected])
  expect(new Set(warnings.map(({ line }) => line))).toEqual(new Set([3]))
})

test.each([
  `export const f = process.env.X ? tx("p").step(a) : tx("p").step(b)`,
  `export function make(x) { if (x) return tx("p").step(a); return tx("p").step(b) }`,
])("each flow of which only one is used has a warning in %s", (code) => {
  const { flows, warnings } = read(code)
  expect(flows.map(({ plan }) => outline(plan.steps))).toEqual(["a", "b"])
  const warning = { line: 3, message: expect.stringContaining("one of several choices") }
  expect(warnings).toMatchObject([warning, warning])
})

test("an unknown amount, spec or error keeps its block", () => {
  const { flows, warnings } = read(`tx("f").retry(a, { attempts: env.N, on: [Gone] }).optional(not(isVip), b)`)
  expect(flows[0]!.plan.steps).toMatchObject([
    { kind: "retry", attempts: "unknown", on: ["(unknown)"] },
    { kind: "optional", spec: { kind: "not", spec: { kind: "unknown", source: "isVip" } } },
  ])
  expect(warnings.map(({ message }) => message.split("`")[1])).toEqual(["env.N", "Gone", "isVip"])
})

test.each([
  ["calls", `const x0 = (t) => t.step(a)`, "(t) => $($(t))", "x60(tx()).step(b)"],
  ["flows", `const x0 = tx().step(a)`, "tx().step($).step($)", "tx().step(x60)"],
  ["specs", `const x0 = has("k")`, "allOf($, $)", "tx().optional(x60, a)"],
  ["strings", `const x0 = "k"`, "$ + $", "tx().step(x60, run)"],
  ["lists", `const x0 = [a]`, "[...$, ...$]", "tx().concurrent(...x60)"],
])("%s that double 60 times end with a warning", (_what, first, double, flow) => {
  const lines = Array.from({ length: 60 }, (_, index) => `const x${index + 1} = ${double.replaceAll("$", `x${index}`)}`)
  const { flows, warnings } = read([first, ...lines, `export const f = ${flow}`].join("\n"))
  expect(flows.at(-1)!.variable).toBe("f")
  expect(warnings).not.toEqual([])
})

test("a flow that the builder refuses is read whole, with the builder's sentence", () => {
  const { flows, warnings } = read(`export const f = tx("f").pivot(a).pivot(b)`)
  expect(outline(flows[0]!.plan.steps)).toBe("a b")
  expect(warnings).toMatchObject([
    { line: 3, column: 35, message: expect.stringContaining('"b" is a second pivot, after "a"') },
  ])
})

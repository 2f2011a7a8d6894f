import { parse } from "mermaid"
import { toMermaid } from "txgen/diagram"
import { expect, test } from "vitest"
import { checkFiles } from "../../../codegen/check/index.js"
import { readFlows } from "../../../codegen/read/index.js"
import { execute, HEADER, project } from "./project.js"

const UNDOABLE = `const undoable = (name) => action(name, { run, undo: run, cleanup: run })
const p = undoable("p"), q = undoable("q"), r = undoable("r"), s = undoable("s"), u = undoable("u")
`
const sourceOf = (body: string, rest = "") =>
  `${HEADER}${UNDOABLE}${rest}\nexport const f = tx("f").gen(function* (ctx, { step }) { ${body} })`
const read = (source: string) => {
  const { flows, warnings } = readFlows([project({ "flow.ts": source })])
  return { plan: flows.find(({ name }) => name === "f")!.plan, warnings }
}
const sketch = (nodes) =>
  nodes
    .map((node) => {
      if (node.kind === "step" || node.kind === "jump") return node.name ?? node.how
      const title = node.condition ?? node.head ?? node.subject ?? node.kind
      return `${title}[${node.branches.map(({ steps }) => sketch(steps)).join("|")}]`
    })
    .join(" ")
const idsOf = (nodes) =>
  nodes.flatMap((node) => (node.kind === "step" ? node.id : node.branches.flatMap(({ steps }) => idsOf(steps))))

test.each([
  ["use(yield* step(a, yield* step(b)), [yield* step(c)])", "b a c"],
  ["if (ctx.x) yield* step(a); else return; yield* step(b); return {}", "ctx.x[a|return] b"],
  [
    "ctx.x && (yield* step(a)); ctx.y || (yield* step(b)); ctx.z ?? (yield* step(c))",
    "ctx.x[a|] ctx.y[|b] ctx.z == null[c|]",
  ],
  ["yield* step(ctx.x ? a : b); ctx.y ? yield* step(c) : 0", "ctx.x[a|b] ctx.y[c|]"],
  ["switch (ctx.k) { case 1: case 2: yield* step(a); case 3: yield* step(b); break }", "ctx.k[a b|b|]"],
  [
    "x: for (const i of yield* step(a)) { if (i) continue x; yield* step(b) }",
    "a for (const i of yield* step(a))[i[continue|] b]",
  ],
  ["do { yield* step(a) } while (yield* step(b))", "do … while (yield* step(b))[a b yield* step(b)[|break]]"],
  ["for (;;) { if (ctx.x) break }; if (ctx.y) log(); try { log() } catch {}; yield* step(a)", "a"],
  ["try { yield* step(a) } catch (e) { throw e } finally { yield* step(b) }", "try[a|throw|b]"],
  ["function* pay(go, what) { yield* go(what); return 1 }; yield* pay(step, b)", "helper[b]"],
  ["const later = step(a), go = () => step(c); yield* step(b); yield* later; yield* go()", "b a helper[c]"],
])("a generator is read in the order of evaluation, and drawn in valid Mermaid: %s", async (body, expected) => {
  const { plan, warnings } = read(sourceOf(body))
  expect(warnings).toEqual([])
  expect(sketch(plan.steps)).toBe(`gen[${expected}]`)
  for (const failAt of [undefined, ...idsOf(plan.steps)])
    for (const format of ["flowchart", "sequence"] as const) await parse(toMermaid(plan, { format, failAt }))
})

test("the ids that are read from a generator are those of its run", async () => {
  const source = `${HEADER}
    function* twice({ step: go }) { yield* go(b, {}); yield* go(b, {}) }
    export const f = tx("f").step(a).gen(function* (ctx, tools) {
      yield* tools.step(a, {})
      if (ctx.yes) yield* tools.step(a, {})
      try { yield* tools.step(tx("named").step(a), {}) } finally { yield* twice(tools) }
      for (const _ of [1]) yield* tools.step(tx().step(a).step(tx().step(c)), {})
      yield* tools.step(tx().step(a), {})
    }).gen((ctx, tools) => twice(tools))`
  const { steps, status } = await execute(source).f.safeRun({ yes: true })
  expect(status).toBe("committed")
  expect(idsOf(read(source).plan.steps)).toEqual(steps.map(({ id }) => id))
})

test.each([
  "for (const each of ctx.all) yield* step(each)",
  "yield* ctx.other(step)",
  "function* again() { yield* again() }; yield* again()",
  "keep(step(a))",
])("what cannot be known in a generator is a box with a warning: %s", (body) => {
  const { plan, warnings } = read(sourceOf(body))
  expect(sketch(plan.steps)).toContain("unknown[]")
  expect(warnings).toHaveLength(1)
})

test.each([
  [sourceOf("yield step(a)"), "invalid-flow", "lacks its `*`"],
  [sourceOf("step(a)"), "invalid-flow", "never yielded"],
  [sourceOf("const { id } = step(a)"), "invalid-flow", "never yielded"],
  [sourceOf("ctx.all.forEach(function* () { yield* step(a) })"), "invalid-flow", "never yielded"],
  [sourceOf("pay(step)", "function* pay(go) { yield* go(a) }"), "invalid-flow", "never yielded"],
  [sourceOf("yield* step(a)").replace("function* (ctx", "function (ctx"), "invalid-flow", "lacks its `*`"],
  [sourceOf("yield* step(a)").replace("function* (ctx", "async function* (ctx"), "invalid-flow", "async"],
  [sourceOf(`yield* step(tx().pivot(action("x", { run, errors: [Conflict] })))`), "invalid-flow", "inside a generator"],
  [sourceOf(`yield* step(tx("x", { exclusive: () => "k" }).step(a))`), "invalid-flow", "exclusive"],
  [sourceOf(`if (ctx.x) yield* step(action("x", { run, retry: { attempts: 2 } }))`), "retry-without-key", '"x"'],
  [sourceOf("throw new Error(); yield* step(a)"), "unreachable-step", "`throw`"],
])("check finds a mistake in a generator (%#)", (source, rule, words) => {
  expect(checkFiles([project({ "flow.ts": source })]).findings).toMatchObject([
    { rule, message: expect.stringContaining(words) },
  ])
})

test.each([
  "yield* step(p); try { yield* step(q); yield* step(r) } catch { yield* step(s) } finally { yield* step(u) }",
  "yield* step(p); try { yield* step(q); yield* step(r) } catch (e) { yield* step(s); throw e } finally { yield* step(u) }",
  "try { yield* step(p); yield* step(tx().step(q).step(r)) } finally { yield* step(u) }",
  "try { try { yield* step(p); yield* step(tx().step(q).step(r)) } finally { yield* step(u) } } catch { yield* step(s) }",
  "yield* step(p); if (ctx.no) { yield* step(q); return }; yield* step(r)",
])("failAt tells what a run does: %s", async (body) => {
  const source = sourceOf(
    body.replaceAll(/step\((\w)\)(?![.)])/g, "step($1, {})").replace("step(r))", "step(r), {})"),
  ).replace(
    "{ run, undo: run, cleanup: run }",
    `{ run: () => { log.push(name + (name === "r" ? " fails" : " runs")); if (name === "r") throw new Error() },
      undo: () => void log.push(name + " undone"), cleanup: () => void log.push(name + " cleaned up") }`,
  )
  const { f, log } = execute(`export const log = []\n${source}`)
  const { status } = await f.safeRun({})
  const table = toMermaid(read(source).plan, { format: "table", failAt: "r" })
  const rows = table
    .split("\n")
    .slice(2, -1)
    .map((row) => row.split("|").map((cell) => cell.trim()))
  expect(rows.filter((row) => row[2]).map((row) => `${row[2]} ${row[4]}`)).toEqual(log)
  expect(table.includes("rolled back")).toBe(status === "rolledBack")
})

test("a flow's own plan draws a generator as one box, and says where to find its steps", () => {
  const { plan } = execute(sourceOf("yield* step(a)")).f
  expect(toMermaid(plan)).toContain("known from source only")
  expect(() => toMermaid(plan, { failAt: "gen/a" })).toThrow("txgen diagram")
})

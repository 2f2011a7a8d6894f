import { fileURLToPath } from "node:url"
import * as Duration from "effect/Duration"
import { globSync } from "tinyglobby"
import { expect, test } from "vitest"
import { readFlows } from "../../../codegen/read/index.js"
import { Refusal } from "../../../codegen/results.js"
import { execute, HEADER, project } from "./project.js"

const withoutGeneratorBodies = (plan) =>
  JSON.parse(JSON.stringify(plan, (_, node) => (node?.kind === "gen" ? { ...node, branches: [] } : node)))

test("every flow that an example exports is read as its own plan", async () => {
  const cwd = fileURLToPath(new URL("../../../examples", import.meta.url))
  let compared = 0
  for (const file of globSync("**/*.ts", {
    cwd,
    absolute: true,
    ignore: ["**/main.ts", "**/*.test.ts", "**/node_modules"],
  })) {
    const { flows, warnings } = readFlows([file])
    expect(warnings).toEqual([])
    for (const value of Object.values<{ plan?: unknown } | undefined>(await import(file))) {
      if (value?.plan === undefined) continue
      expect(
        flows.map(({ plan }) => withoutGeneratorBodies(plan)),
        file,
      ).toContainEqual(value.plan)
      compared++
    }
  }
  expect(compared).toBeGreaterThan(0)
})

test.each(
  Object.entries({
    "an alias": `import { tx as saga } from "txgen"; export const f = saga("f", { version: 2 }).step(a)`,
    "a namespace import": `import * as T from "txgen"; export const f = T.tx("f").optional(T.not(T.has("x")), a)`,
    "type syntax": `export const f = ((<any>tx("f")).step(a as any)! satisfies object).step(b)`,
    "a continued chain": `const start = tx("f").step(a); const more = start.step(b); export const f = more.step(a)`,
    "a variable assigned in a straight line": `let g = tx("f"); g = g.step(a); g = g.step(b); export const f = g`,
    "a factory": `function make({ name, tries = 2 }, ...rest) { const x = action(\`\${name}!\`, { run, retry: { attempts: tries * 2 } })
    if (rest.length === 0) return tx().step(x)
    return tx(name).step(x).concurrent(...rest) }
    export const f = make({ name: "f" }, a, b)`,
    "a switch": `const pick = (k) => { switch (k) { case 1: return a; case 2: break; default: return b } return c }
    export const f = tx("f").step(pick(1)).step(pick(2)).step(pick(3))`,
    "recursion that ends": `const nest = (n) => (t) => n === 0 ? t.step(a) : t.procedure(nest(n - 1)); export const f = nest(4)(tx("f"))`,
    "a class": `class Base { protected limit; constructor(readonly service: string, s) { this.limit = s + " seconds" } release() {} }
    class Shop extends Base { static tries = 3; #hold = action("hold", { run, service: this.service, undo: this.release.bind(this), timeout: this.limit })
      constructor() { super("shop", 5) }
      get pay() { return action("pay", { run, retry: { attempts: Shop.tries } }) }
      flow() { return tx("f").step(this.#hold).pivot(this.pay) } }
    export const f = new Shop().flow()`,
    "spreads, shorthand and constants": `enum S { Bank = "bank" } namespace N { export const timeout = 60 * 1_000 }
    const { timeout } = N, shared = Object.freeze({ service: S.Bank, timeout: 1, retry: { attempts: Infinity } })
    export const f = tx("f").step(action("x", { ...shared, run() {}, timeout, undo: b, errors: [...[TypeError], Conflict] }))`,
    "a mapped list": `export const f = tx("f").concurrent(...["eu", "us"].map((r, i) => action(r + i, { run })))`,
    "a shadowed name": `export const f = ((a) => tx("f").step(a))(b).procedure((tx) => tx.step(a))`,
    "Effect durations and dates": `import * as D from "effect/Duration"; export const f = tx("f").sleep(D.seconds(1.5)).sleep(new Date(0))`,
    "a long chain": `export const f = tx("f")${".step(a)".repeat(300)}`,
  }),
)("%s gives the builder's plan", (_style, code) => {
  const { flows, warnings } = readFlows([project({ "f.ts": HEADER + code })])
  expect(warnings).toEqual([])
  expect(flows.map(({ plan }) => plan)).toStrictEqual([execute(HEADER + code, { "effect/Duration": Duration }).f!.plan])
})

const ACTION = `import { action } from "txgen"\nconst x = action("x", { run() {} })\n`
const USE = `\nimport { tx } from "txgen"\nexport const f = tx("f").step(x)`

test.each(
  Object.entries<Record<string, string>>({
    "barrels, with a cycle": {
      "f.ts": `import { x } from "./lib"${USE}`,
      "lib/index.ts": `export * from "./other.js"\nexport * from "./inner.js"`,
      "lib/other.ts": `export * from "./index.js"\nconst x = 1`,
      "lib/inner.ts": `export { default as x } from "./x"`,
      "lib/x.ts": `${ACTION}export default x`,
    },
    "txgen behind a barrel": {
      "f.ts": `import { tx, all } from "./lib.js"\nexport const f = tx("f").step(all.x)`,
      "lib.ts": `export * from "txgen"\nexport * as all from "./x.js"`,
      "x.ts": `${ACTION}export { x }`,
    },
    "paths in an extended tsconfig": {
      "src/f.ts": `import { x } from "@/x"${USE}`,
      "src/x.ts": `${ACTION}export { x }`,
      "tsconfig.json": `\uFEFF{ "extends": "./base.json", /* comment */ }`,
      "base.json": `{ "compilerOptions": { "baseUrl": ".", "paths": { "@/*": ["src/*"] } } }`,
    },
    "JavaScript beside its declarations": {
      "f.mjs": `import { x } from "./x.js"${USE}`,
      "x.js": `${ACTION}export { x }`,
      "x.d.ts": `export declare const x: unknown`,
    },
    CommonJS: {
      "f.js": `const { tx } = require("txgen")\nconst lib = require("./x")\nmodule.exports = { f: tx("f").step(lib.x) }`,
      "x.js": `exports.x = require("txgen").action(require("./names.json").x, { run() {} })`,
      "names.json": `{ "x": "x" }`,
    },
    "a BOM and CRLF": { "f.ts": `\uFEFF${ACTION}${USE}`.replaceAll("\n", "\r\n") },
    "a default export": { "f.ts": ACTION + USE.replace("const f =", "default") },
    "a re-export": { "index.ts": `export * from "./f.js"\nexport { f as g } from "./f.js"`, "f.ts": ACTION + USE },
  }),
)("a flow is found through %s", (_style, files) => {
  const { flows, warnings } = readFlows([project(files)])
  expect(warnings).toEqual([])
  expect(flows.map(({ plan }) => plan)).toStrictEqual([execute(ACTION + USE).f!.plan])
})

test("each flow is listed once, in source order, wherever it is held", () => {
  const file = project({
    "f.ts": `${HEADER}const piece = tx().step(a)
const stage = tx("whole").step(piece)
export const whole = stage.step(tx("inline").step(b))
export const live = whole.provide(Db, db)
export function make() { const start = tx().step(a); return start.step(b) }
export class Shop { pay = action("pay", { run }); flow = tx("held").step(this.pay) }
await tx("direct").step(c).run()
export const helper = (t) => t.step(a)
"text".match(/x/).repeat(2)
throw new Error("This file must not be run")`,
  })
  const { flows, warnings } = readFlows([file, file])
  expect(flows.map(({ name, location }) => `${name}:${location.line}`)).toEqual([
    "piece:3",
    "whole:5",
    "make:7",
    "held:8",
    "direct:9",
  ])
  expect(warnings).toEqual([])
})

test("a file that is missing or has a syntax error is refused, with its place", () => {
  const file = project({ "f.ts": "const a = 1\nconst b = )" })
  expect(() => readFlows([file])).toThrow(`${file}:2:11: Expression expected.`)
  expect(() => readFlows([`${file}x`])).toThrow(Refusal)
})

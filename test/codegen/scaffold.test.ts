import { join, relative } from "node:path"
import * as fc from "fast-check"
import ts from "typescript-5"
import { expect, test } from "vitest"
import { Refusal } from "../../codegen/results.js"
import { scaffold, type ScaffoldRequest } from "../../codegen/scaffold/index.js"
import { renderFile } from "../../codegen/write/declarations.js"
import { parseFields } from "../../codegen/write/fields.js"
import { styleOf } from "../../codegen/write/style.js"
import {
  compileErrors,
  expectFormatted,
  folderWith,
  install,
  node,
  prettierConfigs,
  write,
} from "./scaffold-support.js"

const esm = { "package.json": { type: "module" } }
const types = [
  "Map<string,number[]>",
  "[a:string,b?:number,...rest:boolean[]]",
  "{a:1,b?:{c:'x'};readonly [k:string]:unknown}",
  "(a:string,b?:number)=>Promise<void>",
  `'a,b'|"it's"|'say "hi"'|'*/'|-1|2n|null`,
  "`id-${string},${1|2}`",
  "readonly (string|(()=>void))[]",
  "((string))",
  "keyof typeof Math",
  "{[K in 'a'|'b' as `x${K}`]-?:K}",
  "string extends infer U?U[]:never",
  "new(...args:never[])=>object",
  "<T extends object>(x:T|null)=>x is T",
  "{at(index:number):string,get size():number}",
  "import('node:fs').Stats['size']",
  "'pending'|'approved'|'rejected'|'cancelled'|'refunded'|'disputed'|'chargedBack'|'writtenOff'",
  "Array<{sku:string,quantity:number,unitPriceInCents:number,discountInCents?:number,note:string}>",
  "Record<string,{sku:string,quantity:number,unitPriceInCents:number,discountInCents?:number}>",
  "{street:string,city:string,postalCode:string,country:string,apartmentNumber?:string}|null",
  "string&{readonly brand:'Id'}",
]
const everyType = `${types.map((type, index) => `k${index}:${type}`).join(",")},größe:number,'x-y'?:string`
const names = ["pay", "reserveStock", "reserveStockInTheWarehouse", "reserveStockInTheNearestOpenWarehouse"]

async function one(cwd: string, request: Partial<ScaffoldRequest>) {
  const { changes } = await scaffold({ kind: "action", name: "reserve", cwd, ...request })
  return changes[0]!
}

function everyKind(cwd: string, needs: string, name = "some") {
  const style = styleOf(cwd)
  const fields = { needs: parseFields(needs, "needs"), gives: parseFields(needs && "id:string", "gives") }
  return (["action", "pivot", "spec", "event", "flow"] as const).flatMap((kind) =>
    [false, true].map((effect) => ({
      path: join(cwd, `${name}-${kind}${effect ? "-effect" : ""}${style.extension}`),
      kind: "create" as const,
      content: renderFile({ kind, name, effect, ...fields }, style),
    })),
  )
}

test.each(prettierConfigs)("what is written passes Prettier under %j", async (config) => {
  for (const source of ["a.ts", "a.js"]) {
    const cwd = folderWith({ ...esm, ".prettierrc": config, [source]: "" })
    await expectFormatted(await one(cwd, { needs: everyType }))
    for (const name of names) {
      for (const change of [...everyKind(cwd, "sku:string", name), ...everyKind(cwd, "", name)])
        await expectFormatted(change)
      write([await one(cwd, { kind: "flow", name })])
      await expectFormatted(await one(cwd, { kind: "test", name }))
    }
  }
})

test.each(["ts", "js"])(
  "every kind compiles as .%s under strict, and what it gives flows into the chain",
  async (extension) => {
    const cwd = folderWith({ ...esm, [`a.${extension}`]: "" })
    write([...everyKind(cwd, everyType, "rich"), ...everyKind(cwd, "", "bare"), ...everyKind(cwd, "sku:string")])
    write([await one(cwd, { kind: "flow", name: "order", needs: "sku:string" })])
    write([await one(cwd, { kind: "test", name: "order" })])
    const chains = ["", "-effect"].map((suffix) => ({
      path: join(cwd, `chain${suffix}.ts`),
      content: `import { tx, type ContextOf } from "txgen"
      ${["action", "pivot", "spec", "event", "flow"].map((kind) => `import { some as ${kind} } from "./some-${kind}${suffix}.js"`).join("\n")}
      const start = tx<{ sku: string }>()
      export const all = [start.step(action), start.pivot(pivot), start.wait(event), start.step(flow), start.optional(spec, action, action)] as const
      export const id = (ctx: ContextOf<(typeof all)[number]>): string => ctx.id
      // @ts-expect-error
      export const wrong = (ctx: ContextOf<(typeof all)[number]>): number => ctx.id
      // @ts-expect-error
      tx<{ sku: number }>().step(action)`,
    }))
    write(chains)
    install(cwd, { allowJs: true, checkJs: true })
    expect(compileErrors(cwd)).toEqual([])
  },
)

test("no unfilled body lets a run commit", () => {
  const cwd = folderWith({
    ...esm,
    "main.ts": `import { tx } from "txgen"
      for (const file of ["action", "pivot", "spec", "flow"]) for (const suffix of ["", "-effect"]) {
        const { some } = await import("./some-" + file + suffix + ".js")
        const flow = file === "spec" ? tx().optional(some, (t) => t) : file === "pivot" ? tx().pivot(some) : tx().step(some)
        const outcome = await flow.safeRun({})
        console.log(outcome.status, outcome.error.message)
      }`,
  })
  write(everyKind(cwd, ""))
  install(cwd)
  expect(node(cwd, "--import", "tsx", "main.ts").output).toMatch(/^((stuck|rolledBack) .*not implemented.*\n){8}$/)
})

test.each(["reserve-stock", "reserve_stock", "RESERVE_STOCK", "ReserveStock", " Reserve  stock ", "reserveStock"])(
  "the name %j is understood",
  async (name) => {
    const cwd = folderWith()
    const { path, content } = await one(cwd, { name })
    expect(relative(cwd, path)).toBe("reserve-stock.ts")
    expect(content).toContain('export const reserveStock = action("reserveStock", {')
  },
)

test.each<[Partial<ScaffoldRequest>, RegExp]>([
  [{ name: "../up" }, /leave the folder/],
  [{ name: "a\\b" }, /leave the folder/],
  [{ name: "" }, /starts with a letter/],
  [{ name: "2fast" }, /starts with a letter/],
  [{ name: 'a"b' }, /letters and digits/],
  [{ name: "Delete" }, /reserved/],
  [{ name: "a".repeat(300) }, /longer than/],
  [{ name: "action" }, /itself uses/],
  [{ name: "tx", kind: "flow" }, /itself uses/],
  [{ kind: "spec", gives: "a:1" }, /leave out --gives/],
  [{ kind: "test" }, /scaffold flow reserve/],
  [{ dir: "package.json/deeper" }, /not a folder/],
  [{ needs: "a" }, /--needs: expected ":" and the type of a/],
  [{ gives: "a:" }, /--gives: expected a type/],
  [{ needs: "a:“x”" }, /expected an identifier/],
  [{ needs: "a:1,,b:2" }, /expected a key/],
  [{ needs: "a:1,'a':2" }, /listed twice/],
  [{ needs: "a:Map<string,b:1" }, /expected "," or ">"/],
  [{ needs: "a:'open" }, /expected a type/],
  [{ needs: "a:string b:number" }, /expected ","/],
  [{ needs: "a:1}; console.log(1); type B={b:1" }, /expected ","/],
  [{ needs: "a:1 // note" }, /expected ","/],
  [{ needs: "a:`${console.log(1)}`" }, /expected "}"/],
  [{ needs: `a:${"(".repeat(5000)}1` }, /nest at most/],
])("bad request %# is refused with the reason", async (request, reason) => {
  const refused = one(folderWith(esm), request)
  await expect(refused).rejects.toThrow(Refusal)
  await expect(refused).rejects.toThrow(reason)
})

test("whatever list is accepted stays inside its type", () => {
  const style = styleOf(folderWith())
  const pieces = [
    ..."{}[]()<>,;:?|&'\"`\\\n.".split(""),
    "a",
    "b:",
    "=>",
    "${",
    "/*",
    "*/",
    "//",
    "1",
    " extends ",
    "keyof ",
  ]
  const edit = fc.tuple(
    fc.constantFrom(...types),
    fc.nat(60),
    fc.nat(3),
    fc.array(fc.constantFrom(...pieces), { maxLength: 3 }),
  )
  let accepted = 0
  const property = fc.property(edit, ([type, at, removed, added]) => {
    let content
    try {
      const needs = parseFields(`a:${type.slice(0, at)}${added.join("")}${type.slice(at + removed)}`, "list")
      content = renderFile({ kind: "spec", name: "ok", needs, gives: [] }, style)
    } catch (error) {
      if (error instanceof Refusal) return
      throw error
    }
    accepted++
    const file = ts.createSourceFile("a.ts", content, ts.ScriptTarget.Latest)
    expect(Reflect.get(file, "parseDiagnostics"), content).toHaveLength(0)
    expect(file.statements, content).toHaveLength(3)
  })
  fc.assert(property, { seed: 3, numRuns: 4000 })
  expect(accepted).toBeGreaterThan(400)
})

test("a type of the user's is not hidden by the file's own", async () => {
  const { content } = await one(folderWith(), { needs: "a:Needs" })
  expect(content).toContain("type OwnNeeds = {\n  a: Needs;")
})

test("a test finds its flow, and follows the project's runner and test folder", async () => {
  const cwd = folderWith({
    "package.json": { scripts: { test: "node --import tsx --test" } },
    "src/orders/flows.ts": "export const placeOrder = 1",
    "src/index.ts": 'export { placeOrder } from "./orders/flows"',
    "test/other.test.ts": "",
  })
  const { path, content } = await one(cwd, { kind: "test", name: "place order" })
  expect(relative(cwd, path)).toBe(join("test", "place-order.test.ts"))
  expect(content).toContain('import { test } from "node:test"')
  expect(content).toContain('import { placeOrder } from "../src/orders/flows"')
})

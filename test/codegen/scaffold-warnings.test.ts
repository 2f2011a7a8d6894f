import { symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { scaffold } from "../../codegen/scaffold/index.js"
import { compileErrors, folderWith, install, node, root, write } from "./scaffold-support.js"

const flow = 'import { tx } from "txgen"\nexport const trip = tx("trip").step(book)\n'
const esm = { "package.json": { type: "module" } }

test.each(["init", "scaffold action pay", "stubs src/trip.ts"])("%s says what to set under commonjs", (command) => {
  const cwd = folderWith({
    "package.json": { name: "shop", dependencies: { txgen: "*" } },
    "tsconfig.json": { compilerOptions: { module: "commonjs" } },
    "src/trip.ts": flow,
    "node_modules/txgen/package.json": { name: "txgen", type: "module", exports: "./src/index.ts" },
  })
  symlinkSync(join(root, "src"), join(cwd, "node_modules/txgen/src"), "junction")
  const { status, output } = node(
    cwd,
    join(root, "node_modules/tsx/dist/cli.mjs"),
    join(root, "bin/txgen.ts"),
    ...command.split(" "),
  )
  expect(output.match(/Set "module": "nodenext"/g)).toHaveLength(1)
  expect(status).toBe(0)
})

test.each([
  ["node --test", "tsx --test src/trip.test.ts"],
  ["node --import tsx --test", "tsx --test src/trip.test.ts"],
  ["tsx --test test/*.ts", "tsx --test src/trip.test.ts"],
  ["jest", "vitest run src/trip.test.ts"],
  ["tsx --test src/*.test.ts", undefined],
  ["tsc && node --test dist", undefined],
  ["vitest run", undefined],
])("under the script %j, a test comes with the fix %j", async (script, fix) => {
  const cwd = folderWith({
    "package.json": { scripts: { test: script } },
    "tsconfig.json": { compilerOptions: { module: "nodenext" } },
    "src/trip.ts": flow,
  })
  const { warnings } = await scaffold({ kind: "test", name: "trip", cwd })
  expect(warnings.map((warning) => /Add "(.*?)"/.exec(warning)?.[1])).toEqual(fix ? [fix] : [])
})

test.each([
  ['= action("pay", {})', "an action"],
  [': Spec<{ f: () => void }> =\n  spec("pay", () => true)', "a spec"],
  ['= event<{ id: string }>("pay")', "an event"],
])("a test of what is no flow is refused: %j", async (value, kind) => {
  const cwd = folderWith({ ...esm, "src/pay.ts": `export const pay ${value}` })
  await expect(scaffold({ kind: "test", name: "pay", cwd })).rejects.toThrow(`is ${kind}`)
})

test.each([
  ["ts", "export interface Order { id: string }"],
  ["js", "/** @typedef {{ id: string }} Order */\nexport {}"],
])("a type that one .%s file exports is imported", async (extension, text) => {
  const cwd = folderWith({
    ...esm,
    [`src/model/order.${extension}`]: text,
    [`src/index.${extension}`]: 'export * from "./model/order.js"',
  })
  const { changes, warnings } = await scaffold({ kind: "action", name: "pay", needs: "o:Order[]", cwd })
  write(changes)
  install(cwd, { allowJs: true, checkJs: true })
  expect([...warnings, ...compileErrors(cwd)]).toEqual([])
})

test("only a type that is neither found once, global nor bound is warned of", async () => {
  const twice = "export type Twice = 1"
  const cwd = folderWith({ ...esm, "a.ts": twice, "b.ts": twice, "env.d.ts": "interface Ambient {}" })
  const needs = "a:Twice,b:Lost,c:Ambient,d:AbortSignal,e:<T>(x:T)=>{[K in 'Word']:K},f:1 extends infer U?U:never"
  const { warnings } = await scaffold({ kind: "action", name: "pay", needs, cwd })
  expect(warnings).toEqual([expect.stringMatching(/^Several.*"Twice"/), expect.stringMatching(/^No file.*"Lost"/)])
})

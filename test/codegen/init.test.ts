import { spawnSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { join, relative } from "node:path"
import { expect, test } from "vitest"
import { init } from "../../codegen/init/index.js"
import {
  compileErrors,
  expectFormatted,
  folderWith,
  install,
  node,
  prettierConfigs,
  root,
  write,
} from "./scaffold-support.js"

async function initialised(files: Record<string, string | object>) {
  const cwd = folderWith(files)
  const { changes, next } = await init({ cwd })
  write(changes)
  expect(await init({ cwd }), "a second run").toMatchObject({ changes: [], next: [] })
  const text = readFileSync(join(cwd, "package.json"), "utf8")
  const paths = changes.map(({ path }) => relative(cwd, path).replaceAll("\\", "/"))
  return { cwd, changes, next, text, paths, manifest: JSON.parse(text.trim()) }
}

const txgen = { dependencies: { txgen: "file:../txgen.tgz" } }

test("a folder where only txgen was installed becomes a project that compiles, runs and passes its test", async () => {
  const { cwd, manifest, next, paths } = await initialised({ "package.json": txgen })
  expect(manifest).toMatchObject({
    ...txgen,
    type: "module",
    scripts: { start: "tsx src/main.ts", test: "vitest run" },
  })
  expect(next).toEqual(["npm install", "npm start", "npm test"])
  expect(paths.filter((path) => path.startsWith("vendor"))).toEqual([])
  install(cwd)
  expect(compileErrors(cwd)).toEqual([])
  expect(node(cwd, "--import", "tsx", "src/main.ts").output).toMatch(/committed[^]*rolledBack[^]*reserve undone/)
  const alias = { "txgen/testing": join(root, "src/testing/index.ts"), txgen: join(root, "src/index.ts") }
  const config = `export default ${JSON.stringify({ resolve: { alias } })}`
  write([{ path: join(cwd, "vitest.config.js"), content: config }])
  expect(node(cwd, join(root, "node_modules/vitest/vitest.mjs"), "run").output).toContain("3 passed")
})

test("without txgen as a dependency, the project gets its own copy, which has no script to run", async () => {
  const { cwd, manifest } = await initialised({})
  const archive = manifest.dependencies.txgen.replace("file:", "")
  expect(spawnSync("tar", ["-xf", archive], { cwd }).status).toBe(0)
  const read = (...path: string[]) => readFileSync(join(...path), "utf8")
  expect(read(cwd, "package/dist/src/index.js")).toBe(read(root, "dist/src/index.js"))
  expect(JSON.parse(read(cwd, "package/package.json"))).not.toHaveProperty("scripts")
})

test.each(prettierConfigs)("what is added passes Prettier under %j", async (config) => {
  for (const source of [{}, { "index.js": "" }]) {
    const { changes } = await initialised({ "package.json": txgen, ".prettierrc": config, ...source })
    const created = changes.filter(({ path }) => /\.m?[jt]s$|tsconfig/.test(path))
    expect(created.length).toBeGreaterThan(2)
    for (const change of created) await expectFormatted(change)
  }
})

test("an existing project keeps its layout, scripts, module type and versions", async () => {
  const lines = [
    "\uFEFF{",
    '\t"files": ["a", "b"],',
    '\t"scripts": {',
    '\t\t"start": "node lib/app.js",',
    '\t\t"test": "jest"',
    "\t},",
    '\t"dependencies": {',
    '\t\t"txgen": "file:x.tgz"',
    "\t}",
    "}",
  ]
  const { text, paths, next } = await initialised({ "package.json": lines.join("\r\n"), "lib/app.js": "exports.a = 1" })
  const added = ['\t\t"test": "jest",', '\t\t"start:saga": "node lib/sagas/main.mjs"']
  const expected = lines.toSpliced(7, 0, '\t\t"effect": "x",').toSpliced(4, 1, ...added)
  expect(text.replace(/(?<="effect": ")[\d.]+/, "x")).toBe(expected.join("\r\n"))
  expect(paths).toEqual(["package.json", "lib/sagas/place-order.mjs", "lib/sagas/main.mjs"])
  expect(next).toEqual(["npm install", "npm run start:saga"])
})

test.each([
  ["nodenext", "src/sagas/main.ts"],
  ["commonjs", "src/sagas/main.mjs"],
])("a project compiled as %s gets %s", async (module, path) => {
  const files = { "package.json": txgen, "tsconfig.json": { compilerOptions: { module } }, "src/app.ts": "" }
  const { paths, manifest } = await initialised(files)
  expect(paths).toContain(path)
  expect(manifest).not.toHaveProperty("type")
})

test("a project that already has flows gets no sample", async () => {
  const { paths } = await initialised({ "package.json": txgen, "flow.ts": 'import { tx } from "txgen"' })
  expect(paths).toEqual(["package.json"])
})

test("the name of a new folder stays text in the commands to run", async () => {
  const { next } = await init({ cwd: folderWith(), dir: "ana's $shop" })
  expect(next[0]).toBe(String.raw`cd 'ana'\''s $shop'`)
})

test.each([
  ["{", /Cannot read .*package\.json/],
  ["[]", /JSON objects/],
  ['{ "scripts": "x" }', /JSON objects/],
  ['{ "dependencies": { "effect": "^3.1.0" } }', /needs Effect 4/],
])("the manifest %s is refused", async (text, reason) => {
  await expect(init({ cwd: folderWith({ "package.json": text }) })).rejects.toThrow(reason)
})

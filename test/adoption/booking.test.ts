import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { build, type BuildOptions } from "esbuild"
import { chromium } from "playwright-core"
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest"
import { install, pack, root, run } from "../support/package.js"
import { CHROMIUM_FLAGS, chromiumPath } from "../ui/support.js"

const folder = fs.mkdtempSync(join(tmpdir(), "txgen-booking-"))
const app = join(folder, "app")
const expected = fs.readFileSync(join(import.meta.dirname, "app/expected.txt"), "utf8")
const node = (...args: string[]) => run(app, process.execPath, ...args)

beforeAll(() => {
  install(pack(folder), app)
  fs.cpSync(join(import.meta.dirname, "app"), app, { recursive: true })
}, 180_000)

afterAll(() => fs.rmSync(folder, { recursive: true, force: true }))

async function minified(file: string, options: BuildOptions) {
  const entryPoints = [join(app, file)]
  const { outputFiles, warnings } = await build({ entryPoints, bundle: true, minify: true, ...options, write: false })
  expect(warnings).toEqual([])
  return outputFiles[0]!.text
}

test.each(["in-memory.js", "service.js", "required.cjs"])("%s books with no optional package", (file) => {
  expect(node(file)).toBe(expected)
})

test("the Effect program compiles, and books", () => {
  const flags = "--strict --skipLibCheck --module nodenext --target es2023 --types node --outDir built".split(" ")
  node(join(root, "node_modules/typescript/bin/tsc"), ...flags, "layers.ts")
  expect(node("built/layers.js")).toBe(expected)
})

test.each([
  ["service.js", "esm"],
  ["service.js", "cjs"],
  ["required.cjs", "cjs"],
  ["layers.ts", "esm"],
] as const)("%s books when it is bundled as %s and minified", async (file, format) => {
  // Outside the app, where no package can be found.
  const bundle = join(folder, format === "esm" ? "bundle.mjs" : "bundle.cjs")
  fs.writeFileSync(bundle, await minified(file, { platform: "node", format }))
  expect(node(bundle)).toBe(expected)
})

test.skipIf(!chromiumPath)("the core books in a browser", async () => {
  const content = await minified("in-memory.js", { platform: "browser", format: "esm" })
  const browser = await chromium.launch({ executablePath: chromiumPath!, args: CHROMIUM_FLAGS })
  onTestFinished(() => browser.close())
  // A blank page is no secure context, and so lacks `crypto.randomUUID`, like any page served over plain HTTP.
  const page = await browser.newPage()
  let printed = ""
  page.on("console", (message) => (printed += `${message.text()}\n`))
  page.on("pageerror", (error) => (printed += `${error.stack}\n`))
  await page.addScriptTag({ content, type: "module" })
  await vi.waitFor(() => expect(printed).toBe(expected), 30_000)
})

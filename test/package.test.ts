import { spawn } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest"
import { install, link, manifest, pack, root, run } from "./support/package.js"

let folder: string
let app: string
let packed: string[]

beforeAll(() => {
  folder = fs.mkdtempSync(join(tmpdir(), "txgen-package-"))
  app = join(folder, "app")
  const tarball = pack(folder)
  packed = run(folder, "tar", "-tzf", tarball)
    .trim()
    .replaceAll(/^package\//gm, "")
    .split("\n")

  install(tarball, app)
  fs.writeFileSync(join(app, "package.json"), JSON.stringify({ type: "module" }))
  fs.cpSync(join(root, "examples"), join(app, "examples"), { recursive: true })
}, 180_000)

afterAll(() => fs.rmSync(folder, { recursive: true, force: true }))

test("the tarball holds a fresh build, the licence and the README, and nothing else", () => {
  expect(packed.filter((file) => !/^dist\/(src|codegen|bin|chunks)\//.test(file)).toSorted()).toEqual([
    "LICENSE",
    "README.md",
    "package.json",
  ])
})

test.each(Object.keys(manifest.exports).filter((entry) => entry !== "./package.json"))(
  "the entry point %s has its types, and imports with plain Node",
  (entry) => {
    expect(packed).toContain(manifest.exports[entry].types.slice("./".length))
    const script = `console.log(Object.keys(await import("txgen${entry.slice(1)}")).length)`
    expect(Number(run(app, process.execPath, "--input-type=module", "--eval", script))).toBeGreaterThan(0)
  },
)

test.each(["typescript", "typescript-5"])("the order example, built by %s against the tarball, runs", (compiler) => {
  const tsc = join(root, "node_modules", compiler, "bin/tsc")
  const flags = `--strict --skipLibCheck --declaration --module nodenext --target es2023 --types node`.split(" ")
  run(app, process.execPath, tsc, ...flags, "--rootDir", "examples", "--outDir", compiler, "examples/order/main.ts")
  const output = run(app, process.execPath, `${compiler}/order/main.js`)
  expect(new Set(output.match(/(?<=outcome +)\w+/g))).toEqual(new Set(["committed", "rolledBack", "stuck"]))
})

test("the dashboard's page is in the tarball, and needs no bundler", async () => {
  link("node_modules/libsql", app)
  const script = `await (await (await import("txgen/sqlite")).sqlite("runs.db").open({ create: true })).close()`
  run(app, process.execPath, "--input-type=module", "--eval", script)
  const args = [join("node_modules/txgen", manifest.bin.txgen), "ui", "--store", "runs.db", "--port", "0"]
  const child = spawn(process.execPath, args, { cwd: app, stdio: ["ignore", "pipe", "inherit"] })
  onTestFinished(() => void child.kill("SIGKILL"))
  const [url] = /http:\S+/.exec(String(await once(child.stdout, "data")))!
  expect(await (await fetch(url)).text()).toContain("This run is stuck")
})

test("all entry points share one copy of each class", () => {
  const script = `console.log((await import("txgen")).Closed === (await import("txgen/engine")).Closed)`
  expect(run(app, process.execPath, "--input-type=module", "--eval", script).trim()).toBe("true")
})

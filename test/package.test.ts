import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, beforeAll, expect, test } from "vitest"

const root = join(import.meta.dirname, "..")
const manifest = JSON.parse(fs.readFileSync(join(root, "package.json"), "utf8"))
let folder: string
let app: string
let packed: string[]

function run(cwd: string, command: string, ...args: string[]) {
  const { status, stdout, stderr, error } = spawnSync(command, args, { cwd, encoding: "utf8" })
  if (status !== 0) throw new Error(`${command} ${args.join(" ")} failed:\n${stdout}${stderr}`, { cause: error })
  return stdout
}

function link(name: string, into: string) {
  fs.mkdirSync(join(into, name, ".."), { recursive: true })
  fs.symlinkSync(join(root, name), join(into, name), "junction")
}

/** Packs a copy of the checkout, so that the checkout's own dist is neither read nor written. */
function pack() {
  const copy = join(folder, "checkout")
  const skipped = /(^|[\\/])(node_modules|dist|env|\.git)$/
  fs.cpSync(root, copy, { recursive: true, filter: (path) => !skipped.test(path.slice(root.length)) })
  link("node_modules", copy)
  fs.mkdirSync(join(copy, "dist"))
  fs.writeFileSync(join(copy, "dist/stale.js"), "")
  run(copy, "npm", "pack", "--offline", "--pack-destination", folder)
  return join(folder, `txgen-${manifest.version}.tgz`)
}

beforeAll(() => {
  folder = fs.mkdtempSync(join(tmpdir(), "txgen-package-"))
  app = join(folder, "app")
  const tarball = pack()
  packed = run(folder, "tar", "-tzf", tarball)
    .trim()
    .replaceAll(/^package\//gm, "")
    .split("\n")

  // The app gets only what the manifest asks for, so an import of a development dependency fails.
  const installed = join(app, "node_modules/txgen")
  fs.mkdirSync(installed, { recursive: true })
  run(installed, "tar", "-xzf", tarball, "--strip-components=1")
  const needed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })
  for (const name of [...needed, "@types/node"]) link(`node_modules/${name}`, app)
  fs.writeFileSync(join(app, "package.json"), JSON.stringify({ type: "module" }))
  fs.cpSync(join(root, "examples/order"), join(app, "order"), { recursive: true })
}, 180_000)

afterAll(() => fs.rmSync(folder, { recursive: true, force: true }))

test("the tarball holds a fresh build, the licence and the README, and nothing else", () => {
  expect(packed.filter((file) => !/^dist\/(src|codegen|bin)\//.test(file)).toSorted()).toEqual([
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
  run(app, process.execPath, tsc, ...flags, "--rootDir", "order", "--outDir", compiler, "order/main.ts")
  const output = run(app, process.execPath, `${compiler}/main.js`)
  expect(new Set(output.match(/(?<=outcome +)\w+/g))).toEqual(new Set(["committed", "rolledBack", "stuck"]))
})

import { spawnSync } from "node:child_process"
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { afterAll, beforeAll, expect, test } from "vitest"

const root = join(import.meta.dirname, "..")
const fence = /^( *)```(?:ts|typescript)\b(.*)\n([\s\S]*?)^\1```$/gm

/** Code keeps the line numbers that it has in its page, so that an error points into the page. */
function samplesOf(page: string) {
  const text = readFileSync(join(root, page), "utf8").replaceAll("\r\n", "\n")
  const samples: { file: string; title: string; code: string }[] = []
  for (const { index, 2: note, 3: code } of text.matchAll(fence)) {
    const line = text.slice(0, index).split("\n").length
    const title = `${page}:${line}`
    if (note === "") samples.push({ file: `${page}.${line}.ts`, title, code: "" })
    else if (note !== " continued") throw new Error(`${title}: a block is marked "ts" or "ts continued"`)
    const sample = samples.at(-1)
    if (!sample) throw new Error(`${title}: there is no block before this one to continue`)
    sample.code += "\n".repeat(line + 1 - sample.code.split("\n").length) + code
  }
  return samples
}

const pages = readdirSync(join(root, "docs")).filter((name) => name.endsWith(".md"))
const samples = ["README.md", ...pages.map((name) => `docs/${name}`)].flatMap(samplesOf)
let folder: string

function node(...args: string[]) {
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd: folder,
    encoding: "utf8",
    timeout: 55_000,
  })
  return { status, output: stdout + stderr }
}

beforeAll(() => {
  folder = mkdtempSync(join(tmpdir(), "txgen-docs-"))
  symlinkSync(join(root, "node_modules"), join(folder, "node_modules"), "junction")
  writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module" }))
  const config = { extends: join(root, "tsconfig.json"), include: ["**/*.ts"] }
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config))
  for (const { file, code } of samples) {
    mkdirSync(dirname(join(folder, file)), { recursive: true })
    writeFileSync(join(folder, file), code)
  }
})

afterAll(() => rmSync(folder, { recursive: true, force: true }))

test("the README shows a flow", () => {
  expect(samplesOf("README.md")[0]?.code).toContain('from "txgen"')
})

test("every sample compiles as a strict module", () => {
  expect(node(join(root, "node_modules/typescript/bin/tsc"), "--project", ".")).toEqual({ status: 0, output: "" })
})

test.each(samples.map(({ title, file }) => [title, file]))("the sample at %s runs to its end", (_title, file) => {
  const { status, output } = node("--import", "tsx", file)
  expect(status, output).toBe(0)
})

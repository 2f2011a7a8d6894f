import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import * as prettier from "prettier"
import { expect, onTestFinished } from "vitest"
import type { FileChange } from "../../codegen/results.js"

export const root = join(import.meta.dirname, "../..")

export function write(changes: readonly Pick<FileChange, "path" | "content">[]) {
  for (const { path, content } of changes) {
    fs.mkdirSync(dirname(path), { recursive: true })
    fs.writeFileSync(path, content)
  }
}

/** A folder with these files, for the length of one test. An object is written as JSON. */
export function folderWith(files: Record<string, string | object> = {}) {
  const folder = fs.mkdtempSync(join(tmpdir(), "txgen-write-"))
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }))
  for (const [name, value] of Object.entries(files)) {
    write([{ path: join(folder, name), content: typeof value === "string" ? value : JSON.stringify(value, null, 2) }])
  }
  return folder
}

export function node(cwd: string, ...args: string[]) {
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, encoding: "utf8" })
  return { status, output: stdout + stderr }
}

/** Gives the folder the checkout's packages, with txgen's source as `txgen`. */
export function install(folder: string, compilerOptions = {}) {
  fs.symlinkSync(join(root, "node_modules"), join(folder, "node_modules"), "junction")
  const config = { extends: join(root, "tsconfig.json"), compilerOptions, include: ["."], exclude: ["node_modules"] }
  fs.writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config))
}

export function compileErrors(folder: string) {
  const { output } = node(
    folder,
    join(root, "node_modules/typescript/bin/tsc"),
    "--noUnusedLocals",
    "--noUnusedParameters",
  )
  // The checkout's own source is not held to the flags about unused names.
  return output
    .split("\n")
    .filter((line) => line.includes("error") && !(line.startsWith("..") && line.includes("never")))
}

export async function expectFormatted({ path, content }: FileChange) {
  const options = await prettier.resolveConfig(path, { editorconfig: true, useCache: false })
  expect.soft(content).toBe(await prettier.format(content, { ...options, filepath: path }))
}

export const prettierConfigs = [
  {},
  { semi: false, printWidth: 120 },
  { singleQuote: true, tabWidth: 4, trailingComma: "none", printWidth: 100 },
  { useTabs: true, endOfLine: "crlf", trailingComma: "es5", bracketSpacing: false, arrowParens: "avoid" },
  { printWidth: 60, semi: false, quoteProps: "consistent" },
]

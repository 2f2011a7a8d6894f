import { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { dirname, join } from "node:path"

/** The folder of the built package. */
export const root = dirname(createRequire(import.meta.url).resolve("txgen/package.json"))

export const bin = join(root, "dist/bin/txgen.js")

/** Makes a folder a project of ES modules that has txgen installed. */
export function makeProject(folder: string, tsconfig: object): void {
  mkdirSync(join(folder, "node_modules"), { recursive: true })
  symlinkSync(root, join(folder, "node_modules/txgen"), "junction")
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }')
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(tsconfig))
}

import type { Source } from "./neighbours.js"
import { dependenciesOf, library, readText, reading, settingsOf, type Settings } from "./project.js"

/** The source files under `root`, each read when it is reached. */
export function* sourcesUnder(root: string, withDeclarations = false): Generator<Source> {
  const ignore = [
    "**/node_modules",
    ...(withDeclarations ? [] : ["**/*.d.ts"]),
    "dist",
    "build",
    "out",
    "coverage",
    "vendor",
  ]
  const paths = library("tinyglobby").globSync("**/*.{ts,mts,cts,tsx,js,mjs,cjs,jsx}", {
    cwd: root,
    absolute: true,
    ignore,
  })
  for (const path of paths.toSorted()) yield { path, text: reading(path, () => readText(path)) }
}

export type Runner = "vitest" | "node:test"

/** What runs a package's tests: `none` if nothing does yet, and `other` for a runner such as Jest. */
export function runnerOf(manifest: Settings): Runner | "other" | "none" {
  const { test = "" } = settingsOf(manifest.scripts)
  const script = typeof test === "string" ? test : ""
  const dependencies = dependenciesOf(manifest)
  if (/\b(node|tsx)\b.*\s--test\b/.test(script)) return "node:test"
  if ("vitest" in dependencies || /\bvitest\b/.test(script)) return "vitest"
  return lacksTestScript(manifest) && !("jest" in dependencies) ? "none" : "other"
}

/** The script that `npm init` writes only says that there is none. */
export function lacksTestScript(manifest: Settings): boolean {
  const { test } = settingsOf(manifest.scripts)
  return test === undefined || test === 'echo "Error: no test specified" && exit 1'
}

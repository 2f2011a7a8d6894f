import { dependenciesOf, type Settings, settingsOf } from "./project.js"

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

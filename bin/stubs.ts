import { dirname } from "node:path"
import { stubs } from "../codegen/stubs/index.js"
import { moduleWarningsAt } from "../codegen/write/modules.js"
import { apply } from "./changes.js"
import { say, shortPath, warn } from "./output.js"
import { sourcesOf } from "./sources.js"

/** Rejects with `Refusal` for bad input, and with `Failed` if it cannot write. Nothing has changed then. */
export async function runStubs(files: readonly string[], dryRun: boolean): Promise<void> {
  const { changes, warnings } = stubs(await sourcesOf(files))
  const folders = new Set(changes.filter(({ path }) => /\.[cm]?tsx?$/.test(path)).map(({ path }) => dirname(path)))
  warn([...new Set([...folders].flatMap(moduleWarningsAt)), ...warnings])
  if (changes.length === 0) return say("No stubs are missing.")
  if (!dryRun) return apply(changes)
  for (const { kind, path, content } of changes) {
    say(`would ${kind} ${shortPath(path)}`)
    if (kind === "create") say(`\n${content.replace(/\r/g, "").replace(/^(?=.)/gm, "    ")}`)
  }
}

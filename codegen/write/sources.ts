import type { Source } from "./neighbours.js"
import { library, readText, reading } from "./project.js"

/** The source files under `root`, each read when it is reached. Throws `Refusal` for one that cannot be. */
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

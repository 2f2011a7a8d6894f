// Writes dist. The JavaScript is bundled, because Node takes longer to find and link many small modules than to run them.
import { spawnSync } from "node:child_process"
import { readFileSync, rmSync } from "node:fs"
import { dirname, relative, resolve, sep } from "node:path"
import { build, type Plugin } from "esbuild"
import manifest from "./package.json" with { type: "json" }
import * as assets from "./src/ui/assets.js"

const LOADED_ALONE = ["", "builder", "runtime", "plan", "types", "diagram"]

const sourceOf = (built: string): string => built.replace(/^(\.\/)?dist\/(.+)\.js$/, "$2.ts")

const libraries = Object.values(manifest.exports).flatMap((entry) => (typeof entry === "string" ? [] : entry.default))

/** The dashboard's page is built now, so that the package needs neither esbuild nor Preact. */
const builtPage: Plugin = {
  name: "built page",
  setup: (bundler) =>
    bundler.onLoad({ filter: /[\\/]src[\\/]ui[\\/]assets\.ts$/ }, () => ({
      contents: JSON.stringify({ ...assets }),
      loader: "json",
    })),
}

/**
 * esbuild makes a chunk for each set of entry points that share code, which would cut the core into twenty. So a module
 * that uses a piece of the core is made to import all of it. The command's quick paths, outside src, keep their pieces.
 */
const wholeCore: Plugin = {
  name: "whole core",
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const [top, folder = ""] = relative(".", dirname(path)).split(sep)
      if (top !== "src" || LOADED_ALONE.includes(folder)) return undefined
      const source = readFileSync(path, "utf8")
      if (!/\.\.\/(builder|runtime)\//.test(source)) return undefined
      return { contents: `${source}\nimport ${JSON.stringify(resolve("src/builder/index.ts"))}`, loader: "ts" }
    }),
}

rmSync("dist", { recursive: true, force: true })

await build({
  // The command loads bin/scaffold with `require`, which esbuild does not follow.
  entryPoints: [...[...libraries, manifest.bin.txgen].map(sourceOf), "bin/scaffold.ts"],
  outbase: ".",
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  // All entry points share one copy of each class, and what is imported lazily stays so.
  splitting: true,
  packages: "external",
  platform: "node",
  format: "esm",
  target: "node20.20",
  // Or "sideEffects": false would drop the imports that `wholeCore` adds.
  ignoreAnnotations: true,
  plugins: [builtPage, wholeCore],
})

const tsc = ["node_modules/typescript/bin/tsc", "--project", "tsconfig.build.json", "--emitDeclarationOnly"]
process.exitCode = spawnSync(process.execPath, tsc, { stdio: "inherit" }).status ?? 1

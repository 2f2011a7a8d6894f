// From source, this bundles the page as it loads. `npm run build` replaces it in dist with what it gives.
import { readFileSync } from "node:fs"
import { createRequire } from "node:module"
import { dirname, join } from "node:path"
import { build } from "esbuild"

const preact = dirname(createRequire(import.meta.url).resolve("preact/package.json"))

const { outputFiles } = await build({
  entryPoints: [join(import.meta.dirname, "page/main.tsx"), join(import.meta.dirname, "page/style.css")],
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox126", "safari17.5"],
  banner: { js: `/* Includes Preact.\n\n${readFileSync(join(preact, "LICENSE"), "utf8").replaceAll("\r", "")}*/` },
  outdir: "page",
  write: false,
})

const textOf = (extension: string): string => outputFiles.find(({ path }) => path.endsWith(extension))!.text

export const script: string = textOf(".js")
export const style: string = textOf(".css")

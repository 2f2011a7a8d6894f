import { join } from "node:path"
import { editorconfigOf } from "./editorconfig.js"
import { defaultFormat, type Format } from "./format.js"
import { formatterOf } from "./formatters.js"
import type { FileCase } from "./names.js"
import { fileCaseIn, formatIn, importExtensionIn, neighboursOf, type Source } from "./neighbours.js"
import { dependenciesOf, library, nearest, packageOf, readSettings, reading, settingsOf } from "./project.js"
import type { Settings } from "./project.js"

/** How a project writes its code. */
export interface Style extends Format {
  readonly typescript: boolean
  /** Of a new file. It is `.mjs` where a `.js` file would be CommonJS. */
  readonly extension: ".ts" | ".js" | ".mjs"
  /** How an import of a `.ts` or `.js` file ends. */
  readonly importExtension: ".js" | ".ts" | ""
  readonly fileCase: FileCase
}

export function compilerOptionsOf(tsconfig: string): Settings {
  const own = readSettings(tsconfig)
  if (own.extends === undefined) return settingsOf(own.compilerOptions)
  try {
    return settingsOf(library("get-tsconfig").parseTsconfig(tsconfig).compilerOptions)
  } catch {
    // The base is often a package, which is missing until the project is installed.
    return settingsOf(own.compilerOptions)
  }
}

function importExtensionBy(tsconfig: string | undefined): Style["importExtension"] {
  if (tsconfig === undefined) return ".js"
  const options = compilerOptionsOf(tsconfig)
  if (options.allowImportingTsExtensions || options.rewriteRelativeImportExtensions) return ".ts"
  return /^(bundler|node|node10|commonjs|preserve)$/i.test(String(options.moduleResolution ?? options.module))
    ? ""
    : ".js"
}

function extensionOf(sources: readonly Source[], manifest: Settings, hasTsconfig: boolean): Style["extension"] {
  if (sources.length === 0 || sources.some(({ path }) => /tsx?$/.test(path))) return ".ts"
  if (hasTsconfig && "typescript" in dependenciesOf(manifest) && sources.length < 3) return ".ts"
  const imports = sources.some(({ path, text }) => /\.jsx?$/.test(path) && /^(import|export)\s/m.test(text))
  return manifest.type === "module" || imports ? ".js" : ".mjs"
}

/**
 * The style for a new file in `directory`, which need not exist. No code of the project is run. Throws `Refusal` for
 * settings that cannot be read.
 */
export function styleOf(directory: string): Style {
  const { root, manifest } = packageOf(directory)
  const sources = reading(directory, () => neighboursOf(directory, root))
  const tsconfig = nearest(directory, "tsconfig.json")
  const extension = extensionOf(sources, manifest, tsconfig !== undefined)
  const typescript = extension === ".ts"
  const file = join(directory, `new${extension}`)
  const formatter = formatterOf(directory, file)
  const usual = formatter?.defaults ?? {}
  return {
    ...defaultFormat,
    ...("lineEnding" in usual ? {} : formatIn(sources)),
    ...usual,
    ...editorconfigOf(directory, file),
    ...formatter?.settings,
    typescript,
    extension,
    importExtension: importExtensionIn(sources) ?? (typescript ? importExtensionBy(tsconfig) : ".js"),
    fileCase: fileCaseIn(sources) ?? "kebab",
  }
}

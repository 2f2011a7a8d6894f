import { readFileSync } from "node:fs"
import { basename, dirname, join, relative, sep } from "node:path"
import { kebabCase } from "change-case"
import { Refusal, type FileChange } from "../results.js"
import { moduleWarningsAt } from "../write/modules.js"
import type { Source } from "../write/neighbours.js"
import { kindOf, packageOf, parseJson, readText, reading, settingsOf, type Settings } from "../write/project.js"
import { sourcesUnder } from "../write/sources.js"
import { styleOf, type Style } from "../write/style.js"

/** What `init` finds in a folder. */
export interface Project {
  readonly root: string
  /** There is no code yet, nor any setting that says how code runs. */
  readonly fresh: boolean
  readonly usesTxgen: boolean
  readonly manifest: Settings
  /** The text of package.json as it is on disk. */
  readonly manifestText: string | undefined
  readonly warnings: readonly string[]
  readonly sampleFolder: string
  readonly sampleStyle: Style
}

function manifestIn(path: string): Settings {
  const value = reading(path, () => parseJson(readText(path)))
  const manifest = settingsOf(value)
  const sections = [manifest.scripts, manifest.dependencies, manifest.devDependencies].filter((s) => s !== undefined)
  if ([value, ...sections].some((part) => part !== settingsOf(part) || Array.isArray(part))) {
    throw new Refusal(`Cannot read ${path}: it, its scripts and its dependencies must be JSON objects.`)
  }
  return manifest
}

/** The folder that all the code is in. A file outside it could move the output of the project's build. */
function sourceFolderOf(root: string, sources: readonly Source[]): string {
  if (kindOf(join(root, "src")) === "folder") return join(root, "src")
  const code = sources
    .map(({ path }) => relative(root, path))
    .filter((path) => !/^tests?[\\/]|\.config\.\w+$/.test(path))
  const [top, ...others] = new Set(code.map((path) => dirname(path).split(sep)[0]))
  return join(root, top !== undefined && others.length === 0 ? top : ".")
}

/** Throws `Refusal` if its package.json or one of its source files cannot be read. */
export function projectAt(root: string): Project {
  const path = join(root, "package.json")
  const exists = kindOf(path) === "file"
  const manifest = exists ? manifestIn(path) : {}
  const sources = kindOf(root) === "folder" ? [...sourcesUnder(root)] : []
  const bare = Object.keys(manifest).every((key) => /dependencies$/i.test(key))
  const fresh = bare && sources.length === 0 && kindOf(join(root, "tsconfig.json")) === undefined
  const sampleFolder = fresh ? join(root, "src") : join(sourceFolderOf(root, sources), "sagas")
  const style = styleOf(sampleFolder)
  // A `.ts` sample would break a build that cannot import txgen.
  const warnings = style.typescript && !fresh ? moduleWarningsAt(root) : []
  const plain = style.typescript && warnings.length === 0 ? undefined : manifest.type === "module" ? ".js" : ".mjs"
  const extension = fresh ? ".ts" : (plain ?? ".ts")
  const typescript = extension === ".ts"
  return {
    root,
    fresh,
    usesTxgen: sources.some(({ text }) => /\b(?:from|import|require)[\s(]*["']txgen["'/]/.test(text)),
    manifest,
    manifestText: exists ? readFileSync(path, "utf8") : undefined,
    warnings,
    sampleFolder,
    sampleStyle: {
      ...style,
      extension,
      typescript,
      importExtension: typescript && !fresh ? style.importExtension : ".js",
    },
  }
}

function jsonOf(value: unknown, style: Style): string {
  const text = JSON.stringify(value, null, style.useTabs ? "\t" : style.indentWidth)
  return `${text}\n`.replaceAll("\n", style.lineEnding)
}

/** The package.json that additions are made to. */
export function baseManifestOf({ root, fresh, manifest, manifestText, sampleStyle }: Project): string {
  if (manifestText !== undefined && !fresh) return manifestText
  const name = kebabCase(basename(root).replaceAll(/[^a-z\d]/gi, " ")) || "sagas"
  // A new package.json hides the one above it, so code that is already here must keep its module type.
  const type = fresh ? "module" : packageOf(root).manifest.type
  return jsonOf({ name: name === "txgen" ? "sagas" : name, private: true, type, scripts: {}, ...manifest }, sampleStyle)
}

export function settingsFilesOf({ root, sampleStyle }: Project): FileChange[] {
  const compilerOptions = {
    target: "ES2023",
    module: "NodeNext",
    types: ["node"],
    strict: true,
    skipLibCheck: true,
    noEmit: true,
  }
  const files = {
    "tsconfig.json": jsonOf({ compilerOptions, include: ["src"] }, sampleStyle).replaceAll(/\[\s+(".*")\s+\]/g, "[$1]"),
    ".gitignore": "node_modules\n",
  }
  return Object.entries(files)
    .map(([name, content]) => ({ path: join(root, name), content, kind: "create" as const }))
    .filter(({ path }) => kindOf(path) === undefined)
}

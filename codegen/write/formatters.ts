import { createRequire } from "node:module"
import { dirname, extname, join, resolve } from "node:path"
import stripJsonComments from "strip-json-comments"
import { covers, lineEndingOf, sizeOf } from "./editorconfig.js"
import { defaultFormat, known, type Format } from "./format.js"
import { ancestorsOf, kindOf, library, parseJson, readSettings, readText, reading, settingsOf } from "./project.js"
import type { Settings } from "./project.js"

export interface Formatter {
  readonly settings: Partial<Format>
  /** What the formatter does where it is not told. Empty when part of its configuration could not be seen. */
  readonly defaults: Partial<Format>
}

const scripts = [".js", ".ts", ".mjs", ".mts", ".cjs", ".cts"]
const prettierFiles = [
  ...["", ".json", ".yaml", ".yml", ".json5", ...scripts, ".toml"].map((extension) => `.prettierrc${extension}`),
  ...scripts.map((extension) => `prettier.config${extension}`),
]

const flag = (value: unknown): boolean | undefined => (typeof value === "boolean" ? value : undefined)
const oneOf = <const Value>(value: unknown, ...values: Value[]): Value | undefined => values.find((v) => v === value)
const listed = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])

/** Tells which of two words a setting has. */
const is = (value: unknown, yes: string, no: string): boolean | undefined =>
  value === yes ? true : value === no ? false : undefined

const quoteOf = (single: boolean | undefined): Format["quote"] | undefined =>
  single === undefined ? undefined : single ? "'" : '"'

function parseJsonOrYaml(text: string): unknown {
  try {
    return parseJson(text)
  } catch {
    return library("yaml").parse(text)
  }
}

/** The options that a script spells out. It is never run, so `partial` says that it may have more. */
function parseScript(text: string): unknown {
  const code = stripJsonComments(text)
  const literal = /(?:=|\bdefault|\()\s*(\{[^]*\})/.exec(code)?.[1] ?? ""
  try {
    return library("json5").parse(literal)
  } catch {
    const pairs = code.replace(/\boverrides\b[^]*/, "").matchAll(/(\w+)["']?\s*:\s*(?:(true|false|\d+)|["'](.*?)["'])/g)
    const options = [...pairs].map(([, key, value, word]) => [key, word ?? parseJson(value ?? "")])
    return { ...Object.fromEntries(options), partial: true }
  }
}

function parserOf(path: string): (text: string) => unknown {
  const extension = extname(path)
  if (scripts.includes(extension)) return parseScript
  if (extension === ".toml") return library("smol-toml").parse
  return extension === ".json5" ? library("json5").parse : parseJsonOrYaml
}

/** Reads a Prettier configuration, or the shared one that it names. */
function prettierOptions(path: string, config = reading(path, () => parserOf(path)(readText(path)))): Settings {
  if (typeof config !== "string") return settingsOf(config)
  try {
    const shared = createRequire(path).resolve(config)
    return readSettings(shared, parserOf(shared))
  } catch {
    return { partial: true }
  }
}

function fromPrettier(config: Settings, folder: string, file: string): Formatter {
  const overrides = listed(config.overrides)
    .map(settingsOf)
    .filter(({ files, excludeFiles }) => covers(files, folder, file) && !covers(excludeFiles, folder, file))
  const options: Settings = Object.assign({}, config, ...overrides.map((override) => override.options))
  const settings = known<Format>({
    quote: quoteOf(flag(options.singleQuote)),
    semicolons: flag(options.semi),
    useTabs: flag(options.useTabs),
    indentWidth: sizeOf(options.tabWidth),
    lineEnding: lineEndingOf(options.endOfLine),
    trailingCommas: oneOf(options.trailingComma, "all", "es5", "none"),
    printWidth: sizeOf(options.printWidth),
    bracketSpacing: flag(options.bracketSpacing),
    arrowParens: is(options.arrowParens, "always", "avoid"),
    quoteKeys: oneOf(options.quoteProps, "as-needed", "consistent", "preserve"),
  })
  const lineEnding = options.endOfLine === "auto" ? undefined : defaultFormat.lineEnding
  return { settings, defaults: options.partial ? {} : known<Format>({ ...defaultFormat, lineEnding }) }
}

function fromBiome(path: string): Formatter | undefined {
  const config = readSettings(path)
  const bases = listed(config.extends).map((base) => resolve(dirname(path), String(base)))
  const configs = [...bases.filter((base) => kindOf(base) === "file").map((base) => readSettings(base)), config]
  const options: Settings = Object.assign(
    {},
    ...configs.map(({ formatter }) => formatter),
    ...configs.map(({ javascript }) => settingsOf(javascript).formatter),
  )
  if (options.enabled === false) return undefined
  const settings = known<Format>({
    quote: quoteOf(is(options.quoteStyle, "single", "double")),
    semicolons: is(options.semicolons, "always", "asNeeded"),
    useTabs: is(options.indentStyle, "tab", "space"),
    indentWidth: sizeOf(options.indentWidth),
    lineEnding: lineEndingOf(options.lineEnding),
    trailingCommas: oneOf(options.trailingCommas ?? options.trailingComma, "all", "es5", "none"),
    printWidth: sizeOf(options.lineWidth),
    bracketSpacing: flag(options.bracketSpacing),
    arrowParens: is(options.arrowParentheses, "always", "asNeeded"),
  })
  const partial = configs.length <= bases.length || typeof config.extends === "string"
  return { settings, defaults: partial ? {} : { ...defaultFormat, useTabs: true } }
}

/** What the nearest Prettier or Biome configuration says about `file`. */
export function formatterOf(directory: string, file: string): Formatter | undefined {
  for (const folder of ancestorsOf(directory)) {
    const find = (names: string[]): string | undefined =>
      names.map((name) => join(folder, name)).find((path) => kindOf(path) === "file")
    const manifest = find(["package.json"])
    const embedded = manifest && readSettings(manifest).prettier
    if (manifest && embedded) return fromPrettier(prettierOptions(manifest, embedded), folder, file)
    const prettier = find(prettierFiles)
    if (prettier) return fromPrettier(prettierOptions(prettier), folder, file)
    const biome = find(["biome.json", "biome.jsonc"])
    const formatter = biome && fromBiome(biome)
    if (formatter) return formatter
  }
  return undefined
}

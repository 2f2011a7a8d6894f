import { createRequire } from "node:module"
import { dirname, join, relative, resolve, sep } from "node:path"
import stripJsonComments from "strip-json-comments"
import { Refusal } from "../results.js"

interface Libraries {
  "get-tsconfig": typeof import("get-tsconfig")
  json5: typeof import("json5")
  "node:buffer": typeof import("node:buffer")
  "node:fs": typeof import("node:fs")
  picomatch: { isMatch(path: string, patterns: readonly string[], options: { dot: boolean }): boolean }
  "smol-toml": typeof import("smol-toml")
  tinyglobby: typeof import("tinyglobby")
  yaml: typeof import("yaml")
}

/** Loads a library when a project turns out to need it: together they take longer than the rest of `scaffold`. */
export const library = createRequire(import.meta.url) as <Name extends keyof Libraries>(name: Name) => Libraries[Name]

/** An `import` would also load its streams and promises. */
export const fs = library("node:fs")

export type Settings = Readonly<Record<string, unknown>>

export function settingsOf(value: unknown): Settings {
  return typeof value === "object" && value !== null ? (value as Settings) : {}
}

/** A folder and those above it, nearest first. */
export function ancestorsOf(directory: string): string[] {
  const folder = resolve(directory)
  return dirname(folder) === folder ? [folder] : [folder, ...ancestorsOf(dirname(folder))]
}

/** The way from a folder to a path, as imports, globs and scripts spell it on any system. */
export const slashedPath = (from: string, to: string): string => relative(from, to).replaceAll(sep, "/")

export function kindOf(path: string): "file" | "folder" | undefined {
  try {
    const stats = fs.statSync(path, { throwIfNoEntry: false })
    return stats && (stats.isDirectory() ? "folder" : "file")
  } catch {
    // What lies under a file, or in a folder that we may not enter, says nothing about the project.
    return undefined
  }
}

/** A file's text, without a byte order mark. */
export function readText(path: string): string {
  return new TextDecoder().decode(fs.readFileSync(path))
}

export function parseJson(text: string): unknown {
  return JSON.parse(stripJsonComments(text, { trailingCommas: true }))
}

/** Runs a reader of the file, and names the file if it fails. */
export function reading<Value>(path: string, read: () => Value): Value {
  try {
    return read()
  } catch (cause) {
    throw new Refusal(`Cannot read ${path}: ${(cause as Error).message.split("\n")[0]}`, { cause })
  }
}

/** Throws `Refusal` if the file cannot be read or parsed. */
export function readSettings(path: string, parse: (text: string) => unknown = parseJson): Settings {
  return settingsOf(reading(path, () => parse(readText(path))))
}

/** The path of the nearest file that has one of these names. */
export function nearest(directory: string, ...names: string[]): string | undefined {
  const paths = ancestorsOf(directory).flatMap((folder) => names.map((name) => join(folder, name)))
  return paths.find((path) => kindOf(path) === "file")
}

/** The package that a folder belongs to. Without one, the folder is its own root. */
export function packageOf(directory: string): { readonly root: string; readonly manifest: Settings } {
  const path = nearest(directory, "package.json")
  return path ? { root: dirname(path), manifest: readSettings(path) } : { root: resolve(directory), manifest: {} }
}

export function dependenciesOf(manifest: Settings): Settings {
  const kinds = ["peerDependencies", "optionalDependencies", "devDependencies", "dependencies"]
  return Object.assign({}, ...kinds.map((kind) => manifest[kind]))
}

/** Refuses a directory that cannot be made, because a file stands in its way. */
export function assertFolder(directory: string): void {
  const file = ancestorsOf(directory).find((path) => kindOf(path) === "file")
  if (file !== undefined) throw new Refusal(`${file} is a file, not a folder.`)
}

import { join } from "node:path"
import { known, type Format } from "./format.js"
import { ancestorsOf, kindOf, library, readText, slashedPath } from "./project.js"

/** Whether a glob in a configuration of `folder` covers `file`. One with no slash applies at any depth. */
export function covers(globs: unknown, folder: string, file: string): boolean {
  const patterns = [globs].flat().filter((glob): glob is string => typeof glob === "string" && glob !== "")
  if (patterns.length === 0) return false
  if (patterns.includes("*")) return true
  const anchored = patterns.map((glob) => (glob.includes("/") ? glob.replace(/^\.?\//, "") : `**/${glob}`))
  return library("picomatch").isMatch(slashedPath(folder, file), anchored, { dot: true })
}

export function sizeOf(value: unknown): number | undefined {
  const size = Number(value)
  return Number.isInteger(size) && size > 0 && size <= 100_000 ? size : undefined
}

export function lineEndingOf(value: unknown): Format["lineEnding"] | undefined {
  return value === "crlf" ? "\r\n" : value === "lf" ? "\n" : undefined
}

function propertiesIn(folder: string, file: string): Record<string, string> {
  const path = join(folder, ".editorconfig")
  const properties: Record<string, string> = {}
  let applies = true
  for (const line of kindOf(path) === "file" ? readText(path).split("\n") : []) {
    const section = /^\s*\[(.*)\]/.exec(line)?.[1]
    const [, key, value] = /^\s*(\w+)\s*[=:]\s*(\w+)/.exec(line.toLowerCase()) ?? []
    if (section !== undefined) applies = covers(section.replaceAll(/\*\*(?=[^/])/g, "**/*"), folder, file)
    else if (applies && key && value) properties[key] = value
  }
  return properties
}

/** What .editorconfig files say about `file`. The editorconfig package alone takes as long to load as Node to start. */
export function editorconfigOf(directory: string, file: string): Partial<Format> {
  let properties: Record<string, string> = {}
  for (const folder of ancestorsOf(directory)) {
    properties = { ...propertiesIn(folder, file), ...properties }
    if (properties.root === "true" || kindOf(join(folder, ".git"))) break
  }
  const { indent_style: style, indent_size: size, tab_width: tab } = properties
  return known<Format>({
    useTabs: style === "tab" ? true : style === "space" ? false : undefined,
    indentWidth: style === "tab" ? (sizeOf(tab) ?? sizeOf(size)) : (sizeOf(size) ?? sizeOf(tab)),
    lineEnding: lineEndingOf(properties.end_of_line),
    printWidth: properties.max_line_length === "off" ? Infinity : sizeOf(properties.max_line_length),
  })
}

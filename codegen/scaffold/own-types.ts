import { resolve } from "node:path"
import { typeImportLine } from "../write/imports.js"
import { packageOf } from "../write/project.js"
import { sourcesUnder } from "../write/sources.js"
import type { Style } from "../write/style.js"

const declaration = (name: string): string =>
  String.raw`(?:(?:declare|abstract|const)\s+)*(?:type|interface|class|enum|namespace)\s+${name}(?![\w$])`

/** A file that only passes the name on from another does not count. */
function exportsType(text: string, name: string): boolean {
  const has = (pattern: string): boolean => new RegExp(pattern, "m").test(text)
  return (
    has(String.raw`^export\s+${declaration(name)}`) ||
    has(String.raw`@typedef\s*\{[^@]*\}\s*${name}(?![\w$])`) ||
    (has(`^${declaration(name)}`) && has(String.raw`^export\s*(?:type\s*)?\{(?:[^}]*[\s,])?${name}\s*[,}]`))
  )
}

function declaresGlobal(text: string, name: string): boolean {
  const global = /^(?:import|export)\b/m.test(text) ? /^declare global\b[^]*?^\}/m.exec(text)?.[0] : text
  return new RegExp(declaration(name)).test(global ?? "")
}

/** Imports, for the new `file`, each of these types that one file of the project exports. */
export function importsOfTypes(
  names: readonly string[],
  file: string,
  directory: string,
  style: Style,
): { imports: string[]; warnings: string[] } {
  const sources = [...sourcesUnder(packageOf(directory).root, true)].filter(({ path }) => resolve(path) !== file)
  const namesByFile = new Map<string, string[]>()
  const warnings: string[] = []
  for (const name of names) {
    const pattern = name.replaceAll("$", "\\$")
    const mentions = sources.filter(({ text }) => text.includes(name))
    const paths = mentions.filter(({ text }) => exportsType(text, pattern)).map(({ path }) => resolve(path))
    const [only] = paths
    if (only !== undefined && paths.length === 1) namesByFile.set(only, [...(namesByFile.get(only) ?? []), name])
    else if (
      !(/^[A-Z]/.test(name) && name in globalThis) &&
      !mentions.some(({ text }) => declaresGlobal(text, pattern))
    ) {
      const cause = only === undefined ? "No file of the project exports" : `Several files (${paths.join(", ")}) export`
      warnings.push(`${cause} the type "${name}". Import it in ${file}.`)
    }
  }
  const imports = [...namesByFile].map(([path, types]) => typeImportLine(types, file, path, style))
  return { imports, warnings }
}

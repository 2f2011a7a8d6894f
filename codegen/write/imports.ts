import { dirname, isAbsolute, relative, sep } from "node:path"
import { group, print } from "./layout.js"
import type { Style } from "./style.js"
import { listOf, quoted, statement } from "./syntax.js"

function specifierOf(fromFile: string, toFile: string, style: Style): string {
  const path = relative(dirname(fromFile), toFile).replaceAll(sep, "/")
  const ending = path.replace(/(\.d)?\.([cm]?)([jt])sx?$/, (written, declaration, module, language) => {
    if (style.importExtension === ".ts" && !declaration) return written
    if (style.importExtension === "" && module === "") return ""
    return language === "j" ? written : `.${module}js`
  })
  return ending.startsWith("../") ? ending : `./${ending}`
}

/**
 * An import statement, with no line ending after it. `toFileOrPackage` is an absolute path, or else a specifier, which
 * is written as it is.
 */
export function importLine(
  names: readonly string[],
  fromFile: string,
  toFileOrPackage: string,
  style: Style,
  typeOnly = false,
): string {
  const specifier = isAbsolute(toFileOrPackage) ? specifierOf(fromFile, toFileOrPackage, style) : toFileOrPackage
  const imported = group(listOf("{}", names, style, "es5"))
  const doc = statement([typeOnly ? "import type " : "import ", imported, " from ", quoted(specifier, style)], style)
  return print(doc, names.length === 1 ? { ...style, printWidth: Infinity } : style)
}

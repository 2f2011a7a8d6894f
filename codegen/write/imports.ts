import { dirname, isAbsolute } from "node:path"
import { group, print } from "./layout.js"
import { slashedPath } from "./project.js"
import type { Style } from "./style.js"
import { docComment, listOf, quoted, statement } from "./syntax.js"

function specifierOf(fromFile: string, toFile: string, style: Style): string {
  const path = slashedPath(dirname(fromFile), toFile)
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

/** An import of types alone, which in JavaScript is an `@import` comment. */
export function typeImportLine(
  names: readonly string[],
  fromFile: string,
  toFileOrPackage: string,
  style: Style,
): string {
  if (style.typescript) return importLine(names, fromFile, toFileOrPackage, style, true)
  const line = importLine(names, fromFile, toFileOrPackage, { ...style, semicolons: false, printWidth: Infinity })
  return print(docComment([`@${line}`]), style)
}

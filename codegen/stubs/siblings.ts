import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { ts } from "ts-morph"
import { exportedIn, nameOf } from "../read/scopes.js"

/** The values that a statement exports by name. */
function exportedBy(statement: ts.Statement): string[] {
  if (!ts.isExportDeclaration(statement)) return exportedIn([statement]).map(nameOf)
  const { exportClause: clause, isTypeOnly } = statement
  if (isTypeOnly || clause === undefined || !ts.isNamedExports(clause)) return []
  return clause.elements.filter((element) => !element.isTypeOnly).map(({ name }) => name.text)
}

/** The files of one folder. Only those that mention a name are parsed. */
export class Siblings {
  readonly #paths: readonly string[]
  readonly #texts = new Map<string, string>()

  constructor(directory: string) {
    const entries = readdirSync(directory).toSorted()
    this.#paths = entries.map((entry) => join(directory, entry))
    for (const path of this.#paths)
      if (/(?<!\.d|\.test|\.spec)\.[cm]?[jt]sx?$/.test(path) && ts.sys.fileExists(path))
        this.#texts.set(path, readFileSync(path, "utf8"))
  }

  /** The file that an import of `path` could be taken to mean, on any file system. */
  occupying(path: string): string | undefined {
    return this.#paths.find((other) => sameModule(other, path))
  }

  /** The files that export a name. One that declares it hides those that only pass it on. */
  exporting(name: string): string[] {
    const found = [...this.#texts]
      .filter(([, text]) => text.includes(name))
      .flatMap(([path, text]) =>
        ts
          .createSourceFile(path, text, ts.ScriptTarget.Latest, true)
          .statements.filter((statement) => exportedBy(statement).includes(name))
          .map((statement) => ({ path, passesOn: ts.isExportDeclaration(statement) && !!statement.moduleSpecifier })),
      )
    const declaring = found.filter(({ passesOn }) => !passesOn)
    const paths = [...new Set((declaring.length > 0 ? declaring : found).map(({ path }) => path))]
    // Compiled output may stand beside its source.
    return paths.filter(
      (path) => /tsx?$/.test(path) || !paths.some((other) => other !== path && sameModule(other, path)),
    )
  }
}

const moduleOf = (path: string): string => path.toLowerCase().replace(/\.([cm]?)[jt]sx?$/, ".$1js")

export const sameModule = (a: string, b: string): boolean => moduleOf(a) === moduleOf(b)

import { ts } from "ts-morph"
import type { Files } from "./files.js"
import { libraryOf, unreadPackage } from "./libraries.js"
import { exportedIn, nameOf } from "./scopes.js"
import { assignmentsIn, hasModifier, isAccess, writtenKey } from "./syntax.js"
import { Fields, type Frame, frameOf, type Lazy, lazy, type Machine, Unknown, type Value } from "./values.js"
import { declaredValue, finalValue } from "./variables.js"

export interface Export {
  readonly node: ts.Node
  readonly value: Lazy
}

/** An `export * from`. */
interface Star {
  readonly specifier: ts.StringLiteral
  path?: string | undefined
  isBarrel?: boolean
}

export interface Module {
  readonly frame: Frame
  readonly exports: ReadonlyMap<string, Export>
  readonly stars: readonly Star[]
  /** What `module.exports =` or `export =` was given. */
  readonly whole: Export | undefined
}

const isModuleExports = (node: ts.Node): boolean =>
  isAccess(node) &&
  ts.isIdentifier(node.expression) &&
  node.expression.text === "module" &&
  writtenKey(node) === "exports"

/** Follows imports, and opens a file only when something that it exports is needed. */
export class Modules {
  readonly #modules = new Map<ts.SourceFile, Module>()
  readonly #namespaces = new Map<Module, Fields>()

  constructor(
    private readonly machine: Machine,
    private readonly files: Files,
  ) {}

  open(path: string): Module {
    const source = this.files.source(path)
    if (!this.#modules.has(source)) this.#modules.set(source, this.#index(source))
    return this.#modules.get(source)!
  }

  /** What `import * as` or `require` gives. */
  imported(specifier: ts.Expression): Value {
    if (!ts.isStringLiteralLike(specifier)) return new Unknown(specifier)
    const library = libraryOf(this.machine, specifier.text, specifier)
    if (library !== undefined) return library
    const path = this.files.resolve(specifier.text, specifier.getSourceFile().fileName)
    if (path !== undefined) return this.namespace(this.open(path))
    return specifier.text.startsWith(".") ? new Unknown(specifier, "was not found") : unreadPackage(specifier)
  }

  namespace(module: Module): Value {
    if (module.whole !== undefined && module.exports.size === 0) return module.whole.value()
    let namespace = this.#namespaces.get(module)
    if (namespace === undefined) {
      const fields = new Map([...module.exports].map(([name, { value }]) => [name, value]))
      namespace = new Fields(fields, (name) => {
        if (module.whole !== undefined) return this.machine.member(module.whole.value(), name, module.whole.node)
        const found = this.#throughStars(module, name)
        if (found === undefined) return new Unknown(module.frame.owner, "is not exported by the file that is named")
        fields.set(name, found)
        return found()
      })
      this.#namespaces.set(module, namespace)
    }
    return namespace
  }

  /** What `import name from` gives: for CommonJS and JSON, the whole. */
  importedDefault(specifier: ts.Expression): Value {
    const namespace = this.imported(specifier)
    return namespace instanceof Fields && namespace.fields.has("default") ? namespace.get("default") : namespace
  }

  pathOf(star: Star): string | undefined {
    if (!("path" in star)) {
      const { specifier } = star
      const isLibrary = libraryOf(this.machine, specifier.text, specifier) !== undefined
      star.path = isLibrary ? undefined : this.files.resolve(specifier.text, specifier.getSourceFile().fileName)
    }
    return star.path
  }

  /** Parsing every file of a barrel is slow, so those whose text seems to declare the name go first. */
  #throughStars(module: Module, name: string): Lazy | undefined {
    const word = name.replace(/[^\p{L}\p{N}_]/gu, ".")
    const declares = new RegExp(`(?:const|let|var|function|class|enum|as) ${word}(?![\\w$])`, "u")
    const search = (from: Module, isWorthParsing: (text: string) => boolean, seen: Set<Module>): Lazy | undefined => {
      if (seen.has(from)) return undefined
      seen.add(from)
      for (const star of from.stars) {
        const path = this.pathOf(star)
        if (path === undefined) {
          const field = libraryOf(this.machine, star.specifier.text, star.specifier)?.fields.get(name)
          if (field !== undefined) return field
          continue
        }
        const text = this.files.text(path)
        if (!(star.isBarrel ??= /export\s*\*/.test(text)) && !(text.includes(name) && isWorthParsing(text))) continue
        const inner = this.open(path)
        const found = inner.exports.get(name)?.value ?? search(inner, isWorthParsing, seen)
        if (found !== undefined) return found
      }
      return undefined
    }
    return search(module, (text) => declares.test(text), new Set()) ?? search(module, () => true, new Set())
  }

  #index(source: ts.SourceFile): Module {
    const { machine } = this
    const frame = frameOf(source)
    const exports = new Map<string, Export>()
    const stars: Star[] = []
    const entry = (node: ts.Node, compute: Lazy): Export => ({ node, value: lazy(node, compute) })
    const expression = (node: ts.Expression): Export => entry(node, () => machine.evaluate(node, frame))
    let whole: Export | undefined

    for (const node of exportedIn(source.statements)) {
      exports.set(
        nameOf(node),
        entry(node, () => declaredValue(machine, node, frame)),
      )
    }
    for (const node of source.statements) {
      if (ts.isExportAssignment(node)) {
        if (node.isExportEquals) whole = expression(node.expression)
        else exports.set("default", expression(node.expression))
      } else if (hasModifier(node, ts.SyntaxKind.DefaultKeyword) && !ts.isInterfaceDeclaration(node)) {
        exports.set(
          "default",
          entry(node, () => declaredValue(machine, node as ts.DeclarationStatement, frame)),
        )
      } else if (ts.isExportDeclaration(node) && !node.isTypeOnly) {
        const { exportClause: clause, moduleSpecifier: from } = node
        if (clause === undefined) stars.push({ specifier: from as ts.StringLiteral })
        else if (ts.isNamespaceExport(clause))
          exports.set(
            clause.name.text,
            entry(clause, () => this.imported(from!)),
          )
        else {
          for (const element of clause.elements.filter(({ isTypeOnly }) => !isTypeOnly)) {
            const local = element.propertyName ?? element.name
            const compute = (): Value =>
              from === undefined
                ? finalValue(machine, local as ts.Identifier, frame)
                : machine.importedName(from, local.text, element)
            exports.set(element.name.text, entry(element, compute))
          }
        }
      } else if (source.fileName.endsWith(".json") && ts.isExpressionStatement(node))
        whole = expression(node.expression)
    }
    for (const { left, right } of assignmentsIn(source.statements)) {
      if (isModuleExports(left)) {
        whole = expression(right)
        exports.clear()
      } else if (isAccess(left) && (isModuleExports(left.expression) || left.expression.getText() === "exports")) {
        const name = writtenKey(left)
        if (name !== undefined) exports.set(name, expression(right))
      }
    }
    return { frame, exports, stars, whole }
  }
}

import { ts } from "ts-morph"
import { resolved } from "./syntax.js"

/** How a file beside the sketch reaches a type. With no `from`, it is global. */
export interface Reach {
  readonly from?: { readonly specifier: string } | { readonly file: string }
  /** The export, then members of it. */
  readonly path: readonly [string, ...string[]]
  /** What a default export is called where it is declared. */
  readonly declared?: string | undefined
}

/** Finds the names of types, and prefers the modules from which the sketch itself imports. */
export class Names {
  readonly #checker: ts.TypeChecker
  readonly #imported = new Map<ts.Symbol, Reach>()

  constructor(
    program: ts.Program,
    private readonly sketch: ts.SourceFile,
    txgen: ts.Symbol | undefined,
  ) {
    this.#checker = program.getTypeChecker()
    const others = program.getSourceFiles().filter((file) => !file.isDeclarationFile && file !== sketch)
    const modules = new Map<ts.Symbol, string>(txgen && [[txgen, "txgen"]])
    for (const file of [sketch, ...others])
      for (const { moduleSpecifier } of file.statements.filter(ts.isImportDeclaration)) {
        const { text } = moduleSpecifier as ts.StringLiteral
        const module = this.#checker.getSymbolAtLocation(moduleSpecifier)
        if (module && !modules.has(module) && (file === sketch || !text.startsWith("."))) modules.set(module, text)
      }
    for (const [module, specifier] of modules) this.#index(module, specifier)
    // Breadth first, so that a direct export wins over a member of a namespace.
    for (const [symbol, { from, path }] of this.#imported)
      if (symbol.flags & ts.SymbolFlags.Module && path.length < 3 && from && "specifier" in from)
        this.#index(symbol, from.specifier, path)
  }

  of(symbol: ts.Symbol): Reach | undefined {
    const reach = this.#find(symbol)
    if (reach?.path.join() !== "default") return reach
    return { ...reach, declared: ts.getNameOfDeclaration(symbol.declarations?.[0])?.getText() }
  }

  #find(symbol: ts.Symbol): Reach | undefined {
    const checker = this.#checker
    if (checker.resolveName(symbol.name, undefined, ts.SymbolFlags.Type | ts.SymbolFlags.Namespace, false) === symbol)
      return { path: [symbol.name] }
    const [declaration] = symbol.declarations ?? []
    const imported = this.#imported.get(symbol)
    if (imported || declaration === undefined) return imported
    const { parent } = declaration
    const owner = ts.isEnumDeclaration(parent) ? parent : ts.isModuleBlock(parent) ? parent.parent : undefined
    const container = checker.getSymbolAtLocation(owner?.name ?? declaration.getSourceFile())
    const exported = container && this.#exportsOf(container).find(([, target]) => target === symbol)
    if (container === undefined || exported === undefined) return undefined
    if (owner) {
      const outer = this.of(container)
      return outer && { ...outer, path: [...outer.path, exported[0]] }
    }
    const file = declaration.getSourceFile().fileName
    return file.includes("/node_modules/") ? undefined : { from: { file }, path: [exported[0]] }
  }

  /** An exported object type that has a key of exactly this type, for one that has no name of its own. */
  holderOf(type: ts.Type): { readonly holder: Reach; readonly key: string } | undefined {
    const checker = this.#checker
    const home = (type.aliasSymbol ?? type.getSymbol())?.declarations?.[0]?.getSourceFile()
    for (const statement of [...this.sketch.statements, ...(home?.statements ?? [])]) {
      // Only one that is written out: another may be computed from the flow, and so from the stub.
      const written =
        ts.isInterfaceDeclaration(statement) ||
        (ts.isTypeAliasDeclaration(statement) && ts.isTypeLiteralNode(statement.type))
      const symbol = written && !statement.typeParameters ? checker.getSymbolAtLocation(statement.name) : undefined
      const holder = symbol && this.of(symbol)
      if (symbol === undefined || holder === undefined) continue
      const properties = checker.getDeclaredTypeOfSymbol(symbol).getProperties()
      const property = properties.find((candidate) => checker.getTypeOfSymbol(candidate) === type)
      if (property) return { holder, key: property.name }
    }
    return undefined
  }

  #exportsOf(module: ts.Symbol): [string, ts.Symbol][] {
    return this.#checker.getExportsOfModule(module).map((symbol) => [symbol.name, resolved(this.#checker, symbol)])
  }

  #index(module: ts.Symbol, specifier: string, outer?: Reach["path"]): void {
    for (const [name, symbol] of this.#exportsOf(module))
      if (!this.#imported.has(symbol))
        this.#imported.set(symbol, { from: { specifier }, path: outer ? [...outer, name] : [name] })
  }
}

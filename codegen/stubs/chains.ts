import { ts } from "ts-morph"
import { bare } from "../read/syntax.js"
import { INLINE_STEP, KEYWORDS, type Path, type Position } from "./positions.js"
import { isCallback, literalText, membersOf, resolved } from "./syntax.js"

/** One call of a keyword. */
export type Link = ts.CallExpression & { readonly expression: ts.PropertyAccessExpression }

export const keywordOf = (link: Link): string => link.expression.name.text

export function positionsOf(link: Link): readonly Position[] {
  const [first, second, third] = link.arguments
  const inline = literalText(first) !== undefined || (second && isCallback(bare(second))) || third
  return keywordOf(link) === "step" && inline ? INLINE_STEP : (KEYWORDS.get(keywordOf(link)) ?? [])
}

export function nodesAt(call: ts.CallExpression, [argument, ...keys]: Path): ts.Node[] {
  let nodes: ts.Node[] = call.arguments.filter((_, index) => argument === "*" || argument === index)
  for (const key of keys)
    nodes = nodes.flatMap((node) =>
      [...membersOf(node)].filter(([name]) => key === "*" || key === name).map(([, value]) => value),
    )
  return nodes.map(bare)
}

export const bodiesOf = (link: Link): ts.Node[] =>
  positionsOf(link).flatMap(([role, ...path]) => (role === "body" ? nodesAt(link, path) : []))

/** Tells txgen's chains from look-alikes. It goes by syntax first, since an unknown name spoils a chain's type. */
export class Chains {
  readonly #answers = new Map<ts.Node, boolean>()
  readonly #exports: Map<ts.Symbol, string>

  constructor(
    readonly checker: ts.TypeChecker,
    txgen: ts.Symbol,
  ) {
    this.#exports = new Map(checker.getExportsOfModule(txgen).map((symbol) => [resolved(checker, symbol), symbol.name]))
  }

  /** The name under which txgen exports this, whatever it is called here. */
  exportName(node: ts.Node): string | undefined {
    const symbol = this.symbolOf(node)
    return symbol && this.#exports.get(symbol)
  }

  /** The name of an identifier that nothing declares. */
  undeclaredName(node: ts.Node): string | undefined {
    return ts.isIdentifier(node) && this.symbolOf(node) === undefined ? node.text : undefined
  }

  symbolOf(node: ts.Node): ts.Symbol | undefined {
    const symbol = ts.isShorthandPropertyAssignment(node.parent)
      ? this.checker.getShorthandAssignmentValueSymbol(node.parent)
      : this.checker.getSymbolAtLocation(node)
    return symbol && resolved(this.checker, symbol)
  }

  /** What a variable, a field or a default export is set to. */
  valueOf(node: ts.Node): ts.Node | undefined {
    const declaration = this.symbolOf(node)?.valueDeclaration
    if (declaration === undefined) return undefined
    if (ts.isExportAssignment(declaration)) return bare(declaration.expression)
    const initialized =
      ts.isVariableDeclaration(declaration) ||
      ts.isPropertyDeclaration(declaration) ||
      ts.isPropertyAssignment(declaration)
    return initialized && declaration.initializer ? bare(declaration.initializer) : undefined
  }

  isLink(node: ts.Node): node is Link {
    return (
      ts.isCallExpression(node) &&
      ts.isPropertyAccessExpression(node.expression) &&
      KEYWORDS.has(node.expression.name.text) &&
      this.isChain(node.expression.expression)
    )
  }

  /** The block whose body has this as its `t`. */
  blockOf(node: ts.Node): Link | undefined {
    const parameter = this.symbolOf(node)?.valueDeclaration
    if (parameter === undefined || !ts.isParameter(parameter)) return undefined
    const call = ts.findAncestor(parameter.parent, ts.isCallExpression)
    return call && this.isLink(call) && bodiesOf(call).includes(parameter.parent) ? call : undefined
  }

  isChain(expression: ts.Node): boolean {
    const node = bare(expression)
    let answer = this.#answers.get(node)
    if (answer === undefined) {
      // A variable may be defined by itself.
      this.#answers.set(node, false)
      answer = this.#isWrittenAsChain(node) || this.hasMark(node, "~flow", "~body")
      this.#answers.set(node, answer)
    }
    return answer
  }

  hasMark(node: ts.Node, ...marks: string[]): boolean {
    const type = this.checker.getApparentType(this.checker.getTypeAtLocation(node))
    return marks.some((mark) => type.getProperty(mark) !== undefined)
  }

  #isWrittenAsChain(node: ts.Node): boolean {
    if (ts.isCallExpression(node))
      return this.isLink(node) || (this.undeclaredName(node.expression) ?? this.exportName(node.expression)) === "tx"
    const value = this.valueOf(node)
    return value ? this.isChain(value) : this.blockOf(node) !== undefined
  }
}

import { ts } from "ts-morph"
import type { Location } from "../results.js"

export type Callback = ts.ArrowFunction | ts.FunctionExpression | ts.MethodDeclaration

export const isCallback = (node: ts.Node): node is Callback =>
  ts.isArrowFunction(node) || ts.isFunctionExpression(node) || ts.isMethodDeclaration(node)

/** An expression without the parentheses and type assertions around it. */
export function bare(node: ts.Node): ts.Node {
  const wrapped =
    ts.isParenthesizedExpression(node) ||
    ts.isAsExpression(node) ||
    ts.isSatisfiesExpression(node) ||
    ts.isNonNullExpression(node)
  return wrapped ? bare(node.expression) : node
}

/** The nodes at or below `root` that pass a test, outer ones first. */
export function descendants<Found extends ts.Node>(root: ts.Node, test: (node: ts.Node) => node is Found): Found[] {
  const found: Found[] = []
  const visit = (node: ts.Node): void => {
    if (test(node)) found.push(node)
    ts.forEachChild(node, visit)
  }
  visit(root)
  return found
}

/** The written-out members of an object literal, by key. */
export function membersOf(node: ts.Node | undefined): Map<string, ts.Node> {
  const members = new Map<string, ts.Node>()
  const object = node && bare(node)
  if (object === undefined || !ts.isObjectLiteralExpression(object)) return members
  for (const member of object.properties) {
    if (ts.isSpreadAssignment(member)) continue
    const key = ts.isComputedPropertyName(member.name) ? member.name.getText() : member.name.text
    if (ts.isPropertyAssignment(member)) members.set(key, member.initializer)
    else members.set(key, ts.isShorthandPropertyAssignment(member) ? member.name : member)
  }
  return members
}

/** The expressions that a callback returns. */
export function returnsOf(callback: Callback): ts.Node[] {
  const { body } = callback
  if (body === undefined) return []
  if (!ts.isBlock(body)) return [bare(body)]
  return descendants(body, ts.isReturnStatement)
    .filter((statement) => ts.findAncestor(statement, ts.isFunctionLike) === callback)
    .flatMap(({ expression }) => (expression ? [bare(expression)] : []))
}

export function literalText(node: ts.Node | undefined): string | undefined {
  const literal = node && bare(node)
  return literal && ts.isStringLiteralLike(literal) ? literal.text : undefined
}

export function locate(source: ts.SourceFile, offset: number): Location {
  const { line, character } = source.getLineAndCharacterOfPosition(offset)
  return { file: source.fileName, line: line + 1, column: character + 1 }
}

/** `file:line:col`, as a refusal starts. */
export function placeOf(source: ts.SourceFile, offset: number): string {
  const { file, line, column } = locate(source, offset)
  return `${file}:${line}:${column}`
}

export const placeOfNode = (node: ts.Node): string => placeOf(node.getSourceFile(), node.getStart())

export const resolved = (checker: ts.TypeChecker, symbol: ts.Symbol): ts.Symbol =>
  symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol

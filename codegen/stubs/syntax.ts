import { ts } from "ts-morph"
import { bare, locationAt, walk } from "../read/syntax.js"

export type Callback = ts.ArrowFunction | ts.FunctionExpression | ts.MethodDeclaration

export const isCallback = (node: ts.Node): node is Callback =>
  ts.isArrowFunction(node) || ts.isFunctionExpression(node) || ts.isMethodDeclaration(node)

/** The nodes at or below `root` that pass a test, outer ones first. */
export function descendants<Found extends ts.Node>(root: ts.Node, test: (node: ts.Node) => node is Found): Found[] {
  const found: Found[] = []
  walk(root, (node) => {
    if (test(node)) found.push(node)
  })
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

export function literalText(node: ts.Node | undefined): string | undefined {
  const literal = node && bare(node)
  return literal && ts.isStringLiteralLike(literal) ? literal.text : undefined
}

/** `file:line:col`, as a refusal starts. */
export function placeOf(source: ts.SourceFile, offset: number): string {
  const { file, line, column } = locationAt(source, offset)
  return `${file}:${line}:${column}`
}

export const placeOfNode = (node: ts.Node): string => placeOf(node.getSourceFile(), node.getStart())

export const resolved = (checker: ts.TypeChecker, symbol: ts.Symbol): ts.Symbol =>
  symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol

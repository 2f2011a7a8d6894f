import { ts } from "ts-morph"
import type { Location, Notice } from "../results.js"

const EXCERPT_LENGTH = 60

export function locationAt(source: ts.SourceFile, position: number): Location {
  const { line, character } = source.getLineAndCharacterOfPosition(position)
  return { file: source.fileName, line: line + 1, column: character + 1 }
}

export const locationOf = (node: ts.Node): Location => locationAt(node.getSourceFile(), node.getStart())

/** Code on one line, and cut short. */
export function excerpt(node: ts.Node, end: number = node.end): string {
  const start = node.getStart()
  const text = node.getSourceFile().text.slice(start, Math.min(end, start + 20 * EXCERPT_LENGTH))
  const characters = Array.from(text.replace(/\s+/g, " "))
  return characters.length > EXCERPT_LENGTH
    ? `${characters.slice(0, EXCERPT_LENGTH - 1).join("")}…`
    : characters.join("")
}

/** Each notice once, by file and place. */
export function sorted<Item extends Notice>(notices: readonly Item[]): Item[] {
  const byText = new Map(notices.map((item) => [`${item.file}:${item.line}:${item.column}:${item.message}`, item]))
  return [...byText.values()].toSorted((a, b) => a.file.localeCompare(b.file) || a.line - b.line || a.column - b.column)
}

/** An expression without the parentheses and type syntax around it. */
export function bare(node: ts.Expression): ts.Expression
export function bare(node: ts.Node): ts.Node
export function bare(node: ts.Node): ts.Node {
  while (
    ts.isParenthesizedExpression(node) ||
    ts.isAssertionExpression(node) ||
    ts.isSatisfiesExpression(node) ||
    ts.isNonNullExpression(node) ||
    ts.isExpressionWithTypeArguments(node)
  ) {
    node = node.expression
  }
  return node
}

/** Visits in source order, and skips the children of a node for which `visit` gives `false`. */
export function walk(root: ts.Node, visit: (node: ts.Node) => boolean | void): void {
  // No recursion: a chain nests as deep as it is long.
  const pending = [root]
  for (let node = pending.pop(); node !== undefined; node = pending.pop()) {
    if (visit(node) === false) continue
    const children: ts.Node[] = []
    ts.forEachChild(node, (child) => void children.push(child))
    while (children.length > 0) pending.push(children.pop()!)
  }
}

export const hasModifier = (node: ts.Node, kind: ts.SyntaxKind): boolean =>
  ts.canHaveModifiers(node) && (ts.getModifiers(node)?.some((modifier) => modifier.kind === kind) ?? false)

export type Access = ts.PropertyAccessExpression | ts.ElementAccessExpression

export const isAccess = (node: ts.Node): node is Access =>
  ts.isPropertyAccessExpression(node) || ts.isElementAccessExpression(node)

/** The key of `a.key` or `a["key"]`. */
export function writtenKey(node: Access): string | undefined {
  if (ts.isPropertyAccessExpression(node)) return node.name.text
  return ts.isStringLiteralLike(node.argumentExpression) ? node.argumentExpression.text : undefined
}

export type Assignment = ts.BinaryExpression

export const isAssignment = (node: ts.Node): node is Assignment & { operatorToken: ts.EqualsToken } =>
  ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.EqualsToken

const { AmpersandAmpersandToken, BarBarToken, QuestionQuestionToken } = ts.SyntaxKind

export const isLogical = (node: ts.Node): node is ts.BinaryExpression =>
  ts.isBinaryExpression(node) &&
  [AmpersandAmpersandToken, BarBarToken, QuestionQuestionToken].includes(node.operatorToken.kind)

/** The assignments that are whole statements of a block, and so are carried out once and in order. */
export const assignmentsIn = (statements: readonly ts.Statement[]): Assignment[] =>
  statements.flatMap((statement) =>
    ts.isExpressionStatement(statement) && isAssignment(statement.expression) ? [statement.expression] : [],
  )

/** The function, class field or file whose run evaluates `node`. */
export const ownerOf = (node: ts.Node): ts.Node =>
  ts.findAncestor(node.parent, (outer) => ts.isFunctionLike(outer) || ts.isPropertyDeclaration(outer)) ??
  node.getSourceFile()

/** A cache for what depends on a node alone. */
export function perNode<Key extends ts.Node, Result>(compute: (node: Key) => Result): (node: Key) => Result {
  const results = new WeakMap<Key, Result>()
  return (node) => {
    if (!results.has(node)) results.set(node, compute(node))
    return results.get(node) as Result
  }
}

/** The `return` statements of one function that are in `root`. */
export const returnsIn: (root: ts.Node) => ts.ReturnStatement[] = perNode((root: ts.Node) => {
  const found: ts.ReturnStatement[] = []
  walk(root, (node) => {
    if (ts.isReturnStatement(node)) found.push(node)
    return !ts.isFunctionLike(node) && !ts.isExpression(node)
  })
  return found
})

/** The expressions that a function returns, each `bare`. */
export function resultsOf({ body }: ts.FunctionLikeDeclaration): ts.Expression[] {
  if (body === undefined) return []
  const results = ts.isBlock(body) ? returnsIn(body).flatMap(({ expression }) => expression ?? []) : [body]
  return results.map((result) => bare(result))
}

/** Those that take an argument, which `this` does not. */
export const parametersOf = (node: ts.SignatureDeclaration): ts.ParameterDeclaration[] =>
  node.parameters.filter(({ name }) => name.getText() !== "this")

import { ts } from "ts-morph"
import { bare, hasModifier, isAccess, perNode, walk, writtenKey } from "./syntax.js"

/** The node that introduces a name. */
export type Declaration = ts.NamedDeclaration

export function declarationsIn(node: ts.Node): Declaration[] {
  if (ts.isVariableStatement(node)) return declarationsIn(node.declarationList)
  if (ts.isVariableDeclarationList(node)) return node.declarations.flatMap(declarationsIn)
  if (ts.isVariableDeclaration(node) || ts.isParameter(node) || ts.isBindingElement(node)) {
    return ts.isIdentifier(node.name) ? [node] : node.name.elements.flatMap(declarationsIn)
  }
  if (ts.isImportDeclaration(node) && node.importClause !== undefined) {
    const { name, namedBindings } = node.importClause
    const named =
      namedBindings && ts.isNamedImports(namedBindings) ? namedBindings.elements : [namedBindings ?? []].flat()
    return [...(name ? [node.importClause] : []), ...named] as Declaration[]
  }
  const isNamed =
    (ts.isFunctionDeclaration(node) && node.body !== undefined) ||
    ts.isClassDeclaration(node) ||
    ts.isEnumDeclaration(node) ||
    ts.isModuleDeclaration(node) ||
    ts.isImportEqualsDeclaration(node)
  return isNamed && node.name !== undefined ? [node] : []
}

export const nameOf = (declaration: Declaration): string => (declaration.name as ts.Identifier).text

export const exportedIn = (statements: readonly ts.Statement[]): Declaration[] =>
  statements
    .filter(
      (node) => hasModifier(node, ts.SyntaxKind.ExportKeyword) && !hasModifier(node, ts.SyntaxKind.DefaultKeyword),
    )
    .flatMap(declarationsIn)

function declaredBy(scope: ts.Node): Declaration[] {
  if ("statements" in scope) return (scope as ts.Block).statements.flatMap(declarationsIn)
  if (ts.isFunctionLike(scope)) {
    return [
      ...(ts.isFunctionExpression(scope) && scope.name ? [scope] : []),
      ...scope.parameters.flatMap(declarationsIn),
    ]
  }
  if (ts.isCatchClause(scope)) return scope.variableDeclaration ? declarationsIn(scope.variableDeclaration) : []
  if (ts.isForStatement(scope) || ts.isForOfStatement(scope) || ts.isForInStatement(scope)) {
    return scope.initializer ? declarationsIn(scope.initializer) : []
  }
  return []
}

const namesIn = perNode((scope: ts.Node) => {
  const names = new Map<string, Declaration>()
  for (const declaration of declaredBy(scope)) {
    // A namespace only adds to the class or function of the same name.
    if (!ts.isModuleDeclaration(declaration) || !names.has(nameOf(declaration)))
      names.set(nameOf(declaration), declaration)
  }
  return names
})

export const declarationOf: (name: ts.Identifier) => Declaration | undefined = perNode((name: ts.Identifier) => {
  for (let scope = name.parent; scope !== undefined; scope = scope.parent) {
    if (ts.isCallExpression(scope) || ts.isPropertyAccessExpression(scope)) continue
    const found = namesIn(scope).get(name.text)
    if (found !== undefined) return found
  }
  return undefined
})

/** Code that changes a variable, or something that a variable or `this` holds. */
export interface Write {
  readonly node: ts.Node
  /** The keys from the variable to what is changed. `undefined` stands for any key. */
  readonly path: readonly (string | undefined)[]
}

const MUTATORS = new Set(["push", "pop", "shift", "unshift", "splice", "sort", "reverse", "fill", "copyWithin"])
const OBJECT_MUTATORS = /^(Object|Reflect)\.(assign|set|defineProperty|defineProperties|deleteProperty)$/

function targetsOf(pattern: ts.Node): ts.Node[] {
  if (ts.isArrayLiteralExpression(pattern)) return pattern.elements.flatMap(targetsOf)
  if (ts.isObjectLiteralExpression(pattern)) return pattern.properties.flatMap(targetsOf)
  if (ts.isPropertyAssignment(pattern)) return targetsOf(pattern.initializer)
  if (ts.isShorthandPropertyAssignment(pattern)) return [pattern.name]
  if (ts.isSpreadElement(pattern) || ts.isSpreadAssignment(pattern)) return targetsOf(pattern.expression)
  return ts.isBinaryExpression(pattern) ? targetsOf(pattern.left) : [pattern]
}

function replacedBy(node: ts.Node): ts.Node[] {
  const { FirstAssignment, LastAssignment, PlusPlusToken, MinusMinusToken } = ts.SyntaxKind
  if (ts.isBinaryExpression(node)) {
    const { kind } = node.operatorToken
    return kind >= FirstAssignment && kind <= LastAssignment ? targetsOf(node.left) : []
  }
  if (ts.isPrefixUnaryExpression(node) || ts.isPostfixUnaryExpression(node)) {
    return node.operator === PlusPlusToken || node.operator === MinusMinusToken ? [node.operand] : []
  }
  if (ts.isForOfStatement(node) || ts.isForInStatement(node)) return targetsOf(node.initializer)
  return ts.isDeleteExpression(node) ? [node.expression] : []
}

function mutatedBy(node: ts.Node): ts.Node | undefined {
  if (!ts.isCallExpression(node) || !ts.isPropertyAccessExpression(node.expression)) return undefined
  const { expression: receiver, name } = node.expression
  if (MUTATORS.has(name.text)) return receiver
  return ts.isIdentifier(receiver) && OBJECT_MUTATORS.test(`${receiver.text}.${name.text}`)
    ? node.arguments[0]
    : undefined
}

const writesIn = perNode((source: ts.SourceFile) => {
  const writes = new Map<ts.Node | undefined, Write[]>()
  const note = (node: ts.Node, target: ts.Node, path: (string | undefined)[]): void => {
    let root = bare(target as ts.Expression)
    for (; isAccess(root); root = bare(root.expression)) path.unshift(writtenKey(root))
    const isThis = root.kind === ts.SyntaxKind.ThisKeyword
    const holder = isThis
      ? ts.findAncestor(root, ts.isClassLike)
      : ts.isIdentifier(root)
        ? declarationOf(root)
        : undefined
    if (!writes.has(holder)) writes.set(holder, [])
    writes.get(holder)!.push({ node, path })
  }
  walk(source, (node) => {
    for (const target of replacedBy(node)) note(node, target, [])
    const mutated = mutatedBy(node)
    if (mutated !== undefined) note(node, mutated, [undefined])
  })
  return writes
})

/** What its own file does to a variable, in source order. For a class, that includes what is done to `this`. */
export const writesTo = (holder: ts.Node): readonly Write[] => writesIn(holder.getSourceFile()).get(holder) ?? []

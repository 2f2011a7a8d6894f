import { ts } from "ts-morph"
import { hasModifier, perNode } from "./syntax.js"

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

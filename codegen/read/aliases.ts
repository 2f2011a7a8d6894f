import { ts } from "ts-morph"
import { declarationOf, declarationsIn } from "./scopes.js"
import { bare, isAccess, isAssignment, isLogical, parametersOf, walk, writtenKey } from "./syntax.js"

export type Path = readonly (string | undefined)[]

/** What is found at `path` in the value of `expression`. */
export interface Alias {
  readonly expression: ts.Expression
  readonly path: Path
}

/** The variable, or the class of `this`, that an expression starts from, and the keys from there. */
export function placeOf(alias: Alias): { holder: ts.Node | undefined; path: Path } {
  const path = [...alias.path]
  let root = bare(alias.expression)
  for (; isAccess(root); root = bare(root.expression)) path.unshift(writtenKey(root))
  if (root.kind === ts.SyntaxKind.ThisKeyword) return { holder: ts.findAncestor(root, ts.isClassLike), path }
  return { holder: ts.isIdentifier(root) ? declarationOf(root) : undefined, path }
}

const writtenName = (name: ts.Node | undefined): string | undefined =>
  name && (ts.isIdentifier(name) || ts.isStringLiteral(name)) ? name.text : undefined

/** What else changes when the value of `given` is changed at `path`. */
export function originsOf(given: ts.Expression, path: Path): Alias[] {
  const [node, [key, ...deeper]] = [bare(given), path]
  if (path.length === 0) return []
  if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse].flatMap((side) => originsOf(side, path))
  if (isLogical(node)) return [node.left, node.right].flatMap((side) => originsOf(side, path))
  // A spread makes a copy, which shares only what lies deeper.
  const inPart = (part: ts.Node): Alias[] => {
    if (ts.isSpreadElement(part)) return deeper.length > 0 ? originsOf(part.expression, [undefined, ...deeper]) : []
    if (ts.isSpreadAssignment(part)) return deeper.length > 0 ? originsOf(part.expression, path) : []
    if (!ts.isPropertyAssignment(part) && !ts.isShorthandPropertyAssignment(part))
      return originsOf(part as ts.Expression, deeper)
    if (key !== undefined && (writtenName(part.name) ?? key) !== key) return []
    return originsOf(ts.isPropertyAssignment(part) ? part.initializer : part.name, deeper)
  }
  if (ts.isArrayLiteralExpression(node)) return node.elements.flatMap(inPart)
  return ts.isObjectLiteralExpression(node) ? node.properties.flatMap(inPart) : [{ expression: node, path }]
}

/** The function that an expression is, or names in its own file. */
function functionAt(expression: ts.Expression): ts.SignatureDeclaration | undefined {
  const named = bare(expression)
  const declared: ts.Node | undefined = ts.isIdentifier(named) ? declarationOf(named) : named
  const found =
    declared && ts.isVariableDeclaration(declared) ? declared.initializer && bare(declared.initializer) : declared
  return ts.isFunctionLike(found) ? found : undefined
}

const READERS = /^(console|JSON|Object)\.|\.(run|safeRun|start)$/

/** The arguments of a call that is made only for its effect, to a function whose writes are not followed. */
export function lentBy(node: ts.Node): readonly ts.Expression[] {
  if (!ts.isCallExpression(node) || functionAt(node.expression) !== undefined) return []
  const { parent } = ts.isAwaitExpression(node.parent) ? node.parent : node
  const isChained = isAccess(node.expression) && ts.isCallExpression(bare(node.expression.expression))
  if (!ts.isExpressionStatement(parent) || isChained || READERS.test(node.expression.getText())) return []
  return node.arguments
}

/** For each variable and parameter of a file, the values that it may be another name for. */
export function aliasesIn(source: ts.SourceFile): Map<ts.Node, Alias[]> {
  const aliases = new Map<ts.Node, Alias[]>()
  const add = (holder: ts.Node | undefined, alias: Alias): void => {
    if (holder !== undefined) (aliases.get(holder) ?? aliases.set(holder, []).get(holder)!).push(alias)
  }
  const bind = (target: ts.Node | undefined, expression: ts.Expression, path: Path = []): void => {
    for (const holder of target ? declarationsIn(target) : []) {
      const keys: (string | undefined)[] = []
      for (let at: ts.Node = holder; ts.isBindingElement(at); at = at.parent.parent) {
        if (at.dotDotDotToken) continue
        keys.unshift(ts.isObjectBindingPattern(at.parent) ? writtenName(at.propertyName ?? at.name) : undefined)
      }
      add(holder, { expression, path: [...path, ...keys] })
    }
  }
  walk(source, (node) => {
    if ((ts.isVariableDeclaration(node) || ts.isParameter(node)) && node.initializer) bind(node, node.initializer)
    else if (ts.isForOfStatement(node)) bind(node.initializer, node.expression, [undefined])
    else if (isAssignment(node) && ts.isIdentifier(node.left))
      add(declarationOf(node.left), { expression: node.right, path: [] })
    else if (ts.isCallExpression(node)) {
      const { expression: callee, arguments: args } = node
      const called = functionAt(callee)
      const parameters = called ? parametersOf(called) : []
      for (const [index, argument] of args.entries()) bind(parameters[index], argument)
      if (isAccess(callee) && /^(forEach|map)$/.test(writtenKey(callee) ?? "") && args[0] !== undefined)
        bind(functionAt(args[0])?.parameters[0], callee.expression, [undefined])
    }
  })
  return aliases
}

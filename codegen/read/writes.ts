import { ts } from "ts-morph"
import { type Alias, aliasesIn, lentBy, originsOf, type Path, placeOf } from "./aliases.js"
import { type Assignment, bare, isAccess, isAssignment, perNode, walk } from "./syntax.js"

/** Code that changes a variable, or something that a variable or `this` holds. */
export interface Write {
  readonly node: ts.Node
  /** The keys from the variable to what is changed. `undefined` stands for any key. */
  readonly path: Path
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

const isLiteral = (holder: ts.Node): boolean =>
  ts.isVariableDeclaration(holder) &&
  holder.initializer !== undefined &&
  [ts.isArrayLiteralExpression, ts.isObjectLiteralExpression].some((is) => is(bare(holder.initializer!)))

const writesIn = perNode((source: ts.SourceFile) => {
  const writes = new Map<ts.Node, Write[]>()
  const aliases = aliasesIn(source)
  const note = (node: ts.Node, target: ts.Node, keys: Path, applies = (_holder: ts.Node) => true): void => {
    const pending: Alias[] = [{ expression: target as ts.Expression, path: keys }]
    const followed = new Set<ts.Node>()
    for (const alias of pending) {
      const { holder, path } = placeOf(alias)
      if (holder === undefined) continue
      if (!writes.has(holder)) writes.set(holder, [])
      if (applies(holder)) writes.get(holder)!.push({ node, path })
      if (path.length === 0 || followed.has(holder)) continue
      followed.add(holder)
      for (const given of aliases.get(holder) ?? [])
        pending.push(...originsOf(given.expression, [...given.path, ...path]))
    }
  }
  walk(source, (node) => {
    for (const target of replacedBy(node)) note(node, target, [])
    const mutated = mutatedBy(node)
    if (mutated !== undefined) note(node, mutated, [undefined])
    else for (const lent of lentBy(node)) note(node, lent, [undefined], isLiteral)
  })
  return writes
})

/** What its own file does to a variable, in source order. For a class, that includes what is done to `this`. */
export const writesTo = (holder: ts.Node): readonly Write[] => writesIn(holder.getSourceFile()).get(holder) ?? []

/** The other code that assigns to the same variable or field. */
export function rivalsOf(assignment: Assignment): ts.Node[] {
  const { holder, path } = placeOf({ expression: assignment.left, path: [] })
  return (holder ? writesTo(holder) : [])
    .filter((write) => write.node !== assignment && write.path.length === path.length)
    .filter((write) => write.path.every((key, index) => key === undefined || key === path[index]))
    .map(({ node }) => node)
}

/** Whether `node` is of the form `flow = flow.step(...)`, for a variable or a field. */
export function continuesItself(node: ts.Node): boolean {
  if (!isAssignment(node)) return false
  let root = bare(node.right)
  while (ts.isCallExpression(root) && isAccess(root.expression)) root = bare(root.expression.expression)
  return root.getText() === node.left.getText()
}

import { ts } from "ts-morph"
import { userOf } from "./choices.js"
import { declarationOf } from "./scopes.js"
import { bare, isAccess, ownerOf, resultsOf, walk } from "./syntax.js"
import { writesTo } from "./writes.js"

export function hasYield(root: ts.Node): boolean {
  let found = false
  walk(root, (node) => {
    found ||= ts.isYieldExpression(node)
    return !found && !ts.isFunctionLike(node)
  })
  return found
}

/** Whether a plain function may give a generator that another makes, as in `(ctx, tools) => other(ctx, tools)`. */
export function returnsCall(node: ts.FunctionLikeDeclaration): boolean {
  if (node.body === undefined || hasYield(node.body)) return false
  return resultsOf(node).some((result) => ts.isCallExpression(result) || ts.isConditionalExpression(result))
}

function rootOf(node: ts.Expression): ts.Expression {
  let root = bare(node)
  while (isAccess(root)) root = bare(root.expression)
  return root
}

/** `a`, `a.b` or `this.a`: evaluating it builds nothing anew. */
export function isName(node: ts.Expression): boolean {
  const root = rootOf(node)
  return (ts.isIdentifier(root) || root.kind === ts.SyntaxKind.ThisKeyword) && !hasYield(node)
}

/** A name that starts from a parameter or a variable of a function, as any name for `step` does. */
export function isLocalName(node: ts.Expression): boolean {
  const root = rootOf(node)
  const declaration = ts.isIdentifier(root) ? declarationOf(root) : undefined
  return declaration !== undefined && !ts.isSourceFile(ownerOf(declaration))
}

/** The call that a variable of `owner` holds for good. */
export function storedCall(node: ts.Expression, owner: ts.Node): ts.CallExpression | undefined {
  const variable = ts.isIdentifier(node) ? declarationOf(node) : undefined
  if (!variable || !ts.isVariableDeclaration(variable) || !variable.initializer) return undefined
  const value = bare(variable.initializer)
  return ts.isCallExpression(value) && ownerOf(variable) === owner && writesTo(variable).length === 0
    ? value
    : undefined
}

const dropsValue = (user: ts.Node): boolean =>
  [ts.isExpressionStatement, ts.isAwaitExpression, ts.isVoidExpression, ts.isReturnStatement, isAccess].some((is) =>
    is(user),
  )

/** What becomes of a `step(...)` that has no `yield*` right before it. */
export function fateOf(call: ts.CallExpression): "yielded" | "lost" | "unknown" {
  const user = userOf(call)
  if (!ts.isVariableDeclaration(user)) {
    const isGuarded = ts.isBinaryExpression(user) || ts.isConditionalExpression(user)
    const isAssigned = ts.isBinaryExpression(user) && user.operatorToken.kind >= ts.SyntaxKind.FirstAssignment
    return dropsValue(user) || (isGuarded && !isAssigned && dropsValue(userOf(user))) ? "lost" : "unknown"
  }
  const users: ts.Node[] = []
  walk(ownerOf(user), (use) => {
    if (ts.isIdentifier(use) && use !== user.name && declarationOf(use) === user) users.push(userOf(use))
  })
  if (users.some(ts.isYieldExpression)) return "yielded"
  return users.every(dropsValue) ? "lost" : "unknown"
}

import { ts } from "ts-morph"
import { declarationOf } from "./scopes.js"
import { bare, isLogical, ownerOf, returnsIn, walk } from "./syntax.js"

/** The nearest node around an expression that is more than parentheses or type syntax. */
export const userOf = (node: ts.Node): ts.Node => ts.findAncestor(node.parent, (outer) => bare(outer) === outer)!

function choiceAround(node: ts.Node): ts.Node | undefined {
  const user = userOf(node)
  if (ts.isConditionalExpression(user) || isLogical(user)) return user
  if (!ts.isReturnStatement(user)) return undefined
  const { body } = ownerOf(user) as ts.FunctionLikeDeclaration
  const results = body ? returnsIn(body).filter(({ expression }) => expression !== undefined) : []
  return results.length > 1 ? results[0] : undefined
}

/** The `?:`, logical operator or first of several `return`s that picks between this chain and something else. */
export function choiceOf(chain: ts.Node): ts.Node | undefined {
  const user = userOf(chain)
  if (!ts.isVariableDeclaration(user)) return choiceAround(chain)
  let choice: ts.Node | undefined
  walk(ownerOf(user), (use) => {
    if (ts.isIdentifier(use) && declarationOf(use) === user) choice ??= choiceAround(use)
  })
  return choice
}

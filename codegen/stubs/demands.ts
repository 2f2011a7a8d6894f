import { ts } from "ts-morph"
import { keywordOf, type Link, nodesAt } from "./chains.js"
import { filledKeys, isVague, type Key, keysOf, needsOf, propertyType } from "./shapes.js"
import type { Site } from "./sites.js"
import { bare, type Callback, descendants, isCallback, literalText, membersOf, returnsOf } from "./syntax.js"

/** A sketch with its probes, as the checker sees it while the stubs need nothing. */
export interface Draft {
  readonly checker: ts.TypeChecker
  /** The draft's copy of a node of the sketch. */
  readonly copyOf: <Node extends ts.Node>(node: Node) => Node
  readonly contextAt: (node: ts.Node | undefined) => ts.Type | undefined
}

/** A key that a place needs and does not have. With no `types`, nothing says what it is. */
export interface Demand extends Key {
  readonly link: Link
  /** Whether the link's own body may give it, and whether a link before it may. */
  readonly from: "before" | "within" | "either"
}

export const mapperOf = ({ role, link }: Site): ts.Node | undefined =>
  link && (role === "step" || role === "pivot") ? nodesAt(link, [1, "with"])[0] : undefined

const required = (name: string, type: ts.Type | undefined): Key => ({
  name,
  types: type === undefined || isVague(type) ? [] : [type],
  optional: false,
})

/** The keys in `wanted` that the context lacks. */
function lacking(checker: ts.TypeChecker, wanted: readonly Key[], context: ts.Type | undefined): Key[] {
  if (context === undefined || isVague(context) || context.getStringIndexType()) return []
  const given = filledKeys(checker, context)
  return wanted.filter(({ name, optional }) => !optional && !given.some((key) => key.name === name))
}

/** The type that the code around a read of the context expects of it. */
function expectedOf(read: ts.Node, callback: Callback, site: Site, draft: Draft): ts.Type | undefined {
  const { checker } = draft
  const results = returnsOf(callback)
  const negated = ts.isPrefixUnaryExpression(read.parent) && read.parent.operator === ts.SyntaxKind.ExclamationToken
  if (results.includes(negated ? read.parent : read))
    return site.role === "condition" ? checker.getBooleanType() : undefined
  const [name] = results.flatMap((result) => [...membersOf(result)]).find(([, value]) => value === read) ?? []
  const piece = site.link && nodesAt(site.link, [1, "with"]).includes(site.node) ? site.link.arguments[0] : undefined
  if (name !== undefined && piece)
    return propertyType(checker, needsOf(checker, checker.getTypeAtLocation(draft.copyOf(piece))), name)
  return checker.getContextualType(read as ts.Expression)
}

/** The keys that a callback takes from its `ctx`: by name, by destructuring, or by passing it on. */
function readBy(callback: Callback, parameter: ts.BindingName, site: Site, draft: Draft): Key[] {
  const { checker } = draft
  const usesOf = (name: ts.Node): ts.Identifier[] =>
    descendants(callback, ts.isIdentifier).filter((use) => {
      const symbol = checker.getShorthandAssignmentValueSymbol(use.parent) ?? checker.getSymbolAtLocation(use)
      return use !== name && symbol === checker.getSymbolAtLocation(name)
    })
  const destructured = (pattern: ts.ObjectBindingPattern): Key[] =>
    pattern.elements
      .filter((element) => element.dotDotDotToken === undefined)
      .flatMap(({ propertyName, name }) =>
        [undefined, ...usesOf(name)].map((use) =>
          required((propertyName ?? name).getText(), use && expectedOf(use, callback, site, draft)),
        ),
      )
  if (ts.isObjectBindingPattern(parameter)) return destructured(parameter)
  return usesOf(parameter).flatMap((use) => {
    const { parent } = use
    if (ts.isPropertyAccessExpression(parent))
      return [required(parent.name.text, expectedOf(parent, callback, site, draft))]
    if (ts.isVariableDeclaration(parent) && ts.isObjectBindingPattern(parent.name)) return destructured(parent.name)
    const taken = ts.isCallExpression(parent) ? checker.getContextualType(use) : undefined
    return taken ? keysOf(checker, taken) : []
  })
}

function lackingAt(site: Site, draft: Draft): Key[] {
  const { checker } = draft
  const copy = draft.copyOf(site.node)
  const [parameter] = isCallback(copy) ? copy.parameters : []
  if (isCallback(copy) && parameter && parameter.type === undefined)
    return lacking(checker, readBy(copy, parameter.name, site, draft), checker.getTypeAtLocation(parameter))
  const needs =
    site.role === "reverse" || mapperOf(site) ? undefined : needsOf(checker, checker.getTypeAtLocation(copy))
  const context = draft.contextAt(site.node) ?? draft.contextAt(site.link)
  return needs ? lacking(checker, keysOf(checker, needs), context) : []
}

/** What the code that exists already needs at a site, and nothing gives. */
export function demandsAt(site: Site, draft: Draft): Demand[] {
  const { link, role, node } = site
  const reads = role === "body" ? draft.contextAt(node) : !["matcher", "failure", "event"].includes(role)
  if (link === undefined || !reads) return []
  const from = role === "condition" && keywordOf(link) === "repeat" ? "either" : "before"
  return lackingAt(site, draft).map((key) => ({ ...key, link, from }))
}

/** The keys that a link names itself: that of a `match`, whose cases are its type, and those that a loop carries. */
export function demandsOf(link: Link, draft: Draft): Demand[] {
  const { checker } = draft
  const context = draft.contextAt(link)
  const matched = keywordOf(link) === "match" ? literalText(link.arguments[0]) : undefined
  if (matched !== undefined) {
    const cases = [...membersOf(link.arguments[1]).keys()]
    const types =
      cases.toSorted().join() === "false,true"
        ? [checker.getBooleanType()]
        : cases.map((name) => checker.getStringLiteralType(name))
    const wanted = { name: matched, types, optional: false }
    return lacking(checker, [wanted], context).map((key) => ({ ...key, link, from: "before" }))
  }
  const [carry] = keywordOf(link) === "loop" ? nodesAt(link, [2, "carry"]) : []
  if (carry === undefined || !ts.isArrayLiteralExpression(carry) || context === undefined) return []
  const carried = new Set(carry.elements.map((element) => literalText(bare(element))))
  return keysOf(checker, context)
    .filter(({ name }) => carried.has(name))
    .map((key) => ({ ...key, link, from: "within" }))
}

import { ts } from "ts-morph"
import { bare, resultsOf } from "../read/syntax.js"
import { bodiesOf, keywordOf, type Link, nodesAt } from "./chains.js"
import { filledKeys, isVague, type Key, keysOf, needsOf, propertyType } from "./shapes.js"
import type { Site } from "./sites.js"
import { type Callback, isCallback, literalText, membersOf } from "./syntax.js"
import { membersIn, oneOf, referencesTo, type Use, Uses } from "./weakest.js"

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
  const results: ts.Node[] = resultsOf(callback)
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
  const usesOf = (name: ts.Node): ts.Identifier[] => referencesTo(name, callback, checker)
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

/** A key that a callback reads and nothing gives, with what is done with it. */
export interface Read extends Pick<Demand, "name" | "link" | "from"> {
  readonly uses: readonly Use[]
}

const COUNT = /^(n|num|times|turns|rounds|attempts|qty|quantity)$|^(n|num|numberOf)[A-Z]|(^c|_c|C)ount$/

/** What a keyword asks of the value that its callback returns. */
function askedOfResult(result: ts.Node, site: Site, sites: readonly Site[], draft: Draft): Use[] {
  const { link, role } = site
  if (role === "condition") return [oneOf("boolean")]
  if (link === undefined || role !== "reader") return []
  if (keywordOf(link) === "sleep") return [oneOf("number", "date")]
  if (keywordOf(link) !== "loop") return []
  const item = literalText(nodesAt(link, [2, "as"])[0]) ?? "item"
  const uses = sites
    .filter(({ node }) => bodiesOf(link).some((body) => body.pos <= node.pos && node.end <= body.end))
    .flatMap((inner) => usesAt(inner, sites, draft).get(item) ?? [])
  const isCount = COUNT.test((ts.isPropertyAccessExpression(result) ? result.name : result).getText())
  if (isCount) return [oneOf("number", "array")]
  return uses.length > 0 ? [{ is: "element", uses }] : [oneOf("array", "number")]
}

/** What a site does with each key of its context. */
function usesAt(site: Site, sites: readonly Site[], draft: Draft): Map<string, Use[]> {
  const { checker } = draft
  const typed = (types: readonly (ts.Type | undefined)[]): Use[] =>
    types.flatMap((type) => (type === undefined || isVague(type) ? [] : [{ is: "typed", type }]))
  const copy = draft.copyOf(site.node)
  const [parameter] = isCallback(copy) ? copy.parameters : []
  if (!isCallback(copy) || parameter === undefined || parameter.type) {
    const needs = mapperOf(site) && !isCallback(copy) ? undefined : needsOf(checker, checker.getTypeAtLocation(copy))
    return new Map((needs ? keysOf(checker, needs) : []).map(({ name, types }) => [name, typed(types)]))
  }
  const placed = (node: ts.Node): Use[] =>
    resultsOf(copy).includes(node as ts.Expression)
      ? askedOfResult(node, site, sites, draft)
      : typed([expectedOf(node, copy, site, draft)])
  return membersIn(new Uses(checker, copy, placed).ofBinding(parameter.name))
}

/** The demands of a site, by what its code does with each key, for when no type is written for it. */
export function readsAt(site: Site, sites: readonly Site[], draft: Draft): Read[] {
  const demands = new Map(demandsAt(site, draft).map((demand) => [demand.name, demand]))
  const uses = demands.size > 0 ? usesAt(site, sites, draft) : undefined
  return [...demands.values()].map(({ name, link, from }) => ({ name, link, from, uses: uses?.get(name) ?? [] }))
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

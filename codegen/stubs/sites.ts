import { ts } from "ts-morph"
import { bare, resultsOf } from "../read/syntax.js"
import { type Chains, type Link, nodesAt, positionsOf } from "./chains.js"
import { COMBINATORS, FUNCTIONS, type Position, type Role } from "./positions.js"
import { descendants, isCallback } from "./syntax.js"

export type Kind = "action" | "pivot" | "spec" | "event" | "error"

/** An expression at one of txgen's positions. */
export interface Site {
  readonly node: ts.Node
  readonly role: Role
  /** The keyword that it belongs to. Those of `action(...)`, and of a spec outside a chain, have none. */
  readonly link: Link | undefined
  /** Set if the expression is a name that does not exist yet. */
  readonly missing: { readonly name: string; readonly kind: Kind } | undefined
}

const KINDS: Record<Role, Kind | undefined> = {
  step: "action",
  body: "action",
  reverse: "action",
  pivot: "pivot",
  condition: "spec",
  event: "event",
  matcher: "error",
  failure: "error",
  reader: undefined,
}

/** A sketch's positions, and the functions of txgen that it calls without an import. */
export function sitesIn(source: ts.SourceFile, chains: Chains): { sites: Site[]; unimported: Set<string> } {
  const sites = new Map<string, Site>()
  const unimported = new Set<string>()
  const visited = new Set<ts.Node>()

  function kindOf(node: ts.Identifier, role: Role): Kind | undefined {
    const symbol = chains.symbolOf(node)
    // A matcher also takes predicates, which only their name tells from classes.
    if (role === "matcher" && !/^\p{Lu}/u.test(node.text)) return undefined
    if (symbol === undefined) return KINDS[role]
    return KINDS[role] !== "error" && isUnrelatedGlobal(node, symbol) ? KINDS[role] : undefined
  }

  /** `confirm`, `open` and `close` are good names for steps, although a browser has them too. */
  function isUnrelatedGlobal(node: ts.Identifier, symbol: ts.Symbol): boolean {
    return (
      symbol.valueDeclaration?.getSourceFile().isDeclarationFile === true &&
      chains.checker.resolveName(node.text, node, ts.SymbolFlags.Value, true) === undefined &&
      !chains.hasMark(node, "~action", "~flow", "~spec", "~event")
    )
  }

  function partsOf(node: ts.Node, role: Role): readonly ts.Node[] | undefined {
    if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse]
    if (role === "matcher" && ts.isArrayLiteralExpression(node)) return node.elements
    if (role !== "condition" || !ts.isCallExpression(node)) return undefined
    const undeclared = chains.undeclaredName(node.expression)
    const name = undeclared ?? chains.exportName(node.expression) ?? ""
    if (undeclared !== undefined && (COMBINATORS.has(name) || name === "has")) unimported.add(name)
    return COMBINATORS.has(name) ? node.arguments : undefined
  }

  function add(node: ts.Node, role: Role, link: Link | undefined): void {
    visited.add(node)
    const parts = partsOf(node, role)
    if (parts) return parts.forEach((part) => add(bare(part), role, link))
    if (role === "failure" && isCallback(node)) return resultsOf(node).forEach((error) => add(error, role, link))
    if (role === "failure" && !ts.isNewExpression(node)) return
    const named = ts.isNewExpression(node) && role === "failure" ? node.expression : node
    const kind = ts.isIdentifier(named) && named.text !== "undefined" ? kindOf(named, role) : undefined
    const missing = kind && { name: (named as ts.Identifier).text, kind }
    sites.set(`${named.pos}:${named.end}`, { node: named, role, link, missing })
  }

  function addAll(call: ts.CallExpression, positions: readonly Position[], link?: Link): void {
    for (const [role, ...path] of positions) for (const node of nodesAt(call, path)) add(node, role, link)
  }

  for (const call of descendants(source, ts.isCallExpression)) {
    if (chains.undeclaredName(call.expression) === "tx") unimported.add("tx")
    if (chains.isLink(call)) addAll(call, positionsOf(call), call)
    else if (!visited.has(call)) addAll(call, FUNCTIONS.get(chains.exportName(call.expression) ?? "") ?? [])
  }
  return { sites: [...sites.values()].toSorted((a, b) => a.node.pos - b.node.pos), unimported }
}

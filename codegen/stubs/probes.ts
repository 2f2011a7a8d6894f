import { ts } from "ts-morph"
import { type Chains, keywordOf, type Link } from "./chains.js"
import type { Insertion } from "./edits.js"
import type { Site } from "./sites.js"
import { descendants, isCallback } from "./syntax.js"

/**
 * Callbacks put into a copy of a sketch, so that txgen's own types say what the context is at each place. A `sleep`
 * serves as the link that reads the context and changes nothing.
 */
export class Probes {
  readonly insertions: Insertion[] = []
  readonly #names = new Map<ts.Node, string>()

  constructor(sites: readonly Site[], chains: Chains) {
    for (const site of sites) {
      const { node, role, link, missing } = site
      if (role === "matcher" || role === "failure" || role === "event") continue
      if (role === "body") {
        if (missing || chains.isChain(node) || chains.hasMark(node, "~action") || isUntyped(node, chains))
          this.#wrap(node, `(txgenBody) => txgenBody.sleep((${this.#name(node)}) => 0).step(`, ")")
      } else if (role === "condition" && (missing || isNamedUntil(site, chains)))
        this.#wrap(node, `(${this.#name(node)}) => !!`, "")
      else if (role === "reverse" && missing) this.#wrap(node, `(${this.#name(node)}) => void `, "")
      else if (link) this.#before(link)
    }
    for (const { link } of sites) if (link && ["match", "loop"].includes(keywordOf(link))) this.#before(link)
  }

  /** In the edited copy, the context that a site sees, or that a link starts from. */
  read(edited: ts.SourceFile, checker: ts.TypeChecker): (node: ts.Node | undefined) => ts.Type | undefined {
    const parameters = new Map(descendants(edited, ts.isParameter).map(({ name }) => [name.getText(), name]))
    return (node) => {
      const parameter = node && parameters.get(this.#names.get(node) ?? "")
      return parameter && checker.getTypeAtLocation(parameter)
    }
  }

  #name(node: ts.Node): string {
    const name = `txgenProbe${this.#names.size}`
    this.#names.set(node, name)
    return name
  }

  #before(link: Link): void {
    if (this.#names.has(link)) return
    this.insertions.push({ at: link.expression.expression.end, text: `.sleep((${this.#name(link)}) => 0)` })
  }

  #wrap(node: ts.Node, open: string, close: string): void {
    const key = ts.isShorthandPropertyAssignment(node.parent) ? `${node.getText()}: ` : ""
    this.insertions.push({ at: node.getStart(), text: key + open }, { at: node.end, text: close })
  }
}

/** An action whose own definition has an unknown name in it may have no type yet. */
const isUntyped = (node: ts.Node, chains: Chains): boolean =>
  ts.isIdentifier(node) && (chains.checker.getTypeAtLocation(node).flags & ts.TypeFlags.Any) !== 0

/** `until` sees the context after a turn, which no link starts from. A probe would hide what `has` narrows. */
function isNamedUntil({ node, link }: Site, chains: Chains): boolean {
  if (link === undefined || keywordOf(link) !== "repeat" || isCallback(node)) return false
  const value = chains.valueOf(node) ?? node
  return ts.isIdentifier(node) && !(ts.isCallExpression(value) && chains.exportName(value.expression) === "has")
}

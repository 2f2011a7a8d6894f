import type { ts } from "ts-morph"
import { bare, resultsOf } from "../read/syntax.js"
import { bodiesOf, type Chains, keywordOf, type Link } from "./chains.js"
import { isCallback, literalText, membersOf } from "./syntax.js"

/** A stub that runs before some place, and the key under which its result is put. */
export interface Giver {
  readonly node: ts.Node
  readonly into: string | undefined
}

/** Finds the nearest stubs that every path to a place goes through, and that could give it `key`. */
export class Givers {
  readonly #seen = new Set<ts.Node>()

  constructor(
    private readonly chains: Chains,
    private readonly isStub: (node: ts.Node) => boolean,
    private readonly key: string,
  ) {}

  before(link: Link): Giver[] {
    return this.#atEndOf(link.expression.expression, true)
  }

  /** Those among a block's own bodies. */
  within(link: Link): Giver[] {
    const found = bodiesOf(link).map((body) => this.#inBody(body))
    if (keywordOf(link) === "concurrent") return found.findLast((givers) => givers.length > 0) ?? []
    const skippable = keywordOf(link) === "optional" && found.length < 2
    return skippable || found.some((givers) => givers.length === 0) ? [] : found.flat()
  }

  #atEndOf(expression: ts.Node, leaveBody: boolean): Giver[] {
    const node = bare(expression)
    if (this.#seen.has(node)) return []
    this.#seen.add(node)
    if (this.chains.isLink(node)) {
      const givers = this.#inLink(node)
      return givers.length > 0 ? givers : this.#atEndOf(node.expression.expression, leaveBody)
    }
    const value = this.chains.valueOf(node)
    if (value) return this.#atEndOf(value, leaveBody)
    const block = leaveBody ? this.chains.blockOf(node) : undefined
    return block ? this.before(block) : []
  }

  #inLink(link: Link): Giver[] {
    const [first, options] = link.arguments
    if (keywordOf(link) === "loop" || first === undefined) return []
    if (!["step", "pivot", "wait"].includes(keywordOf(link))) return this.within(link)
    const nesting = membersOf(options).get("into")
    if (nesting === undefined) return this.#inBody(bare(first))
    return literalText(nesting) === this.key && this.isStub(bare(first)) ? [{ node: bare(first), into: this.key }] : []
  }

  #inBody(body: ts.Node): Giver[] {
    if (this.isStub(body)) return [{ node: body, into: undefined }]
    return (isCallback(body) ? resultsOf(body) : [body]).flatMap((chain) => this.#atEndOf(chain, false))
  }
}

import type { NodeFacts } from "./nodes.js"

export const MAX_DEPTH = 100
const MAX_NODES = 1_000_000

/** Milliseconds for an attempt of a remote step, unless it says otherwise. */
export const REMOTE_TIMEOUT = 30_000

/** What the rules need to know of a chain, so that adding a link never walks it. */
export interface Traits {
  /** The name of its pivot. */
  readonly pivot: string | undefined
  readonly hasFail: boolean
  readonly depth: number
  readonly size: number
}

export const EMPTY_TRAITS: Traits = { pivot: undefined, hasFail: false, depth: 0, size: 0 }

function traitsOfLink(facts: NodeFacts, branches: readonly Traits[]): Traits {
  return {
    pivot: facts.kind === "step" && facts.pivot ? facts.name : branches.find((branch) => branch.pivot)?.pivot,
    hasFail: facts.kind === "fail" || branches.some((branch) => branch.hasFail),
    depth: branches.reduce((depth, branch) => Math.max(depth, branch.depth + 1), 0),
    size: branches.reduce((size, branch) => size + branch.size, 1),
  }
}

/** The traits of `chain` with one more link or, if rule 24 or a limit forbids that link, a sentence that says why. */
export function extend(chain: Traits, facts: NodeFacts, branches: readonly Traits[]): Traits | string {
  const link = traitsOfLink(facts, branches)
  if (facts.kind === "step" && facts.pivot && (facts.undo ?? facts.cleanup) !== undefined) {
    const extra = facts.undo === undefined ? "cleanup" : "undo"
    return `the pivot "${facts.name}" has \`${extra}\`, but a pivot is never rolled back. Remove it, or use .step()`
  }
  if (link.pivot !== undefined && facts.kind !== "step" && facts.kind !== "flow") {
    return `the pivot "${link.pivot}" is inside a block. Move it to the top level of the flow`
  }
  if (link.pivot !== undefined && chain.pivot !== undefined) {
    return `"${link.pivot}" is a second pivot, after "${chain.pivot}". A flow has one point of no return`
  }
  if (link.hasFail && chain.pivot !== undefined) {
    return `\`fail\` comes after the pivot "${chain.pivot}", where the run cannot roll back. Move it before the pivot`
  }
  if (link.depth > MAX_DEPTH) return `blocks and flows nest more than ${MAX_DEPTH} deep`
  if (chain.size + link.size > MAX_NODES) return `the flow has more than ${MAX_NODES} steps and blocks. Use .loop()`
  return {
    pivot: chain.pivot ?? link.pivot,
    hasFail: chain.hasFail || link.hasFail,
    depth: Math.max(chain.depth, link.depth),
    size: chain.size + link.size,
  }
}

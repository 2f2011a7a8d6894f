import type { Place } from "../plan/ids.js"
import type { Branch, Draft } from "../plan/nodes.js"
import { EMPTY_TRAITS, extend, type Traits } from "../plan/rules.js"
import type { EventCode } from "../runtime/mailbox.js"
import type { ActionCode, Body, Op } from "../runtime/model.js"
import type { Provider } from "../runtime/services.js"
import type { Arguments } from "./arguments.js"

/** One call of a keyword: what the plan says of it, and how to compile it once its place is known. */
export interface Link extends Draft {
  readonly branches: readonly (Branch<this> & { readonly traits: Traits })[]
  readonly compile: (place: Place, bodies: readonly Body[]) => Op
  readonly action?: ActionCode
  readonly event?: EventCode
  readonly providers?: readonly Provider[]
}

/** An immutable list of links that shares its start with the chain it grew from, so adding one takes constant time. */
export class Chain {
  static readonly EMPTY: Chain = new Chain(undefined, undefined, EMPTY_TRAITS)

  private constructor(
    private readonly before: Chain | undefined,
    private readonly last: Link | undefined,
    readonly traits: Traits,
  ) {}

  add(args: Arguments, link: Link): Chain {
    const traits = extend(
      this.traits,
      link.facts,
      link.branches.map((branch) => branch.traits),
    )
    return typeof traits === "string" ? args.refuse(traits) : new Chain(this, link, traits)
  }

  get links(): Link[] {
    const links: Link[] = []
    for (let { before, last } = this; before !== undefined; { before, last } = before) links.push(last!)
    return links.toReversed()
  }
}

export function branchOf(label: string, chain: Chain): Link["branches"][number] {
  return { label, steps: chain.links, traits: chain.traits }
}

import type { Place } from "../plan/ids.js"
import type { Branch, Draft } from "../plan/nodes.js"
import { EMPTY_TRAITS, extend, type Traits } from "../plan/rules.js"
import type { AwaitedEvent } from "../runtime/mailbox.js"
import type { ActionCode, Body, Op } from "../runtime/model.js"
import type { Provider } from "../runtime/services.js"
import type { Arguments } from "./arguments.js"

type Awaited = AwaitedEvent & { readonly schema: unknown }

/** One call of a keyword: what the plan says of it, and how to compile it once its place is known. */
export interface Link extends Draft {
  readonly branches: readonly (Branch<this> & { readonly traits: Traits })[]
  readonly compile: (place: Place, bodies: readonly Body[]) => Op
  readonly action?: ActionCode
  /** The events that it waits for, in its branches too. */
  readonly events?: readonly Awaited[]
  readonly providers?: readonly Provider[]
}

function note(events: Map<string, Awaited>, event: Awaited): void {
  const known = events.get(event.name)
  if (known === undefined || (event.merged && !known.merged)) events.set(event.name, event)
}

/** An immutable list of links that shares its start with the chain it grew from, so adding one takes constant time. */
export class Chain {
  static readonly EMPTY: Chain = new Chain(undefined, undefined, EMPTY_TRAITS, undefined)

  private constructor(
    private readonly before: Chain | undefined,
    private readonly last: Link | undefined,
    readonly traits: Traits,
    /** Its events, until the next link takes the map over. A copy for each link would take quadratic time. */
    private handedOn: Map<string, Awaited> | undefined,
  ) {}

  add(args: Arguments, link: Link): Chain {
    const traits = extend(
      this.traits,
      link.facts,
      link.branches.map((branch) => branch.traits),
    )
    return typeof traits === "string"
      ? args.refuse(traits)
      : new Chain(this, link, traits, this.#eventsWith(args, link))
  }

  #eventsWith(args: Arguments, link: Link): Map<string, Awaited> | undefined {
    let events = this.handedOn
    this.handedOn = undefined
    for (const event of link.events ?? []) {
      const known = (events ??= this.events).get(event.name)
      // A payload is checked when it is sent, before anybody knows which wait will take it.
      if (known !== undefined && known.schema !== event.schema)
        args.refuse(`two events are named "${event.name}", with different schemas. Rename one`)
      note(events, event)
    }
    return events
  }

  get events(): Map<string, Awaited> {
    const events = new Map<string, Awaited>()
    for (const link of this.links) for (const event of link.events ?? []) note(events, event)
    return events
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

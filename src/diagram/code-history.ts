import { isCode, isContinue, wayOf, waysEndingAt } from "../plan/code.js"
import { type Group, type Item, laneOf, wrap } from "./scene.js"

/** How a stretch of a generator can end: by running on, or by a jump such as `return` or `break outer`. */
type Ways = readonly string[]

export const NEXT = "next"
export const THROW = "throw"

/** Whether the group is a generator, or control flow in one. */
export const isCodeGroup = (group: Group | undefined): boolean =>
  group?.node !== undefined && (group.node.kind === "gen" || isCode(group.node))

const union = (...ways: Ways[]): Ways => [...new Set(ways.flat())]
const without = (ways: Ways, ...others: string[]): Ways => ways.filter((way) => !others.includes(way))
const meets = (ways: Ways, wanted: Ways): boolean => ways.some((way) => wanted.includes(way))

/** Works out what a generator's code did, given how it ended. */
export class CodeHistory {
  readonly #ways = new WeakMap<Group, Ways>()

  /** `ofCall` gives what one step or nested flow did if it succeeded, or nothing if it cannot. */
  constructor(private readonly ofCall: (item: Item) => readonly Item[] | undefined) {}

  waysOf(items: readonly Item[]): Ways {
    let ways: Ways = [NEXT]
    for (const item of items) if (ways.includes(NEXT)) ways = union(without(ways, NEXT), this.#waysOfItem(item))
    return ways
  }

  /** What ran if `items` ended in one of the `wanted` ways, or nothing if they cannot. */
  ran(items: readonly Item[], wanted: Ways): Item[] | undefined {
    const ways = items.map((item) => this.#waysOfItem(item))
    const jumps = without(wanted, NEXT)
    const canEnd = [...items.map(() => false), wanted.includes(NEXT)]
    for (let at = items.length - 1; at >= 0; at--)
      canEnd[at] = meets(ways[at]!, jumps) || (ways[at]!.includes(NEXT) && canEnd[at + 1]!)
    if (!canEnd[0]) return undefined

    const [certain, later]: [Item[], Item[]] = [[], []]
    let taken: Ways = []
    for (const [at, item] of items.entries()) {
      const goesOn = ways[at]!.includes(NEXT) && canEnd[at + 1]!
      ;(taken.length > 0 ? later : certain).push(...this.#ranOfItem(item, goesOn ? [NEXT, ...jumps] : jumps))
      if (!goesOn) break
      if (at < items.length - 1)
        taken = union(
          taken,
          ways[at]!.filter((way) => jumps.includes(way)),
        )
    }
    return [...certain, ...wrap("maybe", `unless ${taken.join(" or ")} came first`, later)]
  }

  /** What may have run of code that an error can have cut short anywhere. */
  partly(name: string, items: readonly Item[]): Item[] {
    return wrap("maybe", `${name}, as far as it got`, this.ran(items, this.waysOf(items)) ?? [])
  }

  #waysOfItem(item: Item): Ways {
    if (item.type === "mark" && item.node?.kind === "jump") return [wayOf(item.node)]
    if (item.type !== "group" || !isCodeGroup(item)) return this.ofCall(item) ? [NEXT] : [THROW]
    if (!this.#ways.has(item)) this.#ways.set(item, this.#waysOfGroup(item))
    return this.#ways.get(item)!
  }

  #waysOfGroup(group: Group): Ways {
    const node = group.node!
    if (node.kind === "try") {
      const [body, handler] = [this.waysOf(laneOf(group, "try")!), laneOf(group, "catch")]
      const last = this.waysOf(laneOf(group, "finally") ?? [])
      const before = handler ? union(without(body, THROW), this.waysOf(handler)) : body
      return union(last.includes(NEXT) ? before : [], without(last, NEXT))
    }
    const inner = union(...group.lanes.map(({ items }) => this.waysOf(items)))
    const own = waysEndingAt(node)
    const leaving = node.kind === "iterate" ? own.filter((way) => way.startsWith("break")) : [NEXT, ...own]
    const runsOn = meets(inner, leaving) || (node.kind === "iterate" && !node.endless)
    return [...(runsOn ? [NEXT] : []), ...without(inner, NEXT, ...own)]
  }

  #ranOfItem(item: Item, wanted: Ways): readonly Item[] {
    if (item.type === "mark" && item.role === "jump") return []
    if (item.type !== "group" || !isCodeGroup(item)) return this.ofCall(item) ?? []
    if (item.shape === "try") return this.#ranOfTry(item, wanted)
    const own = waysEndingAt(item.node!)
    const inner = union(
      without(wanted, ...own),
      wanted.includes(NEXT) ? own : [],
      item.shape === "turns" ? [NEXT, ...own.filter(isContinue)] : [],
    )
    const lanes = item.lanes.flatMap(({ label, items }) => {
      const ran = this.ran(items, inner)
      return ran ? { label, items: ran } : []
    })
    if (lanes.length === 1 && item.shape !== "turns") return lanes[0]!.items
    return lanes.some(({ items }) => items.length > 0) ? [{ ...item, lanes }] : []
  }

  #ranOfTry(group: Group, wanted: Ways): Item[] {
    const [body, handler, last = []] = ["try", "catch", "finally"].map((name) => laneOf(group, name))
    const lastWays = this.waysOf(last)
    const overrides = meets(without(lastWays, NEXT), wanted)
    const ending = (items: readonly Item[]): Ways => (overrides ? this.waysOf(items) : wanted)
    const whole = this.ran(body!, handler ? without(ending(body!), THROW) : ending(body!))
    const caught = handler && this.ran(handler, ending(handler))
    const first = caught
      ? [...this.partly("try", body!), ...(whole ? wrap("maybe", "if catch ran", caught) : caught)]
      : (whole ?? [])
    return [...first, ...(this.ran(last, union([NEXT], wanted)) ?? [])]
  }
}

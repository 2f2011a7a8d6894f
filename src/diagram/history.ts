import { CodeHistory, NEXT } from "./code-history.js"
import { type Group, type Item, type Lane, mark, wrap } from "./scene.js"

/** What a stretch of a flow did if it ended without a failure, and the ways in which it can have ended. */
interface History {
  readonly items: readonly Item[]
  readonly reachesEnd: boolean
  readonly succs: boolean
}

const calls = new WeakMap<Item, History>()

export const codeHistory: CodeHistory = new CodeHistory((item) => {
  if (!calls.has(item)) calls.set(item, historyOf([item], false))
  const { items, reachesEnd } = calls.get(item)!
  return reachesEnd ? items : undefined
})

/** What a stretch of a generator did, if it ran on or ended by one of `jumps`. */
export function historyOfCode(items: readonly Item[], ...jumps: string[]): History {
  const ran = codeHistory.ran(items, [NEXT, ...jumps])
  return { items: ran ?? [], reachesEnd: ran !== undefined, succs: false }
}

function historyOfGroup(group: Group, mayEndEarly: boolean): History {
  const { shape, node, endsSucc = false } = group
  if (node?.kind === "gen") return historyOfCode(group.lanes[0]!.items, "return")
  const lanes = group.lanes.map(({ label, items }) => ({ label, ...historyOf(items, mayEndEarly || endsSucc) }))
  const possible = lanes.filter((lane) => lane.reachesEnd || lane.succs)
  const turns = node?.kind === "loop" ? node.over : node?.kind === "repeat" ? node.times : undefined
  if (turns === 0) return { items: [], reachesEnd: true, succs: false }
  const mayKeepNoTurn = node?.kind === "loop" && (typeof turns !== "number" || !!(node.breakOn ?? node.continueOn))
  const needed = shape === "parallel" ? lanes.length : mayKeepNoTurn ? 0 : 1
  const reachesEnd = possible.filter((lane) => endsSucc || lane.reachesEnd).length >= needed
  const succs = !endsSucc && possible.some((lane) => lane.succs)

  const certain = shape === "scope" || (possible.length === 1 && shape !== "turns")
  if (certain) return { items: possible[0]?.items ?? [], reachesEnd, succs }
  return {
    items: possible.some((lane) => lane.items.length > 0) ? [{ ...group, lanes: possible }] : [],
    reachesEnd,
    succs,
  }
}

/** Without `mayEndEarly` the run is known to have got past `items`, so no `succ` among them was reached (rule 17). */
export function historyOf(items: readonly Item[], mayEndEarly: boolean): History {
  const certain: Item[] = []
  const afterSucc: Item[] = []
  let reachesEnd = true
  let succs = false
  for (const item of items) {
    let next: History = { items: [item], reachesEnd: true, succs: false }
    if (item.type === "group") next = historyOfGroup(item, mayEndEarly)
    else if (item.type === "mark" && (item.role === "succ" || item.role === "fail")) {
      next = { items: [], reachesEnd: false, succs: mayEndEarly && item.role === "succ" }
    }
    for (const done of next.items) (succs ? afterSucc : certain).push(done)
    succs ||= next.succs
    reachesEnd = next.reachesEnd
    if (!reachesEnd) break
  }
  return { items: [...certain, ...wrap("maybe", "unless succ came first", afterSucc)], reachesEnd, succs }
}

/** The order in which concurrent work is undone, one step at a time. */
export const BY_END = "last to end first"

/** Rule 6: the rollback of `items`, newest first. */
export function reversalOf(items: readonly Item[]): Item[] {
  return items.toReversed().flatMap((item): Item[] => {
    if (item.type === "exit") return []
    if (item.type === "mark") return item.role === "unknown" ? [mark("unknown", `any undo of ${item.text}`)] : []
    if (item.type === "call") {
      if (item.does === "fail") return item.step.cleanup === undefined ? [] : [{ ...item, does: "cleanup" }]
      return item.step.undo === undefined ? [] : [{ ...item, does: "undo" }]
    }
    const lanes = item.lanes.map(({ label, items: inner }): Lane => ({ label, items: reversalOf(inner) }))
    const busy = lanes.filter((lane) => lane.items.length > 0)
    if (busy.length === 0) return []
    if (item.shape === "scope" || item.shape === "parallel") {
      return busy.length === 1 ? [...busy[0]!.items] : [{ ...item, title: BY_END, lanes: busy }]
    }
    if (item.shape === "try") return busy.toReversed().flatMap((lane) => wrap("maybe", lane.label, lane.items))
    if (item.shape === "fallback") return [{ ...item, shape: "choice", lanes }]
    if (item.shape !== "turns" || item.node === undefined) return [{ ...item, lanes }]
    const overlaps = item.node.kind === "loop" && item.node.concurrency !== undefined
    return [{ ...item, lanes, title: overlaps ? `all turns, ${BY_END}` : "each turn, last first" }]
  })
}

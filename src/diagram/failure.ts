import type { PlanNode } from "../plan/nodes.js"
import { earlierCodeOf, handlingOf } from "./catching.js"
import { isCodeGroup } from "./code-history.js"
import { DiagramError } from "./error.js"
import { BY_END, historyOf, historyOfCode, reversalOf } from "./history.js"
import type { Call, Exit, Group, Item, Lane, Mark } from "./scene.js"
import { exit, isPivot, leavesOf, mark, ROLLED_BACK, wrap } from "./scene.js"
import { type Target, targetOf } from "./target.js"
import { anyOf, count, phrase, retriedErrors } from "./words.js"

/** A run up to a failure, and what follows from it. */
export interface Story {
  readonly ran: readonly Item[]
  readonly after: readonly Item[]
}

/** One block around the failing step, or the flow itself, and the way through it. */
interface Level {
  readonly group: Group | undefined
  readonly lane: Lane
  readonly index: number
}

/** From the failing step outwards. */
function levelsTo(node: PlanNode, lane: Lane, group?: Group): Level[] | undefined {
  for (const [index, item] of lane.items.entries()) {
    const level = { group, lane, index }
    if (item.type === "group") {
      for (const inner of item.lanes) {
        const levels = levelsTo(node, inner, item)
        if (levels) return [...levels, level]
      }
    } else if (item.type !== "exit" && (item.type === "call" ? item.step : item.node) === node) return [level]
  }
  return undefined
}

/** Rule 10: how a block may absorb the failure of `lane`. */
function exitsOf({ node, lanes }: Group, lane: Lane): Exit[] {
  if (node?.kind === "retry" && node.attempts !== 1) {
    const when = phrase(
      node.attempts !== "unlimited" && `with attempts left (of ${node.attempts})`,
      retriedErrors(node),
    )
    return [exit(when || "unless the run is stopped", [mark("note", "retry starts its body again")])]
  }
  if (node?.kind === "recover" && lane === lanes[0]) {
    const handler = lanes[1]!
    const { reachesEnd, succs } = historyOf(handler.items, true)
    const ending = reachesEnd || succs ? "recovered: the run goes on" : "the handler fails in its turn"
    return [exit(handler.label, [...handler.items, mark("note", ending)])]
  }
  if (node?.kind !== "loop") return []
  return [
    ...(node.breakOn ? [exit(`on ${anyOf(node.breakOn)}`, [mark("note", "the loop ends, the run goes on")])] : []),
    ...(node.continueOn ? [exit(`on ${anyOf(node.continueOn)}`, [mark("note", "the loop goes on")])] : []),
  ]
}

/** Rule 14: what may be in flight beside `lane`. */
function siblingsOf({ shape, node, lanes }: Group, lane: Lane): Lane[] {
  const partly = (label: string, items: readonly Item[]): Lane => ({
    label,
    items: wrap("maybe", "as far as it got", items),
  })
  if (shape === "parallel")
    return lanes.filter((other) => other !== lane).map(({ label, items }) => partly(label, items))
  const hasOtherTurns = node?.kind === "loop" && node.concurrency !== undefined && node.over !== 1
  return hasOtherTurns ? [partly("other turns", wrap("turns", "each other turn", lane.items))] : []
}

const neverRuns = ({ node }: Target, reason: string): DiagramError =>
  new DiagramError(`${JSON.stringify(node.id)} cannot fail, because it never runs: ${reason}.`)

/** What is left of the block's work from before `lane` began. */
function earlierWorkOf({ node, lanes }: Group, lane: Lane, target: Target): Item[] {
  if (node?.kind === "recover" && lane !== lanes[0]) return [mark("note", "recover's body fails and is rolled back")]
  if (node?.kind !== "loop" && node?.kind !== "repeat") return []
  const turns = node.kind === "loop" ? node.over : node.times
  const turn = target.turns.get(node.id)
  if (typeof turns === "number" && (turn ?? 0) >= turns) {
    throw neverRuns(target, `${JSON.stringify(node.id)} has ${count(turns, "turn")}, counted from 0`)
  }
  const { items, reachesEnd, succs } = historyOf(lane.items, true)
  if (turn === 0 || turns === 1 || !(reachesEnd || succs)) return []
  const mayLoseTurns = node.kind === "loop" && node.continueOn !== undefined
  const title = turn === undefined ? "each earlier turn" : (mayLoseTurns ? "up to " : "") + count(turn, "earlier turn")
  return wrap("turns", title, items)
}

function failureOf(item: Call | Mark, retriedByDefault: boolean): Item {
  if (item.type === "mark" && item.role === "jump") return mark("fail", `✗ ${item.text}`)
  if (item.type === "mark") return mark("fail", item.role === "fail" ? "✗ fail" : `✗ ${item.text}, fails`)
  const { pivot, attempts } = item.step
  const retries = retriedByDefault && "retried, unless the error is declared"
  const detail = phrase(pivot && "pivot", attempts === undefined ? retries : `up to ${count(attempts, "attempt")}`)
  return { ...item, does: "fail", detail }
}

/** Rule 23: what no block absorbs undoes nothing, unless a `succ` in a nested flow led past the pivot. */
function endingAfterPivot(ran: readonly Item[]): Item[] {
  const stuck = mark("stuck", "stuck (afterPivot): nothing is undone")
  if (ran.some(isPivot)) return [stuck]
  return [exit("if the pivot ran", [stuck]), ...reversalOf(ran), ROLLED_BACK]
}

/** What happens when the step that `failAt` names fails on every attempt. */
export function storyOf(outline: readonly Item[], failAt: string): Story {
  const target = targetOf(outline, failAt)
  const levels = levelsTo(target.node, { label: "", items: outline })!
  const prefixes = levels.map(({ group, lane, index }) => {
    const before = lane.items.slice(0, index)
    return isCodeGroup(group) ? historyOfCode(before) : historyOf(before, false)
  })
  const unreached = levels.find((_, depth) => !prefixes[depth]!.reachesEnd)
  if (unreached !== undefined) {
    const obstacle = isCodeGroup(unreached.group) ? "a `throw` or other jump" : "a `succ` or `fail`"
    throw neverRuns(target, `${obstacle} always comes first`)
  }
  const afterPivot = prefixes.some(({ items }) => leavesOf(items).some(isPivot))
  const insideRetry = levels.some(({ group }) => group?.node?.kind === "retry")
  const failing = levels[0]!.lane.items[levels[0]!.index] as Call | Mark

  // After the pivot, work is undone only on the way out through a block that absorbs the failure.
  const undoing = (items: readonly Item[]): Item[] => (afterPivot ? [] : reversalOf(items))
  let ran = [failureOf(failing, afterPivot && !insideRetry)]
  let after = undoing(ran)
  // The work that no block has rolled back, which matters only after the pivot.
  let standing = ran
  // A generator's own steps stay until the error has left it.
  let held: Item[] = []
  if (isPivot(failing)) {
    after = [exit("on an undeclared error", [mark("stuck", "stuck (inDoubt): nothing is undone")])]
  }
  const absorbed = (inner: readonly Item[], handling: readonly Item[], depth: number): Story => {
    const outer = levels.slice(depth + 1).map(({ group, lane }, at) => {
      const earlier = group ? [...earlierCodeOf(group, lane), ...earlierWorkOf(group, lane, target)] : []
      return [...earlier, ...prefixes[depth + 1 + at]!.items]
    })
    return { ran: [...target.notes, ...outer.toReversed().flat(), ...inner], after: handling }
  }
  for (const [depth, { group, lane }] of levels.entries()) {
    const before = prefixes[depth]!.items
    ran = [...before, ...ran]
    if (group !== undefined && isCodeGroup(group)) {
      const earlier = earlierCodeOf(group, lane)
      ran = [...earlier, ...ran]
      held = [...earlier, ...before, ...held]
      if (group.shape === "try") {
        const { items, passedOn } = handlingOf(group, lane)
        // After the pivot, the failed call is rolled back only if the generator goes on to a step or to its end.
        const owed = afterPivot ? reversalOf(standing) : []
        if (passedOn === undefined || leavesOf(passedOn).some(({ type }) => type === "call")) {
          after = [...after, ...owed, ...items]
          standing = []
        } else after.push(...items.map((way) => (way.type === "exit" ? exit(way.when, [...owed, ...way.items]) : way)))
        if (passedOn === undefined) return absorbed(ran, after, depth)
        held = [...held, ...passedOn]
      } else if (group.node?.kind === "gen") {
        ;[after, standing, held] = [[...after, ...undoing(held)], [...held, ...standing], []]
      }
      continue
    }
    standing = [...before, ...standing]
    after = [...after, ...undoing(before)]
    if (group === undefined) break

    for (const way of exitsOf(group, lane)) {
      after.push(afterPivot ? exit(way.when, [...reversalOf(standing), ...way.items]) : way)
    }
    const earlier = earlierWorkOf(group, lane, target)
    const siblings = siblingsOf(group, lane)
    if (siblings.length === 0) {
      ran = [...earlier, ...ran]
      standing = [...earlier, ...standing]
      after = [...after, ...undoing(earlier)]
      continue
    }
    const own = group.shape === "parallel" ? lane.label : "this turn"
    const beside = (title: string, items: readonly Item[], others: readonly Lane[]): Item[] => {
      const lanes = [{ label: own, items }, ...others].filter((each) => each.items.length > 0)
      return lanes.length > 1
        ? [{ type: "group", shape: "parallel", title, lanes, endsSucc: true }]
        : [...(lanes[0]?.items ?? [])]
    }
    ran = beside("concurrent", ran, siblings)
    standing = beside("concurrent", standing, siblings)
    after = beside(
      BY_END,
      after,
      siblings.map(({ label, items }) => ({ label, items: undoing(items) })),
    )
  }
  return {
    ran: [...target.notes, ...ran],
    after: [...after, ...(afterPivot ? endingAfterPivot(standing) : [ROLLED_BACK])],
  }
}

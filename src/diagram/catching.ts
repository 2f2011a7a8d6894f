import { isContinue } from "../plan/code.js"
import { NEXT, THROW } from "./code-history.js"
import { codeHistory } from "./history.js"
import { exit, type Group, type Item, type Lane, laneOf, mark, wrap } from "./scene.js"

/** What a `try` does about an error in one of its parts. */
export interface Handling {
  readonly items: readonly Item[]
  /** What ran on the way to passing the error on, or nothing if it is always absorbed. */
  readonly passedOn: readonly Item[] | undefined
}

const catches = (group: Group, lane: Lane): boolean => lane.label === "try" && laneOf(group, "catch") !== undefined

export function handlingOf(group: Group, lane: Lane): Handling {
  const last = (lane.label !== "finally" && laneOf(group, "finally")) || []
  const lastWays = codeHistory.waysOf(last)
  const lastJumps = lastWays.filter((way) => way !== NEXT && way !== THROW)
  const handler = catches(group, lane) ? laneOf(group, "catch")! : undefined
  const handlerWays = handler ? codeHistory.waysOf(handler) : [THROW]
  const calm = handlerWays.filter((way) => way !== THROW)

  const path = (first: readonly string[], second: readonly string[]): Item[] | undefined => {
    const caught = handler ? codeHistory.ran(handler, first) : first.includes(THROW) ? [] : undefined
    const finished = codeHistory.ran(last, second)
    return caught && finished && [...wrap("scope", "catch", caught), ...wrap("scope", "finally", finished)]
  }
  const absorbed = lastJumps.length > 0 ? path(handlerWays, [NEXT, ...lastJumps]) : path(calm, [NEXT])
  const passedOn = lastWays.includes(THROW) ? path(handlerWays, [NEXT, THROW]) : path([THROW], [NEXT])
  const goesOn = absorbed && [...absorbed, mark("note", "caught: earlier steps stay, the run goes on")]
  if (passedOn === undefined) return { items: goesOn ?? [], passedOn }
  const exits = goesOn ? [exit("if the error is not thrown on", goesOn)] : []
  return { items: [...exits, ...passedOn], passedOn }
}

/** What a generator's loop or `try` has done by the time that `lane` begins. */
export function earlierCodeOf(group: Group, lane: Lane): Item[] {
  if (group.node?.kind === "iterate") {
    const repeating = codeHistory.waysOf(lane.items).filter((way) => way === NEXT || isContinue(way))
    return wrap("turns", "each earlier turn", codeHistory.ran(lane.items, repeating) ?? [])
  }
  if (group.shape !== "try") return []
  return group.lanes.slice(0, group.lanes.indexOf(lane)).flatMap(({ label, items }) => codeHistory.partly(label, items))
}

import { type Group, type Item, leavesOf } from "../diagram/scene.js"
import type { Entry } from "../engine/entries.js"
import { planIdOf } from "../plan/ids.js"

/** The outer ones first. */
export const groupsOf = (items: readonly Item[]): Group[] =>
  items.flatMap((item) => (item.type === "group" ? [item, ...item.lanes.flatMap((lane) => groupsOf(lane.items))] : []))

export const idsIn = (group: Group): string[] =>
  leavesOf([group]).flatMap((leaf) => (leaf.type === "call" ? leaf.step : leaf.node)?.id ?? [])

const forks = ({ node }: Group): boolean =>
  node?.kind === "concurrent" || (node?.kind === "loop" && node.concurrency !== undefined)

/** The steps whose timer is still set. The log has no word of one that was cut short, so what follows has to tell. */
export function stillPausing(groups: readonly Group[], entries: readonly Entry[]): ReadonlySet<string> {
  const paths = groups.filter(forks).map(({ node }) => `${node!.id}/`)
  const limits = new Map(
    groups.flatMap((group) =>
      group.node?.kind === "timeout" ? [[group.node.id, new Set(idsIn(group))] as const] : [],
    ),
  )
  const pausing = new Set<string>()
  let lastFork: string | undefined
  for (const entry of entries) {
    if (entry.type === "fired") {
      pausing.delete(entry.step)
      const limited = limits.get(planIdOf(entry.step))
      if (limited === undefined) continue
      const turn = entry.step.slice(0, entry.step.lastIndexOf("/") + 1)
      for (const step of pausing) if (step.startsWith(turn) && limited.has(planIdOf(step))) pausing.delete(step)
    } else if (
      entry.type === "timer" ||
      entry.type === "received" ||
      (entry.type === "started" && entry.on === "run")
    ) {
      const id = planIdOf(entry.step)
      const fork = paths.find((path) => id.startsWith(path))
      // Only the branches of one fork go on side by side.
      if (fork === undefined || fork !== lastFork) pausing.clear()
      lastFork = fork
      if (entry.type === "timer") pausing.add(entry.step)
      else pausing.delete(entry.step)
    }
  }
  return pausing
}

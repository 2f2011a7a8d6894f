import { decode } from "../../src/engine/codec.js"
import type { Entry } from "../../src/engine/entries.js"
import { planIdOf } from "../../src/plan/ids.js"
import type { PlanNode } from "../../src/plan/nodes.js"
import { isValues } from "../../src/runtime/model.js"

export const allNodes = (nodes: readonly PlanNode[]): PlanNode[] =>
  nodes.flatMap((node) => [node, ...node.branches.flatMap(({ steps }) => allNodes(steps))])

const isPrimitive = (value: unknown): boolean => Object(value) !== value

/** What a log's data says of the keys of `match` blocks. */
export interface Sightings {
  /** For each key, the labels that it has in some stored object. */
  readonly keyed: readonly (readonly [key: string, labels: readonly string[]])[]
  /** Labels that are stored alone, which `into` or a loop's `as` may have put under any key. */
  readonly loose: readonly string[]
}

export function sightingsOf(entries: readonly Entry[], matches: readonly (PlanNode & { kind: "match" })[]): Sightings {
  if (matches.length === 0) return { keyed: [], loose: [] }
  const labels = [...new Set(matches.flatMap(({ branches }) => branches.map(({ label }) => label)))]
  const values = entries.flatMap((entry): unknown[] => {
    const isData =
      entry.type === "decided"
        ? ["input", "with", "over"].includes(entry.on) && entry.threw === undefined
        : ["begun", "done", "event", "resolved", "folded"].includes(entry.type)
    if (!isData || !("value" in entry) || entry.value === undefined) return []
    const value = decode(entry.value)
    if (entry.type !== "decided" || entry.on !== "over") return [value]
    const items = Array.isArray(value) ? (value as unknown[]) : []
    const turns = Array.isArray(value) ? value.length : (value as number)
    return [...items.filter(isPrimitive), ...labels.filter((label) => /^\d+$/.test(label) && +label < turns)]
  })
  const under = (key: string): string[] =>
    values.flatMap((value) =>
      isValues(value) && Object.hasOwn(value, key) && isPrimitive(value[key]) ? String(value[key]) : [],
    )
  const alone = new Set(values.filter(isPrimitive).map(String))
  return {
    keyed: matches.map(({ key }) => [key, [...new Set(under(key))]]),
    loose: labels.filter((label) => alone.has(label)),
  }
}

/** The cases of the `match` with this id in which the log has entries, by the plan that the run began with. */
export function casesTaken(entries: readonly Entry[], began: readonly PlanNode[], id: string, key: string): string[] {
  const match = allNodes(began).find((node) => node.id === planIdOf(id) && node.kind === "match" && node.key === key)
  const inside = new Set(
    entries.flatMap((entry) => ("step" in entry && entry.step.startsWith(`${id}/`) ? planIdOf(entry.step) : [])),
  )
  const taken = match?.branches.filter(({ steps }) => allNodes(steps).some((node) => inside.has(node.id)))
  return taken?.map(({ label }) => label) ?? []
}

const ABSORBING = ["recover", "retry", "breakOn", "continueOn"]

/** Where the run failed for a reason that its log does not hold, such as a throw in a generator. */
export function unloggedFailure(entries: readonly Entry[]): string | undefined {
  const explained = new Set<string>()
  for (const entry of entries) {
    // From here on, any step may be where the run stopped.
    if (entry.type === "cancelled" || (entry.type === "fired" && entry.on === "deadline")) return undefined
    if (!("step" in entry)) continue
    const { type, step } = entry
    if (type === "failed" || type === "fired" || "threw" in entry || "unfit" in entry) explained.add(step)
    const isFailure = type === "rollingBack" || (entry.type === "decided" && ABSORBING.includes(entry.on))
    const isInPlan = /(^|\/)(fail|repeat)(#\d+)?(\[\d+\])?$/.test(step)
    if (isFailure && !isInPlan && !explained.has(step)) return step
  }
  return undefined
}

/** Equal for logs that a plan plays alike: they differ only in times, ids and data. */
export const shapeOf = (entries: readonly Entry[]): string =>
  entries
    .map((entry) => {
      if (entry.type === "begun" || entry.type === "refused") return ""
      const steers =
        entry.type === "failed" || (entry.type === "decided" && (entry.threw ?? !["input", "with"].includes(entry.on)))
      const {
        at: _at,
        due: _due,
        mail: _mail,
        id: _id,
        keys: _keys,
        value,
        ...rest
      } = entry as Entry & Record<string, unknown>
      return JSON.stringify(steers ? [rest, value] : rest)
    })
    .join("")

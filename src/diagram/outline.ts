import type { Plan, PlanNode } from "../plan/nodes.js"
import { nameOfSpec } from "../plan/specs.js"
import type { Group, Item, Lane, Mark } from "./scene.js"
import { anyOf, count, duration, hasUnknown, phrase, retriedErrors } from "./words.js"

type Labeller = (step: PlanNode & { readonly name: string }) => string

function labellerOf(plan: Plan): Labeller {
  const uses = new Map<string, number>()
  const visit = (node: PlanNode): void => {
    if (node.kind === "step")
      for (const text of new Set([node.name, node.id])) uses.set(text, (uses.get(text) ?? 0) + 1)
    for (const branch of node.branches) branch.steps.forEach(visit)
  }
  plan.steps.forEach(visit)
  return ({ name, id }) => (uses.get(name) === 1 ? name : id)
}

/** The one place that says how each kind of node is drawn. */
function itemOf(node: PlanNode, labelOf: Labeller): Item {
  const lanes = node.branches.map(({ label, steps }): Lane => ({
    label,
    items: steps.map((step) => itemOf(step, labelOf)),
  }))
  const labelled = (...labels: string[]): Lane[] =>
    labels.map((label, index) => ({ label, items: lanes[index]?.items ?? [] }))
  const mark = (role: Mark["role"], text: string): Mark => ({ type: "mark", role, text, node })
  const group = (shape: Group["shape"], title: string, more?: Partial<Group>): Group => ({
    type: "group",
    shape,
    title,
    lanes,
    node,
    ...more,
  })

  switch (node.kind) {
    case "step": {
      const detail = phrase(
        node.attempts !== undefined && count(node.attempts, "attempt"),
        node.timeout !== undefined && `timeout ${duration(node.timeout)}`,
      )
      return { type: "call", does: "run", step: node, label: labelOf(node), detail }
    }
    case "flow":
      return group("scope", node.name === undefined ? "flow" : `flow ${node.name}`, { endsSucc: true })
    case "procedure":
      return group("scope", "procedure", { endsSucc: true })
    case "optional": {
      const unknown = hasUnknown(node.spec)
      const title = `${unknown ? "unknown: " : ""}${nameOfSpec(node.spec)}?`
      return group("choice", title, { lanes: labelled("yes", "no"), unknown })
    }
    case "match":
      return group("choice", `match ${node.key}`)
    case "loop": {
      const title = phrase(
        node.over === "computed" ? "each item" : count(node.over, "turn"),
        node.concurrency !== undefined && `${node.concurrency === "unlimited" ? "all" : node.concurrency} at a time`,
        node.breakOn && `break on ${anyOf(node.breakOn)}`,
        node.continueOn && `continue on ${anyOf(node.continueOn)}`,
      )
      return group("turns", `loop: ${title}`, { endsSucc: true })
    }
    case "repeat": {
      const unknown = node.until !== undefined && hasUnknown(node.until)
      const title = phrase(
        count(node.times, "turn"),
        node.every !== undefined && `every ${duration(node.every)}`,
        node.until && `until ${unknown ? "unknown: " : ""}${nameOfSpec(node.until)}`,
      )
      return group("turns", `repeat: ${title}`, { endsSucc: true, unknown })
    }
    case "retry":
      return group("scope", `retry: ${phrase(count(node.attempts, "attempt"), retriedErrors(node))}`)
    case "timeout":
      return group("scope", `timeout: ${duration(node.duration)}`)
    case "recover":
      return group("fallback", "recover", { lanes: labelled(`unless ${anyOf(node.on)}`, `on ${anyOf(node.on)}`) })
    case "concurrent":
      return group("parallel", "concurrent", {
        lanes: labelled(...lanes.map(({ label }) => `branch ${label}`)),
        endsSucc: true,
      })
    case "wait":
      return mark(
        "pause",
        phrase(`wait for ${node.event}`, node.timeout !== undefined && `at most ${duration(node.timeout)}`),
      )
    case "sleep":
      return mark("pause", `sleep ${duration(node.duration)}`)
    case "succ":
    case "fail":
      return mark(node.kind, node.kind)
    case "gen":
      if (lanes.length === 0) return mark("unknown", "generator: its steps are known from source only")
      return group("scope", "generator")
    case "if":
      return group("choice", `${node.condition}?`, { lanes: labelled("yes", "no") })
    case "switch":
      return group("choice", `switch (${node.subject})`)
    case "iterate":
      return group("turns", [...node.labels, node.head].join(": "))
    case "try":
      return group("try", "try", { lanes: labelled("try", ...lanes.slice(1).map(({ label }) => label)) })
    case "helper":
      return group("scope", `helper: ${node.name}`)
    case "labelled":
      return group("scope", `${node.label}:`)
    case "jump":
      return mark("jump", node.source)
    case "unknown":
      return mark("unknown", `unknown: ${node.source}`)
  }
}

/** The whole flow, going forward. */
export function outlineOf(plan: Plan): Item[] {
  const labelOf = labellerOf(plan)
  return plan.steps.map((node) => itemOf(node, labelOf))
}

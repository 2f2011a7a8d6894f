import type { Story } from "./failure.js"
import { Graph, type Look, type Loose } from "./graph.js"
import { type Call, captionOf, type Group, type Item, type Mark, ROLLED_BACK } from "./scene.js"
import { undoPathOf } from "./undo-path.js"

const MARK_LOOKS: Record<Mark["role"], Look> = {
  pause: "pause",
  succ: "good",
  fail: "bad",
  unknown: "unknown",
  note: "plain",
  committed: "good",
  rolledBack: "bad",
  stuck: "failed",
}

/** Draws items one after another. Each method takes the edges that lead in, and gives those that lead on. */
class Painter {
  readonly graph = new Graph()
  pivot: string | undefined = undefined
  /** Whether what is drawn now belongs to the undo path. */
  dashed = false
  /** The edges from each `succ`, which wait for the end of their procedure. */
  #succs: Loose[] = []

  /** A story is a single run, which goes on after a `fail`, and names services in labels to stay short. */
  constructor(private readonly isStory: boolean) {}

  procedure(items: readonly Item[], ends: readonly Loose[]): readonly Loose[] {
    const outer = this.#succs
    this.#succs = []
    const all = [...this.items(items, ends), ...this.#succs]
    this.#succs = outer
    return all
  }

  items(items: readonly Item[], into: readonly Loose[]): readonly Loose[] {
    let ends = into
    let service: string | undefined
    for (const item of items) {
      const next = item.type === "call" && !this.isStory && !this.dashed ? item.step.service : undefined
      if (next !== service) {
        if (service !== undefined) this.graph.close()
        if (next !== undefined) this.graph.open("service", next)
        service = next
      }
      ends = this.#item(item, ends)
    }
    if (service !== undefined) this.graph.close()
    return ends
  }

  node(ends: readonly Loose[], look: Look, ...lines: string[]): Loose {
    const from = this.graph.node(look, ...lines)
    this.graph.connect(ends, from)
    return { from, dashed: this.dashed }
  }

  #item(item: Item, ends: readonly Loose[]): readonly Loose[] {
    if (item.type === "call") return [this.#call(item, ends)]
    if (item.type === "group") return this.#group(item, ends)
    if (item.type === "exit") {
      const fork = this.node(ends, "choice", item.when)
      this.procedure(item.items, [{ ...fork, label: "yes" }])
      return [{ ...fork, label: "otherwise" }]
    }
    const end = this.node(ends, MARK_LOOKS[item.role], item.text)
    if (item.role === "succ") this.#succs.push(end)
    return item.role === "succ" || (item.role === "fail" && item.node && !this.isStory) ? [] : [end]
  }

  #call(call: Call, ends: readonly Loose[]): Loose {
    const { does, step } = call
    const [name, detail] = captionOf(call)
    const hasBox = !this.isStory && !this.dashed
    const title = hasBox || step.service === undefined || does === "stays" ? name : `${name} · ${step.service}`
    if (does === "fail") return this.node(ends, "failed", title, detail)
    if (does !== "run") return this.node(ends, does === "stays" ? "plain" : "undo", title, detail)
    if (!step.pivot) return this.node(ends, this.pivot === undefined ? "step" : "retryable", title, detail)
    const end = this.node(ends, "pivot", title, "pivot: point of no return", detail)
    this.pivot = end.from
    return end
  }

  #group(group: Group, ends: readonly Loose[]): readonly Loose[] {
    const { shape, title, lanes, unknown } = group
    const draw = (items: readonly Item[], into: readonly Loose[]): readonly Loose[] =>
      group.endsSucc ? this.procedure(items, into) : this.items(items, into)
    if (shape === "choice") {
      const fork = this.node(ends, unknown ? "unknown" : "choice", title)
      return lanes.flatMap(({ label, items }) => draw(items, [{ ...fork, label }]))
    }
    if (shape === "parallel") {
      const fork = this.node(ends, "plain", title)
      const branches = lanes.flatMap(({ items }) => draw(items, [fork]))
      return lanes.length === 0 ? [fork] : [this.node(branches, "plain", "join")]
    }
    const [body, handler] = lanes
    const box = this.graph.open(unknown ? "unknown" : "block", title)
    const out = body?.items.length ? draw(body.items, ends) : [this.node(ends, "plain", "nothing")]
    this.graph.close()
    return handler ? [...out, ...draw(handler.items, [{ from: box, label: handler.label, dashed: true }])] : out
  }
}

export function flowchartOf(name: string, outline: readonly Item[]): string {
  const painter = new Painter(false)
  const { graph } = painter
  const start = painter.node([], "plain", name)
  const ends = painter.procedure(outline, [start])
  if (ends.length > 0) painter.node(ends, "good", "committed")

  const undos = undoPathOf(outline)
  painter.dashed = true
  const { pivot } = painter
  let back: readonly Loose[] = pivot === undefined ? [] : [{ from: pivot, label: "declined", dashed: true }]
  if (undos.length > 0) {
    graph.open("block", "rollback")
    back = painter.items(undos, [
      painter.node(back, "bad", pivot ? "any failure up to the pivot" : "any failure", "undoes the steps that ran"),
    ])
    graph.close()
  }
  if (back.length > 0) painter.items([ROLLED_BACK], back)
  return graph.print("TB")
}

export function flowchartOfStory(name: string, { ran, after }: Story): string {
  const painter = new Painter(true)
  const { graph } = painter
  const from = graph.open("block", `${name}: what runs`)
  painter.procedure(ran, [])
  graph.close()
  painter.dashed = true
  graph.connect([{ from, dashed: true }], graph.open("block", "after the failure"))
  painter.procedure(after, [])
  graph.close()
  return graph.print("LR")
}

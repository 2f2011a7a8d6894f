import { Graph, type Look, type Loose } from "./graph.js"
import { type Call, captionOf, type Group, type Item, type Mark } from "./scene.js"
import { phrase } from "./words.js"

/** Edges run through a longer title of a subgraph, so it goes into a node. */
const MAX_TITLE = 14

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
export class Painter {
  readonly graph = new Graph()
  pivot: string | undefined = undefined
  lastStep: string | undefined = undefined
  /** Whether what is drawn now belongs to the undo path. */
  dashed = false
  /** The edges from each `succ`, which wait for the end of their procedure. */
  #succs: Loose[] = []

  /** A story names services in labels, to stay short. */
  constructor(private readonly isStory: boolean) {}

  procedure(items: readonly Item[], into: readonly Loose[]): readonly Loose[] {
    return this.part(items, into).flat()
  }

  /** Draws part of a procedure, and gives the edges from its end and those from its `succ`s. */
  part(items: readonly Item[], into: readonly Loose[]): readonly [readonly Loose[], readonly Loose[]] {
    const outer = this.#succs
    const succs: Loose[] = (this.#succs = [])
    const ends = this.items(items, into)
    this.#succs = outer
    return [ends, succs]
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
    if (item.type === "call") {
      const end = this.#call(item, ends)
      this.lastStep = end.from
      return [end]
    }
    if (item.type === "group") return this.#group(item, ends)
    if (item.type === "exit") {
      const fork = this.node(ends, "choice", item.when)
      this.procedure(item.items, [{ ...fork, label: "yes" }])
      return [{ ...fork, label: "otherwise" }]
    }
    const end = this.node(ends, MARK_LOOKS[item.role], item.text)
    if (item.role === "succ") this.#succs.push(end)
    return item.role === "succ" || (item.role === "fail" && item.node !== undefined) ? [] : [end]
  }

  #call(call: Call, ends: readonly Loose[]): Loose {
    const { does, step } = call
    const [name, detail] = captionOf(call)
    const hasBox = !this.isStory && !this.dashed
    const title = hasBox || step.service === undefined ? name : `${name} · ${step.service}`
    if (does === "fail") return this.node(ends, "failed", title, detail)
    if (does !== "run") return this.node(ends, "undo", title, detail)
    if (!step.pivot && this.pivot !== undefined) return this.node(ends, "retryable", title, detail)
    if (!step.pivot) return this.node(ends, "step", title, phrase(detail, step.undo === undefined && "no undo"))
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
    const keyword = group.node?.kind ?? (shape === "turns" ? "loop" : shape)
    const hasHead = title.length > MAX_TITLE || unknown
    const box = this.graph.open("block", hasHead ? keyword : title)
    const head = hasHead ? [this.node(ends, unknown ? "unknown" : "plain", title.replace(`${keyword}: `, ""))] : ends
    const out = body?.items.length ? draw(body.items, head) : [this.node(head, "plain", "nothing")]
    this.graph.close()
    return handler ? [...out, ...draw(handler.items, [{ from: box, label: handler.label, dashed: true }])] : out
  }
}

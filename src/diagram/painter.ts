import { isContinue, wayOf, waysEndingAt } from "../plan/code.js"
import { THROW } from "./code-history.js"
import { Graph, type Look, type Loose } from "./graph.js"
import { type Call, captionOf, type Group, type Item, laneOf, type Mark } from "./scene.js"
import { phrase } from "./words.js"

/** Edges run through a longer title of a subgraph, so it goes into a node. */
const MAX_TITLE = 14

const MARK_LOOKS: Record<Mark["role"], Look> = {
  pause: "pause",
  succ: "good",
  jump: "plain",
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
  /** The edges from each jump in a generator, which wait for the code that it leads to. */
  #jumps: (Loose & { readonly way: string })[] = []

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
    if (item.node?.kind === "jump") {
      const way = wayOf(item.node)
      this.#jumps.push({ ...this.node(ends, way === THROW ? "bad" : "plain", item.text), way })
      return []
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

  /** Takes the jumps that were drawn since there were `since` of them, and lead one of these ways. */
  #land(since: number, ways: readonly string[]): Loose[] {
    const inner = this.#jumps.splice(since)
    this.#jumps.push(...inner.filter(({ way }) => !ways.includes(way)))
    return inner.filter(({ way }) => ways.includes(way))
  }

  #group(group: Group, ends: readonly Loose[]): readonly Loose[] {
    const { node, shape } = group
    const since = this.#jumps.length
    const isLoop = node?.kind === "iterate" && !this.isStory
    const out =
      shape === "try"
        ? this.#try(group, ends)
        : isLoop
          ? this.#loop(group, node.endless, ends)
          : this.#shape(group, ends)
    if (node?.kind === "gen") this.#land(since, [THROW])
    return [...out, ...this.#land(since, node ? waysEndingAt(node) : [])]
  }

  #loop({ title, lanes, node }: Group, endless: boolean, ends: readonly Loose[]): readonly Loose[] {
    const since = this.#jumps.length
    const head = this.node(ends, "choice", title)
    const out = this.items(lanes[0]!.items, [{ ...head, label: "each turn" }])
    const continues = waysEndingAt(node!).filter(isContinue)
    this.graph.connect([...out, ...this.#land(since, continues)], head.from)
    return endless ? [] : [{ ...head, label: "done" }]
  }

  #try(group: Group, ends: readonly Loose[]): readonly Loose[] {
    const since = this.#jumps.length
    const [body = [], handler, last] = ["try", "catch", "finally"].map((name) => laneOf(group, name))
    const box = this.graph.open("block", "try")
    let out = body.length > 0 ? this.items(body, ends) : [this.node(ends, "plain", "no steps")]
    this.graph.close()
    const failure: Loose = { from: box, label: "on an error", dashed: true }
    if (handler) {
      const caught = this.node(
        [failure, ...this.#land(since, [THROW])],
        "plain",
        "catch",
        "undoes only the failed call",
      )
      out = [...out, ...this.items(handler, [caught])]
    }
    if (!last?.length) return out
    const passing = this.#jumps.splice(since)
    this.#jumps.push(...passing.map((jump) => ({ ...jump, label: "after finally" })))
    const detours = [...passing.map((jump) => ({ ...jump, dashed: true })), ...(handler ? [] : [failure])]
    const finished = this.items(last, [this.node([...out, ...detours], "plain", "finally", "always runs")])
    return out.length > 0 ? finished : []
  }

  #shape(group: Group, ends: readonly Loose[]): readonly Loose[] {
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
    const keyword = group.node && group.node.kind !== "iterate" ? group.node.kind : shape === "turns" ? "loop" : shape
    const hasHead = title.length > MAX_TITLE || unknown
    const box = this.graph.open("block", hasHead ? keyword : title)
    const head = hasHead ? [this.node(ends, unknown ? "unknown" : "plain", title.replace(`${keyword}: `, ""))] : ends
    const out = body?.items.length ? draw(body.items, head) : [this.node(head, "plain", "nothing")]
    this.graph.close()
    return handler ? [...out, ...draw(handler.items, [{ from: box, label: handler.label, dashed: true }])] : out
  }
}

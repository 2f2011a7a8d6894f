import type { Story } from "./failure.js"
import { type Call, captionOf, conditionOf, exit, type Group, type Item, mark, ROLLED_BACK } from "./scene.js"
import { mermaidText } from "./text.js"
import { splitAtPivot, undoPathOf } from "./undo-path.js"

const FLOW = "flow"
const AMBER = "rgba(224, 155, 26, 0.25)"
const RED = "rgba(224, 96, 90, 0.2)"
const GREY = "rgba(138, 145, 156, 0.12)"
const PURPLE = "rgba(176, 111, 224, 0.25)"

const SETTINGS = `  %%{init: {"sequence": {"actorMargin": 20}}}%%`

const FRAMES = {
  choice: ["alt", "else"],
  fallback: ["critical", "option"],
  parallel: ["par", "and"],
  turns: ["loop", ""],
  maybe: ["opt", ""],
} as const

/** Writes a Mermaid sequence diagram, in which the flow calls its services. */
class Script {
  readonly #lines: string[] = []
  readonly #services = new Map<string, string>()
  #indent = "  "

  items(items: readonly Item[]): void {
    for (const item of items) {
      if (item.type === "call") this.#call(item)
      else if (item.type === "exit") this.#frame(`break ${mermaidText(item.when)}`, () => this.items(item.items))
      else if (item.type === "group") this.#tinted(item.unknown && PURPLE, () => this.#group(item))
      else this.#tinted(item.role === "unknown" && PURPLE, () => this.#note(item.text))
    }
  }

  print(name: string): string {
    const participants = [[name, FLOW] as const, ...this.#services].map(
      ([label, id]) => `  participant ${id} as ${mermaidText(label)}`,
    )
    return ["sequenceDiagram", SETTINGS, ...participants, ...this.#lines, ""].join("\n")
  }

  #call(call: Call): void {
    const { does, step } = call
    const [name, detail] = captionOf(call)
    const to = this.#participantFor(step.service)
    const arrow = does === "run" ? "->>" : does === "fail" ? "-x" : "-->>"
    this.#tinted(does === "fail" ? RED : step.pivot && AMBER, () => {
      this.#write(`${FLOW}${arrow}${to}: ${mermaidText(detail ? `${name} (${detail})` : name)}`)
      if (step.pivot && does === "run") this.#note("pivot: point of no return", to)
    })
  }

  #group(group: Group): void {
    if (group.shape === "scope") {
      return this.#tinted(GREY, () => {
        this.#note(group.title)
        for (const { items } of group.lanes) this.items(items)
      })
    }
    if (group.shape === "try") return this.#try(group)
    const lanes = group.lanes.filter(({ items }) => items.length > 0)
    if (lanes.length === 0) return this.#note(group.title)
    const [first, next] = FRAMES[group.shape === "choice" && lanes.length === 1 ? "maybe" : group.shape]
    for (const [index, lane] of lanes.entries()) {
      const label = conditionOf(group, lane)
      this.#write(
        `${index === 0 ? first : next} ${mermaidText(group.shape === "turns" ? label.replace(/^loop: /, "") : label)}`,
      )
      this.#nested(() => this.items(lane.items))
    }
    this.#write("end")
  }

  #try({ lanes }: Group): void {
    for (const [index, { label, items }] of lanes.entries()) {
      this.#write(`${index === 0 ? "critical" : "option"} ${label === "finally" ? "finally (always)" : label}`)
      this.#nested(() => (items.length > 0 ? this.items(items) : this.#note("no steps")))
    }
    this.#write("end")
  }

  #participantFor(service: string | undefined): string {
    if (service === undefined) return FLOW
    if (!this.#services.has(service)) this.#services.set(service, `s${this.#services.size + 1}`)
    return this.#services.get(service)!
  }

  /** A note reaches to the first service, because a frame around a narrow one breaks its title into scraps. */
  #note(text: string, reach: string = this.#services.values().next().value ?? FLOW): void {
    this.#write(`Note over ${reach === FLOW ? FLOW : `${FLOW},${reach}`}: ${mermaidText(text)}`)
  }

  #tinted(colour: string | false | undefined, draw: () => void): void {
    if (colour) this.#frame(`rect ${colour}`, draw)
    else draw()
  }

  #frame(head: string, draw: () => void): void {
    this.#write(head)
    this.#nested(draw)
    this.#write("end")
  }

  #nested(draw: () => void): void {
    this.#indent += "  "
    draw()
    this.#indent = this.#indent.slice(2)
  }

  #write(line: string): void {
    this.#lines.push(this.#indent + line)
  }
}

export function sequenceOf(name: string, outline: readonly Item[]): string {
  const script = new Script()
  const [upToPivot, afterPivot] = splitAtPivot(outline)
  const rollback = [...undoPathOf(outline), ROLLED_BACK]
  script.items([...upToPivot, exit("any failure so far undoes the steps that ran", rollback)])
  script.items([...afterPivot, mark("committed", "committed")])
  return script.print(name)
}

export function sequenceOfStory(name: string, { ran, after }: Story): string {
  const script = new Script()
  script.items([...ran, ...after])
  return script.print(name)
}

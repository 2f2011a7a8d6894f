import { mermaidText } from "./text.js"

// Fills are translucent and text keeps the theme's colour, so that one diagram suits light and dark pages.
const tint = (colour: string): string => `fill:${colour}26,stroke:${colour}`

const LOOKS = {
  step: ["(", ")", tint("#4c8dda")],
  pivot: ["[[", "]]", "fill:#e09b1a4d,stroke:#e09b1a,stroke-width:3px"],
  retryable: ["(", ")", tint("#2fa36b")],
  undo: ["(", ")", `${tint("#e0605a")},stroke-dasharray:4 3`],
  failed: ["(", ")", "fill:#e0605a59,stroke:#e0605a,stroke-width:3px"],
  unknown: ["[", "]", `${tint("#b06fe0")},stroke-width:2px,stroke-dasharray:2 3`],
  choice: ["{{", "}}", tint("#8a919c")],
  pause: ["[/", "/]", tint("#8a919c")],
  plain: ["([", "])", tint("#8a919c")],
  good: ["([", "])", `${tint("#2fa36b")},stroke-width:2px`],
  bad: ["([", "])", `${tint("#e0605a")},stroke-width:2px`],
  service: ["[", "]", "fill:#8a919c1f,stroke:none"],
  column: ["[", "]", "fill:#8a919c0d,stroke:#8a919c55"],
  block: ["[", "]", "fill:none,stroke:#8a919c"],
} as const

const SETTINGS = `  %%{init: {"flowchart": {"wrappingWidth": 300, "nodeSpacing": 25, "padding": 10}}}%%`

export type Look = keyof typeof LOOKS

/** An edge that still lacks its end. */
export interface Loose {
  readonly from: string
  readonly label?: string
  readonly dashed?: boolean
}

const quoted = (lines: readonly string[]): string => `"${lines.filter(Boolean).map(mermaidText).join("<br>") || " "}"`

/** Writes a Mermaid flowchart. Ids are counted, never made from names, so no name can be taken for syntax. */
export class Graph {
  readonly #lines: string[] = []
  readonly #edges: string[] = []
  readonly #idsByLook = new Map<Look, string[]>()
  #count = 0
  #indent = "  "

  node(look: Look, ...lines: readonly string[]): string {
    const id = this.#idFor(look)
    const [open, close] = LOOKS[look]
    this.#lines.push(this.#indent + id + open + quoted(lines) + close)
    return id
  }

  /** Starts a subgraph, which holds all that is drawn until `close`. */
  open(look: Look, title: string): string {
    const id = this.#idFor(look)
    this.#lines.push(`${this.#indent}subgraph ${id}[${quoted([title])}]`, `${this.#indent}  direction TB`)
    this.#indent += "  "
    return id
  }

  close(): void {
    this.#indent = this.#indent.slice(2)
    this.#lines.push(`${this.#indent}end`)
  }

  connect(ends: readonly Loose[], to: string): void {
    for (const { from, label, dashed } of ends) {
      this.#edges.push(`  ${from} ${dashed ? "-.->" : "-->"}${label ? `|${quoted([label])}|` : ""} ${to}`)
    }
  }

  print(direction: "TB" | "LR"): string {
    const styles = [...this.#idsByLook].flatMap(([look, ids]) => [
      `  classDef ${look} ${LOOKS[look][2]}`,
      `  class ${ids.join(",")} ${look}`,
    ])
    return [`flowchart ${direction}`, SETTINGS, ...this.#lines, ...this.#edges, ...styles, ""].join("\n")
  }

  #idFor(look: Look): string {
    const id = `n${++this.#count}`
    const ids = this.#idsByLook.get(look)
    if (ids) ids.push(id)
    else this.#idsByLook.set(look, [id])
    return id
  }
}

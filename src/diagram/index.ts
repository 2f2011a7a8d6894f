import type { Plan } from "../plan/nodes.js"
import { DiagramError } from "./error.js"
import { storyOf } from "./failure.js"
import { flowchartOf, flowchartOfStory } from "./flowchart.js"
import { outlineOf } from "./outline.js"
import { sequenceOf, sequenceOfStory } from "./sequence.js"
import { tableOf, tableOfStory } from "./table.js"

export { DiagramError }

/** What `toMermaid` can draw. */
export type DiagramFormat = "flowchart" | "sequence" | "table"

/** What to draw. A wrong option makes `toMermaid` throw `DiagramError`. */
export interface DiagramOptions {
  /** `flowchart` (the default) and `sequence` give Mermaid source, and `table` gives Markdown. */
  readonly format?: DiagramFormat | undefined
  /** Shows the run in which this step fails: its id, with or without loop turns, or a name that no other step has. */
  readonly failAt?: string | undefined
}

const FORMATS = {
  flowchart: { whole: flowchartOf, story: flowchartOfStory },
  sequence: { whole: sequenceOf, story: sequenceOfStory },
  table: { whole: tableOf, story: tableOfStory },
}

function check(plan: Partial<Plan> | undefined, options: unknown): void {
  if (!Array.isArray(plan?.steps)) throw new DiagramError("toMermaid needs a plan. Pass `flow.plan`.")
  if (typeof options !== "object" || options === null) {
    throw new DiagramError("The options must be an object, with any of: format, failAt.")
  }
  const { format = "flowchart", failAt = "", ...others } = options as Record<string, unknown>
  const [other] = Object.keys(others)
  if (other !== undefined) throw new DiagramError(`There is no option "${other}". Choose from: format, failAt.`)
  if (typeof format !== "string" || !Object.hasOwn(FORMATS, format)) {
    const given = typeof format === "string" ? JSON.stringify(format) : `of type ${typeof format}`
    throw new DiagramError(`There is no format ${given}. Choose one of: ${Object.keys(FORMATS).join(", ")}.`)
  }
  if (typeof failAt !== "string") throw new DiagramError("`failAt` must be a string: the id or name of a step.")
}

/**
 * Draws a flow: `toMermaid(placeOrder.plan, { format: "sequence", failAt: "authorizeCard" })`. The text ends with a
 * newline and has no code fence. Throws `DiagramError` for what is no plan, for a wrong option, and for a `failAt` that
 * is unknown, ambiguous, inside a generator or never reached.
 */
export function toMermaid(plan: Plan, options: DiagramOptions = {}): string {
  check(plan, options)
  const { whole, story } = FORMATS[options.format ?? "flowchart"]
  const name = plan.name ?? "flow"
  const outline = outlineOf(plan)
  return options.failAt === undefined ? whole(name, outline) : story(name, storyOf(outline, options.failAt))
}

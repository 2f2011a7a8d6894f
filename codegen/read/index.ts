import { basename, extname } from "node:path"
import type { Plan } from "../../src/plan/nodes.js"
import type { Location, Notice } from "../results.js"
import { withoutUnset } from "./arguments.js"
import { discover, type Discovered, planOf, remarksOf } from "./discovery.js"
import { locationOf, sorted } from "./syntax.js"

export interface FoundFlow {
  /** The flow's own name, else its variable's or export's, else its file's. */
  readonly name: string
  readonly variable?: string
  readonly plan: Plan
  readonly location: Location
}

function describe({ flow, variable, node }: Discovered): FoundFlow {
  const plan = planOf(flow)
  const location = locationOf(node)
  return withoutUnset<FoundFlow>({
    name: plan.name ?? variable ?? basename(location.file, extname(location.file)),
    variable,
    plan,
    location,
  })
}

/**
 * The flows that these files define or export, in source order, read without running any of their code. What cannot be
 * known is marked in the plan and has a warning. Throws `Refusal` for a file that cannot be read or parsed.
 */
export function readFlows(files: readonly string[]): { flows: FoundFlow[]; warnings: Notice[] } {
  const { found, warnings } = discover(files)
  const remarks = remarksOf(found).map(({ refused: _refused, ...notice }) => notice)
  return { flows: found.map(describe), warnings: sorted([...warnings, ...remarks]) }
}

import type { Plan } from "../../src/plan/nodes.js"
import { discover, type Discovered, planOf, remarksOf } from "../read/discovery.js"
import { locationOf, sorted } from "../read/syntax.js"
import type { Notice } from "../results.js"
import { effectDetector } from "./code.js"
import { unreachableSteps } from "./reach.js"
import { isSilenced } from "./silence.js"
import { stepProblems } from "./steps.js"

export interface Finding extends Notice {
  readonly rule: string
  readonly fix: string
}

export interface CheckedFlow {
  readonly plan: Plan
  /** Whether its name and version are known. */
  readonly isHeadRead: boolean
}

function checkedFlow({ flow }: Discovered): CheckedFlow {
  const plan = planOf(flow)
  return { plan, isHeadRead: flow.head.remarks.length === 0 && plan.name === flow.head.name }
}

/**
 * Finds the mistakes in these files' flows that types cannot. `warnings` name the code that could not be read, and so
 * was not checked. Throws `Refusal` for a file that cannot be read or parsed.
 */
export function checkFiles(paths: readonly string[]): {
  findings: Finding[]
  warnings: Notice[]
  flows: CheckedFlow[]
} {
  const { found, warnings: unread, files } = discover(paths)
  const mayGiveEffect = effectDetector(files)
  const findings: Finding[] = found
    .flatMap(({ flow: { links } }) => [...stepProblems(links, mayGiveEffect), ...unreachableSteps(links)])
    .filter((problem) => !isSilenced(problem))
    .map(({ sites, ...problem }) => ({ ...locationOf(sites[0]), ...problem }))
  const warnings = [...unread]
  for (const { refused, ...notice } of remarksOf(found)) {
    if (!refused) warnings.push(notice)
    else
      findings.push({ ...notice, rule: "invalid-flow", fix: "Correct this call: as it is, it throws `InvalidFlow`." })
  }
  return { findings: sorted(findings), warnings: sorted(warnings), flows: found.map(checkedFlow) }
}

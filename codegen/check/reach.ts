import type { Link } from "../read/values.js"
import type { Problem } from "./problems.js"

/** How steps may end without failing: by going on to the next, or with `succ` (rule 17) or a jump. */
interface Exits {
  readonly next: boolean
  readonly succ: boolean
}

const GOES_ON: Exits = { next: true, succ: false }

const titleOf = ({ facts }: Link): string =>
  facts.kind === "step" ? JSON.stringify(facts.name) : `This \`${facts.kind}\``

function whySkipped({ facts, holds }: Link, label: string): string | undefined {
  if (holds !== undefined && holds !== (label === "then")) return `its condition is always ${holds}`
  if (facts.kind === "loop" && facts.over === 0) return "its loop has no turns"
  if (facts.kind === "repeat" && facts.times === 0) return "it is repeated 0 times"
  return facts.kind === "recover" && label === "handler" && facts.on.length === 0 ? "its matcher is empty" : undefined
}

function exitsOfLink({ facts, branches, holds }: Link, bodies: readonly Exits[]): Exits {
  const finish = bodies.every(({ next, succ }) => next || succ)
  const any = { next: bodies.some(({ next }) => next), succ: bodies.some(({ succ }) => succ) }
  switch (facts.kind) {
    case "succ":
    case "fail":
      return { next: false, succ: facts.kind === "succ" }
    case "optional":
      return { ...any, next: any.next || (branches.length === 1 && holds !== true) }
    case "jump":
      return { next: false, succ: facts.how !== "throw" }
    case "if":
      return { ...any, next: any.next || branches.length === 1 }
    case "match":
    case "recover":
    case "retry":
    case "timeout":
      return any
    case "gen":
    case "helper":
    case "flow":
    case "procedure":
    case "concurrent":
      return { next: finish, succ: false }
    case "loop":
      return {
        next: finish || typeof facts.over !== "number" || (facts.breakOn ?? facts.continueOn) !== undefined,
        succ: false,
      }
    case "repeat":
      if (facts.times === "unlimited" && facts.until === undefined) return { next: false, succ: false }
      return { next: finish || facts.times === "unknown", succ: false }
    case "step":
    case "wait":
    case "sleep":
      return GOES_ON
    default:
      return { next: true, succ: true }
  }
}

/** The first step of each stretch that can never run. */
export function unreachableSteps(flow: readonly Link[]): Problem[] {
  const problems: Problem[] = []
  const report = (link: Link | undefined, reason: string, fix: string): void => {
    if (link === undefined) return
    const sites = [link.site, link.action?.site ?? link.site] as const
    problems.push({ rule: "unreachable-step", message: `${titleOf(link)} can never run: ${reason}.`, fix, sites })
  }

  function exitsOf(links: readonly Link[]): Exits {
    let succ = false
    for (const [index, link] of links.entries()) {
      const bodies = link.branches.flatMap(({ label, steps }) => {
        const reason = whySkipped(link, label)
        if (reason === undefined) return [exitsOf(steps)]
        report(steps[0], reason, "Remove the block, or correct its arguments.")
        return []
      })
      const exits = exitsOfLink(link, bodies)
      succ ||= exits.succ
      if (exits.next) continue
      const reason = `no run gets past the \`${link.facts.kind === "jump" ? link.facts.how : link.facts.kind}\` before it`
      const following = links.slice(index + 1).find(({ facts }) => facts.kind !== "jump")
      report(following, reason, "Remove it, move it up, or put what ends the run under a condition.")
      return { next: false, succ }
    }
    return { next: true, succ }
  }

  exitsOf(flow)
  return problems
}

import type { Amount, StepFacts } from "../../src/plan/nodes.js"
import { Arguments } from "../read/arguments.js"
import type { Action, Link, Value } from "../read/values.js"
import { ignoresKey } from "./code.js"
import type { Problem } from "./problems.js"

/** What the blocks around a step mean for it. */
interface Surroundings {
  readonly timed: boolean
  /** Whether one of them rolls back its own work, which it does after the pivot too (rule 23). */
  readonly absorbing: boolean
}

const isLimit = (amount: Amount | undefined): boolean => typeof amount === "number"

/** A declared error means that the attempt changed nothing (rule 1), so a retry of those alone repeats no work. */
function retriesOnlyDeclared(action: Action, facts: StepFacts): boolean {
  const args = new Arguments(action.site)
  const on = args.options(action.option("retry"))("on")
  return on !== undefined && args.matcher(on).every((name) => name === "Conflict" || facts.errors.includes(name))
}

/**
 * Only an action's own `retry` needs the key. A `retry` block rolls back and gives a new one (rule 3), and the retries
 * after a pivot also fall on steps that are safe to repeat as they are, such as setting a status.
 */
function repeatsWork(action: Action, facts: StepFacts): boolean {
  const { attempts = 1 } = facts
  const isRetried = attempts === "unlimited" || (typeof attempts === "number" && attempts > 1)
  return isRetried && !retriesOnlyDeclared(action, facts) && ignoresKey(action.option("run"))
}

export function stepProblems(flow: readonly Link[], mayGiveEffect: (run: Value) => boolean): Problem[] {
  const problems: Problem[] = []
  let pastPivot = false

  function inspect({ site }: Link, action: Action, facts: StepFacts, around: Surroundings): void {
    const name = JSON.stringify(facts.name)
    const atAction = [action.site, site] as const
    const ownLimit = isLimit(facts.timeout)
    const mayRollBack = !pastPivot || around.absorbing
    if (facts.undo !== undefined && facts.cleanup === undefined && (ownLimit || around.timed) && mayRollBack) {
      problems.push({
        rule: "undo-without-cleanup",
        message: `${name} can time out, and has \`undo\` but no \`cleanup\`. With no result to undo, the run gets stuck.`,
        fix: "Add `cleanup: (ctx, step) => ...`, which removes by `step.key` whatever the call may have left.",
        sites: ownLimit ? atAction : [site, action.site],
      })
    }
    if (repeatsWork(action, facts)) {
      problems.push({
        rule: "retry-without-key",
        message: `${name} is retried but never reads \`step.key\`, so its work may be done twice.`,
        fix: "Pass `step.key` to the service as the idempotency key. If a repeat is harmless, add `// txgen-ignore retry-without-key`.",
        sites: atAction,
      })
    }
    if (facts.pivot && facts.errors.length === 0 && !mayGiveEffect(action.option("run"))) {
      problems.push({
        rule: "pivot-without-error",
        message: `The pivot ${name} declares no error, so any failure leaves the run stuck instead of rolling it back.`,
        fix: "List the errors that mean it did not happen, as in `errors: [Declined]`.",
        sites: [site, action.site],
      })
    }
    pastPivot ||= facts.pivot
  }

  function visit(links: readonly Link[], around: Surroundings): void {
    for (const link of links) {
      const { facts, action } = link
      if (facts.kind === "step" && action !== undefined) inspect(link, action, facts, around)
      const timed = around.timed || (facts.kind === "timeout" && facts.duration !== "unlimited")
      for (const { label, steps } of link.branches) {
        const absorbs =
          facts.kind === "retry" ||
          (facts.kind === "try" && label === "body" && link.branches.some((branch) => branch.label === "catch")) ||
          (facts.kind === "recover" && label === "body") ||
          (facts.kind === "loop" && (facts.breakOn ?? facts.continueOn) !== undefined)
        visit(steps, { timed, absorbing: around.absorbing || absorbs })
      }
    }
  }

  visit(flow, { timed: false, absorbing: false })
  return problems
}

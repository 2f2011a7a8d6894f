import { planIdOf } from "../plan/ids.js"
import type { Plan, PlanNode, StepFacts } from "../plan/nodes.js"
import type { Trial } from "./trial.js"
import type { CheckReport, Coverage, StuckReport } from "./types.js"
import { fixFor } from "./verdict.js"

const stepsOf = (nodes: readonly PlanNode[]): (PlanNode & StepFacts)[] =>
  nodes.flatMap((node) => (node.kind === "step" ? [node] : node.branches.flatMap((branch) => stepsOf(branch.steps))))

const idsOf = (nodes: readonly PlanNode[]): string[] => nodes.map(({ id }) => id)

function coverage(planned: readonly string[], reached: ReadonlySet<string>): Coverage {
  const covered = new Set([...reached].map(planIdOf))
  return { covered: [...covered], missed: [...new Set(planned)].filter((id) => !covered.has(id)) }
}

/** What the trials so far have reached, and how they ended. */
export class Tally {
  inputs = 0
  trials = 0
  plan: Plan | undefined = undefined
  /** Why a run with no fault did not commit, which is the usual reason for a step that nothing reached. */
  plainFailure: { readonly error: unknown } | undefined = undefined
  readonly steps = new Set<string>()
  /** The steps with an undo that trials reached, since a generator's are not in the plan. */
  readonly #undoable = new Set<string>()
  readonly #undos = new Set<string>()
  readonly #outcomes = { committed: 0, rolledBack: 0, stuck: 0 }
  readonly #stuck = new Map<string, StuckReport>()

  add(trial: Trial): void {
    const { outcome, sites, struck } = trial
    this.trials++
    for (const site of sites) {
      if (site.phase === "undo") this.#undos.add(site.step)
      if (site.phase !== "run" || this.steps.has(site.step)) continue
      this.steps.add(site.step)
      if (site.situation.action.undo !== undefined) this.#undoable.add(planIdOf(site.step))
    }
    if (outcome === undefined) return
    this.#outcomes[outcome.status]++
    if (outcome.status !== "committed" && struck.length === 0) this.plainFailure = outcome
    if (outcome.status !== "stuck") return
    for (const left of outcome.unresolved) {
      const report = { step: planIdOf(left.step), reason: left.reason, fix: fixFor(left, trial) }
      const key = `${report.reason} ${report.step}`
      const earlier = this.#stuck.get(key)
      this.#stuck.set(key, { ...report, ...earlier, trials: (earlier?.trials ?? 0) + 1 })
    }
  }

  get unreached(): (PlanNode & StepFacts)[] {
    const planned = stepsOf(this.plan?.steps ?? [])
    const missed = new Set(coverage(idsOf(planned), this.steps).missed)
    return planned.filter(({ id }) => missed.has(id))
  }

  report(seed: number): CheckReport {
    const planned = stepsOf(this.plan?.steps ?? [])
    return {
      seed,
      inputs: this.inputs,
      trials: this.trials,
      outcomes: { ...this.#outcomes },
      steps: coverage(idsOf(planned), this.steps),
      undos: coverage([...idsOf(planned.filter((step) => step.undo !== undefined)), ...this.#undoable], this.#undos),
      stuck: [...this.#stuck.values()],
    }
  }
}

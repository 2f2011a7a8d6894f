import { planIdOf } from "../plan/ids.js"
import type { Plan, PlanNode, StepFacts } from "../plan/nodes.js"
import type { Trial } from "./trial.js"
import type { CheckReport, Coverage, StuckReport } from "./types.js"
import { fixFor } from "./verdict.js"

const stepsOf = (nodes: readonly PlanNode[]): (PlanNode & StepFacts)[] =>
  nodes.flatMap((node) => (node.kind === "step" ? [node] : node.branches.flatMap((branch) => stepsOf(branch.steps))))

function coverage(planned: readonly { readonly id: string }[], reached: ReadonlySet<string>): Coverage {
  const covered = new Set([...reached].map(planIdOf))
  return { covered: [...covered], missed: planned.map(({ id }) => id).filter((id) => !covered.has(id)) }
}

/** What the trials so far have reached, and how they ended. */
export class Tally {
  inputs = 0
  trials = 0
  plan: Plan | undefined = undefined
  /** Why a run with no fault did not commit, which is the usual reason for a step that nothing reached. */
  plainFailure: { readonly error: unknown } | undefined = undefined
  readonly steps = new Set<string>()
  readonly #undos = new Set<string>()
  readonly #outcomes = { committed: 0, rolledBack: 0, stuck: 0 }
  readonly #stuck = new Map<string, StuckReport>()

  add(trial: Trial): void {
    const { outcome, sites, struck } = trial
    this.trials++
    for (const { phase, step } of sites) {
      if (phase === "run") this.steps.add(step)
      else if (phase === "undo") this.#undos.add(step)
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
    const missed = new Set(coverage(planned, this.steps).missed)
    return planned.filter(({ id }) => missed.has(id))
  }

  report(seed: number): CheckReport {
    const planned = stepsOf(this.plan?.steps ?? [])
    return {
      seed,
      inputs: this.inputs,
      trials: this.trials,
      outcomes: { ...this.#outcomes },
      steps: coverage(planned, this.steps),
      undos: coverage(
        planned.filter((step) => step.undo !== undefined),
        this.#undos,
      ),
      stuck: [...this.#stuck.values()],
    }
  }
}

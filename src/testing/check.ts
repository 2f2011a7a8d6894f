import fc from "fast-check"
import { FlowValue } from "../builder/flow.js"
import { messageOf } from "../runtime/explain.js"
import type { Fault } from "./faults.js"
import { type Sampler, samplerOf } from "./inputs.js"
import { type Judged, Lab } from "./lab.js"
import { bugReport, CheckFailed, replayLine } from "./report.js"
import { RANDOM_WALKS, Search, WALK_LENGTH } from "./search.js"
import type { Settings } from "./settings.js"
import { differences } from "./snapshots.js"
import type { Scenario } from "./trial.js"
import type { CheckReport } from "./types.js"

const DEFAULT_RUNS = 100
/** Real milliseconds for the search when `runs` is left out, and as many again for shrinking. */
const BUDGET = 1_500
const SHRINKABLE_PAYLOADS = 2

/** What fast-check generates and shrinks. The faults are searched for, and shrunk, anew for each. */
export interface Case {
  readonly input: unknown
  readonly payloads: readonly (readonly unknown[])[]
  readonly seed: number
}

function casesOf({ input, events }: Settings): fc.Arbitrary<Case> {
  const lengths = { minLength: SHRINKABLE_PAYLOADS, maxLength: SHRINKABLE_PAYLOADS }
  return fc.record(
    {
      // Without an arbitrary, this is the size to ask of the flow's schema.
      input: input ?? fc.nat({ max: 10 }),
      payloads: fc.tuple(...[...events.values()].map(({ payload }) => fc.array(payload, lengths))),
      seed: fc.noShrink(fc.noBias(fc.nat())),
    },
    { noNullPrototype: true },
  )
}

export class Check {
  readonly property: fc.IAsyncPropertyWithHooks<[Case]>
  readonly #lab: Lab
  #sampler: Sampler | undefined = undefined
  /** When the search stops being thorough. */
  #deadline = Infinity
  /** The faults of the smallest failure so far. */
  #known: readonly Fault[] | undefined = undefined

  constructor(private readonly settings: Settings) {
    this.#lab = new Lab(settings)
    this.property = fc.asyncProperty(casesOf(settings), (generated) => this.#test(generated))
  }

  async run(): Promise<CheckReport> {
    const { runs, seed, allowUnreached } = this.settings
    const { tally } = this.#lab
    if (runs === undefined) this.#deadline = performance.now() + BUDGET
    const result = await fc.check(this.property, { numRuns: runs ?? DEFAULT_RUNS, ...(seed !== undefined && { seed }) })
    const replay = replayLine(result.seed, result.numRuns)
    if (result.failed) {
      const error = result.errorInstance ?? new Error(fc.defaultReportMessage(result))
      throw error instanceof CheckFailed
        ? new CheckFailed(error.message + replay, error.counterexample, result.seed, error.cause)
        : error
    }
    const unreached =
      allowUnreached === true
        ? []
        : tally.unreached.filter(({ id, name }) => !allowUnreached.includes(id) && !allowUnreached.includes(name))
    if (unreached.length === 0) return tally.report(result.seed)
    const hint = tally.plainFailure && `\n  A run with no fault failed with: ${messageOf(tally.plainFailure.error)}`
    const message =
      `Flow "${this.#title}": no trial reached ${unreached.map(({ id }) => `"${id}"`).join(", ")}.${hint ?? ""}` +
      "\n  Widen `input`, add `events`, list the error that leads there in an action's `errors`, or set `allowUnreached`."
    throw new CheckFailed(message + replay, undefined, result.seed)
  }

  get #title(): string {
    return this.#lab.tally.plan?.name ?? "unnamed"
  }

  async #scenarioOf({ input, payloads, seed }: Case): Promise<Scenario> {
    const { events } = this.settings
    if (this.settings.input === undefined) {
      this.#sampler ??= await this.#lab.inWorld(({ flow }) => samplerOf(FlowValue.definitionOf(flow).schema))
    }
    return {
      input: this.#sampler === undefined ? input : this.#sampler(input as number, seed),
      payloadOf: (event, index) =>
        index < SHRINKABLE_PAYLOADS
          ? payloads[[...events.keys()].indexOf(event)]![index]
          : fc.sample(events.get(event)!.payload, { seed: seed + index, numRuns: 1 })[0],
    }
  }

  async #test(generated: Case): Promise<void> {
    const lab = this.#lab
    const { tally } = lab
    const late = tally.inputs > 0 && performance.now() > this.#deadline
    if (late && this.#known === undefined && tally.unreached.length === 0) return
    const scenario = await this.#scenarioOf(generated)
    const search = new Search(lab, scenario)
    const reached = tally.steps.size
    const plain = await lab.try(scenario, [])
    tally.inputs++

    let failed = plain.problem && plain
    if (failed === undefined && this.#known !== undefined) {
      const again = await lab.try(scenario, this.#known)
      failed = again.problem && again
    }
    // Past the deadline, only an input that leads somewhere new is worth every fault.
    if (failed === undefined && (!late || tally.steps.size > reached)) {
      const dice = (): number[] =>
        fc.sample(fc.noBias(fc.nat()), { seed: generated.seed, numRuns: 2 * RANDOM_WALKS * WALK_LENGTH })
      failed = (await search.systematic(plain)) ?? (await search.random(plain, dice()))
    }
    if (failed !== undefined) throw await this.#explain(scenario, await search.shrink(failed))
  }

  async #explain(scenario: Scenario, failed: Judged): Promise<CheckFailed> {
    if (this.#known === undefined && this.#deadline < Infinity) this.#deadline = performance.now() + BUDGET
    this.#known = failed.trial.struck
    const left = differences(failed.before, failed.after)
    const isBlamable = left.length > 0 && failed.problem?.step === undefined && failed.trial.outcome !== undefined
    return bugReport(this.#title, failed, left, isBlamable ? await this.#lab.suspects(scenario, this.#known, left) : [])
  }
}

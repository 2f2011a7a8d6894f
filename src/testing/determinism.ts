import { decode, decodeToCompare, encodeError, tryEncode } from "../engine/codec.js"
import type { Attempt } from "../runtime/attempt.js"
import { messageOf } from "../runtime/explain.js"
import type { Values } from "../runtime/model.js"
import type { StepReport, Unresolved } from "../types/outcome.js"
import { differences, show } from "./snapshots.js"
import type { Problem } from "./verdict.js"

/** The id of the innermost generator around a step. */
const generatorOf = (step: string): string | undefined => /^((?:.*\/)?gen(?:#\d+)?)\//.exec(step)?.[1]

/** As text, since the step may change what it is given. A key that cannot be stored is not compared. */
const frozen = (needs: Values): [string, string | undefined][] =>
  Object.entries(needs).map(([key, value]) => [key, tryEncode(value)])

const thawed = (needs: ReturnType<typeof frozen>): Values =>
  Object.fromEntries(needs.map(([key, text]) => [key, text && decodeToCompare(text)]))

const losesClass = (error: unknown): boolean =>
  typeof error === "object" &&
  error !== null &&
  Object.getPrototypeOf(decode(encodeError(error))) !== Object.getPrototypeOf(error)

/** Rule 20: compares what a run asks for after a restart with what it asked for before. */
export class Determinism {
  /** What each step was given, each time that it began. */
  readonly #needs = new Map<string, ReturnType<typeof frozen>[]>()
  /** How often each step has begun in this process. */
  #counts = new Map<string, number>()
  /** The first step that was given something else. */
  #changed: { readonly step: string; readonly how: string } | undefined = undefined
  /** The failures that generators saw before the crash. */
  #caught: readonly StepReport[] = []

  constructor(readonly hasGenerator: boolean) {}

  restart(): void {
    this.#counts = new Map()
  }

  crashed(steps: readonly StepReport[]): void {
    this.#caught = [...this.#caught, ...steps.filter(({ id, error }) => error !== undefined && generatorOf(id))]
  }

  asked({ number, series: { id, phase, input } }: Attempt): void {
    if (!this.hasGenerator || phase !== "run" || number > 1) return
    const count = this.#counts.get(id) ?? 0
    this.#counts.set(id, count + 1)
    const all = this.#needs.get(id) ?? []
    const earlier = all[count]
    if (earlier === undefined) return void this.#needs.set(id, [...all, frozen(input)])
    const [change] = differences(thawed(earlier), thawed(frozen(input)), "needs")
    this.#changed ??= change && { step: id, how: `${change.path}: ${show(change.before)} -> ${show(change.after)}` }
  }

  /** What a replay showed. `misfit` is where its log did not fit. */
  problem(misfit: Unresolved | undefined): Problem | undefined {
    const step = this.#changed?.step ?? misfit?.step
    if (step === undefined) return undefined
    const seen = this.#changed ? `"${step}" is given other needs (${this.#changed.how}).` : messageOf(misfit!.error)
    const unlisted = this.#caught.findLast(({ error }) => losesClass(error))
    const generator = generatorOf(step) ?? (unlisted && generatorOf(unlisted.id))
    const subject = generator === undefined ? `a generator before "${step}"` : `the generator "${generator}"`
    const headline = `${subject} is not deterministic: it goes another way after a restart. ${seen}`
    const advice = "Read the time, random values and outside state in an action, and use its result."
    if (unlisted === undefined) return { headline: `${headline} ${advice}`, step }
    const { name } = (unlisted.error as object).constructor
    return {
      headline:
        `${headline} "${unlisted.id}" threw ${name}, which comes back as a plain Error. ` +
        `If a \`catch\` depends on that class, list it in the action's \`errors\`. If not: ${advice}`,
      step,
    }
  }
}

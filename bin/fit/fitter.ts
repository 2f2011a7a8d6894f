import * as Context from "effect/Context"
import { endingOf, type Entry } from "../../src/engine/entries.js"
import type { Keeper } from "../../src/engine/tape/keeper.js"
import { replay } from "../../src/engine/tape/replay.js"
import { Tape } from "../../src/engine/tape/tape.js"
import type { Plan, PlanNode } from "../../src/plan/nodes.js"
import { messageOf } from "../../src/runtime/explain.js"
import { ignore } from "../../src/runtime/values.js"
import { allNodes, casesTaken, shapeOf, type Sightings, sightingsOf, unloggedFailure } from "./evidence.js"
import { type Oracle, type Settings, StandIn } from "./stand-in.js"

export type Fit = { readonly verdict: "fits" } | { readonly verdict: "misfit" | "unknown"; readonly message: string }

const FITS: Fit = { verdict: "fits" }

const dependsOn = (what: string): Fit => ({ verdict: "unknown", message: `It depends on ${what}.` })

/** How many ways one log is played before the answer is "unknown". */
const MAX_PLAYS = 64
/** Characters in the shapes of logs whose answers are kept. */
const MAX_REMEMBERED = 2 ** 25

const DEFAULTS: Settings = { grace: undefined, onUndoFailure: undefined }
/** The options of a flow that change the order of its calls, and that its plan leaves out. */
const UNPLANNED: readonly Settings[] = [
  { grace: undefined, onUndoFailure: "halt" },
  { grace: 0, onUndoFailure: undefined },
  { grace: 0, onUndoFailure: "halt" },
]

/** A replay stores nothing and starts nothing. */
const NO_KEEPER: Keeper = {
  full: false,
  mayCall: () => false,
  append: ignore,
  forget: ignore,
  whenStored: ignore,
  beforeDeadline: ignore,
  ended: ignore,
  turned: ignore,
}

/** Stands for a value that has no case. No case of a plan that codegen reads is named so. */
const NO_CASE = "\0"

interface Choice {
  readonly count: number
  readonly what: string
  taken: number
}

/**
 * Tells whether logs fit a plan (rule 29). The engine's own replay decides, on a stand-in for the flow. Where the user's
 * code would be asked something new, each answer is played, and the verdict holds only if they all agree.
 */
export class Fitter implements Oracle {
  readonly #standIn: StandIn
  readonly #matches: (PlanNode & { kind: "match" })[]
  readonly #hasGenerator: boolean
  readonly #known = new Map<string, Fit>()
  #remembered = 0
  #run!: { readonly entries: readonly Entry[]; readonly began: readonly PlanNode[]; readonly sightings: Sightings }
  #choices: Choice[] = []
  #asked = 0
  #hidden: string | undefined = undefined

  constructor(readonly plan: Plan) {
    const nodes = allNodes(plan.steps)
    this.#standIn = new StandIn(plan.steps, this)
    this.#matches = nodes.filter((node) => node.kind === "match")
    this.#hasGenerator = nodes.some(({ kind }) => kind === "gen")
  }

  /** `began` is the plan that the run began with, and `hash` names it. One call at a time. */
  async judge(log: readonly Entry[], hash: string, began: Plan | undefined): Promise<Fit> {
    // A stuck run is played when somebody retries it.
    const entries = endingOf(log) === undefined ? log : [...log, { type: "retried", at: 0 } as const]
    const sightings = sightingsOf(entries, this.#matches)
    const shape = hash + JSON.stringify(sightings) + shapeOf(entries)
    let fit = this.#known.get(shape)
    if (fit !== undefined) return fit
    this.#run = { entries, began: began?.steps ?? [], sightings }
    fit = await this.#decide(entries)
    if ((this.#remembered += shape.length) <= MAX_REMEMBERED) this.#known.set(shape, fit)
    return fit
  }

  async #decide(entries: readonly Entry[]): Promise<Fit> {
    const fit = await this.#playEveryWay(DEFAULTS)
    if (fit.verdict !== "misfit") return fit
    const failedAt = unloggedFailure(entries)
    if (failedAt !== undefined) return dependsOn(`the code that failed at "${failedAt}"`)
    const isRough = entries.some(({ type }) => type === "failed" || type === "fired" || type === "cancelled")
    for (const settings of isRough ? UNPLANNED : []) {
      if ((await this.#playEveryWay(settings)).verdict !== "misfit")
        return dependsOn("the flow's `grace` and `onUndoFailure`")
    }
    return fit
  }

  async #playEveryWay(settings: Settings): Promise<Fit> {
    this.#choices = []
    const first = await this.#play(settings)
    for (let plays = 1; first.verdict !== "unknown"; plays++) {
      const turning = this.#choices.findLastIndex(({ taken, count }) => taken + 1 < count)
      const choice = this.#choices[turning]
      if (choice === undefined) break
      choice.taken++
      this.#choices.length = turning + 1
      if (plays === MAX_PLAYS || (await this.#play(settings)).verdict !== first.verdict) return dependsOn(choice.what)
    }
    return first
  }

  async #play(settings: Settings): Promise<Fit> {
    this.#asked = 0
    this.#hidden = undefined
    const tape = new Tape(NO_KEEPER, this.#run.entries, {
      program: this.#standIn.program(settings),
      classes: [],
      id: "check",
      context: Context.empty(),
      untilKeys: () => Promise.resolve(),
    })
    const changed = (await replay(tape)).find(({ reason }) => reason === "flowChanged")
    tape.stop()
    if (changed === undefined) return FITS
    return this.#hidden === undefined
      ? { verdict: "misfit", message: messageOf(changed.error) }
      : dependsOn(this.#hidden)
  }

  choose(count: number, what: string): number {
    return (this.#choices[this.#asked++] ??= { count, what, taken: 0 }).taken
  }

  hide(what: string): void {
    this.#hidden ??= what
  }

  casesOf(id: string, key: string, labels: readonly string[]): readonly string[] {
    const { entries, began, sightings } = this.#run
    const taken = casesTaken(entries, began, id, key)
    if (taken.length > 0) return taken
    const keyed = sightings.keyed.find(([candidate]) => candidate === key)![1]
    // What a generator returns is not stored.
    return keyed.length === 0 || this.#hasGenerator
      ? [...labels, NO_CASE]
      : [...new Set([...keyed, ...sightings.loose])]
  }
}

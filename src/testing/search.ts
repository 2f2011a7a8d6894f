import { groupBy } from "effect/Array"
import { planIdOf } from "../plan/ids.js"
import { type Fault, faultsAt, goTogether, kindOf, mayHaveActed, type Site } from "./faults.js"
import type { Judged, Lab } from "./lab.js"
import type { Scenario, Trial } from "./trial.js"

/** How many faults the systematic search stacks up, to reach a handler's undo or a third attempt. */
const MAX_STACKED = 3
export const RANDOM_WALKS = 6
export const WALK_LENGTH = 4
/** Of a step in a long loop, this many first and last turns get faults. */
const TURNS_AT_EACH_END = 25

/** A loop in a generator numbers its calls in place of its turns. */
const GENERATOR_TURN = /((?:^|\/)gen(?:#\d+)?\/[^/#]*)#\d+/g

const keyOf = ({ phase, nth, step }: Site): string => `${phase} ${nth} ${step}`

function withoutMiddleTurns(sites: readonly Site[]): readonly Site[] {
  if (sites.length <= 2 * TURNS_AT_EACH_END) return sites
  const groups = groupBy(sites, ({ phase, step }) => `${phase} ${planIdOf(step).replace(GENERATOR_TURN, "$1")}`)
  const middle = new Set(Object.values(groups).flatMap((group) => group.slice(TURNS_AT_EACH_END, -TURNS_AT_EACH_END)))
  return sites.filter((site) => !middle.has(site))
}

/** Looks for faults under which one input shows a problem. */
export class Search {
  constructor(
    private readonly lab: Lab,
    private readonly scenario: Scenario,
  ) {}

  /** The trials that add one fault at `site` to those that struck in `trial`. */
  #extensions({ struck }: Trial, site: Site): Fault[][] {
    return faultsAt(site)
      .filter((fault) => this.lab.settings.faults.has(kindOf(fault)))
      .filter((fault) => fault.how === "keepsFailing" || struck.every((other) => goTogether(fault, other)))
      .map((fault) => [...struck.filter((other) => goTogether(fault, other)), fault])
  }

  /** Turns a run that got over its faults back at the last moment, to see whether those left something behind. */
  #lastTurnBack(trial: Trial): Fault[] | undefined {
    for (const site of trial.sites.toReversed()) {
      if (site.phase !== "run" || site.situation.pivot === "after") continue
      const turnsBack = ({ how, error }: Fault): boolean =>
        site.situation.pivot === "at" ? error !== undefined : how === "cancelled"
      const faults = this.#extensions(trial, site).find((extended) => turnsBack(extended.at(-1)!))
      if (faults !== undefined) return faults
    }
    return undefined
  }

  /** A cleanup that is not safe to repeat shows only where its step had an effect, so for a crash that is a new site. */
  #keyIn({ struck }: Trial, site: Site): string {
    const followsEffect =
      site.phase === "cleanup" &&
      this.lab.settings.faults.has("crash") &&
      struck.some((fault) => fault.site.step === site.step && mayHaveActed(fault))
    return followsEffect ? `/${keyOf(site)}` : keyOf(site)
  }

  /** Every fault at every site of the plain run, then at every site that only those faults led to, and so on. */
  async systematic(plain: Judged): Promise<Judged | undefined> {
    const seen = new Set<string>()
    const queue: Fault[][] = []
    const grow = (trial: Trial): void => {
      if (trial.struck.length >= MAX_STACKED) return
      for (const site of withoutMiddleTurns(trial.sites)) {
        const key = this.#keyIn(trial, site)
        if (!seen.has(key)) queue.push(...this.#extensions(trial, site))
        seen.add(key)
      }
      const turnBack = trial.struck.length === 1 && trial.outcome?.status === "committed" && this.#lastTurnBack(trial)
      if (turnBack) queue.push(turnBack)
    }
    grow(plain.trial)
    // The plain run's middle turns stay out even where a shorter run has them at its end.
    for (const site of plain.trial.sites) seen.add(keyOf(site))
    for (const faults of queue) {
      const judged = await this.lab.try(this.scenario, faults)
      if (judged.problem !== undefined) return judged
      grow(judged.trial)
    }
    return undefined
  }

  /** Adds one fault after another, each at a site that the last trial reached. `dice` has two numbers for each. */
  async random(plain: Judged, dice: readonly number[]): Promise<Judged | undefined> {
    let thrown = 0
    const pick = <A>(choices: readonly A[]): A | undefined => choices[dice[thrown++]! % choices.length]
    for (let walk = 0; walk < RANDOM_WALKS; walk++) {
      let { trial } = plain
      for (let length = 0; length < WALK_LENGTH; length++) {
        const site = pick(trial.sites)
        const faults = site && pick(this.#extensions(trial, site))
        if (faults === undefined) continue
        const judged = await this.lab.try(this.scenario, faults)
        if (judged.problem !== undefined) return judged
        trial = judged.trial
      }
    }
    return undefined
  }

  /** The smallest subset of the faults that still shows a problem. */
  async shrink(failed: Judged): Promise<Judged> {
    const { struck } = failed.trial
    const subsets = struck.reduce<Fault[][]>((all, fault) => [...all, ...all.map((subset) => [...subset, fault])], [[]])
    for (const faults of subsets.slice(1, -1).toSorted((a, b) => a.length - b.length)) {
      const judged = await this.lab.try(this.scenario, faults)
      if (judged.problem !== undefined) return judged
    }
    return failed
  }
}

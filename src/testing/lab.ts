import { FlowValue } from "../builder/flow.js"
import { InvalidFlow, Unexpected } from "../runtime/errors.js"
import type { Intercept } from "../runtime/host.js"
import { isThenable } from "../runtime/pending.js"
import { ignore } from "../runtime/values.js"
import { Blame } from "./blame.js"
import type { Fault } from "./faults.js"
import { MemoryRunner, type RunnerClass } from "./runner.js"
import type { Settings } from "./settings.js"
import { assertSnapshot, clone, type Difference } from "./snapshots.js"
import { Tally } from "./tally.js"
import { VirtualTime } from "./time.js"
import { type Scenario, Trial } from "./trial.js"
import { brokenInvariant, builtInProblem, type Played, type Problem } from "./verdict.js"

export interface Judged extends Played {
  readonly problem: Problem | undefined
}

interface World {
  readonly flow: FlowValue
  readonly snapshot?: () => unknown
  readonly teardown?: () => unknown
}

/** Sets up a world, plays one trial in it, and judges that. */
export class Lab {
  readonly tally = new Tally()
  /** Clocks that no trial is using. One property can be asserted twice at once, and each trial needs its own. */
  readonly #idle: VirtualTime[] = []
  #runner: RunnerClass | undefined = undefined

  constructor(readonly settings: Settings) {}

  async inWorld<A>(use: (world: World) => A | Promise<A>): Promise<A> {
    const made = this.settings.setup()
    const world = (isThenable(made) ? await made : made) as World | undefined
    if (!(world?.flow instanceof FlowValue) || typeof (world.snapshot ?? ignore) !== "function") {
      throw new InvalidFlow("`setup` must return { flow, snapshot }, where `snapshot` is a function or is left out.")
    }
    try {
      return await use(world)
    } finally {
      if (world.teardown !== undefined) await world.teardown()
    }
  }

  try(
    scenario: Scenario,
    faults: readonly Fault[],
    watch?: (world: World, time: VirtualTime, before: unknown) => Intercept,
  ): Promise<Judged> {
    const { settings, tally } = this
    return this.inWorld(async (world) => {
      // Most snapshots are not async, and an await for each would show in the cost of a trial.
      let state = world.snapshot?.()
      const before = clone(isThenable(state) ? await state : state)
      // The engine's modules load only for a check that needs them.
      this.#runner ??= settings.durable ? (await import("./durable.js")).DurableRunner : MemoryRunner
      const time = this.#idle.pop() ?? new VirtualTime(settings.patience)
      const trial = new Trial(settings, time, scenario, faults, watch?.(world, time, before))
      await trial.play(world.flow, this.#runner)
      this.#idle.push(time)
      state = world.snapshot?.()
      if (isThenable(state)) state = await state
      if (faults.length === 0) {
        assertSnapshot(state)
        assertRunnable(trial)
        tally.plan ??= world.flow.plan
      }
      tally.add(trial)
      const played = { trial, input: scenario.input, before, after: clone(state) }
      const problem =
        builtInProblem(played, settings) ?? (settings.invariant && (await brokenInvariant(played, settings)))
      return { problem, ...played }
    })
  }

  /** Plays the trial again, with a snapshot around each call. */
  async suspects(scenario: Scenario, faults: readonly Fault[], left: readonly Difference[]): Promise<string[]> {
    let blame: Blame | undefined
    await this.try(
      scenario,
      faults,
      (world, time, before) => (blame = new Blame(() => world.snapshot?.(), time, before)).probe,
    )
    return blame?.suspects(left) ?? []
  }
}

/** A missing service is a mistake in the test, and no rollback to approve of. */
function assertRunnable({ outcome }: Trial): void {
  const error = outcome?.status === "committed" ? undefined : outcome?.error
  if (error instanceof Unexpected && error.cause instanceof InvalidFlow) throw error.cause
}

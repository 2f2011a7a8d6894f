import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type * as Random from "effect/Random"

export const DEFAULT_GRACE = 5_000

/** The key of Effect's `Random`, whose module would add a third to what `import "txgen"` costs beyond Effect. */
const RANDOM = Context.Service<Context.Service.Shape<typeof Random.Random>>("effect/Random")

export type CancelTimer = () => void

/** What a flow passes down to its steps and to the flows nested in it: services, time and its options. */
export class Environment {
  /** Whether flows may be entered from this one many times, so that it pays to remember what is made from it. */
  shared = false

  constructor(
    readonly context: Context.Context<never>,
    readonly grace: number = DEFAULT_GRACE,
    readonly haltsOnUndoFailure: boolean = false,
  ) {}

  get clock(): Clock.Clock {
    return Context.get(this.context, Clock.Clock)
  }

  random(): number {
    return Context.getOrUndefined(this.context, RANDOM)?.nextDoubleUnsafe() ?? Math.random()
  }

  /** Calls `fire` after `millis`, and never before this returns. Even at 0 it lets timers and I/O run first. */
  after(millis: number, fire: () => void): CancelTimer {
    let live = true
    const ring = (): void => {
      if (live) fire()
    }
    const sleep = millis > 0 ? this.clock.sleep(Duration.millis(millis)) : Effect.yieldNow
    const fiber = Effect.runForkWith(this.context)(sleep)
    if (fiber.pollUnsafe() === undefined) fiber.addObserver(ring)
    else queueMicrotask(ring)
    return () => {
      live = false
      fiber.interruptUnsafe()
    }
  }
}

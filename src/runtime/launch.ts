import * as Effect from "effect/Effect"
import type { RunOptions } from "../types/events.js"
import type { Outcome } from "../types/outcome.js"
import type { RolledBack, Stuck } from "./errors.js"
import type { Values } from "./model.js"
import { IN_MEMORY, type Program, Run } from "./run.js"

export function runToOutcome(program: Program, input: unknown, options?: RunOptions): Promise<Outcome<Values>> {
  return new Promise((resolve) => new Run(program, IN_MEMORY, resolve).start(input, options))
}

export function runToContext(program: Program, input: unknown, options?: RunOptions): Promise<Values> {
  return new Promise((resolve, reject) => {
    const run: Run = new Run(program, IN_MEMORY, (outcome) =>
      outcome.status === "committed" ? resolve(outcome.context) : reject(run.errorFor(outcome)),
    )
    run.start(input, options)
  })
}

export function runAsEffect(
  program: Program,
  input: unknown,
  options?: RunOptions,
): Effect.Effect<Values, RolledBack | Stuck> {
  return Effect.withFiber(({ context }) =>
    Effect.callback<Values, RolledBack | Stuck>((resume) => {
      let onEnd = (outcome: Outcome<Values>): void =>
        resume(outcome.status === "committed" ? Effect.succeed(outcome.context) : Effect.fail(run.errorFor(outcome)))
      let ended: Outcome<Values> | undefined
      const run = new Run(program, { context, reports: true }, (outcome) => onEnd((ended = outcome)))
      run.start(input, options)
      // Interruption waits for the run to end, and adds `Stuck` to its cause so that it cannot pass for a rollback.
      return Effect.callback<void, Stuck>((interrupted) => {
        onEnd = (outcome) =>
          interrupted(outcome.status === "stuck" ? Effect.fail(run.errorFor(outcome) as Stuck) : Effect.void)
        if (ended === undefined) run.cancel()
        else onEnd(ended)
      }) as Effect.Effect<void>
    }),
  )
}

import type { Question } from "./ask.js"
import type { Attempt } from "./attempt.js"
import type { CancelTimer, Environment } from "./environment.js"
import type { Values } from "./model.js"

/** What a timer is for. */
export interface Timer {
  readonly on: "pause" | "deadline" | "limit" | "grace" | "runOn"
  readonly step: string
  /** What a deadline fails with. */
  readonly error?: unknown
  /** The call that it bounds. It counts from when that call is really made. */
  readonly attempt?: Attempt
}

/** Turns of a `repeat`, from `from` up to but not including `to`, of which only what they gave is kept. */
export interface Fold {
  readonly step: string
  readonly from: number
  readonly to: number
  readonly gave: Values
}

/** Whether `id` belongs to one of the turns of a fold. */
export function isInFold({ step, from, to }: Fold, id: string): boolean {
  const turn = id.startsWith(`${step}[`) ? Number.parseInt(id.slice(step.length + 1)) : -1
  return turn >= from && turn < to
}

/** What a person found or did (rule 30). Without a step, it asks to try all that is unresolved again. */
export type Remedy =
  | { readonly step?: undefined }
  | { readonly step: string; readonly as: "undone" | "absent" | "done"; readonly output: unknown }

/** A point past the pivot that a run cannot get beyond: a block's rollback left steps over, or a `repeat` ran out. */
export type Impasse =
  | { readonly on: "unresolved"; readonly step: string; readonly steps: readonly string[] }
  | { readonly on: "exhausted"; readonly step: string; readonly error: unknown }

/**
 * Makes a run durable. All that could turn out differently a second time passes through it, so that it can store what
 * happened, and give the same again after a crash.
 */
export interface Recorder {
  /** True while it gives what was stored. Nobody is told of that again. */
  readonly replaying: boolean
  /** The random part of the run's keys. */
  readonly nonce: string
  /** It calls the attempt's `begin`, `perform` and `settle`, in that order, and skips `perform` if it has the result. */
  call(attempt: Attempt): void
  /** It calls the question's `settle`, after `perform` if it has no answer. */
  ask(question: Question): void
  /** Gives or throws what `compute` did the first time. */
  recall<A>(on: string, step: string, compute: () => A): A
  /** As `recall`, for a `with`, whose result is mostly a part of the context that need not be stored again. */
  adapt(step: string, context: Values, compute: () => Values): Values
  after(timer: Timer, environment: Environment, millis: number, fire: () => void): CancelTimer
  /** Gives `false` to let the failure go on, or `true` if it will call `resume` with what a person said to it. */
  holdAt(impasse: Impasse, resume: (remedy: Remedy) => void): boolean
  /** The stored fold that starts at this turn. */
  foldAt(step: string, turn: number): Fold | undefined
  /** Forgets the turns of a fold, unless what they gave cannot be stored. */
  fold(fold: Fold): boolean
}

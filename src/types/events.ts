import type { Outcome } from "./outcome.js"

/** Which of an action's functions is called. */
export type Phase = "run" | "undo" | "cleanup"

/** One call of an action's function. */
export interface CallFacts {
  readonly phase: Phase
  /** The step's id. */
  readonly step: string
  /** The step's name or, for an undo or cleanup that is another action, that action's name. */
  readonly name: string
  /** Counts from 1. */
  readonly attempt: number
}

/** One thing that happened in a run. */
export type LogEntry =
  | { readonly type: "runStarted"; readonly input: unknown }
  | ({ readonly type: "started" } & CallFacts)
  | ({ readonly type: "done"; readonly output: unknown } & CallFacts)
  | ({ readonly type: "failed"; readonly error: unknown; readonly inDoubt: boolean } & CallFacts)
  /** A call, or the body of a `retry` block, is tried again after `delay` milliseconds. `attempt` is the coming one. */
  | ({ readonly type: "retrying"; readonly error: unknown; readonly delay: number } & CallFacts)
  | { readonly type: "waiting"; readonly step: string; readonly event: string; readonly timeout: number | undefined }
  | { readonly type: "received"; readonly step: string; readonly event: string; readonly payload: unknown }
  /** The whole run, or only the block that absorbs the failure, turns back because of a failure at `step`. */
  | { readonly type: "rollingBack"; readonly scope: "run" | "block"; readonly step: string; readonly error: unknown }
  | { readonly type: "runEnded"; readonly outcome: Outcome }

/** What `onEvent` receives. */
export type RunEvent = LogEntry & { readonly runId: string; readonly flow: string }

/** The options of `run`, `safeRun`, `start` and `effect`. */
export interface RunOptions {
  /** The run's id; random by default. */
  readonly id?: string | undefined
  /** Cancels the run, unless its pivot has started. */
  readonly signal?: AbortSignal | undefined
  /** Told of every start, end, retry and undo. What it throws or rejects with is ignored. */
  readonly onEvent?: ((event: RunEvent) => unknown) | undefined
}

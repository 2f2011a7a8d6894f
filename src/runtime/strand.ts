import type { StepRun } from "./step.js"

/** Why a strand must wind down. Only a sibling's failure lets the step in flight finish undisturbed (rule 14). */
export interface Stop {
  readonly kind: "cancel" | "timeout" | "sibling"
  readonly error: unknown
}

export const isAbort = (stop: Stop | undefined): stop is Stop => stop !== undefined && stop.kind !== "sibling"

/** One line of work, which does one thing at a time: the run itself, a concurrent branch or a `timeout` body. */
export class Strand {
  stop: Stop | undefined = undefined
  /** What the strand is waiting for now. */
  watcher: { onStop(stop: Stop): void } | undefined = undefined

  constructor(
    /** The steps that have ended and are not rolled back, oldest first. */
    readonly trail: StepRun[] = [],
    readonly timed = false,
    readonly parallel = false,
  ) {}

  /** Keeps anything new from starting. */
  note(stop: Stop): void {
    if (!isAbort(this.stop)) this.stop = stop
  }

  /** Also tells the work in flight. */
  halt(stop: Stop): void {
    this.note(stop)
    this.watcher?.onStop(stop)
  }
}

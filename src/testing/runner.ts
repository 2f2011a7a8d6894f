import { FlowValue } from "../builder/flow.js"
import { accept } from "../runtime/handle.js"
import type { Host } from "../runtime/host.js"
import { Locks } from "../runtime/locks.js"
import type { EventCode } from "../runtime/mailbox.js"
import { Run } from "../runtime/run.js"
import type { Outcome } from "../types/outcome.js"
import type { VirtualTime } from "./time.js"
import type { Problem } from "./verdict.js"

/** What a runner needs of its trial. */
export interface Rig {
  readonly time: VirtualTime
  readonly host: Pick<Host, "context" | "observe" | "intercept" | "awaits">
  ended(outcome: Outcome): void
  /** Ends the trial, since the run cannot go on. */
  flawed(problem: Problem): void
}

/** Carries the run of one trial, in memory or durably. */
export interface Runner {
  /** Missing while its process is down. */
  readonly run: Run | undefined
  start(input: unknown): void
  cancel(): void
  send(event: EventCode, payload: unknown): Promise<void> | undefined
  /** Kills the run's process, and starts another. */
  crash?(): void
  stop?(): void
}

export type RunnerClass = new (flow: FlowValue, rig: Rig) => Runner

export class MemoryRunner implements Runner {
  readonly run: Run

  constructor(flow: FlowValue, rig: Rig) {
    const { context, observe, intercept, awaits } = rig.host
    const host = { context, observe: observe!, locks: new Locks(), intercept, awaits }
    this.run = new Run(FlowValue.programOf(flow), host, (outcome) => rig.ended(outcome))
  }

  start(input: unknown): void {
    this.run.start(input, undefined)
  }

  cancel(): void {
    this.run.cancel()
  }

  send(event: EventCode, payload: unknown): Promise<void> | undefined {
    return accept(this.run, event, payload, undefined)
  }
}

import { sampleOf } from "../runtime/declared.js"
import { withoutStack } from "../runtime/failure.js"
import type { Call, Settle } from "../runtime/host.js"
import type { ErrorClass } from "../runtime/model.js"
import type { Fault } from "./faults.js"
import type { VirtualTime } from "./time.js"

const FAILURE = withoutStack(() => new Error("injected failure"))
const LOST_REPLY = withoutStack(() => Object.assign(new Error("injected lost reply"), { code: "ECONNRESET" }))

const madeErrors = new WeakMap<ErrorClass, unknown>()

export function errorOf({ how, error }: Fault, samples: readonly unknown[]): unknown {
  if (error === undefined) return how === "losesReply" ? LOST_REPLY : FAILURE
  if (!madeErrors.has(error)) madeErrors.set(error, sampleOf(error))
  return samples.find((sample) => sample instanceof error) ?? madeErrors.get(error)
}

export interface Stage {
  readonly time: VirtualTime
  readonly errors: readonly unknown[]
  cancel(): void
  crash(): void
}

function onceAborted({ signal }: Call, time: VirtualTime, then: () => void): void {
  const soon = (): unknown => time.after(0, then)
  if (signal.aborted) soon()
  else signal.addEventListener("abort", soon)
}

/** Long enough to outlast a sibling's latency, yet within `grace`. It must not turn into a time-out, which is another fault. */
const lagOf = ({ situation }: Call): number => (situation.timed ? 1 : 1_000)

/** Makes one call of an action suffer a fault. */
export function inject(fault: Fault, stage: Stage, call: Call, perform: (then: Settle) => void, settle: Settle): void {
  const { time } = stage
  const fail = (): void => settle({ ok: false, error: errorOf(fault, stage.errors), typed: false })
  switch (fault.how) {
    case "losesReply":
      // A refusal changed nothing, so there is no effect whose reply could be lost.
      return perform((result) => (result.ok ? fail() : settle(result)))
    case "repliesLate":
      return perform((result) => onceAborted(call, time, () => settle(result)))
    case "actsLate":
      return onceAborted(call, time, () => perform(settle))
    case "cancelled":
      return perform((result) => {
        stage.cancel()
        settle(result)
      })
    case "startsLast":
      return void time.after(lagOf(call), () => perform(settle))
    case "endsLast":
      return perform((result) => time.after(lagOf(call), () => settle(result)))
    case "crashesBefore":
      return stage.crash()
    case "crashesAfter":
      // Not at once, since a call that is aborted settles while the run is in the middle of a move.
      return perform(() => queueMicrotask(() => stage.crash()))
    default:
      // Not at once, so that a sibling branch is in flight when it fails, as it would be.
      return time.awaits(Promise.resolve().then(fail))
  }
}

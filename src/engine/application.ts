import { isDeepStrictEqual } from "node:util"
import { InvalidInput } from "../runtime/errors.js"
import { isValues } from "../runtime/model.js"
import { refusalOf } from "../runtime/options.js"
import { fieldsOf } from "../runtime/values.js"
import type { RunOptions } from "../types/events.js"
import { decodeToCompare, type Encoded } from "./codec.js"
import { encodeGiven } from "./desk.js"
import { entryOf, linesOf } from "./entries.js"
import { checkId, newRunId } from "./ids.js"
import type { Registered } from "./registry.js"
import type { StoredRun } from "./store.js"

/** How a start went: it is stored, its id has another run, or the engine has lost its lease. */
export type Birth = "stored" | "lost" | StoredRun

/** A run that is to be started. `input` is encoded. */
export interface Application {
  readonly id: string
  readonly flow: Registered
  readonly input: string
  readonly shard?: number | undefined
  /** The span of whoever starts it. */
  readonly traceparent?: string | undefined
}

/** Throws `InvalidInput`. */
export function applicationOf(
  flow: Registered,
  given: unknown,
  options: RunOptions | undefined,
  traceparent: string | undefined,
): Application {
  const refusal = options === undefined ? undefined : refusalOf(flow.flow, options)
  if (refusal !== undefined) throw refusal
  if (options?.id !== undefined) checkId(options.id, "run")
  const input = encodeGiven(`The input of flow "${flow.flow}"`, isValues(given) ? fieldsOf(given) : given)
  return { id: options?.id ?? newRunId(), flow, input, traceparent }
}

/** Rule 28: an id is started again only with the same flow and equal input. */
export function checkRepeat({ id, flow, input }: Application, stored: StoredRun): void {
  const before = (entryOf(linesOf(stored.pages)[0]!) as { readonly value: Encoded }).value
  if (stored.flow !== flow.flow) throw new InvalidInput(`Run "${id}" exists, and is of the flow "${stored.flow}".`)
  if (!isDeepStrictEqual(decodeToCompare(before) ?? {}, decodeToCompare(input) ?? {})) {
    throw new InvalidInput(`Run "${id}" exists, and has another input.`)
  }
}

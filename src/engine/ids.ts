import { InvalidInput } from "../runtime/errors.js"
import { kindOf } from "../runtime/model.js"
import { MAX_ID } from "./limits.js"

/** Finishes a sentence about an id that not every store could keep as it is. */
export function problemWithId(id: unknown): string | undefined {
  if (typeof id !== "string") return `must be a string, not ${kindOf(id)}`
  if (id.length === 0 || id.length > MAX_ID) return `must have 1 to ${MAX_ID} characters, not ${id.length}`
  return /[\p{Cc}\p{Surrogate}]/u.test(id) ? "must have no control character or lone surrogate" : undefined
}

export function checkId(id: unknown, of: "run" | "send"): asserts id is string {
  const problem = problemWithId(id)
  if (problem !== undefined) throw new InvalidInput(`The id of a ${of} ${problem}.`)
}

/** A UUID of version 7. It starts with the time, so that new runs lie together in a store's index, and 74 bits are random. */
export function newRunId(): string {
  const time = Date.now().toString(16).padStart(12, "0")
  return `${time.slice(0, 8)}-${time.slice(8)}-7${crypto.randomUUID().slice(15)}`
}

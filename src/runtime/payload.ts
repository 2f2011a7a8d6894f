import { InvalidInput } from "./errors.js"
import { messageOf } from "./explain.js"
import type { AwaitedEvent, EventCode } from "./mailbox.js"
import { isValues } from "./model.js"
import { notAnObject, type Parsed } from "./schema.js"

/** The payload as the wait will get it, or the refusal. It comes at once unless the event's schema is async. */
export function readPayload(
  awaited: AwaitedEvent | undefined,
  event: EventCode,
  payload: unknown,
): Parsed | Promise<Parsed> {
  const subject = `Invalid payload for event "${event.name}"`
  const fitted = (parsed: Parsed): Parsed =>
    parsed instanceof InvalidInput || !awaited?.merged || isValues(parsed.value ?? {})
      ? parsed
      : notAnObject(subject, parsed.value)
  // The flow's own schema decides, whatever the sender's copy of the event says.
  const parsed = (awaited?.parse ?? event.parse)?.(payload, subject) ?? { value: payload }
  return parsed instanceof Promise ? parsed.then(fitted) : fitted(parsed)
}

/** As `readPayload`, for a payload that has been accepted already. A schema that throws refuses it. */
export function readLate(awaited: AwaitedEvent, payload: unknown): Parsed | Promise<Parsed> {
  const refusal = (error: unknown): Parsed =>
    new InvalidInput(`The schema of "${awaited.name}" threw: ${messageOf(error)}`)
  try {
    const parsed = readPayload(awaited, awaited, payload)
    return parsed instanceof Promise ? parsed.catch(refusal) : parsed
  } catch (error) {
    return refusal(error)
  }
}

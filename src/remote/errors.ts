import { restoreError } from "../engine/stored-errors.js"
import { declaredNameOf, nameOfClass } from "../runtime/declared.js"
import { InvalidInput } from "../runtime/errors.js"
import { messageOf } from "../runtime/explain.js"
import { withoutStack } from "../runtime/failure.js"
import { type ErrorClass, isValues, type Values } from "../runtime/model.js"
import { jsonOf, type WireError } from "../wire/messages.js"

const MAX_MESSAGE = 10_000
const MAX_FIELDS = 100_000

/** The name on the wire of a request that a worker turned down. */
export const REFUSED = "InvalidInput"

/** An error that a service did not declare. `remoteName` is what the service calls it. */
export class RemoteError extends Error {
  readonly _tag = "RemoteError"
  override readonly name = "RemoteError"

  constructor(
    readonly service: string,
    readonly remoteName: string,
    message: string,
  ) {
    super(message)
  }
}

function fieldsOf(error: object): Values {
  let room = MAX_FIELDS
  const fits = ([key, value]: [string, unknown]): boolean => {
    try {
      return key !== "message" && value !== undefined && (room -= jsonOf(value).length) >= 0
    } catch {
      return false
    }
  }
  return Object.fromEntries(Object.entries(error).filter(fits))
}

export const refusal = (message: string): WireError => ({ name: REFUSED, message: message.slice(0, MAX_MESSAGE) })

/** Only a declared error takes its fields along. Any other may hold anything, and its name must pass for none of them. */
export function wireErrorOf(thrown: unknown, listed: readonly ErrorClass[]): WireError {
  const message = messageOf(thrown).slice(0, MAX_MESSAGE)
  const classes = listed.filter((errorClass) => thrown instanceof errorClass)
  const nearest = classes.find((errorClass) => errorClass.prototype === Object.getPrototypeOf(thrown)) ?? classes[0]
  if (nearest !== undefined) return { name: nameOfClass(nearest), message, fields: fieldsOf(thrown as object) }
  const name = thrown instanceof Error ? thrown.name : "Error"
  const isTaken = name === REFUSED || listed.some((errorClass) => nameOfClass(errorClass) === name)
  return { name: isTaken || typeof name !== "string" ? "Error" : name, message }
}

export function errorFrom(
  service: string,
  { name, message, fields }: WireError,
  listed: readonly ErrorClass[],
): { error: Error; declared: boolean } {
  const errorClass = listed.find((candidate) => nameOfClass(candidate) === name)
  if (errorClass !== undefined) {
    const prototype = errorClass.prototype as Error
    const stored = {
      class: declaredNameOf(Object.create(prototype) as object)!,
      name: prototype.name,
      message,
      fields: isValues(fields) ? fields : {},
    }
    return { error: restoreError(stored, [errorClass]), declared: true }
  }
  const error = withoutStack(() =>
    name === REFUSED ? new InvalidInput(message) : new RemoteError(service, name, message),
  )
  return { error, declared: name === REFUSED }
}

import { declaredClass, declaredNameOf } from "../runtime/declared.js"
import { messageOf } from "../runtime/explain.js"
import { withoutStack } from "../runtime/failure.js"
import type { ErrorClass, Values } from "../runtime/model.js"

/** What is kept of an error (rule 27). */
export interface StoredError {
  /** The name of its class, if that can be restored. */
  readonly class?: string
  readonly name: string
  readonly message: string
  readonly stack?: string
  readonly cause?: unknown
  readonly fields: Values
}

/** An error with only what can be stored. */
export class KeptError {
  constructor(readonly stored: StoredError) {}
}

/** Characters in a message, a stack or a field. */
const MAX_PART = 2 ** 16
const MAX_FIELDS = 100
/** Errors within one error. */
const MAX_INNER = 10

export const isErrorLike = (value: unknown): value is object =>
  value instanceof Error ||
  (typeof value === "object" &&
    value !== null &&
    Object.getPrototypeOf(value) !== Object.prototype &&
    declaredNameOf(value) !== undefined)

function read(holder: object, key: string): unknown {
  try {
    return (holder as Values)[key]
  } catch {
    return undefined
  }
}

export function keptError(
  thrown: unknown,
  isStorable: (value: unknown, limit: number) => boolean,
  seen = new Set<unknown>(),
): KeptError {
  const holder: object = Object(thrown)
  seen.add(thrown)
  const kept = (value: unknown): unknown => {
    if (Array.isArray(value) && value.some(isErrorLike)) return value.slice(0, MAX_INNER).map(kept)
    if (isErrorLike(value))
      return seen.has(value) || seen.size > MAX_INNER ? undefined : keptError(value, isStorable, seen)
    return isStorable(value, MAX_PART) ? value : undefined
  }
  const cause = kept(read(holder, "cause"))
  const fields: Record<string, unknown> = {}
  for (const key of ["_tag", "code", ...Object.keys(holder).slice(0, MAX_FIELDS)]) {
    const value = ["__proto__", "message", "stack", "cause"].includes(key) ? undefined : kept(read(holder, key))
    if (value !== undefined) fields[key] = value
  }
  const [className, name] = [declaredNameOf(holder), read(holder, "name")]
  // An error that is thrown on purpose needs no stack, which is dear to print.
  const stack = className === undefined || Object.hasOwn(globalThis, className) ? read(holder, "stack") : undefined
  const stored: { -readonly [Part in keyof StoredError]: StoredError[Part] } = {
    name: typeof name === "string" ? name : "Error",
    message: messageOf(thrown).slice(0, MAX_PART),
    fields,
  }
  if (className !== undefined) stored.class = className
  if (typeof stack === "string" && stack.includes("\n")) stored.stack = stack.slice(0, MAX_PART)
  if (cause !== undefined) stored.cause = cause
  return new KeptError(stored)
}

/** No constructor runs, since nobody knows its arguments. Private `#fields` are therefore missing. */
export function restoreError(stored: StoredError, likely: readonly ErrorClass[]): Error {
  const errorClass = stored.class === undefined ? undefined : declaredClass(stored.class, likely)
  // Where its class is missing, as in the command, an error with no name of its own is told apart by that of its class.
  const name = errorClass === undefined && stored.name === "Error" ? (stored.class ?? stored.name) : stored.name
  const { message, stack = `${name}: ${message}`, cause, fields } = stored
  const error = withoutStack(() => new Error(message, cause === undefined ? undefined : { cause }))
  const define = (key: string, value: unknown, enumerable: boolean): unknown =>
    Object.defineProperty(error, key, { value, enumerable, writable: true, configurable: true })
  if (errorClass !== undefined) Object.setPrototypeOf(error, errorClass.prototype as object)
  define("stack", stack, false)
  if (read(error, "name") !== name) define("name", name, false)
  for (const [key, value] of Object.entries(fields)) define(key, value, true)
  return error
}

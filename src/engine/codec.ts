import { Buffer } from "node:buffer"
import { DevalueError, stringify, unflatten } from "devalue"
import * as Redacted from "effect/Redacted"
import { messageOf } from "../runtime/explain.js"
import { type ErrorClass, isValues, type Values } from "../runtime/model.js"
import { MAX_NESTING, MAX_PAYLOAD } from "./limits.js"
import { isErrorLike, KeptError, keptError, restoreError, type StoredError } from "./stored-errors.js"

/** A value in devalue's form: as the JSON text that `encode` gives, or as that text parsed. */
export type Encoded = string | number | readonly unknown[]

/** A value cannot be stored. The message says which part of it, and why, and shows none of it. */
export class Unstorable extends Error {}

/** Stands for a part of a result that could not be stored. */
class Lost {
  constructor(readonly key: string) {}
}

/** Throws at any use, so that an undo which needs it fails, and never does half of its work. */
function lostValue([key]: [string]): unknown {
  const refuse = (): never => {
    throw new Unstorable(`"${key}" could not be stored, and was lost when the run was resumed.`)
  }
  const proxy = new Proxy(() => {}, { get: refuse, has: refuse, ownKeys: refuse, apply: refuse })
  lostKeys.set(proxy, key)
  return proxy
}

const lostKeys = new WeakMap<object, string>()

function isStorable(value: unknown, limit: number): boolean {
  if (typeof value === "string") return value.length <= limit
  return value === undefined || typeof value === "number" || tryEncode(value, limit, PARTS) !== undefined
}

/** devalue would store the whole buffer behind a view, which for a `Buffer` is a pool with other people's data. */
const PARTS: Record<string, (value: unknown) => unknown> = {
  Lost: (value: unknown) =>
    typeof value === "function" ? lostKeys.has(value) && [lostKeys.get(value)] : value instanceof Lost && [value.key],
  Buffer: (value: unknown) => value instanceof Buffer && [value.toString("base64")],
  View: (value: unknown) =>
    ArrayBuffer.isView(value) && value.byteLength < value.buffer.byteLength && (value as Uint8Array).slice(),
  Redacted: (value: unknown) => Redacted.isRedacted(value) && [Redacted.value(value), value.label],
  Error: (value: unknown) => value instanceof KeptError && value.stored,
}

const REDUCERS: typeof PARTS = {
  ...PARTS,
  Error: (value: unknown) =>
    value instanceof KeptError ? value.stored : isErrorLike(value) && keptError(value, isStorable).stored,
}

const REVIVERS = {
  Lost: lostValue,
  Buffer: ([bytes]: [string]) => Buffer.from(bytes, "base64"),
  View: (view: unknown) => view,
  Redacted: ([value, label]: [unknown, string | undefined]) => Redacted.make(value, { label }),
}

const TOO_DEEP = `it is nested too deeply: the limit is ${MAX_NESTING} levels`

function isTooDeep(value: unknown, seen: Set<unknown>, depth: number): boolean {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value) || seen.has(value)) return false
  seen.add(value)
  const parts: unknown[] = value instanceof Map || value instanceof Set ? [...value] : Object.values(value)
  return depth > MAX_NESTING || parts.some((part) => isTooDeep(part, seen, depth + 1))
}

function whyNot(error: unknown): string {
  if (error instanceof RangeError) return TOO_DEEP
  if (!(error instanceof DevalueError)) return `reading it threw: ${messageOf(error)}`
  const { path, value, message } = error
  const kind =
    typeof value !== "object"
      ? `is a ${typeof value}`
      : message.includes("non-POJO")
        ? `is an instance of ${(value as object).constructor?.name}`
        : `has what no store can keep (${message})`
  return `${path === "" ? "it" : `"${path.replace(/^\./, "")}"`} ${kind}`
}

/** Throws `Unstorable`. */
export function encode(value: unknown, limit: number = MAX_PAYLOAD, reducers: typeof PARTS = REDUCERS): string {
  let text: string
  try {
    text = stringify(value, reducers)
  } catch (error) {
    throw new Unstorable(whyNot(error))
  }
  const mayBeTooDeep = limit < Infinity && text.length > 3 * MAX_NESTING
  if (mayBeTooDeep && text.length <= limit && isTooDeep(value, new Set(), 1)) throw new Unstorable(TOO_DEEP)
  if (text.length <= limit) return text
  throw new Unstorable(`it takes ${text.length} characters, and the limit is ${limit}`)
}

export function tryEncode(value: unknown, limit?: number, reducers?: typeof PARTS): string | undefined {
  try {
    return encode(value, limit, reducers)
  } catch {
    return undefined
  }
}

/** An object less the keys that cannot be stored or, with `mark`, with those keys marked as lost. */
export function storablePart(value: unknown, limit: number, mark = false): Values {
  const kept: [string, unknown][] = []
  let room = limit
  for (const key of isValues(value) ? Object.keys(value) : []) {
    let text: string | undefined
    try {
      text = encode((value as Values)[key], room)
      room -= text.length
    } catch {
      // Left out.
    }
    if (key === "__proto__") continue
    if (text !== undefined) kept.push([key, (value as Values)[key]])
    else if (mark) kept.push([key, new Lost(key)])
  }
  return Object.fromEntries(kept)
}

/** Anything that can be thrown, in a form that can be stored. */
export function storableError(thrown: unknown): unknown {
  if (!isErrorLike(thrown)) return tryEncode(thrown) === undefined ? keptError(thrown, isStorable) : thrown
  return keptError(thrown, isStorable)
}

export const encodeError = (thrown: unknown): string => encode(storableError(thrown), Infinity)

const revive = (encoded: Encoded, revivers: Record<string, (value: never) => unknown>): unknown =>
  unflatten(
    (typeof encoded === "string" ? JSON.parse(encoded) : encoded) as number | unknown[],
    revivers as typeof PARTS,
  )

const NO_CLASSES: readonly ErrorClass[] = []
const reviversByClasses = new WeakMap<readonly ErrorClass[], Parameters<typeof revive>[1]>()

/** `classes` are those that its errors most likely belong to. */
export function decode(encoded: Encoded, classes: readonly ErrorClass[] = NO_CLASSES): unknown {
  let revivers = reviversByClasses.get(classes)
  if (revivers === undefined) {
    revivers = { ...REVIVERS, Error: (stored: StoredError) => restoreError(stored, classes) }
    reviversByClasses.set(classes, revivers)
  }
  return revive(encoded, revivers)
}

/** A form in which two values can be compared, secrets included. */
export const decodeToCompare = (encoded: Encoded): unknown =>
  revive(encoded, {
    ...REVIVERS,
    Redacted: (parts: unknown) => new Map([["Redacted", parts]]),
    Error: (stored: StoredError) => ({ ...stored, stack: undefined }),
  })

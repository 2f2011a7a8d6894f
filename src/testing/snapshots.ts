import { inspect, isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import rfdc from "rfdc"
import { InvalidFlow } from "../runtime/errors.js"

// `structuredClone` takes longer than the whole run that it would be checking.
export const clone: <A>(value: A) => A = rfdc({ circles: true })

export const show = (value: unknown): string => inspect(value, { depth: 6, breakLength: 100, compact: 4 })

function entriesOf(value: object): [string, unknown][] {
  if (value instanceof Map) return [...value].map(([key, inner]) => [`.get(${show(key)})`, inner])
  if (value instanceof Set) return [...value].map((member) => [`.has(${show(member)})`, true])
  if (Array.isArray(value)) return value.map((inner, index) => [`[${index}]`, inner])
  return Object.entries(value).map(([key, inner]) => [
    /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${show(key)}]`,
    inner,
  ])
}

const hasParts = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !(value instanceof Date) && !ArrayBuffer.isView(value)

/** Private fields cannot be listed, so only the source of a class shows that it has some. */
const hasPrivateFields = (type: unknown): boolean =>
  typeof type === "function" && (/\bthis\.#/.test(String(type)) || hasPrivateFields(Object.getPrototypeOf(type)))

/** Refuses a snapshot that would always compare as equal. */
export function assertSnapshot(value: unknown): void {
  if (typeof value === "function" || Effect.isEffect(value)) {
    const kind = typeof value === "function" ? "a function" : "an Effect"
    throw new InvalidFlow(
      `\`snapshot\` gave ${kind}. Run it, and return the plain data that it gives, or a promise of that.`,
    )
  }
  assertVisible(value)
}

/** Refuses a part that a clone cannot see into. */
function assertVisible(value: unknown, path = "snapshot", seen = new Set<object>()): void {
  if (!hasParts(value) || seen.has(value)) return
  seen.add(value)
  // An exit and an error are Effects too, but hold data.
  if (Effect.isEffect(value) && !Exit.isExit(value) && !(value instanceof Error)) {
    throw new InvalidFlow(`${path} is an Effect. Run it, and put the plain data that it gives in the snapshot.`)
  }
  const prototype: unknown = Object.getPrototypeOf(value)
  const isCopied =
    [null, Object.prototype, Map.prototype, Set.prototype].includes(prototype as object) || Array.isArray(value)
  if (!isCopied && (Object.keys(value).length === 0 || hasPrivateFields(value.constructor))) {
    throw new InvalidFlow(
      `${path} is a ${value.constructor.name}, whose state cannot be cloned. Put plain data in the snapshot.`,
    )
  }
  for (const [step, inner] of entriesOf(value)) assertVisible(inner, path + step, seen)
}

export const ABSENT = { [inspect.custom]: (): string => "(absent)" }

export interface Difference {
  readonly path: string
  readonly before: unknown
  readonly after: unknown
}

export function differences(
  before: unknown,
  after: unknown,
  path = "snapshot",
  seen = new Set<object>(),
): Difference[] {
  if (isDeepStrictEqual(before, after)) return []
  const comparable =
    hasParts(before) && hasParts(after) && before.constructor === after.constructor && !seen.has(before)
  if (!comparable || before === ABSENT || after === ABSENT) return [{ path, before, after }]
  seen.add(before)
  const [old, now] = [new Map(entriesOf(before)), new Map(entriesOf(after))]
  const part = (parts: Map<string, unknown>, key: string): unknown => (parts.has(key) ? parts.get(key) : ABSENT)
  return [...new Set([...old.keys(), ...now.keys()])].flatMap((key) =>
    differences(part(old, key), part(now, key), path + key, seen),
  )
}

/** Whether a snapshot is as it was. Arithmetic can turn 0 into -0, which is the same amount. */
export function isRestored(before: unknown, after: unknown): boolean {
  if (isDeepStrictEqual(before, after)) return true
  const left = differences(before, after)
  return left.length > 0 && left.every((difference) => difference.before === 0 && difference.after === 0)
}

import { inspect, isDeepStrictEqual } from "node:util"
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

/** Refuses a snapshot with a part that a clone cannot see into, since it would always compare as equal. */
export function assertVisible(value: unknown, path = "snapshot", seen = new Set<object>()): void {
  if (!hasParts(value) || seen.has(value)) return
  seen.add(value)
  const prototype: unknown = Object.getPrototypeOf(value)
  const isCopied =
    [null, Object.prototype, Map.prototype, Set.prototype].includes(prototype as object) || Array.isArray(value)
  if (!isCopied && Object.keys(value).length === 0) {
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

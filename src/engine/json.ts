import * as Redacted from "effect/Redacted"
import { withoutPasswords } from "../runtime/passwords.js"

export type Json = null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json }

/** A stored value names a shared part once, so spelling it out can take far more room than it does. */
const MAX_CHARACTERS = 2 ** 23
const MAX_DEPTH = 100

/** A stored value as JSON, with no secret in it. `docs/command.md` lists the forms. */
export function toJson(whole: unknown, isThrown = false): Json {
  let errorsAround = Number(isThrown)
  const around = new Set<unknown>()
  let room = MAX_CHARACTERS

  function text(value: string): string {
    room -= value.length
    return value
  }

  function listOf(items: Iterable<unknown>): Json[] {
    const list: Json[] = []
    for (const item of items) {
      list.push(convert(item))
      if (room < 0) break
    }
    return list
  }

  const fieldsOf = (holder: object): Record<string, Json> =>
    Object.fromEntries(
      Object.entries(holder)
        .filter(([, value]) => value !== undefined)
        .map(([key, value]) => [text(key.startsWith("$") ? `$${key}` : key), convert(value)]),
    )

  function objectOf(value: object): Json {
    if (Redacted.isRedacted(value)) return { $redacted: true }
    if (Array.isArray(value)) return listOf(value)
    if (value instanceof Date) return { $date: value.toJSON() }
    if (value instanceof Map) return { $map: listOf(value) }
    if (value instanceof Set) return { $set: listOf(value) }
    if (value instanceof ArrayBuffer) return objectOf(new Uint8Array(value))
    if (ArrayBuffer.isView(value))
      return { $bytes: text(Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("base64")) }
    if (value instanceof Error) {
      const { name, message, cause } = value
      errorsAround++
      const fields = fieldsOf(Object.assign({ message, cause }, value))
      errorsAround--
      return { $error: name, ...fields }
    }
    const prototype: unknown = Object.getPrototypeOf(value)
    if (prototype === null || prototype === Object.prototype) return fieldsOf(value)
    return { $text: text(withoutPasswords((value as URL).toString())) }
  }

  function convert(value: unknown): Json {
    if ((room -= 4 + around.size) < 0 || around.size >= MAX_DEPTH) return { $omitted: true }
    if (value === undefined || value === null) return null
    if (typeof value === "boolean") return value
    if (typeof value === "string") return text(errorsAround > 0 ? withoutPasswords(value) : value)
    if (typeof value === "number") return Number.isFinite(value) ? value : { $number: String(value) }
    if (typeof value === "bigint") return { $bigint: text(String(value)) }
    // What could not be stored is decoded as a function.
    if (typeof value !== "object") return { $omitted: true }
    if (around.has(value)) return { $cycle: true }
    around.add(value)
    const json = objectOf(value)
    around.delete(value)
    return json
  }

  return convert(whole)
}

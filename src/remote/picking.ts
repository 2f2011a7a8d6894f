import { isDeepStrictEqual } from "node:util"
import { isValues, type Values } from "../runtime/model.js"
import type { Parser } from "../runtime/schema.js"
import { fieldsOf } from "../runtime/values.js"

const only = (values: Values, keeps: (key: string) => boolean): Values =>
  Object.fromEntries(Object.entries(values).filter(([key]) => keeps(key)))

/** Libraries look at the others to learn what kind of value they have. */
const isField = (key: string | symbol): boolean =>
  typeof key === "string" && !(key in Object.prototype) && key !== "then" && !/^[~ ]/.test(key)

/**
 * The keys of an object that a schema reads. The rest of a context must not leave the process, and what the schema
 * makes of it cannot be sent instead: the other side reads it with the same schema, and would transform it twice.
 */
export async function picked(parse: Parser | undefined, value: unknown): Promise<unknown> {
  if (!isValues(value)) return value
  const values = fieldsOf(value)
  if (parse === undefined) return values
  const read = new Set<string | symbol>()
  let isListed = false
  const note = (key: string | symbol): boolean => read.add(key) && Object.hasOwn(values, key)
  const probe = new Proxy<Values>(
    {},
    {
      get: (empty, key) => (note(key) ? values : empty)[key as string],
      has: (_, key) => note(key),
      getOwnPropertyDescriptor: (_, key) =>
        note(key) ? { value: values[key as string], enumerable: true, configurable: true, writable: true } : undefined,
      // It sees only the keys that it asks for by name.
      ownKeys: () => ((isListed = true), []),
    },
  )
  const parsed = await parse(probe, "")
  // A key that it asks for counts even if it is absent, or a schema of optional keys would take all.
  if (![...read].some(isField)) {
    if (isListed) return listed(parse, values)
    if (!(parsed instanceof Error) && parsed.value === probe) return values
  }
  return only(values, (key) => read.has(key))
}

/** For a schema that names no key and goes through them all, such as a record. */
async function listed(parse: Parser, all: Values): Promise<Values> {
  const read = new Set<string | symbol>()
  await parse(new Proxy(all, { get: (_, key) => read.add(key) && all[key as string] }), "")
  const values = only(all, (key) => read.has(key))
  const parsed = await parse(values, "It fails its schema")
  // There is no telling which of these keys were meant for the other side.
  if (parsed instanceof Error) throw parsed
  const kept = only(values, (key) => Object.hasOwn(Object(parsed.value), key))
  if (Object.keys(kept).length === Object.keys(values).length) return values
  return isDeepStrictEqual(await parse(kept, ""), parsed) ? kept : values
}

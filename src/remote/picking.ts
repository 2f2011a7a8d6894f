import { isValues, type Values } from "../runtime/model.js"
import type { Parser } from "../runtime/schema.js"
import { fieldsOf } from "../runtime/values.js"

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
  const keys = Object.keys(values).filter((key) => read.has(key))
  // A record or `unknown` names no key, and takes all.
  const takesAll =
    keys.length === 0 &&
    !(parsed instanceof Error) &&
    (parsed.value === probe || (isListed && (await keepsKeys(parse, values))))
  return takesAll ? values : Object.fromEntries(keys.map((key) => [key, values[key]]))
}

async function keepsKeys(parse: Parser, values: Values): Promise<boolean> {
  const parsed = await parse(values, "")
  return !(parsed instanceof Error) && isValues(parsed.value) && Object.keys(parsed.value).length > 0
}

import { NO_VALUES, type Values } from "./model.js"

/** Beyond this many keys, the time that V8 takes for a spread grows with their square. */
const WIDE = 200

/** Counting keys would add a tenth to a small flow's time, so after a narrow context this many go uncounted. */
const UNCOUNTED = 15
let uncounted = 0

function mergeWide(base: Values, keys: readonly string[], added: Values): Values {
  // With no prototype it is a hash table from the start, and "__proto__" is a key like any other.
  const merged = Object.create(null) as Record<PropertyKey, unknown>
  for (const key of keys) merged[key] = base[key]
  for (const key of Object.getOwnPropertySymbols(base)) {
    if (Object.prototype.propertyIsEnumerable.call(base, key)) merged[key] = Reflect.get(base, key)
  }
  return Object.setPrototypeOf(Object.assign(merged, added), Object.prototype) as Values
}

/** What `{ ...base, ...added }` gives, whichever way it is made. */
export function merge(base: Values, added: Values = NO_VALUES): Values {
  if (uncounted > 0) uncounted--
  else {
    const keys = Object.keys(base)
    if (keys.length > WIDE) return mergeWide(base, keys, added)
    uncounted = UNCOUNTED
  }
  // A literal that began with `base` would clone it, and in Node 20 each key added to a clone builds a new hidden class.
  // `Object.assign` turns a context of 20 keys into a hash table, which is ten times as slow to copy.
  return { ...NO_VALUES, ...base, ...added }
}

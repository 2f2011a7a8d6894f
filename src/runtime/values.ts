import { isValues, type Values } from "./model.js"

export const ignore = (): void => {}

/** A listener changes no run, whatever it throws or rejects with (rule 8). */
export function tellSafely<A>(listener: ((news: A) => unknown) | undefined, news: A): void {
  try {
    const returned = listener?.(news)
    if (returned instanceof Promise) returned.catch(ignore)
  } catch {
    // Ignored.
  }
}

function isPlain(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value)
  return prototype === Object.prototype || prototype === null
}

/** An object's keys as its type shows them. A spread would miss the getters of a class, as on many ORM rows. */
export function fieldsOf(value: Values): Values {
  if (isPlain(value)) return value
  const getters: [string, unknown][] = []
  for (let holder: object = value; !isPlain(holder);) {
    holder = Object.getPrototypeOf(holder) as object
    for (const [key, property] of Object.entries(Object.getOwnPropertyDescriptors(holder))) {
      // Libraries mark their classes with keys that start with a tilde.
      if ("get" in property && !key.startsWith("~")) getters.push([key, value[key]])
    }
  }
  return { ...Object.fromEntries(getters), ...value }
}

/** A shallow copy of a plain object that is read later, by when its owner may have reused it. */
export const detached = (value: unknown): unknown => (isValues(value) && isPlain(value) ? { ...value } : value)

/** Refuses the promise of a callback that must not be async, and keeps its rejection from ending the process. */
export function atOnce<A>(returned: A, callback: string): A {
  if (!(returned instanceof Promise)) return returned
  returned.catch(ignore)
  throw new TypeError(`${callback} must not be async. Do that work in a step before it.`)
}

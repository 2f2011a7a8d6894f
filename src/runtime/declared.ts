import { OWN_ERRORS } from "./errors.js"
import type { ErrorClass } from "./model.js"

// For the whole process, because no flow can list the actions that its generators run.
const byName = new Map<string, ErrorClass>()
const names = new WeakMap<object, string>()

/** Remembers a class from `errors` or a matcher, so that a stored error can come back as its class (rule 27). */
export function declare(errorClass: ErrorClass, name: string = errorClass.name): void {
  if (!names.has(errorClass.prototype as object)) names.set(errorClass.prototype as object, name)
  byName.set(names.get(errorClass.prototype as object)!, errorClass)
}

for (const [name, own] of Object.entries(OWN_ERRORS)) declare(own, `txgen.${name}`)
for (const builtIn of [TypeError, RangeError, SyntaxError, ReferenceError]) declare(builtIn)

/** The name of the nearest declared class that `value` is an instance of. */
export function declaredNameOf(value: object): string | undefined {
  const prototype = Object.getPrototypeOf(value) as object | null
  return prototype === null ? undefined : (names.get(prototype) ?? declaredNameOf(prototype))
}

/** Where two classes share a name, one of `likely` wins. */
export const declaredClass = (name: string, likely: readonly ErrorClass[]): ErrorClass | undefined =>
  likely.find((errorClass) => names.get(errorClass.prototype as object) === name) ?? byName.get(name)

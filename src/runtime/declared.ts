import { OWN_ERRORS } from "./errors.js"
import type { ErrorClass } from "./model.js"

// For the whole process, because no flow can list the actions that its generators run.
const byName = new Map<string, ErrorClass>()
const names = new WeakMap<object, string>()

/** The first declared class that lost its name to a minifier. */
let nameless: ErrorClass | undefined

/** Error classes take a message, an object of fields or arguments of their own, and some check them. */
export function sampleOf(errorClass: ErrorClass): unknown {
  for (const args of [[], [{}]]) {
    try {
      return Reflect.construct(errorClass, args)
    } catch {
      continue
    }
  }
  return Object.assign(Object.create(errorClass.prototype as object), { _tag: errorClass.name })
}

/** A short name that the class's source does not spell out, and no space before its body. */
function isMinified(errorClass: ErrorClass): boolean {
  if (errorClass.name.length > 3) return false
  const source = String(errorClass)
  return /^[^{]*[^\s{]\{/.test(source) && !source.includes(`"${errorClass.name}"`)
}

/** The next build may give a minified name to another class, so such a class goes by what its errors call themselves. */
function lastingNameOf(errorClass: ErrorClass): string | undefined {
  if (!isMinified(errorClass)) return errorClass.name
  const { name, _tag } = sampleOf(errorClass) as { name?: unknown; _tag?: unknown }
  return [name, _tag].find(
    (given): given is string =>
      typeof given === "string" && given !== "Error" && given !== errorClass.name && !byName.has(given),
  )
}

/** Remembers a class from `errors` or a matcher, so that a stored error can come back as its class (rule 27). */
export function declare(errorClass: ErrorClass, name?: string): void {
  if (!names.has(errorClass.prototype as object)) {
    name ??= lastingNameOf(errorClass)
    if (name === undefined) nameless ??= errorClass
    names.set(errorClass.prototype as object, name ?? errorClass.name)
  }
  byName.set(names.get(errorClass.prototype as object)!, errorClass)
}

for (const [name, own] of Object.entries(OWN_ERRORS)) declare(own, `txgen.${name}`)
for (const builtIn of [TypeError, RangeError, SyntaxError, ReferenceError]) declare(builtIn)

/** What plans and other services call a declared class. */
export const nameOfClass = (errorClass: ErrorClass): string =>
  isMinified(errorClass) ? (names.get(errorClass.prototype as object) ?? errorClass.name) : errorClass.name

/** Why errors must not leave this process, if another build could take them for others. */
export const problemWithNames = (): string | undefined =>
  nameless &&
  `a minifier has renamed an error class to "${nameless.name}", and errors are stored and sent by name. ` +
    'Give each class a name of its own, as in `name = "CardDeclined"`, or build with `--keep-names`'

/** The name of the nearest declared class that `value` is an instance of. */
export function declaredNameOf(value: object): string | undefined {
  const prototype = Object.getPrototypeOf(value) as object | null
  return prototype === null ? undefined : (names.get(prototype) ?? declaredNameOf(prototype))
}

/** Where two classes share a name, one of `likely` wins. */
export const declaredClass = (name: string, likely: readonly ErrorClass[]): ErrorClass | undefined =>
  likely.find((errorClass) => names.get(errorClass.prototype as object) === name) ?? byName.get(name)

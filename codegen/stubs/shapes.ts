import { ts } from "ts-morph"

/** One key of an object, with each type that it may have. */
export interface Key {
  readonly name: string
  readonly types: readonly ts.Type[]
  readonly optional: boolean
}

export const alternativesOf = (type: ts.Type): readonly ts.Type[] => (type.isUnion() ? type.types : [type])

export const isVague = (type: ts.Type): boolean => (type.flags & (ts.TypeFlags.Any | ts.TypeFlags.Unknown)) !== 0

/** Whether source text can spell this key: a symbol or a `#private` name it cannot. */
export const isSpellable = (property: ts.Symbol): boolean => !/^__[@#]/.test(property.escapedName as string)

export function keyOf(checker: ts.TypeChecker, property: ts.Symbol): Key {
  const type = checker.getTypeOfSymbol(property)
  const optional = (property.flags & ts.SymbolFlags.Optional) !== 0
  return { name: property.name, types: [type], optional }
}

function merged(lists: readonly (readonly Key[])[], keep: "all" | "shared"): Key[] {
  const byName = new Map<string, Key[]>()
  for (const key of lists.flat()) byName.set(key.name, [...(byName.get(key.name) ?? []), key])
  return [...byName]
    .filter(([, keys]) => keep === "all" || keys.length === lists.length)
    .map(([name, keys]) => ({
      name,
      types: [...new Set(keys.flatMap((key) => key.types))],
      optional: keys.length < lists.length || keys.some((key) => key.optional),
    }))
}

/** The keys of an object type. Of a union, a key that some members lack is optional. */
export const keysOf = (checker: ts.TypeChecker, type: ts.Type): Key[] =>
  merged(
    alternativesOf(type).map((variant) =>
      variant.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection | ts.TypeFlags.Instantiable)
        ? checker
            .getPropertiesOfType(checker.getApparentType(variant))
            .filter(isSpellable)
            .map((property) => keyOf(checker, property))
        : [],
    ),
    "all",
  )

/** The keys that hold something. A stub that gives nothing `into` a key leaves it `undefined`, until it is filled in. */
export const filledKeys = (checker: ts.TypeChecker, type: ts.Type): Key[] =>
  keysOf(checker, type).filter(({ types }) => types.some((value) => value !== checker.getUndefinedType()))

/** The keys that all of several places have. */
export const sharedKeys = (places: readonly (readonly Key[])[]): Key[] => merged(places, "shared")

export function propertyType(checker: ts.TypeChecker, type: ts.Type | undefined, name: string): ts.Type | undefined {
  const property = type?.getProperty(name)
  return property && checker.getTypeOfSymbol(property)
}

/** What an action, a flow, a spec or a function takes. */
export function needsOf(checker: ts.TypeChecker, type: ts.Type): ts.Type | undefined {
  const member = (mark: string, name: string) => propertyType(checker, propertyType(checker, type, mark), name)
  const taker = member("~action", "needs") ?? member("~spec", "needs") ?? member("~flow", "input") ?? type
  const parameter = taker.getCallSignatures()[0]?.parameters[0]
  return parameter && checker.getTypeOfSymbol(parameter)
}

import type { KeyClaim } from "../engine/store.js"

/** The first run in the queue of each key that has one. */
export type Heads = ReadonlyMap<string, string>

export const keysOf = (claims: readonly KeyClaim[]): string[] => [...new Set(claims.flatMap(({ keys }) => keys))]

export const holders = (claims: readonly KeyClaim[], heads: Heads): string[] =>
  claims.filter(({ run, keys }) => keys.every((key) => heads.get(key) === run)).map(({ run }) => run)

export const nextInLine = (heads: Heads): string[] => [...new Set(heads.values())]

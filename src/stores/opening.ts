import { FORMAT, StoreRefused } from "../engine/store.js"
import { loaderFor } from "./peers.js"

export const loadDriver: ReturnType<typeof loaderFor> = loaderFor("store", StoreRefused)

export const noStore = (place: string): StoreRefused => new StoreRefused(`There is no txgen store in ${place}.`)

/** Says whether a store has yet to be set up, given the format found in it. Throws if it cannot be used. */
export function needsSetup(format: number | undefined, create: boolean, place: string): boolean {
  if (format === undefined && !create) throw noStore(place)
  if (format !== undefined && format > FORMAT) {
    throw new StoreRefused(
      `The store in ${place} has format ${format}, and this txgen reads up to format ${FORMAT}. Upgrade txgen.`,
    )
  }
  return format === undefined
}

export const codeOf = (error: unknown): unknown => (error as { code?: unknown } | undefined)?.code

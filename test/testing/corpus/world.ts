import fc from "fast-check"
import { action } from "txgen"
import type { CheckReport } from "txgen/testing"

export class Declined extends Error {
  readonly _tag = "Declined"
}

/** A flow with one planted bug, and its corrected twin. */
export interface Planted {
  readonly bug: string
  /** Left out where more than one step could fairly be named. */
  readonly likelyStep?: string
  /** Words that the report of the bug has to hold. */
  readonly says: RegExp
  readonly check: (buggy: boolean, options: { seed: number; durable?: boolean; runs?: number }) => Promise<CheckReport>
}

/** A service that counts money, stock or seats. It takes each key once, and bars a key that was voided. */
export class Ledger {
  readonly #totals = new Map<string, number>()
  readonly #entries = new Map<string, [account: string, amount: number] | "void">()

  add(account: string, amount: number): void {
    this.#totals.set(account, this.total(account) + amount)
  }

  post(key: string, account: string, amount: number): void {
    if (this.#entries.has(key)) return
    this.#entries.set(key, [account, amount])
    this.add(account, amount)
  }

  void(key: string): void {
    const entry = this.#entries.get(key)
    if (Array.isArray(entry)) this.add(entry[0], -entry[1])
    this.#entries.set(key, "void")
  }

  total(account: string): number {
    return this.#totals.get(account) ?? 0
  }

  readonly snapshot = () => Object.fromEntries([...this.#totals].filter(([, total]) => total !== 0))
}

/** The undo and cleanup of a step that posted under its own key. */
export function voids(ledger: Ledger) {
  const voidKey = (_ctx: unknown, { key }: { key: string }) => ledger.void(key)
  return { undo: voidKey, cleanup: voidKey }
}

/** A sound step that takes one from an account. */
export const takeOne = (ledger: Ledger, name: string) =>
  action(name, { run: async (_ctx: {}, { key }) => ledger.post(key, name, -1), ...voids(ledger) })

export const confirm = action("confirm", { run: async () => {}, errors: [Declined] })

export const payment = fc.record({ cents: fc.integer({ min: 1, max: 100_000 }) })
export type Payment = { cents: number }

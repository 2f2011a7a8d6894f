import { onTestFinished } from "vitest"
import type { RunState, RunStatus, Store, Write } from "../../src/engine/store.js"
import type { FreshStore } from "../support/stores.js"

export const LEASE = 600_000
export const flows = [{ flow: "order", version: "" }]
export const ana = { id: "ana", flows }
export const bob = { id: "bob", flows }
export const origin = { flow: "order", version: "", plan: "hash", createdAt: 1000 }

export const state = (status: RunStatus, updatedAt = 2000): RunState => ({ status, note: `"${status}"`, updatedAt })
export const page = (run: string, page: number, more: Partial<Write> = {}): Write => ({
  run,
  page,
  text: `p${page}`,
  ...more,
})
export const birth = (run: string, more: Partial<Write> = {}) =>
  page(run, 0, { origin, state: state("running"), ...more })
export const asleep = (run: string, wakeAt: number, more: Partial<Write> = {}) =>
  birth(run, { state: state("waiting"), wakeAt, ...more })
export const names = (count: number, prefix = "r") => Array.from({ length: count }, (_, i) => `${prefix}${i}`)

/** A store that is dropped when the test ends. */
export async function temporary<Fresh extends FreshStore>(fresh: () => Promise<Fresh>) {
  const made = await fresh()
  onTestFinished(made.drop)
  return made
}

/** A connection that is closed when the test ends. */
export async function opened(store: Store, create = true) {
  const connection = await store.open({ create })
  onTestFinished(() => connection.close())
  return connection
}

/** Two connections, of the engines ana and bob. */
export async function twoEngines(store: Store) {
  const a = await opened(store)
  const b = await opened(store)
  await a.join(ana, LEASE, new Map())
  await b.join(bob, LEASE, new Map())
  const run = async (id: string) => (await b.read([id]))[0]!
  /** Without the empty pages that a store may add. */
  const log = async (id: string) => (await run(id)).pages.filter((text) => text !== "")
  const removeAna = async () => {
    await a.renew("ana", 0)
    await b.reap()
  }
  return { a, b, run, log, removeAna }
}

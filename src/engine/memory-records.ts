import type { CommandRecord, RecordChange, Records } from "./store.js"

/** The records of `memoryStore`. */
export class MemoryRecords implements Records {
  readonly #rows = new Map<string, { text: string; owner: string | undefined; changedAt: number }>()

  constructor(private readonly isAlive: (engine: string) => boolean) {}

  #isOwned({ owner }: { readonly owner: string | undefined }): boolean {
    return owner !== undefined && this.isAlive(owner)
  }

  async take(engine: string, records: readonly CommandRecord[]): Promise<Map<string, string> | undefined> {
    if (!this.isAlive(engine)) return undefined
    const taken = new Map<string, string>()
    for (const { key, text } of records) {
      const row = this.#rows.get(key) ?? { text, owner: engine, changedAt: Date.now() }
      if (row.owner !== engine && this.#isOwned(row)) continue
      row.owner = engine
      this.#rows.set(key, row)
      taken.set(key, row.text)
    }
    return taken
  }

  async save(engine: string, changes: readonly RecordChange[]): Promise<true | undefined> {
    if (!this.isAlive(engine)) return undefined
    for (const { key, text, release } of changes) {
      const row = this.#rows.get(key)
      if (row?.owner !== engine) continue
      if (text !== undefined) Object.assign(row, { text, changedAt: Date.now() })
      if (release) row.owner = undefined
    }
    return true
  }

  async prune(before: number, limit: number): Promise<number> {
    const old = [...this.#rows].filter(([, row]) => row.changedAt < before && !this.#isOwned(row)).slice(0, limit)
    for (const [key] of old) this.#rows.delete(key)
    return old.length
  }
}

import { createHash } from "node:crypto"
import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync } from "node:fs"
import { join } from "node:path"
import type Database from "libsql"
import { type Driver, uriOf } from "./file.js"

const fileName = (engine: string): string => createHash("sha256").update(engine).digest("hex").slice(0, 32)

/**
 * Tells a dead engine from a slow one. Each engine locks an empty file of its own, through SQLite, and the operating
 * system drops that lock when the process ends. Call `enter` and `sweep` only while holding the store's write lock.
 */
export class Presence {
  readonly #driver: Driver
  readonly #folder: string
  readonly #held = new Map<string, Database.Database>()

  constructor(driver: Driver, folder: string) {
    this.#driver = driver
    this.#folder = folder
  }

  enter(engine: string): void {
    if (this.#held.has(engine)) return
    mkdirSync(this.#folder, { recursive: true })
    const lock = this.#open(engine, true)
    try {
      lock.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    } catch (error) {
      lock.close()
      throw error
    }
    this.#held.set(engine, lock)
  }

  isDead(engine: string): boolean {
    if (this.#held.has(engine)) return false
    let probe: Database.Database | undefined
    try {
      probe = this.#open(engine, false)
      probe.exec("PRAGMA schema_version")
      return true
    } catch {
      // Locked, missing or out of reach: none proves a death, so the lease decides.
      return false
    } finally {
      probe?.close()
    }
  }

  /** Removes the files of all engines but these. */
  sweep(engines: readonly string[]): void {
    for (const engine of this.#held.keys()) if (!engines.includes(engine)) this.leave(engine)
    if (!existsSync(this.#folder)) return
    const kept = new Set(engines.map(fileName))
    try {
      for (const name of readdirSync(this.#folder)) {
        if (/^[\da-f]{32}$/.test(name) && !kept.has(name)) rmSync(join(this.#folder, name))
      }
      if (kept.size === 0) rmdirSync(this.#folder)
    } catch {
      // Windows keeps a file that a frozen engine has open. A later sweep gets it.
    }
  }

  leave(engine: string): void {
    this.#held.get(engine)?.close()
    this.#held.delete(engine)
  }

  close(): void {
    for (const engine of this.#held.keys()) this.leave(engine)
  }

  #open(engine: string, create: boolean): Database.Database {
    return new this.#driver(uriOf(join(this.#folder, fileName(engine)), create))
  }
}

import { createHash } from "node:crypto"
import { setTimeout as sleep } from "node:timers/promises"
import { batched } from "../engine/batched.js"
import { Lease } from "../engine/lease.js"
import { closed, type Link } from "../engine/link.js"
import type { CommandRecord, RecordChange } from "../engine/store.js"
import { uptime } from "../engine/uptime.js"
import { ignore } from "../runtime/values.js"
import type { Held, KeyRecord } from "./record.js"

const AT_ONCE = 200
const MAX_PAUSE = 250

export const recordKeyOf = (service: string, key: string): string =>
  createHash("sha256")
    .update(JSON.stringify([service, key]))
    .digest("base64url")

/** A worker's records in its store, for as long as it keeps one lease. */
export class Archive {
  readonly #lease: Lease
  readonly #lost = new AbortController()
  readonly #take: (record: CommandRecord) => Promise<Map<string, string>>
  readonly #save: (change: RecordChange) => Promise<unknown>

  constructor(
    private readonly link: Link,
    private readonly millis: number,
  ) {
    const lease = (this.#lease = new Lease(link, [], millis, { tick: ignore, lost: () => this.#lost.abort(closed()) }))
    this.#take = batched(AT_ONCE, (records: CommandRecord[]) =>
      lease.fenced((store, worker) => store.records.take(worker, records)),
    )
    this.#save = batched(AT_ONCE, (changes: RecordChange[]) =>
      lease.fenced((store, worker) => store.records.save(worker, changes)),
    )
  }

  /** Aborted once the lease is lost. */
  get signal(): AbortSignal {
    return this.#lost.signal
  }

  open(): Promise<void> {
    return this.#lease.take()
  }

  /** Waits while another worker has the record, but not for good: its message may fare better with that worker. */
  async take(key: string, blank: KeyRecord): Promise<Held> {
    const text = JSON.stringify(blank)
    const deadline = uptime() + 2 * this.millis
    for (let pause = 5; ; pause = Math.min(pause * 2, MAX_PAUSE)) {
      const found = (await this.#take({ key, text })).get(key)
      if (found !== undefined) return this.#held(key, found === text ? blank : (JSON.parse(found) as KeyRecord))
      if (uptime() > deadline) throw new Error("Another worker has the record of this key.")
      await sleep(pause)
    }
  }

  #held(key: string, record: KeyRecord): Held {
    const save = async (changed: KeyRecord | undefined, release: boolean): Promise<void> => {
      await this.#save({ key, text: changed && JSON.stringify(changed), release })
    }
    return {
      record,
      save: (changed) => save(changed, false),
      release: (changed) => save(changed, true),
      transact: async (work) => {
        const { id } = this.#lease.record
        try {
          if (await this.link.store.records.transact!(id, key, async (db) => JSON.stringify(await work(db)))) return
        } catch (error) {
          if (error instanceof Error) await save(undefined, true)
          throw error
        }
        throw closed()
      },
    }
  }

  close(): Promise<void> {
    return this.#lease.giveUp()
  }
}

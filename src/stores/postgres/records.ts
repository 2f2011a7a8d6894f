import type { CommandRecord, RecordChange, Records, SqlClient } from "../../engine/store.js"
import { LONG_CALL_MILLIS, transferMillis } from "../deadlines.js"
import { codeOf } from "../opening.js"
import { recordBatchOf } from "./batch.js"
import { NOT_OWNED, OPEN_MARK } from "./functions.js"
import type { Server } from "./server.js"

export class PostgresRecords implements Records {
  readonly #server: Server

  constructor(server: Server) {
    this.#server = server
  }

  async take(engine: string, records: readonly CommandRecord[]): Promise<Map<string, string> | undefined> {
    const { list, texts } = recordBatchOf(records)
    const rows = await this.#server.recordQuery<{ key: string | null; text: string }>(
      `SELECT key, text FROM ${this.#server.schema}.txgen_take($1, $2, $3)`,
      [engine, list, texts],
      Math.max(LONG_CALL_MILLIS, transferMillis(texts.length)),
    )
    return rows[0]?.key === null ? undefined : new Map(rows.map(({ key, text }) => [key!, text]))
  }

  async save(engine: string, changes: readonly RecordChange[]): Promise<true | undefined> {
    const { list, texts } = recordBatchOf(changes)
    const [row] = await this.#server.recordQuery<{ saved: true | null }>(
      `SELECT ${this.#server.schema}.txgen_save($1, $2, $3) AS saved`,
      [engine, list, texts],
      transferMillis(texts.length),
    )
    return row!.saved ?? undefined
  }

  transact(engine: string, key: string, work: (client: SqlClient) => Promise<string>): Promise<true | undefined> {
    const { schema, literal } = this.#server
    return this.#server.withSession(async (session) => {
      await session.send(`BEGIN; SET LOCAL ${OPEN_MARK} = on`)
      const text = await session.lend(work)
      try {
        // Deferred checks may wait for other handlers, so they come before our locks. Any error skips the COMMIT.
        await session.end(
          `SET CONSTRAINTS ALL IMMEDIATE;
           SELECT ${schema}.txgen_settle(${literal(engine)}, ${literal(key)}, ${literal(text)}); COMMIT`,
        )
        return true
      } catch (error) {
        if (codeOf(error) === NOT_OWNED) return undefined
        throw error
      }
    })
  }

  async prune(before: number, limit: number): Promise<number> {
    const text = `SELECT ${this.#server.schema}.txgen_forget($1, $2) AS count`
    return (await this.#server.query<{ count: number }>(text, [before, limit]))[0]!.count
  }
}

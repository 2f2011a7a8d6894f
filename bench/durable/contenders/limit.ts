import { setImmediate } from "node:timers/promises"
import { sagaByHand } from "../by-hand.js"
import type { Open } from "../contender.js"
import type { Database } from "../places.js"

/** Stores rows in one commit, and flushes it. */
type Append = (rows: string[]) => Promise<unknown>

const logs: Record<Database, (address: string) => Promise<Append>> = {
  async sqlite(path) {
    const db = new (await import("libsql")).default(path)
    db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; CREATE TABLE log (text)")
    const insert = db.prepare("INSERT INTO log SELECT value FROM json_each(?)")
    return async (rows) => insert.run([JSON.stringify(rows)])
  },
  async postgres(url) {
    const client = new (await import("pg")).Client(url)
    await client.connect()
    await client.query("CREATE TABLE log (text text)")
    return (rows) => client.query({ name: "append", text: "INSERT INTO log SELECT unnest($1::text[])", values: [rows] })
  },
  async mongodb(url) {
    const log = new (await import("mongodb")).MongoClient(url).db().collection("log")
    return (rows) => log.insertOne({ rows }, { writeConcern: { w: 1, journal: true } })
  },
}

/** The least that durability takes: a flushed row at the start and after each call, with no index and no owner. */
export const open: Open = async (address, database) => {
  const append = await logs[database](address)
  const rows: string[] = []
  let commit: Promise<unknown> = Promise.resolve()
  const record = (row: string): Promise<unknown> => {
    if (rows.push(row) === 1) commit = commit.then(() => setImmediate()).then(() => append(rows.splice(0)))
    return commit
  }
  return async (order) => {
    await record("start")
    return (await sagaByHand(order, (name, call) => call().finally(() => record(name)))).chargeId
  }
}

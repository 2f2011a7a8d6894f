import { randomBytes } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { memoryStore, type Store } from "txgen/engine"
import { mongodb } from "txgen/mongodb"
import { postgres } from "txgen/postgres"
import { sqlite } from "txgen/sqlite"

export interface FreshStore {
  store: Store
  /** Opens the same store from another process. The memory store has none. */
  url: string | undefined
  drop: () => Promise<void>
}

export interface StoreKind {
  name: string
  /** A store that is not set up yet. */
  fresh: () => Promise<FreshStore>
}

/** `.ci/servers start` prints these variables. */
export function server(variable: string) {
  const url = process.env[variable] || undefined
  if (!url && process.env.TXGEN_TEST_REQUIRE_SERVERS) throw new Error(`${variable} is not set: see .ci/servers`)
  return url
}

export const servers = {
  postgres: server("TXGEN_TEST_POSTGRES"),
  mongodb: server("TXGEN_TEST_MONGODB"),
  replicaSet: server("TXGEN_TEST_MONGODB_REPLICA_SET"),
}

export const uniqueName = () => `test_${randomBytes(8).toString("hex")}`

export async function freshSqlite() {
  const folder = mkdtempSync(join(tmpdir(), "txgen-store-"))
  const url = join(folder, "txgen.db")
  return { store: sqlite(url), url, drop: async () => rmSync(folder, { recursive: true, force: true }) }
}

export async function askPostgres(url: string, text: string) {
  const { Client } = await import("pg")
  const client = new Client(url)
  await client.connect()
  try {
    return (await client.query(text)).rows
  } finally {
    await client.end()
  }
}

export async function freshPostgres(server = servers.postgres!) {
  const schema = uniqueName()
  const url = `${server}${server.includes("?") ? "&" : "?"}schema=${schema}`
  const drop = async () => {
    await askPostgres(server, `DROP SCHEMA IF EXISTS ${schema} CASCADE`)
  }
  return { store: postgres(url), url, schema, drop }
}

export async function askMongodb<Result>(url: string, ask: (db: import("mongodb").Db) => Promise<Result>) {
  const { MongoClient } = await import("mongodb")
  const client = new MongoClient(url)
  try {
    return await ask(client.db())
  } finally {
    await client.close()
  }
}

export async function freshMongodb(server = servers.mongodb!) {
  const url = server.replace(/^(.*?\/\/[^/?]*)[^?]*/, `$1/${uniqueName()}`)
  return {
    store: mongodb(url),
    url,
    drop: () =>
      askMongodb(url, async (db) => {
        await db.dropDatabase()
      }),
  }
}

/** Memory, SQLite, and each kind whose server is running. */
export const storeKinds: StoreKind[] = [
  { name: "memory", fresh: async () => ({ store: memoryStore(), url: undefined, drop: async () => {} }) },
  { name: "sqlite", fresh: freshSqlite },
  ...(servers.postgres ? [{ name: "postgres", fresh: () => freshPostgres() }] : []),
  ...(servers.mongodb ? [{ name: "mongodb", fresh: () => freshMongodb() }] : []),
  ...(servers.replicaSet ? [{ name: "mongodb replica set", fresh: () => freshMongodb(servers.replicaSet) }] : []),
]

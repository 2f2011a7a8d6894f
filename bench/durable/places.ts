import { execFileSync } from "node:child_process"
import { randomBytes } from "node:crypto"
import { chmodSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { MongoClient } from "mongodb"
import { Client } from "pg"

export const databases = ["sqlite", "postgres", "mongodb"] as const
export type Database = (typeof databases)[number]

const script = join(import.meta.dirname, "../../../.ci/servers")
const variables = { postgres: "TXGEN_TEST_POSTGRES", mongodb: "TXGEN_TEST_MONGODB" }

export async function askPostgres(server: string, statement: string): Promise<object[]> {
  const client = new Client(server)
  await client.connect()
  return (await client.query<object>(statement).finally(() => client.end())).rows
}

async function dropMongodb(url: string): Promise<void> {
  const client = new MongoClient(url)
  await client
    .db()
    .dropDatabase()
    .finally(() => client.close())
}

/** Gives a new path or database: on the server that the environment names, or else on one that is started for it. */
export type FreshPlace = (database: Database) => Promise<string>

/** Gives the URL that `.ci/servers` puts in a variable. */
export type ServerOf = (variable: string) => string

export async function withPlaces<Result>(
  use: (fresh: FreshPlace, serverOf: ServerOf) => Promise<Result>,
): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), "txgen-bench-"))
  // PostgreSQL may run as another user.
  chmodSync(folder, 0o755)
  const data = join(folder, "servers")
  const drops: (() => Promise<unknown>)[] = []
  let started: string | undefined

  function serverOf(variable: string): string {
    if (process.env[variable]) return process.env[variable]
    started ??= execFileSync(script, ["start", data], { encoding: "utf8", stdio: "pipe" })
    return new RegExp(`^export ${variable}=(.*)$`, "m").exec(started)![1]!
  }

  async function fresh(database: Database): Promise<string> {
    const name = `bench_${randomBytes(8).toString("hex")}`
    if (database === "sqlite") return join(folder, name)
    const server = serverOf(variables[database])
    const url = server.replace(/^(.*?\/\/[^/?]*)[^?]*/, `$1/${name}`)
    if (database === "postgres") await askPostgres(server, `CREATE DATABASE ${name}`)
    drops.push(() =>
      database === "postgres" ? askPostgres(server, `DROP DATABASE ${name} WITH (FORCE)`) : dropMongodb(url),
    )
    return url
  }

  // The servers outlive a process that a signal ends, but not one that exits.
  process.once("SIGINT", () => process.exit(130)).once("SIGTERM", () => process.exit(143))
  process.once("exit", () => {
    if (started !== undefined) execFileSync(script, ["stop", data])
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
  })
  try {
    return await use(fresh, serverOf)
  } finally {
    for (const drop of drops) await drop()
  }
}

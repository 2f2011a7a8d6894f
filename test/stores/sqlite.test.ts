import { readdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import Database from "libsql"
import { sqlite } from "txgen/sqlite"
import { expect, test } from "vitest"
import { StoreRefused } from "txgen/engine"
import { freshSqlite } from "../support/stores.js"
import { ana, birth, bob, elsewhere, LEASE, opened, temporary, twoEngines } from "./support.js"

const joined = `const store = await (await storeAt(url)).open({ create: true })
  await store.join(${JSON.stringify(ana)}, ${LEASE}, new Map())
  const write = (run, text) => store.write("ana", [{ ...${JSON.stringify(birth(""))}, run, text }])`

test("a mistyped path makes no file, and a foreign file is not written to", async () => {
  const { store, url } = await temporary(freshSqlite)
  await expect(store.open({ create: false })).rejects.toThrow(StoreRefused)
  expect(readdirSync(dirname(url))).toEqual([])
  new Database(url).exec("CREATE TABLE mine (a)")
  const before = readFileSync(url)
  await expect(store.open({ create: false })).rejects.toThrow(StoreRefused)
  expect(readFileSync(url)).toEqual(before)
  const notes = join(dirname(url), "notes.txt")
  writeFileSync(notes, "Not a database. ".repeat(99))
  for (const path of [notes, dirname(url)])
    await expect(sqlite(path).open({ create: true })).rejects.toThrow(StoreRefused)
  expect(readFileSync(notes, "utf8")).toBe("Not a database. ".repeat(99))
})

test("leaves one file behind, whatever its name", async () => {
  const folder = join(dirname((await temporary(freshSqlite)).url), "new")
  const name = "it's 100% #é.db"
  const connection = await opened(sqlite(join(folder, name)))
  await connection.join(ana, LEASE, new Map())
  await connection.renew("ana", 0)
  await connection.reap()
  await connection.close()
  expect(readdirSync(folder)).toEqual([name])
})

test("a killed engine is reaped long before its lease ends, and a living one is not", async () => {
  const { store, url } = await temporary(freshSqlite)
  const { child, ready, ended } = elsewhere(
    url,
    `${joined}; await write("r", ""); console.log("ready"); process.stdin.resume()`,
  )
  await ready
  const connection = await opened(store)
  await connection.join(bob, LEASE, new Map())
  expect(await connection.reap()).toEqual([ana, bob])
  child.kill("SIGKILL")
  await ended
  expect(await connection.reap()).toEqual([bob])
  expect((await connection.claim(bob, 0, 9))!.claimed).toEqual(["r"])
  expect(readdirSync(`${url}-engines`)).toHaveLength(1)
})

test("while another connection writes, idle calls work and writes reject, and none is lost afterwards", async () => {
  const { store, url } = await temporary(freshSqlite)
  const { a, log } = await twoEngines(store)
  const other = new Database(url)
  other.exec("BEGIN IMMEDIATE")
  expect([await a.reap(), await a.claim(ana, 0, 9)]).toEqual([[ana, bob], { claimed: [], mailed: [] }])
  await expect(a.write("ana", [birth("r")])).rejects.toThrow(/locked/)
  await expect(a.renew("ana", LEASE)).rejects.toThrow(/locked/)
  other.exec("COMMIT")
  expect(await a.write("ana", [birth("r")])).toEqual([])
  expect(await log("r")).toEqual(["p0"])
})

test.skipIf(process.platform === "win32")("works again after a write that the disk had no room for", async () => {
  const { store, url } = await temporary(freshSqlite)
  const code = `${joined}
    for (const size of [3e6, 3e7]) await write("large", "x".repeat(size)).catch((error) => console.log(error.code))
    await write("small", "x")`
  const { status, output } = await elsewhere(url, code, "trap '' XFSZ; ulimit -f 2000").ended
  expect([status, output]).toEqual([0, expect.stringMatching(/^(SQLITE_(IOERR|FULL)\w*\n){2}$/)])
  expect(await (await opened(store)).list({ limit: 9 })).toMatchObject([{ id: "small" }])
})

import { inspect } from "node:util"
import Database from "libsql"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { FORMAT, StoreRefused } from "txgen/engine"
import { storeAt } from "../../src/stores/address.js"
import { askMongodb, askPostgres, freshMongodb, freshPostgres, servers, storeKinds } from "../support/stores.js"
import { ana, birth, elsewhere, LEASE, names, opened, relayTo, temporary } from "./support.js"

async function setFormat(url: string, version: number) {
  const update = (table: string) => `UPDATE ${table} SET version = ${version}`
  if (url.startsWith("postgres"))
    await askPostgres(url, update(`${new URL(url).searchParams.get("schema")}.txgen_format`))
  else if (url.startsWith("mongodb"))
    await askMongodb(url, (db) => db.collection("txgen_format").updateOne({}, { $set: { version } }))
  else new Database(url).exec(update("txgen_format"))
}

describe.each(storeKinds.filter(({ name }) => name !== "memory"))("$name", ({ fresh }) => {
  test("is set up only when asked, and opens again by its address", async () => {
    const { store, url } = await temporary(fresh)
    for (const _ of [1, 2]) await expect(store.open({ create: false })).rejects.toThrow(/^There is no txgen store in/)
    const first = await opened(store)
    await first.join(ana, LEASE, new Map())
    await first.write("ana", [birth("r")])
    await first.close()
    await expect(first.read(["r"])).rejects.toThrow(/closed/)
    const again = await opened(await storeAt(url!.replace(/^\w+:/, (scheme) => scheme.toUpperCase())), false)
    expect(await again.read(["r"])).toMatchObject([{ pages: ["p0"] }])
  })

  test("refuses a newer format, and leaves it so", async () => {
    const { store, url } = await temporary(fresh)
    await (await opened(store)).close()
    await setFormat(url!, FORMAT + 1)
    for (const create of [true, false]) {
      const error = await store.open({ create }).catch((error) => error)
      expect(error).toBeInstanceOf(StoreRefused)
      expect(error.message).toContain(`has format ${FORMAT + 1}`)
    }
  })

  test("several processes set it up at once, and each ends by itself once it has closed", async () => {
    const { store, url } = await temporary(fresh)
    const ids = names(4)
    const processes = ids.map((id) =>
      elsewhere(
        url!,
        `const store = await storeAt(url)
         await store.open({ create: false }).catch(() => console.log("ready"))
         for await (const _ of process.stdin);
         const connection = await store.open({ create: true })
         const join = () => connection.join({ id: "${id}", flows: [] }, 9e6, new Map([["${id}", connection.id]]))
         await join().catch(join)
         await connection.close()`,
      ),
    )
    await Promise.all(processes.map(({ ready }) => ready))
    for (const { child } of processes) child.stdin.end()
    for (const { ended } of processes) expect((await ended).status).toBe(0)
    const connection = await opened(store, false)
    for (const id of ids) expect(await connection.plan(id)).toBe(connection.id)
  })
})

describe.each([
  { name: "postgres", fresh: () => freshPostgres(), server: servers.postgres },
  { name: "mongodb", fresh: () => freshMongodb(), server: servers.mongodb },
])("$name over a bad link", ({ fresh, server }) => {
  test.skipIf(!server)("outlives dropped connections, and gives up on silent ones", async () => {
    const relay = await relayTo((await temporary(fresh)).url)
    const connection = await opened(await storeAt(relay.url))
    await connection.join(ana, LEASE, new Map())
    const renew = () => connection.renew("ana", 3000).catch((error) => error.message)
    await renew()
    relay.cut()
    await expect.poll(renew, { timeout: 20_000 }).toBe(true)
    relay.silence()
    expect(await renew()).toMatch(/did not answer|timeout/)
    await expect.poll(renew, { timeout: 20_000 }).toBe(true)
  })

  test.skipIf(!server)("closing lets the process end although the server is silent", async () => {
    const relay = await relayTo((await temporary(fresh)).url)
    const { child, ready, ended } = elsewhere(
      relay.url,
      `const connection = await (await storeAt(url)).open({ create: true })
       console.log("ready")
       for await (const _ of process.stdin);
       connection.reap().catch(() => {})
       await new Promise((resolve) => setTimeout(resolve, 50))
       await connection.close()`,
    )
    await ready
    relay.silence()
    child.stdin.end()
    expect((await ended).status).toBe(0)
  })
})

const addresses = ["postgres", "mongodb", "mysql"].flatMap((scheme) => [
  `${scheme}://user:hunter2@127.0.0.1:port/db`,
  `${scheme}://user:hunter2@`,
  `${scheme}://user:a@hunter2@127.0.0.1:99999`,
  `${scheme}://user:a@hunter2/b@127.0.0.1`,
  `${scheme}://user:1/hunter2@127.0.0.1`,
  `${scheme}://user:1?hunter2@127.0.0.1`,
  `${scheme}://user:1#hunter2@127.0.0.1`,
  `${scheme}:/user:hunter2@127.0.0.1`,
  `${scheme}//user:hunter2@127.0.0.1`,
])

test.each([...addresses, "host=127.0.0.1 password=hunter2", "file://user:hunter2@127.0.0.1/x", "", ":memory:"])(
  "the address %j is refused, with no password shown",
  async (address) => {
    const error = await storeAt(address)
      .then((store) => store.open({ create: false }))
      .catch((error) => error)
    expect(error).toBeInstanceOf(StoreRefused)
    expect(inspect(error, { depth: 9, showHidden: true })).not.toContain("hunter2")
  },
)

test.each([servers.postgres, servers.mongodb].filter((url) => url !== undefined))(
  "a failed login to %s shows no password",
  async (server) => {
    const url = Object.assign(new URL(server), { username: "nobody", password: "hunter2" }).href
    const error = await (await storeAt(url)).open({ create: false }).catch((error) => error)
    expect(error.message).toMatch(/nobody|Authentication/)
    expect(inspect(error, { depth: 9, showHidden: true })).not.toContain("hunter2")
  },
)

test.each([
  ["libsql", "txgen.db"],
  ["pg", "postgres://127.0.0.1/db"],
  ["mongodb", "mongodb://127.0.0.1/db"],
])("a missing %s is named with the command that installs it", async (driver, address) => {
  vi.doMock(driver, () => Promise.reject(new Error("Cannot find package")))
  onTestFinished(() => vi.doUnmock(driver))
  await expect((await storeAt(address)).open({ create: false })).rejects.toMatchObject({
    name: "StoreRefused",
    message: expect.stringContaining(`npm install ${driver}`),
  })
})

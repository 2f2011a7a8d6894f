import { MongoClient } from "mongodb"
import { mongodb } from "txgen/mongodb"
import { describe, expect, onTestFinished, test } from "vitest"
import { freshMongodb, servers } from "../support/stores.js"
import { ana, birth, bob, page, state, temporary, twoEngines } from "./support.js"

async function start(server?: string) {
  const { url } = await temporary(() => freshMongodb(server))
  const client = new MongoClient(url, {
    monitorCommands: true,
    writeConcern: { w: 0 },
    readPreference: "secondaryPreferred",
  })
  onTestFinished(() => client.close())
  const db = client.db(undefined, { writeConcern: { w: 1 } })
  const collection = (name: string) => db.collection<any>(`txgen_${name}`)
  return { client, db, collection, ...(await twoEngines(mongodb(client.db()))) }
}

describe.skipIf(!servers.mongodb)("mongodb", () => {
  test.for([
    { server: servers.mongodb, w: 1 },
    ...(servers.replicaSet ? [{ server: servers.replicaSet, w: "majority" }] : []),
  ])("waits for the journal of $w whatever the user's Db says, and leaves it open", async ({ server, w }) => {
    const { a, b, client, collection, removeAna } = await start(server)
    const concerns = new Set<string>()
    client.on("commandStarted", ({ commandName, command }) => {
      if (/insert|update|delete|findAndModify/.test(commandName)) concerns.add(JSON.stringify(command.writeConcern))
    })
    await a.write("ana", [birth("r", { text: "x".repeat(5e6) })])
    await a.write("ana", [page("r", 1, { state: state("running"), replaces: true })])
    await a.lock("ana", [{ run: "r", keys: ["k"] }])
    await a.records.take(
      "ana",
      ["j", "k"].map((key) => ({ key, text: "x".repeat(5e6) })),
    )
    await a.records.save(
      "ana",
      ["k", "none"].map((key) => ({ key, text: "y".repeat(5e6), release: true })),
    )
    await removeAna()
    expect(await b.records.prune(Infinity, 9)).toBe(2)
    expect([...concerns]).toEqual([JSON.stringify({ w, j: true })])
    let closed = false
    client.on("topologyClosed", () => (closed = true))
    await Promise.all([a.close(), b.close()])
    expect([closed, await collection("texts.chunks").countDocuments()]).toEqual([false, 0])
  })

  test("changes a run's state before its mail goes, and gives it up after", async () => {
    const { a, client } = await start()
    await a.write("ana", [birth("r")])
    await a.post("r", { id: "m", text: "" })
    const steps: string[] = []
    client.on("commandStarted", ({ commandName, command }) => {
      if (commandName === "delete") steps.push("mail")
      if (commandName === "update") steps.push(command.updates[0].u.$unset ? "release" : "state")
    })
    await a.write("ana", [page("r", 1, { state: state("waiting"), taken: ["m"], wakeAt: Infinity })])
    expect(steps).toEqual(["state", "mail", "release"])
  })

  test("finishes the work of a reaper that died, and bars the old owner for good", async () => {
    const { a, b, collection, run, log } = await start()
    await a.write("ana", [birth("r"), birth("s")])
    const engine = await collection("engines").findOneAndDelete({ _id: "ana" })
    await collection("runs").updateOne({ _id: "s" }, { $set: { reaping: true } })
    await collection("pages").insertOne({ _id: { run: "s", page: 1 }, bars: "ana" })
    expect(await b.reap()).toEqual([bob])
    expect((await b.claim(bob, 0, 9))!.claimed.toSorted()).toEqual(["r", "s"])
    expect([(await run("r")).nextPage, (await run("s")).nextPage]).toEqual([2, 2])
    await b.write("bob", [page("r", 2, { replaces: true })])
    // As if ana had passed the check of her document and then frozen.
    await collection("engines").insertOne(engine)
    const late = { state: state("committed"), wakeAt: Infinity }
    expect((await a.write("ana", [page("r", 1, late), page("s", 1, late)]))!.toSorted()).toEqual(["r", "s"])
    expect([await log("r"), await log("s")]).toEqual([["p2"], ["p0"]])
    expect(await run("r")).toMatchObject({ owner: "bob", status: "running" })
  })

  test("a worker that froze after the check of its document cannot change a record that another took", async () => {
    const { a, b, collection } = await start()
    const record = [{ key: "k", text: "first" }]
    await a.records.take("ana", record)
    const engine = await collection("engines").findOneAndDelete({ _id: "ana" })
    await b.records.take("bob", record)
    await collection("engines").insertOne(engine)
    await a.records.save("ana", [{ key: "k", text: "late", release: true }])
    expect(await collection("records").findOne()).toMatchObject({ owner: "bob", text: "first" })
  })

  test("an engine that died before it drew its ticket blocks no key", async () => {
    const { a, collection } = await start()
    await collection("locks").insertOne({ _id: "stalled", keys: ["k"], ticket: 0, entry: "e" })
    const claims = ["r", "stalled"].map((run) => ({ run, keys: ["k"] }))
    expect(await a.lock("ana", claims.slice(0, 1))).toEqual(["r"])
    expect(await a.lock("ana", claims.toReversed())).toEqual(["r"])
  })

  test("a run that was half pruned is gone, and its id is free", async () => {
    const { a, collection, log } = await start()
    await a.write("ana", [birth("r")])
    await a.write("ana", [page("r", 1, { state: state("committed"), wakeAt: Infinity })])
    await a.post("r", { id: "m", text: "" })
    await collection("runs").updateOne({ _id: "r" }, { $currentDate: { pruned: { $type: "timestamp" } } })
    expect([await a.read(["r"]), await a.list({ limit: 9 }), (await a.claim(ana, 0, 9))!.claimed]).toEqual([[], [], []])
    expect(await a.write("ana", [birth("r", { text: "new" })])).toEqual([])
    expect(await log("r")).toEqual(["new"])
  })
})

import { setTimeout as sleep } from "node:timers/promises"
import fc from "fast-check"
import { describe, expect, test } from "vitest"
import { memoryStore } from "txgen/engine"
import { storeKinds } from "../support/stores.js"
import { ana, asleep, birth, bob, LEASE, names, opened, origin, page, state, temporary, twoEngines } from "./support.js"

const on = (run: string, ...keys: string[]) => ({ run, keys })
const blank = (key: string, text = "blank") => ({ key, text })
const freed = (key: string, text?: string) => ({ key, text, release: true })
const texts = (byKey: Record<string, string>) => new Map(Object.entries(byKey))
const nothing = { claimed: [], mailed: [] }

describe.each(storeKinds)("$name", ({ name, fresh }) => {
  const start = async () => twoEngines((await temporary(fresh)).store)

  test("keeps engines and plans, and a lease that ran out can be renewed until it is reaped", async () => {
    const { a, b } = await start()
    const plans = new Map([
      ["h1", "plan"],
      ["h2", ""],
    ])
    await Promise.all([a.join(ana, 0, plans), a.join(ana, 0, plans)])
    expect([await b.plan("h1"), await b.plan("h2"), await b.plan("h3")]).toEqual(["plan", "", undefined])
    expect(await a.renew("ana", LEASE)).toBe(true)
    expect(new Set(await b.reap())).toEqual(new Set([ana, bob]))
    await a.renew("ana", 50)
    await expect.poll(() => b.reap(), { timeout: 20_000 }).toEqual([bob])
    expect(await a.renew("ana", LEASE)).toBe(false)
  })

  test("an engine that is gone changes nothing, and its runs are due", async () => {
    const { a, b, log, run, removeAna } = await start()
    await a.write("ana", [birth("r"), asleep("later", 500)])
    await a.lock("ana", [on("r", "k")])
    await removeAna()
    expect(await a.write("ana", [page("r", 1), birth("new")])).toBeUndefined()
    expect(await a.claim(ana, 900, 9)).toBeUndefined()
    expect(await a.lock("ana", [on("later", "j")])).toBeUndefined()
    expect(await a.unlock("ana", [on("r", "k")])).toBeUndefined()
    expect(await b.read(["new"])).toEqual([])
    expect(await b.lock("bob", [on("x", "k"), on("y", "j")])).toEqual(["y"])
    expect(await b.claim(bob, 0, 9)).toEqual({ claimed: ["r"], mailed: [] })
    expect(await b.write("bob", [page("r", (await run("r")).nextPage, { text: "bob's" })])).toEqual([])
    expect(await log("r")).toEqual(["p0", "bob's"])
  })

  test("stores pages in order with their state, and refuses page 0 of a run that exists", async () => {
    const { a, b, run } = await start()
    expect(await a.write("ana", [])).toEqual([])
    expect(await a.write("ana", [birth("r")])).toEqual([])
    expect(await b.write("bob", [birth("r", { text: "other" }), birth("s")])).toEqual(["r"])
    for (let n = 1; n < 12; n++) await a.write("ana", [page("r", n, n === 5 ? { state: state("retrying", 7.5) } : {})])
    const pages = names(12, "p")
    const expected = { id: "r", ...origin, ...state("retrying", 7.5), owner: "ana", nextPage: 12, pages, mail: [] }
    expect(await run("r")).toStrictEqual(expected)
    expect((await a.read(["s", "none", "r"])).map(({ id }) => id).toSorted()).toEqual(["r", "s"])
    expect(await a.read([])).toEqual([])
  })

  test("any text stays text", async () => {
    const { a, run } = await start()
    for (const text of [`'"\\ $1 $$ ?1 {a,b} -- ;`, "$owner", "NULL", "007", "\ufeffé😀\n\t\u0001", "__proto__"]) {
      const flow = { flow: text, version: text }
      const engine = { id: text, flows: [flow] }
      await a.join(engine, LEASE, new Map([[text, text]]))
      await a.write(text, [asleep(text, Infinity, { text, origin: { ...origin, ...flow } })])
      await a.post(text, { id: text, text })
      expect(await a.claim(engine, 0, 9)).toEqual({ claimed: [text], mailed: [] })
      expect(await run(text)).toMatchObject({ ...flow, owner: text, pages: [text], mail: [{ id: text, text }] })
      await a.write(text, [page(text, 1, { text: "", taken: [text], state: { ...state("stuck"), note: text } })])
      expect(await run(text)).toMatchObject({ note: text, pages: [text, ""], mail: [] })
      expect(await a.lock(text, [on(text, text)])).toEqual([text])
      expect(await a.list({ ids: [text], flow: text, limit: 9 })).toHaveLength(1)
      expect(await a.plan(text)).toBe(text)
      await a.records.take(text, [{ key: text, text }])
      expect(await a.records.take(text, [blank(text)])).toEqual(new Map([[text, text]]))
      await a.records.save(text, [freed(text, text + text)])
      expect(await a.records.take("bob", [blank(text)])).toEqual(new Map([[text, text + text]]))
      expect(await a.reap()).toContainEqual(engine)
    }
  })

  test("keeps texts that are larger than a MongoDB document", async () => {
    const { a, run } = await start()
    const text = "\ufeff" + "€".repeat(6_000_000)
    await a.write("ana", [birth("r", { text })])
    await a.write("ana", [page("r", 1, { text })])
    await a.post("r", { id: "m", text })
    const { pages, mail } = await run("r")
    expect([...pages, mail[0]!.text].map((found) => found === text)).toEqual([true, true, true])
    await a.write("ana", [page("r", 2, { replaces: true, taken: ["m"] })])
    expect(await run("r")).toMatchObject({ pages: ["p2"], mail: [] })
  })

  test("a repeated or late write has no further effect", async () => {
    const { a, run } = await start()
    await a.write("ana", [birth("r")])
    const writes = [
      page("r", 1),
      page("r", 2, { state: state("waiting"), wakeAt: 5 }),
      page("r", 3, { replaces: true }),
      page("r", 4, { replaces: true }),
      page("r", 5, { state: state("running", 9) }),
    ]
    for (const write of writes) {
      expect(await Promise.all([a.write("ana", [write]), a.write("ana", [write])])).toEqual([[], []])
      expect(await a.write("ana", [write])).toEqual([])
      await a.claim(ana, 5, 9)
    }
    const before = await run("r")
    expect(before).toMatchObject({ owner: "ana", updatedAt: 9, nextPage: 6, pages: ["p4", "p5"] })
    for (const write of writes) expect(await a.write("ana", [write])).toEqual([])
    await a.write("ana", [birth("r")])
    expect(await run("r")).toEqual(before)
  })

  test.each([false, true])("a large batch does to each run what its own write says (mixed: %s)", async (mixed) => {
    const { a, b, run } = await start()
    const [old, fresh] = [names(70), names(40, "new")]
    const second = (id: string, n: number) =>
      page(id, 1, { text: id, state: state("waiting", n), ...(n % 2 === 0 && { wakeAt: n }) })
    await a.write("ana", [...old.map((id) => birth(id)), birth("repeat")])
    await a.write("ana", [page("repeat", 1)])
    await b.write("bob", [birth("taken")])
    const odd = mixed ? [page("repeat", 1), birth("taken", { text: "ana's" })] : []
    const writes = [...old.map(second), ...fresh.map((id) => birth(id, { text: id })), ...odd]
    expect(await a.write("ana", writes)).toEqual(mixed ? ["taken"] : [])
    for (const [n, id] of old.entries()) {
      expect(await run(id)).toMatchObject({ pages: ["p0", id], updatedAt: n, owner: n % 2 === 0 ? undefined : "ana" })
    }
    for (const id of fresh) expect(await run(id)).toMatchObject({ pages: [id], owner: "ana" })
    expect([(await run("repeat")).pages, (await run("taken")).pages]).toEqual([["p0", "p1"], ["p0"]])
    expect(await b.claim(bob, 4, 9)).toEqual({ claimed: ["r0", "r2", "r4"], mailed: [] })
  })

  test("of two engines that start the same runs, one gets each", async () => {
    const { a, b } = await start()
    const ids = names(200)
    const [lostByAna, lostByBob] = await Promise.all([
      a.write(
        "ana",
        ids.map((id) => birth(id, { text: "ana" })),
      ),
      b.write(
        "bob",
        ids.toReversed().map((id) => birth(id, { text: "bob" })),
      ),
    ])
    expect([...lostByAna!, ...lostByBob!].toSorted()).toEqual(ids.toSorted())
    for (const { id, owner, pages } of await a.read(ids)) {
      const winner = lostByAna!.includes(id) ? "bob" : "ana"
      expect([owner, pages]).toEqual([winner, [winner]])
    }
  })

  test("claims runs of its own flows: those with mail, then the longest due", async () => {
    const { a, b } = await start()
    const v2 = { origin: { ...origin, version: "2" } }
    const foreign = { origin: { ...origin, flow: "other" } }
    await a.write("ana", [asleep("at30", 30), asleep("at10", 10), asleep("at20", 20, v2), asleep("at31", 31)])
    await a.write("ana", [
      asleep("never", Infinity),
      asleep("mailed", 25),
      asleep("foreign", 1, foreign),
      birth("owned"),
    ])
    for (const run of ["mailed", "foreign", "owned"]) await b.post(run, { id: "m", text: "" })
    const both = { id: "bob", flows: [...bob.flows, { flow: "order", version: "2" }] }
    expect(await b.claim({ id: "bob", flows: [] }, 30, 9)).toEqual(nothing)
    expect(await b.claim(both, 30, 0)).toEqual(nothing)
    expect(await b.claim(both, 30, 1)).toEqual({ claimed: ["mailed"], mailed: [] })
    expect(await b.claim(both, 30, 2)).toEqual({ claimed: ["at10", "at20"], mailed: ["mailed"] })
    expect(await a.claim(ana, 30, 9)).toEqual({ claimed: ["at30"], mailed: ["owned"] })
    await b.post("never", { id: "m", text: "" })
    await b.post("at31", { id: "m", text: "" })
    expect((await a.claim(ana, 31, 9))!.claimed.toSorted()).toEqual(["at31", "never"])
  })

  test("engines that claim at once never get the same run", async () => {
    const { a, b } = await start()
    const ids = names(120)
    await a.write(
      "ana",
      ids.map((id, i) => asleep(id, i)),
    )
    const claimed: string[] = []
    while (claimed.length < ids.length) {
      const round = await Promise.all([a.claim(ana, 999, 9), b.claim(bob, 999, 9), a.claim(ana, 999, 9)])
      claimed.push(...round.flatMap((result) => result!.claimed))
    }
    expect(claimed.toSorted()).toEqual(ids.toSorted())
  })

  test("reaping misses no run of an engine that is writing, and loses no page that it was told is stored", async () => {
    const { a, b, log } = await start()
    for (const id of names(8, "engine")) {
      await a.join({ ...ana, id }, 0, new Map())
      await a.write(id, [birth(id)])
      const told = ["p0"]
      const writing = async () => {
        for (let n = 1; n < 9 && (await a.write(id, [page(id, n), birth(`${id}-${n}`)]))?.length === 0; n++)
          told.push(`p${n}`)
      }
      await Promise.all([writing(), b.reap(), a.reap()])
      await b.reap()
      expect(await b.list({ owner: id, limit: 9 })).toEqual([])
      expect(await log(id)).toEqual(told)
    }
  })

  test("keeps mail once, in order of arrival, until a page takes it", async () => {
    const { a, b, run } = await start()
    await a.write("ana", [birth("r"), birth("s")])
    for (const id of ["z", "a", "z", "m"]) await (id === "a" ? a : b).post("r", { id, text: id })
    await b.post("s", { id: "a", text: "a" })
    expect((await run("r")).mail.map(({ id }) => id)).toEqual(["z", "a", "m"])
    await a.write("ana", [page("r", 1, { taken: ["a", "unknown"] })])
    expect((await run("r")).mail.map(({ id }) => id)).toEqual(["z", "m"])
    expect((await run("s")).mail).toEqual([{ id: "a", text: "a" }])
    await a.write("ana", [page("r", 2, { taken: ["z", "m"], state: state("waiting"), wakeAt: Infinity })])
    expect(await b.claim(bob, 9e15, 9)).toEqual(nothing)
  })

  test("queues runs in order of arrival, on all their keys at once", async () => {
    const { a, b } = await start()
    const [z, y, x, w] = [on("z", "a"), on("y", "a", "b"), on("x", "b"), on("w", "c")]
    expect(await a.lock("ana", [z, y, x, w])).toEqual(["z", "w"])
    expect(await b.lock("bob", [x, y, z])).toEqual(["z"])
    expect(await a.unlock("ana", [z])).toEqual(["y"])
    expect(await a.unlock("ana", [z])).toEqual(["y"])
    expect(await a.lock("ana", [z, y])).toEqual(["y"])
    expect((await a.unlock("ana", [y, w]))!.toSorted()).toEqual(["x", "z"])
    expect([await a.lock("ana", []), await a.unlock("ana", [])]).toEqual([[], []])
  })

  test("a lock that comes late does not queue a run that the engine has given up", async () => {
    const { a } = await start()
    await a.write("ana", [asleep("gone", Infinity), birth("mine")])
    expect(await a.lock("ana", [on("gone", "k"), on("mine", "k")])).toEqual(["mine"])
  })

  test("gives the mail of the runs that are named, in order of arrival", async () => {
    const { a, b } = await start()
    const letters = [
      ["r", "z"],
      ["other", "y"],
      ["r", "a"],
    ].map(([run, id]) => ({ run, id, text: `to ${id}` }))
    for (const { run, id, text } of letters) await a.post(run, { id, text })
    expect(await b.mail(["r", "nobody"])).toEqual([letters[0], letters[2]])
  })

  test("runs that queue at once hold their keys alone, and each is woken", async () => {
    const { a, b } = await start()
    const wakes = new Map<string, () => void>()
    const held = new Set<string>()
    await Promise.all(
      names(24).map(async (run, i) => {
        const [store, engine] = i % 2 ? [a, "ana"] : [b, "bob"]
        const claim = on(run, `k${i % 3}`, `k${(i + 1) % 3}`)
        for (;;) {
          const woken = new Promise<void>((resolve) => wakes.set(run, resolve))
          if ((await store.lock(engine, [claim]))!.length > 0) break
          await woken
        }
        expect(claim.keys.filter((key) => held.has(key))).toEqual([])
        for (const key of claim.keys) held.add(key)
        await store.plan("a pause")
        for (const key of claim.keys) held.delete(key)
        for (const next of (await store.unlock(engine, [claim]))!) wakes.get(next)!()
      }),
    )
  })

  test("lists newest first, under any filters", async () => {
    const { a } = await start()
    const model = (await twoEngines(memoryStore())).a
    const statuses = ["running", "waiting", "retrying", "stuck", "committed", "rolledBack"] as const
    const ids = [...names(30, "a"), ...names(30, "B")]
    const writes = ids.map((id, i) =>
      birth(id, {
        origin: { ...origin, flow: `f${i % 5}`, createdAt: i % 7 },
        state: state(statuses[i % 6]!),
        wakeAt: i % 4 ? Infinity : undefined,
      }),
    )
    for (const store of [a, model]) await store.write("ana", writes)
    expect((await a.list({ limit: 5 })).map(({ id }) => id)).toEqual(["a6", "a27", "a20", "a13", "B4"])
    const query = fc.record(
      {
        ids: fc.subarray([...ids, "none"]),
        prefix: fc.constantFrom("", "a", "a1", "B29", "b"),
        flow: fc.constantFrom("f0", "f3", "none"),
        statuses: fc.subarray([...statuses]),
        owner: fc.constantFrom("ana", "bob"),
        since: fc.nat(7),
        after: fc.record({ createdAt: fc.nat(7), id: fc.constantFrom("a", "a2x", "B1x") }),
        limit: fc.nat(70),
      },
      { requiredKeys: ["limit"] },
    )
    for (const full of fc.sample(query, { seed: 1, numRuns: 60 })) {
      const { limit } = full
      const single = Object.entries(full).map(([key, value]) => ({ limit, [key]: value }))
      for (const asked of [
        full,
        { ...full, ids: undefined },
        { ...full, ids: undefined, prefix: undefined, owner: undefined },
        ...single,
      ]) {
        expect(await a.list(asked), JSON.stringify(asked)).toStrictEqual(await model.list(asked))
      }
    }
    const all = await a.list({ limit: 99 })
    expect(await a.list({ after: all[9], limit: 99 })).toEqual(all.slice(10))
  })

  test("finds ids by their start, which is plain text", async () => {
    const { a } = await start()
    const ids = ["a", "a%", "a_b", "a'\\", "a.*", "aé", "a\u{10FFFF}z", "A", "b"]
    await a.write(
      "ana",
      ids.map((id) => birth(id)),
    )
    const found = async (prefix: string, limit = 99) => (await a.list({ prefix, limit })).map(({ id }) => id).toSorted()
    expect(await found("a")).toEqual(ids.slice(0, 7).toSorted())
    expect(await found("a", 2)).toEqual(["a", "a%"])
    for (const id of ids.slice(1)) expect(await found(id)).toEqual([id])
  })

  test("prunes only runs that ended before the time and are at rest, and frees their ids", async () => {
    const { a, run } = await start()
    const ends = {
      committed: { state: state("committed", 9), wakeAt: Infinity },
      rolledBack: { state: state("rolledBack", 9), wakeAt: Infinity },
      due: { state: state("committed", 9), wakeAt: 50 },
      owned: { state: state("committed", 9) },
      recent: { state: state("committed", 10), wakeAt: Infinity },
      stuck: { state: state("stuck", 9), wakeAt: Infinity },
    }
    await a.write(
      "ana",
      Object.keys(ends).map((id) => birth(id)),
    )
    await a.write(
      "ana",
      Object.entries(ends).map(([id, end]) => page(id, 1, end)),
    )
    await a.post("committed", { id: "m", text: "" })
    expect([await a.prune(10, 0), await a.prune(10, 1), await a.prune(10, 9), await a.prune(10, 9)]).toEqual([
      0, 1, 1, 0,
    ])
    expect((await a.list({ limit: 9 })).map(({ id }) => id)).toEqual(["stuck", "recent", "owned", "due"])
    expect(await a.write("ana", [birth("committed")])).toEqual([])
    expect(await run("committed")).toMatchObject({ nextPage: 1, pages: ["p0"], mail: [] })
  })

  // MongoDB shuts out only an engine that is gone.
  test.skipIf(name.startsWith("mongodb"))("refuses a new page of a run that the engine does not own", async () => {
    const { a, b, run } = await start()
    await a.write("ana", [birth("mine"), birth("left"), birth("twice")])
    await b.write("bob", [birth("bobs")])
    const last = page("left", 1, { state: state("waiting"), wakeAt: 5 })
    await a.write("ana", [last])
    await a.post("bobs", { id: "m", text: "" })
    const before = [await run("left"), await run("bobs")]
    const end = { state: state("committed"), replaces: true, taken: ["m"] }
    const writes = [birth("twice"), ...["mine", "bobs", "none"].map((id) => page(id, 1, end)), page("left", 2, end)]
    expect((await a.write("ana", writes))!.toSorted()).toEqual(["bobs", "left", "none", "twice"])
    expect(await a.write("ana", [last])).toEqual([])
    expect([await run("left"), await run("bobs")]).toEqual(before)
    expect(await run("mine")).toMatchObject({ status: "committed", pages: ["p1"] })
  })

  test("has one id, which no other store has", async () => {
    const { store } = await temporary(fresh)
    const ids = (await Promise.all(names(4).map(() => opened(store)))).map(({ id }) => id)
    expect(ids[0]).toMatch(/^[a-z\d]{16}$/)
    expect(new Set([...ids, (await opened(store, false)).id]).size).toBe(1)
    expect((await start()).a.id).not.toBe(ids[0])
  })

  test("a record has one owner, who alone changes it, and repeats are harmless", async () => {
    const { a, b } = await start()
    const twice = async (call: () => Promise<unknown>, answer: unknown) =>
      expect([...(await Promise.all([call(), call()])), await call()]).toEqual([answer, answer, answer])
    expect([await a.records.take("ana", []), await a.records.save("ana", [])]).toEqual([new Map(), true])
    await twice(
      () => a.records.take("ana", [blank("k", "1"), blank("j", "2"), blank("i", "")]),
      texts({ k: "1", j: "2", i: "" }),
    )
    expect(await b.records.take("bob", [blank("k"), blank("new")])).toEqual(texts({ new: "blank" }))
    expect(await b.records.save("bob", [freed("j", "bob's"), freed("none", "bob's")])).toBe(true)
    const changes = [freed("k", ""), freed("j"), { key: "i", text: "kept", release: false }]
    await twice(() => a.records.save("ana", changes), true)
    await a.records.save("ana", [{ key: "i", release: false }])
    const all = ["i", "j", "k", "none"].map((key) => blank(key))
    await twice(() => b.records.take("bob", all), texts({ j: "2", k: "", none: "blank" }))
    await a.records.save("ana", changes)
    expect(await a.records.take("ana", all)).toEqual(texts({ i: "kept" }))
  })

  test("a worker that is gone changes no record, and its records are free", async () => {
    const { a, b, removeAna } = await start()
    await a.records.take("ana", [blank("k", "ana's")])
    await a.renew("ana", 0)
    expect(await b.records.take("bob", [blank("k")])).toEqual(new Map())
    await removeAna()
    expect(await a.records.save("ana", [freed("k", "late")])).toBeUndefined()
    expect(await a.records.take("ana", [blank("new", "late")])).toBeUndefined()
    expect(await a.records.take("ana", [])).toBeUndefined()
    expect(await b.records.take("bob", [blank("k"), blank("new")])).toEqual(texts({ k: "ana's", new: "blank" }))
  })

  test.each(["new", "released", "orphaned"])(
    "of two workers that take the same %s records, one gets each",
    async (kind) => {
      const { a, b } = await start()
      for (const id of names(5, "worker")) {
        const keys = names(200, id)
        const batch = keys.map((key) => blank(key))
        await a.join({ id, flows: [] }, LEASE, new Map())
        if (kind !== "new") await a.records.take(id, batch)
        if (kind === "released")
          await a.records.save(
            id,
            keys.map((key) => freed(key)),
          )
        if (kind === "orphaned") await a.renew(id, 0).then(() => a.reap())
        const won = await Promise.all([a.records.take("ana", batch), b.records.take("bob", batch.toReversed())])
        expect(won.flatMap((taken) => [...taken!.keys()]).toSorted()).toEqual(keys.toSorted())
        await Promise.all([
          a.records.save(
            "ana",
            keys.map((key) => freed(key, "ana")),
          ),
          b.records.save(
            "bob",
            keys.toReversed().map((key) => freed(key, "bob")),
          ),
          a.records.take(id, batch.toReversed()).then(() => a.renew(id, 0)),
        ])
        await a.reap()
        expect(await a.records.take("ana", batch)).toEqual(
          new Map(keys.map((key) => [key, won[0]!.has(key) ? "ana" : "bob"])),
        )
      }
    },
  )

  test("keeps records that are larger than a MongoDB document", async () => {
    const { a, b } = await start()
    const large = "\ufeff" + "€".repeat(6_000_000)
    const holds = async (text: string) => (await a.records.take("ana", [blank("k")]))!.get("k") === text
    await a.records.take("ana", [blank("k", large)])
    await b.records.save("bob", [freed("k", `${large}bob's`)])
    expect(await holds(large)).toBe(true)
    for (const text of [`${large}!`, "small", large]) {
      await a.records.save("ana", [freed("k", text)])
      expect(await holds(text)).toBe(true)
    }
  })

  test("prunes only records that have no owner and last changed before the time", async () => {
    const { a, b, removeAna } = await start()
    const keys = ["orphaned", "released", "owned", "changed"]
    await a.records.take("ana", [blank("orphaned", "old")])
    await b.records.take(
      "bob",
      keys.map((key) => blank(key, "old")),
    )
    await sleep(5)
    const time = Date.now()
    await sleep(5)
    await b.records.save("bob", [freed("released"), freed("changed", "new")])
    await removeAna()
    const counts = [await b.records.prune(0, 9)]
    for (const limit of [0, 1, 9, 9]) counts.push(await b.records.prune(time, limit))
    expect(counts).toEqual([0, 0, 1, 1, 0])
    expect(
      await b.records.take(
        "bob",
        keys.map((key) => blank(key)),
      ),
    ).toEqual(texts({ orphaned: "blank", released: "blank", owned: "old", changed: "new" }))
  })

  test("has transactions only on PostgreSQL", async () => {
    expect("transact" in (await start()).a.records).toBe(name === "postgres")
  })
})

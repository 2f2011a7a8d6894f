import { subscribe, unsubscribe } from "node:diagnostics_channel"
import { once } from "node:events"
import { type AddressInfo, connect, createServer, type Socket } from "node:net"
import { Context, Effect, Layer, Logger } from "effect"
import { Pool } from "pg"
import { action, event, InvalidInput, tx } from "txgen"
import { cluster, type ClusterOptions } from "txgen/cluster"
import { Closed, createEngine, memoryStore, StoreRefused } from "txgen/engine"
import { postgres } from "txgen/postgres"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { z } from "zod"
import { askPostgres, freshPostgres, servers, uniqueName } from "../support/stores.js"

class Refused extends Error {
  readonly _tag = "Refused"
}

const go = event<{ by: string }>("go")
const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 40_000, interval: 25 })
const range = (count: number) => Array.from({ length: count }, (_, n) => n)

/** Each engine has flows of its own, which tell where they ran. */
function flowsAt(name: string, calls: string[], gate: { open: Promise<unknown> }) {
  const work = action("work", {
    run: async ({ fails }: { fails?: boolean }, { runId }) => {
      calls.push(`${name} ${runId}`)
      if (fails) throw new Refused("no")
      return { at: name }
    },
    errors: [Refused],
  })
  const account = z.object({ account: z.string().toLowerCase() })
  return {
    plain: tx<{ fails?: boolean; text?: string }>("plain").step(work),
    keyed: tx("keyed", { input: account, exclusive: ({ account }) => account }).step(work),
    waits: tx("waits")
      .step("first", async () => ({ first: name }))
      .wait(go)
      .step(work),
    held: tx("held")
      .step("first", () => gate.open.then(() => ({ first: name })))
      .step(work),
  }
}

async function setUp() {
  const { url, schema, drop } = await freshPostgres()
  onTestFinished(drop)
  const calls: string[] = []
  const gate = { open: Promise.resolve() as Promise<unknown> }

  async function add(name: string, options?: ClusterOptions, extra: never[] = []) {
    const flows = flowsAt(name, calls, gate)
    const placement = cluster(options)
    const engine = await createEngine({ flows: [...Object.values(flows), ...extra], store: postgres(url), placement })
    onTestFinished(() => engine.close())
    return { engine, ...flows }
  }

  /** Waits until so many runners hold equal shares. */
  const settled = (runners: number) =>
    eventually(async () => {
      const shares = `SELECT count(*)::int AS held FROM ${schema}.txgen_cluster_locks GROUP BY address`
      expect(await askPostgres(url, shares)).toEqual(range(runners).map(() => ({ held: 300 / runners })))
    })

  return { url, schema, calls, gate, add, settled }
}

const tally = (names: string[]) =>
  Object.fromEntries([...new Set(names)].map((name) => [name, names.filter((each) => each === name).length]))

describe("cluster()", () => {
  test.for([
    [{ hosts: "a" }, 'has no "hosts"'],
    [{ host: "http://a" }, "no scheme or port"],
    [{ host: "a'; --" }, "a host name or an IP address"],
    [{ host: "a:4000" }, "Give that as `port`"],
    [{ host: "0.0.0.0" }, 'Give "0.0.0.0" as `listen`'],
    [{ host: "::" }, 'Give "::" as `listen`'],
    [{ port: 70_000 }, "at most 65535"],
    [{ port: "80" }, "a whole number"],
    [{ weight: 0 }, "a whole number from 1"],
    [{ clientOnly: "false" }, "true or false"],
  ] as const)("refuses %j", ([options, cause]) => {
    expect(() => cluster(options as never)).toThrow(cause)
  })

  test("is refused on a store that is not PostgreSQL", async () => {
    const opening = createEngine({ flows: [tx("empty")], store: memoryStore(), placement: cluster() })
    await expect(opening).rejects.toThrow(
      new StoreRefused("A cluster needs a PostgreSQL store, such as postgres(url)."),
    )
  })

  test("is refused for a runner with no flows, or if it is not called", async () => {
    await expect(createEngine({ store: memoryStore(), placement: cluster() })).rejects.toThrow("a runner needs `flows`")
    await expect(createEngine({ store: memoryStore(), placement: cluster as never })).rejects.toThrow(
      "such as cluster()",
    )
  })
})

describe.runIf(servers.postgres)("a cluster", { timeout: 120_000 }, () => {
  test("spreads the runs of one runner evenly, and keeps each key on one", async () => {
    const { add, settled, calls } = await setUp()
    const [a, b] = await Promise.all([add("a"), add("b"), add("c")])
    await settled(3)
    const contexts = await Promise.all(range(450).map((n) => a.engine.run(a.plain, {}, { id: `run-${n}` })))
    const shares = tally(contexts.map(({ at }) => at))
    for (const name of ["a", "b", "c"]) expect(shares[name]).toBeGreaterThan(110)
    expect(calls).toHaveLength(450)

    const homes = new Set<string>()
    for (const n of range(12)) {
      const places = await Promise.all([
        a.engine.run(a.keyed, { account: `account-${n}` }),
        b.engine.run(b.keyed, { account: `ACCOUNT-${n}` }),
        b.engine.run(b.keyed, { account: `Account-${n}` }),
      ])
      expect(new Set(places.map(({ at }) => at)).size).toBe(1)
      homes.add(places[0].at)
    }
    expect(homes.size).toBeGreaterThan(1)
  })

  test("lets a client start, signal, cancel and await runs, and execute none", async () => {
    const { add, settled, calls } = await setUp()
    await add("runner")
    const { engine, plain, waits, keyed } = await add("client", { clientOnly: true })
    await settled(1)

    const text = '\u{1F600}\0\ud800"'.repeat(100_000)
    expect(await engine.run(plain, { text }, { id: "once" })).toEqual({ text, at: "runner" })
    expect(await engine.run(plain, { text }, { id: "once" })).toEqual({ text, at: "runner" })
    await expect(engine.start(plain, {}, { id: "once" })).rejects.toThrow("has another input")
    expect(await engine.safeRun(plain, { fails: true })).toMatchObject({ error: expect.any(Refused) })
    expect(await engine.safeRun(keyed, {} as never)).toMatchObject({ error: expect.any(InvalidInput) })

    const approved = await engine.start(waits)
    expect(await approved.untilPaused()).toMatchObject({ status: "waiting", context: { first: "runner" } })
    await approved.send(go, { by: "client" })
    expect(await approved.outcome).toMatchObject({ status: "committed", context: { at: "runner" } })

    const cancelled = await engine.start(waits)
    expect(await cancelled.cancel()).toBe(true)
    expect((await cancelled.outcome).status).toBe("rolledBack")

    const aborted = await engine.safeRun(plain, {}, { id: "aborted", signal: AbortSignal.abort() })
    expect(aborted.status).toBe("rolledBack")
    expect(calls.filter((call) => call.startsWith("client") || call.endsWith("aborted"))).toEqual([])
  })

  test("routes a start, a send, a cancellation and an outcome to the runner", async () => {
    const { url, settled } = await setUp()
    const flows = flowsAt("runner", [], { open: Promise.resolve() })
    const store = postgres(url)
    const asked: string[] = []
    const real = cluster()
    const runner = await createEngine({
      flows: [flows.waits],
      store,
      placement: {
        clientOnly: false,
        open: (site) =>
          real.open({ ...site, answer: (request) => (asked.push(JSON.parse(request).type), site.answer(request)) }),
      },
    })
    onTestFinished(() => runner.close())
    const client = await createEngine({ flows: [flows.waits], store, placement: cluster({ clientOnly: true }) })
    onTestFinished(() => client.close())
    await settled(1)
    for (const act of [(id: string) => client.send(id, go, { by: "client" }), (id: string) => client.cancel(id)]) {
      asked.length = 0
      const { id, outcome } = await client.start(flows.waits)
      await act(id)
      await outcome
      await eventually(() => expect(new Set(asked)).toEqual(new Set(["start", "outcome", "mail"])))
    }
  })

  test("looks up where a run lives once, however often it tells of its mail", async () => {
    const { url, add, settled, gate } = await setUp()
    const { engine, held } = await add("runner")
    await settled(1)
    let open!: () => void
    gate.open = new Promise<void>((resolve) => (open = resolve))
    onTestFinished(open)
    const { id } = await engine.start(held)
    const [store, real] = [postgres(url), cluster({ clientOnly: true })]
    const connection = await store.open({ create: false })
    const list = vi.spyOn(connection, "list")
    const ask = vi.fn(async () => undefined)
    const client = await createEngine({
      store: { lanes: store.lanes, open: async () => connection },
      placement: { clientOnly: true, open: async (site) => ({ ...(await real.open(site)), ask }) },
    })
    onTestFinished(() => client.close())
    await client.send(id, go, { by: "first" })
    await eventually(() => expect(ask).toHaveBeenCalled())
    list.mockClear()
    ask.mockClear()
    await client.cancel(id)
    expect(ask).toHaveBeenCalled()
    expect(list).not.toHaveBeenCalled()
  })

  test("keeps what a client starts while no runner is there, and keys in their order", async () => {
    const { add, calls } = await setUp()
    const { engine, plain, keyed } = await add("client", { clientOnly: true })
    const early = await engine.start(plain, {}, { id: "early" })
    expect(await engine.list()).toMatchObject([{ id: "early", status: "running" }])
    const inOrder = (async () => {
      const runs = []
      for (const n of range(5)) runs.push(await engine.start(keyed, { account: "one" }, { id: `keyed-${n}` }))
      await Promise.all(runs.map(({ outcome }) => outcome))
    })()
    expect(calls).toEqual([])
    await add("runner")
    expect(await early.outcome).toMatchObject({ context: { at: "runner" } })
    await inOrder
    expect(calls.filter((call) => call.includes("keyed"))).toEqual(range(5).map((n) => `runner keyed-${n}`))
  })

  test("keeps the order of starts that are made together, when the first must be sent again", async () => {
    const { url, settled } = await setUp()
    const order: number[] = []
    const flow = tx<{ n: number; keys: string[] }>("ordered", { exclusive: ({ keys }) => keys }).step(
      "note",
      ({ n }) => void order.push(n),
    )
    const real = cluster()
    let asked = 0
    const runner = await createEngine({
      flows: [flow],
      store: postgres(url),
      placement: {
        clientOnly: false,
        open: (site) => real.open({ ...site, answer: async (request) => (asked++ === 0 ? "" : site.answer(request)) }),
      },
    })
    onTestFinished(() => runner.close())
    const client = await createEngine({ flows: [flow], store: postgres(url), placement: cluster({ clientOnly: true }) })
    onTestFinished(() => client.close())
    await settled(1)
    await Promise.all(range(10).map((n) => client.run(flow, { n, keys: [`own-${n}`, "shared"] })))
    expect(order).toEqual(range(10))
  })

  // The relay stands at the runner's `host`, and only Linux has a second loopback address for it.
  test.runIf(process.platform === "linux")("closes while a peer reads nothing of what it has to send", async () => {
    const { url, settled } = await setUp()
    const relayed: Socket[] = []
    const relay = createServer((from) => {
      const to = connect(port, "127.0.0.1")
      for (const socket of [from, to]) relayed.push(socket.on("error", () => {}))
      from.pipe(to).pipe(from)
    }).listen(0, "127.0.0.2")
    await once(relay, "listening")
    const { port } = relay.address() as AddressInfo
    const dialled: Socket[] = []
    const note = (message: unknown) => void dialled.push((message as { socket: Socket }).socket)
    subscribe("net.client.socket", note)
    onTestFinished(() => {
      unsubscribe("net.client.socket", note)
      relay.close()
      for (const socket of relayed) socket.destroy()
    })

    const text = "x".repeat(900_000)
    let open!: () => void
    const gate = new Promise<void>((resolve) => (open = resolve))
    const flow = tx<{ text?: string }>("large").step("answer", () => gate.then(() => ({ text })))
    const real = cluster({ host: "127.0.0.2", listen: "127.0.0.1", port })
    const asked: string[] = []
    const runner = await createEngine({
      flows: [flow],
      store: postgres(url),
      lease: "30 seconds",
      placement: {
        clientOnly: false,
        open: (site) =>
          real.open({ ...site, answer: (request) => (asked.push(JSON.parse(request).type), site.answer(request)) }),
      },
    })
    const client = await createEngine({ flows: [flow], store: postgres(url), placement: cluster({ clientOnly: true }) })
    await settled(1)
    const outcomes = range(20).map(() => client.run(flow, {}))
    await eventually(() => expect(tally(asked)).toMatchObject({ outcome: 20 }))
    const toRunner = dialled.filter(({ remoteAddress }) => remoteAddress === "127.0.0.2")
    for (const socket of relayed) socket.unpipe().pause()
    open()
    await Promise.all([...outcomes, ...range(20).map(() => client.start(flow, { text }))])

    await Promise.all([runner.close(), client.close()])
    expect(toRunner.map(({ destroyed }) => destroyed)).toEqual([true])
  })

  test("gives no warning when its last runner closes", async () => {
    const { url, settled } = await setUp()
    const warnings: unknown[] = []
    const layer = Logger.layer([Logger.make(({ message }) => warnings.push(message))])
    const engine = await createEngine({ flows: [tx("empty")], store: postgres(url), layer, placement: cluster() })
    await settled(1)
    warnings.length = 0
    await engine.close()
    expect(warnings).toEqual([])
  })

  test("ends a start that waits for a runner when its client closes", async () => {
    const { engine, keyed } = await (await setUp()).add("client", { clientOnly: true })
    const starting = engine.start(keyed, { account: "one" }).catch((error: unknown) => error)
    await engine.close()
    expect(await starting).toBeInstanceOf(Closed)
  })

  test("rolls back a start that waits for a runner when its signal aborts", async () => {
    const { engine, keyed } = await (await setUp()).add("client", { clientOnly: true })
    const outcome = await engine.safeRun(keyed, { account: "one" }, { signal: AbortSignal.timeout(20) })
    expect(outcome).toMatchObject({ status: "rolledBack", error: { _tag: "Cancelled" } })
  })

  test("moves runs to a runner that joins, between their steps, and back when it leaves", async () => {
    const { url, schema, add, settled, gate, calls } = await setUp()
    const a = await add("a")
    await settled(1)
    let open!: () => void
    gate.open = new Promise<void>((resolve) => (open = resolve))
    const held = await Promise.all(range(40).map((n) => a.engine.start(a.held, {}, { id: `held-${n}` })))
    const waiting = await Promise.all(range(40).map((n) => a.engine.start(a.waits, {}, { id: `waits-${n}` })))
    const b = await add("b")
    await settled(2)
    // It leaves memory in a tick, by which the first runner has seen its loss.
    const probe = await a.engine.start(a.waits, {}, { id: "probe" })
    const owner = `SELECT owner FROM ${schema}.txgen_runs WHERE id = 'probe' AND status = 'waiting'`
    await eventually(async () => expect(await askPostgres(url, owner)).toEqual([{ owner: null }]))
    open()
    const places = async (runs: typeof held | typeof waiting) =>
      tally(
        (await Promise.all(runs.map(async ({ outcome }) => outcome))).map((outcome) => {
          return outcome.status === "committed" ? `${outcome.context.first} ${outcome.context.at}` : outcome.status
        }),
      )
    expect(Object.keys(await places(held)).toSorted()).toEqual(["a a", "a b"])
    expect(calls.filter((call) => call.includes("held"))).toHaveLength(40)

    await b.engine.close()
    await Promise.all([...waiting, probe].map((run) => run.send(go, { by: "a" })))
    expect(await places(waiting)).toEqual({ "a a": 40 })
  })

  test("runs a flow that only some runners have", async () => {
    const { add, settled } = await setUp()
    const rare = tx("rare")
      .sleep(1)
      .step("work", async () => ({ isDone: true }))
    const [, b, client] = await Promise.all([
      add("a"),
      add("b", {}, [rare as never]),
      add("client", { clientOnly: true }, [rare as never]),
    ])
    await settled(2)
    const runs = [b, client].flatMap(({ engine }) => range(10).map(() => engine.run(rare)))
    expect(await Promise.all(runs)).toEqual(range(20).map(() => ({ isDone: true })))
  })

  test("takes over the runs of an engine that had no placement", async () => {
    const { url, add } = await setUp()
    const { waits } = flowsAt("alone", [], { open: Promise.resolve() })
    const alone = await createEngine({ flows: [waits], store: postgres(url) })
    await (await alone.start(waits, {}, { id: "old" })).untilPaused()
    await alone.close()
    const { engine } = await add("runner")
    await engine.send("old", go, { by: "runner" })
    expect(await (await engine.get("old"))!.outcome).toMatchObject({ context: { first: "alone", at: "runner" } })
  })

  test("listens on loopback alone, and outlives garbage on its port", async () => {
    const { url, schema, add, settled } = await setUp()
    await add("runner")
    const { engine, plain } = await add("client", { clientOnly: true })
    await settled(1)
    const [{ address }] = await askPostgres(url, `SELECT address FROM ${schema}.txgen_cluster_runners`)
    const [host, port] = address.split(":")
    expect(host).toBe("127.0.0.1")
    // Taking the port on another address fails if the runner listens on all of them.
    if (process.platform === "linux") {
      const beside = createServer().listen(Number(port), "127.0.0.2")
      await once(beside, "listening")
      beside.close()
    }
    const socket = connect(Number(port), host).on("error", () => {})
    await once(socket.resume().end("POST / HTTP/1.1\r\n\r\n".repeat(50)), "close")
    expect(await engine.run(plain)).toEqual({ at: "runner" })
  })

  test("keeps two stores of one database apart, on a pool and in a schema with any name", async () => {
    const pool = new Pool({ connectionString: servers.postgres })
    onTestFinished(() => pool.end())
    const runs = [`A.b "c", ${uniqueName()}`, uniqueName()].map(async (schema) => {
      onTestFinished(async () => {
        await pool.query(`DROP SCHEMA "${schema.replaceAll('"', '""')}" CASCADE`)
      })
      const { plain } = flowsAt(schema, [], { open: Promise.resolve() })
      const engine = await createEngine({ flows: [plain], store: postgres(pool, { schema }), placement: cluster() })
      const contexts = await Promise.all(range(20).map(() => engine.run(plain)))
      await engine.close()
      expect(tally(contexts.map(({ at }) => at))).toEqual({ [schema]: 20 })
    })
    await Promise.all(runs)
  })

  test("says so if its port is taken", async () => {
    const { add } = await setUp()
    const server = createServer().listen(0, "127.0.0.1")
    await once(server, "listening")
    const { port } = server.address() as AddressInfo
    onTestFinished(() => void server.close())
    await expect(add("runner", { port })).rejects.toThrow(/could not join the cluster: .*EADDRINUSE/)
  })

  test("asks a runner for the services of its flows, and a client for none", async () => {
    const { url } = await setUp()
    class Bank extends Context.Service<Bank, { readonly name: string }>()("Bank") {}
    const flow = tx("banking").step("ask", () => Effect.map(Bank, ({ name }) => ({ name })))
    const store = postgres(url)
    const layer = Layer.succeed(Bank, { name: "first" })
    // @ts-expect-error
    const _withoutLayer = () => createEngine({ flows: [flow], store, placement: cluster() })
    const runner = await createEngine({ flows: [flow], store, layer, placement: cluster() })
    onTestFinished(() => runner.close())
    const client = await createEngine({ flows: [flow], store, placement: cluster({ clientOnly: true }) })
    onTestFinished(() => client.close())
    expect(await client.run(flow)).toEqual({ name: "first" })
  })
})

import { once } from "node:events"
import { request } from "node:http"
import { createServer } from "node:net"
import { Redacted } from "effect"
import { action, event, InDoubt, tx } from "txgen"
import { createEngine, memoryStore, type Store } from "txgen/engine"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { Link } from "../../src/engine/link.js"
import { createDashboard } from "../../src/ui/handler.js"
import type { Detail, Listing, Shape } from "../../src/ui/types.js"
import { freshSqlite, storeKinds } from "../support/stores.js"
import { openShop, SECRET, startUi } from "./support.js"

const pass = () => {}
const never = () => new Promise<void>(pass)
const refuse = () => Promise.reject(new Error("no"))
const doubt = () => Promise.reject(new InDoubt("no answer"))

async function dashboardOf(store: Store) {
  const link = new Link(await store.open({ create: false }), pass)
  onTestFinished(() => link.close())
  const handler = createDashboard(link, { guard: {}, storeName: "test", isOutage: () => false, onError: console.error })
  const ask = (route: string, params = {}, body?: unknown) =>
    handler(
      new Request(
        `http://localhost/api/${route}?${new URLSearchParams(params).toString()}`,
        body === undefined
          ? {}
          : { method: "POST", body: JSON.stringify(body), headers: { "content-type": "application/json" } },
      ),
    )
  return {
    ask,
    list: async (params = {}) => (await (await ask("runs", params)).json()) as Listing,
    detail: async (run: string, params = {}) => (await (await ask("run", { run, ...params })).json()) as Detail,
  }
}

async function shopAt(fresh: () => Promise<any> = freshSqlite) {
  const { store, url, drop } = await fresh()
  onTestFinished(drop)
  const shop = await openShop(store)
  onTestFinished(() => shop.engine.close())
  return { ...shop, store, url }
}

test.each(storeKinds)(
  "the list on $name has stuck runs first, then retries, and pages through all",
  async ({ fresh }) => {
    const shop = await shopAt(fresh)
    const { list } = await dashboardOf(shop.store)
    await shop.stuck("order-stuck")
    await shop.engine.start(shop.flows.payout, {}, { id: "payout" })
    await shop.order("order")
    await Promise.all(Array.from({ length: 55 }, (_, n) => shop.order(`order-${n}`)))
    await vi.waitFor(async () => expect((await list()).counts).toMatchObject({ stuck: 1, retrying: 1 }), 30_000)
    const idsOf = async (params = {}) => (await list(params)).rows.map(({ id }) => id)

    const first = await list()
    const all = [...(await idsOf()), ...(await idsOf({ after: first.next }))]
    expect(all.slice(0, 2)).toEqual(["order-stuck", "payout"])
    expect(first.rows[1]).toMatchObject({ title: "payout", notes: [expect.stringMatching(/^attempt \d+ of /)] })
    expect([first.rows.length, all.length, new Set(all).size]).toEqual([50, 58, 58])
    expect(await idsOf({ flow: "payout" })).toEqual(["payout"])
    expect(await idsOf({ status: "stuck", search: "order" })).toEqual(["order-stuck"])
    expect((await idsOf({ search: "order" })).slice(0, 2)).toEqual(["order", "order-stuck"])
    expect((await idsOf({ search: "order-5" })).toSorted()).toEqual(
      ["", "0", "1", "2", "3", "4"].map((n) => `order-5${n}`),
    )
    for (const search of ["%", "\0", "x".repeat(300)]) expect(await idsOf({ search })).toEqual([])
  },
)

describe("the diagram", () => {
  const go = event("go")
  const drawn = (shapes: readonly Shape[]): string[] =>
    shapes.flatMap((shape) =>
      shape.type === "block"
        ? shape.lanes.flatMap((lane) => drawn(lane.shapes))
        : `${shape.type === "gap" ? shape.count : shape.id} ${shape.state}`,
    )
  const flow = () => tx("flow", { grace: 1 }) as any
  const steps = (start: any, prefix: string) =>
    Array.from({ length: 100 }).reduce((t: any, _, n) => t.step(`${prefix}${n}`, pass), start) as any
  let release = pass
  const held = () => new Promise<void>((resolve) => (release = resolve))

  test.each([
    ["a call in flight", flow().step("a", held).step("b", pass), ["a running", "b idle"]],
    ["an undo in flight", flow().step("a", pass, held).step("b", refuse), ["a undoing", "b failed"]],
    ["the first of two waits", flow().wait(go).step("a", pass).wait(go), ["go waiting", "a idle", "go#2 idle"]],
    ["a wait with a limit", flow().wait(go, { timeout: "1 day" }), ["go waiting"]],
    ["a wait that ran out", flow().step("a", pass, pass).wait(go, { timeout: 1 }), ["a undone", "go timedOut"]],
    ["sleeps", flow().sleep(1).sleep("1 day"), ["sleep done", "sleep#2 waiting"]],
    ["a call with no answer", flow().step("a", never, { undo: pass, timeout: 1 }), ["a inDoubt"]],
    ["an endless retry", flow().pivot("a", pass).step("b", refuse), ["a done", "b retrying"]],
    ["a pause between attempts", flow().step("a", refuse, { retry: { attempts: 2, delay: "1 day" } }), ["a retrying"]],
    [
      "a doubt that a later failure does not end",
      flow()
        .step("a", pass, held)
        .step("b", (_: unknown, { attempt }: any) => (attempt === 1 ? doubt() : refuse()), {
          retry: { attempts: 2, delay: 0 },
        }),
      ["a undoing", "b inDoubt"],
    ],
    [
      "a wait beside a call",
      flow().concurrent(
        (t: any) => t.wait(go, { timeout: "1 day" }),
        (t: any) => t.step("a", held),
      ),
      ["concurrent/go waiting", "concurrent/a running"],
    ],
    [
      "a sleep that its block's time limit cut short",
      flow().concurrent(
        (t: any) =>
          t.recover(
            (t: any) => t.timeout((t: any) => t.sleep("1 day"), 1),
            [() => true],
            (t: any) => t.step("a", held),
          ),
        (t: any) => t.sleep("1 day"),
      ),
      ["concurrent/recover/sleep stopped", "concurrent/recover/a running", "concurrent/sleep waiting"],
    ],
    [
      "a sleep that another branch cut short",
      flow().recover(
        (t: any) =>
          t.concurrent(
            (t: any) => t.sleep("1 day"),
            (t: any) => t.step("a", refuse),
          ),
        [() => true],
        (t: any) => t.step("b", held),
      ),
      ["recover/concurrent/sleep stopped", "recover/concurrent/a failed", "recover/b running"],
    ],
    ["a failure on purpose", flow().fail(new Error("no")), ["fail failed"]],
    [
      "a recovery",
      flow().recover(
        (t: any) => t.step("a", refuse),
        [() => true],
        (t: any) => t.step("b", pass),
      ),
      ["recover/a failed", "recover/b done"],
    ],
    [
      "a generator's steps",
      flow().gen(function* (_: unknown, { step }: any) {
        yield* step(action("a", { run: pass }))
        yield* step(action("b", { run: refuse }))
      }),
      ["gen/a done", "gen/b failed"],
    ],
    [
      "where a long chain stands",
      steps(steps(flow(), "a").wait(go), "b"),
      [
        ...["a0", "a1", "a2", 94, "a97", "a98", "a99"].map((id) => `${id} done`),
        "go waiting",
        ...["b0", "b1", "b2", 94, "b97", "b98", "b99"].map((id) => `${id} idle`),
      ],
    ],
  ])("shows %s", async (_, flow, expected) => {
    const { detail } = await started(flow)
    await vi.waitFor(async () => expect(drawn((await detail("run")).diagram)).toEqual(expected), 10_000)
  })

  test.each([
    ["a pivot in doubt", flow().pivot("a", doubt), ["a done"], "inDoubt"],
    [
      "a step after the pivot",
      flow()
        .pivot("p", pass)
        .step("a", refuse, { retry: { attempts: 1 } }),
      ["p done", "a done"],
      "failed",
    ],
  ])("shows %s as done once it is resolved so, and its attempt as it was", async (_, start, expected, attempt) => {
    const { engine, run, detail } = await started(start.wait(go))
    await run.untilPaused()
    await engine.resolve("run", "a", { as: "done" })
    await vi.waitFor(
      async () => expect(drawn((await detail("run")).diagram)).toEqual([...expected, "go waiting"]),
      10_000,
    )
    expect((await detail("run", { step: "a" })).timeline.lines[0]!.state).toBe(attempt)
  })

  test("keeps a run among the retries when another branch has a result", async () => {
    const { detail } = await started(
      flow()
        .pivot("p", pass)
        .concurrent(
          (t: any) => t.step("a", refuse, { retry: { attempts: 2, delay: "1 day" } }),
          (t: any) => t.step("b", held),
        ),
    )
    const seen = async () => {
      const { status, diagram } = await detail("run")
      return [status, ...drawn(diagram).slice(1)]
    }
    await vi.waitFor(
      async () => expect(await seen()).toEqual(["retrying", "concurrent/a retrying", "concurrent/b running"]),
      10_000,
    )
    release()
    await vi.waitFor(
      async () => expect(await seen()).toEqual(["retrying", "concurrent/a retrying", "concurrent/b done"]),
      10_000,
    )
  })

  test("does not take a wait in a loop for the one after it", async () => {
    const { engine, detail } = await started(
      flow()
        .loop(2, (t: any) => t.wait(go).step("a", pass))
        .wait(go),
    )
    await engine.send("run", go)
    await vi.waitFor(async () => {
      const { status, diagram } = await detail("run")
      expect([status, ...drawn(diagram)]).toEqual(["waiting", "loop/go done", "loop/a done", "go idle"])
    }, 10_000)
  })

  async function started(flow: any) {
    const store = memoryStore()
    const engine: any = await createEngine({ flows: [flow], store } as any)
    onTestFinished(() => (release(), engine.close()))
    return { engine, run: await engine.start(flow, {}, { id: "run" }), ...(await dashboardOf(store)) }
  }
})

test("an error shows no password and no Redacted value, in any of its parts", async () => {
  const address = `postgres://app:${SECRET}@db/shop`
  const fail = () => {
    const cause = Object.assign(new Error(address), { tried: new Map([[address, Redacted.make(SECRET)]]) })
    throw Object.assign(new Error(`cannot reach ${address}`, { cause }), { url: new URL(address) })
  }
  const flow = tx("flow")
    .step("a", () => ({ url: new URL(address) }), { undo: () => Promise.reject(address), undoRetry: { attempts: 1 } })
    .step("b", fail)
  const store = memoryStore()
  const engine = await createEngine({ flows: [flow], store })
  onTestFinished(() => engine.close())
  await engine.safeRun(flow, {}, { id: "run" })
  const { ask } = await dashboardOf(store)
  for (const route of ["runs", "run", "export"]) {
    const text = await (await ask(route, { run: "run" })).text()
    expect(text).toContain("cannot reach postgres://app:***@db/shop")
    expect(text).not.toContain(SECRET)
  }
})

test("a run comes with its attempts and values, no secret, and only when it has changed", async () => {
  const shop = await shopAt()
  const { ask, detail } = await dashboardOf(shop.store)
  await shop.stuck("..")
  const { timeline, input } = await detail("..", { step: "loop/reserveStock" })
  expect(timeline.lines.map(({ step, state, attempt }) => `${step![5]} ${state} ${attempt}`)).toEqual([
    "0 done 1",
    "1 done 1",
    "1 undone 1",
    "0 undoFailed 1",
    "0 undoFailed 2",
  ])
  expect(JSON.parse(timeline.lines[0]!.value!.text)).toEqual({ holdId: "hold-kettle", code: "<redacted>" })
  expect(JSON.parse(input!.text)).toEqual({ skus: ["kettle", "tea"], cents: 9000, card: "<redacted>" })

  await shop.waiting("w")
  await shop.engine.close()
  const seen = (await detail("w")).stamp
  expect((await ask("run", { run: "w", seen })).status).toBe(204)
  const sent = await ask("send", { run: "w" }, { event: "approved", payload: { by: "ana", pin: SECRET } })
  expect(await sent.json()).toEqual({ result: "queued" })
  expect(await detail("w", { seen })).toMatchObject({ orphaned: true, mail: [{ event: "approved" }] })
  for (const route of ["runs", "run", "export"]) {
    for (const run of ["..", "w"]) expect(await (await ask(route, { run })).text()).not.toContain(SECRET)
  }
})

test("a wrong request is refused with its cause", async () => {
  const shop = await shopAt()
  const { ask } = await dashboardOf(shop.store)
  await shop.order("done")
  const run = { run: "done" }
  for (const [status, cause, ...asked] of [
    [400, "`status` must be one of", "runs", { status: "late" }],
    [400, "not a place in the list", "runs", { after: "x" }],
    [400, "whole number", "run", { ...run, from: "-1" }],
    [404, "There is no run", "run", { run: "none" }],
    [404, "no such route", "cancel", run],
    [400, "JSON object", "cancel", run, null],
    [409, "too late", "cancel", run, {}],
    [422, "is not stuck", "retry", run, {}],
    [422, "`as`", "resolve", run, { step: "ship", as: "gone" }],
    [422, "needs a name", "send", run, {}],
    [413, "at most", "send", run, { event: "approved", payload: "x".repeat(2 ** 20) }],
  ] as const) {
    const response = await ask(...(asked as [string, object]))
    expect(await response.json()).toMatchObject({ status, detail: expect.stringContaining(cause) })
  }
})

describe("the command", () => {
  const statusOf = (url: string, headers = {}, method = "GET") =>
    new Promise((resolve, reject) =>
      request(url, { method, headers: { "content-type": "application/json", ...headers } }, (answer) =>
        resolve(answer.resume().statusCode),
      )
        .on("error", reject)
        .end(method === "POST" ? "{}" : undefined),
    )

  test("listens on loopback, refuses other names and origins, and ends at SIGTERM", async () => {
    const shop = await shopAt()
    await shop.waiting("w")
    const ui = startUi(["--port", "0"], { TXGEN_STORE: shop.url })
    onTestFinished(() => ui.stop().then(() => {}))
    const url = await ui.ready()
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/)
    expect((await fetch(url)).headers.get("content-security-policy")).toMatch(
      /^default-src 'none'; script-src 'sha256-.*frame-ancestors 'none'/,
    )
    for (const path of ["/", "/api/runs"]) expect(await statusOf(url + path, { host: "shop.example" })).toBe(403)
    const cancel = (headers: object) => statusOf(`${url}/api/cancel?run=w`, headers, "POST")
    expect(await cancel({ origin: "http://shop.example" })).toBe(403)
    expect(await cancel({ "sec-fetch-site": "same-site" })).toBe(403)
    expect(await cancel({ "content-type": "text/plain" })).toBe(415)
    expect(await shop.engine.list({ status: "waiting" })).toHaveLength(1)
    expect(await cancel({ origin: url })).toBe(200)
    expect((await ui.stop()).code).toBe(0)
  })

  test.each([
    [["--host", "0.0.0.0"], {}, "set TXGEN_UI_TOKEN"],
    [[], { TXGEN_UI_TOKEN: "" }, "TXGEN_UI_TOKEN must be"],
    [["--port", "65536"], {}, "--port must be"],
    [["--store", "mistyped.db"], {}, "mistyped.db"],
  ])("refuses %j with %j", async (args, env, cause) => {
    expect(await startUi(args, env).exit).toEqual({ code: 2, output: expect.stringContaining(cause) })
  })

  test("says that its port is in use", async () => {
    const { url } = await shopAt()
    const taken = createServer().listen(0, "127.0.0.1")
    onTestFinished(() => void taken.close())
    await once(taken, "listening")
    const { exit } = startUi(["--store", url, "--port", String((taken.address() as any).port)])
    expect(await exit).toEqual({ code: 1, output: expect.stringContaining("the port is in use") })
  })
})

import { expect, test, vi } from "vitest"
import { MAX_WATCHED } from "../../src/http/waits.js"
import { Watchers } from "../../src/engine/watchers.js"
import { approved, key, SECRET, setUp, WAIT } from "./support.js"

test("a start that waits gives the outcome, and no steps", async () => {
  const { post, call } = await setUp()
  const { status, body } = await post("/flows/double", { n: 2 }, { ...WAIT, ...key("a") })
  const times = { createdAt: expect.any(String), updatedAt: expect.any(String) }
  expect(status).toBe(200)
  expect(body).toEqual({ id: "a", flow: "double", status: "committed", context: { n: 2, twice: 4 }, ...times })
  expect((await call("GET", "/runs/a")).body).toEqual(body)
  expect(await call("HEAD", "/runs/a")).toMatchObject({ status: 200, text: "" })
})

test("an unfinished run is at its Location, and takes an event once for each key", async () => {
  const { post, call } = await setUp({ basePath: "/api/" })
  const started = await post("/api/flows/approval", undefined, key('"a/b ?%"'))
  const location = started.headers.get("location")!
  expect([started.status, started.body.id, location]).toEqual([202, "a/b ?%", "/api/runs/a%2Fb%20%3F%25"])
  await vi.waitFor(async () => expect((await call("GET", location)).body.waitingFor).toBe("approved"))
  const send = (by: unknown, id: string) => post(`${location}/events/approved`, { by }, { ...WAIT, ...key(id) })
  expect((await send(1, "1")).body).toMatchObject({ status: 422, issues: [{ path: ["by"] }] })
  expect((await post(`${location}/events/aproved`)).status).toBe(404)
  expect(await send("ana", "1")).toMatchObject({ status: 200, body: { context: { by: "ana" } } })
  expect(await send("bo", "1")).toMatchObject({ status: 200, body: { context: { by: "ana" } } })
  expect((await send("bo", "2")).status).toBe(409)
  expect((await post("/flows/approval")).status).toBe(404)
  expect((await post("/apiary/flows/approval")).status).toBe(404)
})

test("a key gives the same run, and only for the same flow and input", async () => {
  const { post, engine } = await setUp()
  const answers = await Promise.all([1, 1, 1].map((n) => post("/flows/double", { n }, { ...WAIT, ...key("a") })))
  expect(answers.map(({ body }) => body.context.twice)).toEqual([2, 2, 2])
  expect((await post("/flows/double", { n: 2 }, key("a"))).status).toBe(409)
  expect((await post("/flows/double", { n: "2" }, key("a"))).status).toBe(422)
  expect((await post("/flows/rich", { n: 1 }, key("a"))).status).toBe(409)
  expect(await engine.list()).toHaveLength(1)
})

test("a cancel rolls back, unless it is too late", async () => {
  const { post, engine } = await setUp()
  await post("/flows/approval", {}, key("a"))
  await post("/flows/paid", {}, key("b"))
  await (await engine.get("b"))!.untilPaused()
  const { body } = await post("/runs/a/cancel", undefined, WAIT)
  expect(body).toMatchObject({ status: "rolledBack", error: { name: "Cancelled" } })
  expect((await post("/runs/a/cancel")).status).toBe(409)
  expect((await post("/runs/b/cancel")).status).toBe(409)
})

const json = { "content-type": "application/json" }

test.each<[number, string, string, RequestInit?]>([
  [404, "POST", "/flows/nope"],
  [404, "POST", "/flows/double/more"],
  [404, "GET", "/"],
  [404, "GET", "/runs/nope"],
  [404, "GET", "/runs/%00"],
  [404, "POST", "/runs/nope/cancel"],
  [404, "POST", "/runs/nope/events/approved"],
  [405, "GET", "/flows/double"],
  [405, "GET", "/runs/a/cancel"],
  [405, "DELETE", "/runs/a"],
  [400, "GET", "/runs/%E0"],
  [400, "POST", "/flows/rich", { headers: key("") }],
  [400, "POST", "/flows/rich", { headers: key("..") }],
  [400, "POST", "/flows/rich", { headers: key("é") }],
  [400, "POST", "/flows/rich", { headers: key("x".repeat(257)) }],
  [400, "POST", "/flows/rich", { headers: json, body: `{"pin": ${SECRET}}` }],
  [400, "POST", "/flows/rich", { headers: json, body: new Uint8Array([34, 255, 34]) }],
  [415, "POST", "/flows/rich", { body: "{}" }],
  [415, "POST", "/flows/rich", { body: new URLSearchParams({ a: "1" }) }],
  [415, "POST", "/flows/rich", { headers: { "content-type": "application/json; charset=latin1" }, body: "{}" }],
  [415, "POST", "/flows/rich", { headers: { ...json, "content-encoding": "gzip" }, body: "{}" }],
  [413, "POST", "/flows/rich", { headers: json, body: " ".repeat(2 ** 20 + 1) }],
  [422, "POST", "/flows/double", { headers: json, body: '{"n":"1"}' }],
  [422, "POST", "/flows/double"],
  [422, "POST", "/flows/rich", { headers: json, body: "[]" }],
  [422, "POST", "/flows/rich", { headers: json, body: "null" }],
  [422, "POST", "/flows/rich", { headers: json, body: '{"__proto__":{"a":1}}' }],
  [422, "POST", "/flows/double", { headers: json, body: `{"n":1,"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}` }],
  [500, "POST", "/flows/badSchema"],
])("%i for %s %s (%#), and no run is left", async (status, method, path, init) => {
  const onError = vi.fn()
  const { call, engine } = await setUp({ onError })
  const answer = await call(method, path, init)
  expect(answer).toMatchObject({ status, body: { status, title: expect.any(String), detail: expect.any(String) } })
  expect(answer.headers.get("content-type")).toBe("application/problem+json")
  expect(answer.headers.has("allow")).toBe(status === 405)
  expect(answer.text).not.toContain(SECRET)
  expect(onError).toHaveBeenCalledTimes(status === 500 ? 1 : 0)
  expect(await engine.list()).toEqual([])
})

test("a body without end is read no further than the limit", async () => {
  const { call } = await setUp({ bodyLimit: 1000 })
  let chunks = 0
  const body = new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(100).fill(chunks++)) })
  expect((await call("POST", "/flows/rich", { headers: json, body, duplex: "half" })).status).toBe(413)
  expect(chunks).toBeLessThan(15)
})

test("values are plain JSON, with no secret, cause or stack", async () => {
  const { post } = await setUp()
  const [rich, declared, undeclared, sticky] = await Promise.all(
    ["rich", "declared", "undeclared", "sticky"].map(async (flow) => (await post(`/flows/${flow}`, {}, WAIT)).body),
  )
  expect(rich.context).toEqual({
    at: "1970-01-01T00:00:00.000Z",
    big: "7",
    tags: ["a"],
    pin: "<redacted>",
    $ref: { $date: "mine" },
  })
  expect([declared.status, declared.failedAt, declared.error]).toEqual([
    "rolledBack",
    "reserve",
    { name: "OutOfStock", message: "none left", sku: "a", source: "postgres://shop:***@db/shop" },
  ])
  expect([undeclared.error.name, sticky.status]).toEqual(["Unexpected", "stuck"])
  expect(JSON.stringify([undeclared, sticky])).not.toContain(SECRET)
})

test("`context` chooses what a caller sees", async () => {
  const { post } = await setUp({ context: ({ twice }, { flow }) => ({ [flow]: twice }) })
  expect((await post("/flows/double", { n: 2 }, WAIT)).body.context).toEqual({ double: 4 })
})

test("a wait ends at `maxWait`", async () => {
  const { post } = await setUp({ maxWait: 20 })
  expect((await post("/flows/approval", {}, { prefer: "respond-async, wait=99999999999" })).status).toBe(202)
})

test("clients that leave cancel nothing, and leave a bounded number of watchers", async () => {
  const { call, engine } = await setUp()
  const watch = vi.spyOn(Watchers.prototype, "watch")
  const ids = Array.from({ length: MAX_WATCHED + 5 }, (_, index) => `r${index}`)
  const clients = [...ids, ...ids].map((id) => {
    const client = new AbortController()
    const init = { headers: { prefer: "wait=60", ...key(id) }, signal: client.signal }
    return { client, answer: call("POST", "/flows/approval", init) }
  })
  await vi.waitFor(() => expect(watch).toHaveBeenCalledTimes(MAX_WATCHED), 20_000)
  for (const { client } of clients) client.abort()
  expect(new Set((await Promise.all(clients.map(({ answer }) => answer))).map(({ status }) => status))).toEqual(
    new Set([202]),
  )

  const late = call("POST", "/flows/approval", { headers: { ...WAIT, ...key("late") } })
  await vi.waitFor(
    async () => expect((await engine.list({ limit: 2000, status: "waiting" })).length).toBe(ids.length + 1),
    20_000,
  )
  await engine.send("late", approved, { by: "ana" })
  expect((await late).body.status).toBe("committed")
  expect(watch).toHaveBeenCalledTimes(MAX_WATCHED)
  watch.mockRestore()
})

test.each(["the engine closes", "the signal aborts"])(
  "when %s, a waiting start gets 202 and a new one 503",
  async (how) => {
    const stopping = new AbortController()
    const { post, engine } = await setUp({ signal: stopping.signal })
    const waiting = post("/flows/approval", {}, { prefer: "wait=60", ...key("a") })
    await vi.waitFor(async () => expect(await engine.list({ status: "waiting" })).toHaveLength(1))
    await (how === "the engine closes" ? engine.close() : stopping.abort())
    expect(await waiting).toMatchObject({ status: 202, body: { id: "a" } })
    expect((await post("/flows/approval")).status).toBe(503)
  },
)

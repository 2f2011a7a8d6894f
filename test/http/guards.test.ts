import { InvalidInput } from "txgen"
import { createHandler } from "txgen/http"
import { expect, test } from "vitest"
import { flows, key, SECRET, setUp } from "./support.js"

test("a token is asked for before anything is told", async () => {
  const { call } = await setUp({ token: SECRET })
  for (const authorization of ["", "Bearer", "Bearer hunter", `Bearer ${SECRET}2`, `Basic ${SECRET}`]) {
    const { status, headers } = await call("GET", "/runs/a", { headers: { authorization } })
    expect([status, headers.get("www-authenticate")]).toEqual([401, "Bearer"])
  }
  expect((await call("GET", "/runs/a", { headers: { authorization: `bearer ${SECRET}` } })).status).toBe(404)
})

test.each<Record<string, string>>([
  { origin: "https://other.example" },
  { origin: "http://localhost:3000" },
  { origin: "null" },
  { "sec-fetch-site": "cross-site" },
  { "sec-fetch-site": "same-site", origin: "http://localhost" },
])("a page with %o changes nothing", async (headers) => {
  const { call, post, engine } = await setUp({ origins: ["https://shop.example"] })
  await post("/flows/approval", {}, key("a"))
  for (const path of ["/flows/approval", "/runs/a/cancel", "/runs/a/events/approved"]) {
    for (const body of [null, '{"by":"x"}', new URLSearchParams({ by: "x" })]) {
      expect((await call("POST", path, { headers, body })).status).toBe(403)
    }
    expect((await call("OPTIONS", path, { headers })).status).toBe(403)
  }
  expect((await call("GET", "/runs/a", { headers })).headers.has("access-control-allow-origin")).toBe(false)
  expect((await (await engine.get("a"))!.untilPaused()).status).toBe("waiting")
  expect(await engine.list()).toHaveLength(1)
})

test("a page of the same origin may start a run, also behind a proxy", async () => {
  const { post } = await setUp()
  expect((await post("/flows/approval", {}, { origin: "http://localhost" })).status).toBe(202)
  const proxied = { origin: "https://shop.example", "sec-fetch-site": "same-origin" }
  expect((await post("/flows/approval", {}, proxied)).status).toBe(202)
})

test("an allowed origin gets a preflight without the token, and can read the answers", async () => {
  const { call, post } = await setUp({ origins: ["https://Shop.example/"], token: SECRET })
  const headers = { origin: "https://shop.example", "sec-fetch-site": "cross-site" }
  const answers = [
    await call("OPTIONS", "/flows/approval", { headers }),
    await post("/flows/approval", {}, headers),
    await post("/flows/approval", {}, { ...headers, authorization: `Bearer ${SECRET}` }),
  ]
  expect(answers.map(({ status }) => status)).toEqual([204, 401, 202])
  for (const answer of answers) expect(answer.headers.get("access-control-allow-origin")).toBe(headers.origin)
})

test("a flow that is not exposed, and its runs, do not exist", async () => {
  const { call, post, engine } = await setUp({ flows: [flows[0], "rich"] })
  await engine.start(flows[1], {}, { id: "a" })
  for (const path of ["/flows/approval", "/runs/a/cancel", "/runs/a/events/approved"]) {
    expect((await post(path, { by: "x" })).status).toBe(404)
  }
  expect((await call("GET", "/runs/a")).status).toBe(404)
  expect((await post("/flows/double", { n: 1 })).body.flow).toBe("double")
})

test.each<object>([
  { token: undefined },
  { token: "" },
  { token: `${SECRET} ` },
  { tokn: SECRET },
  { basePath: "api" },
  { origins: ["*"] },
  { origins: ["https://shop.example/app"] },
  { flows: ["nope"] },
  { bodyLimit: 0 },
  { maxWait: "soon" },
])("the options %o are refused", async (options) => {
  const { engine } = await setUp()
  expect(() => createHandler(engine, options)).toThrow(InvalidInput)
  expect(() => createHandler(engine, options)).not.toThrow(SECRET)
})

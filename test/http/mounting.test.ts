import { once } from "node:events"
import { request } from "node:http"
import type { AddressInfo } from "node:net"
import { serve } from "@hono/node-server"
import { Hono } from "hono"
import type { FetchHandler } from "txgen/http"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { approved, key, setUp, WAIT } from "./support.js"

describe.each([
  ["Node", (handler: FetchHandler) => handler],
  ["Hono", (handler: FetchHandler) => new Hono().all("/sagas/*", (c) => handler(c.req.raw)).fetch],
])("in %s", (_, mount) => {
  async function listen() {
    const { handler, engine } = await setUp({ basePath: "/sagas", bodyLimit: 1000 })
    const answered: number[] = []
    const noting: FetchHandler = (given) =>
      handler(given).then((response) => (answered.push(response.status), response))
    const server = serve({ fetch: mount(noting), port: 0, hostname: "127.0.0.1" })
    onTestFinished(() => void server.close())
    await once(server, "listening")
    return { engine, answered, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` }
  }

  test("a run is started, followed to its Location and cancelled", async () => {
    const { url } = await listen()
    const headers = { "content-type": "application/json", origin: url }
    const started = await fetch(`${url}/sagas/flows/approval`, { method: "POST", headers, body: "{}" })
    const run = url + started.headers.get("location")
    expect(
      (await fetch(`${run}/cancel`, { method: "POST", headers: { origin: "https://other.example" } })).status,
    ).toBe(403)
    await fetch(`${run}/cancel`, { method: "POST" })
    expect(await (await fetch(run, { headers: WAIT })).json()).toMatchObject({ status: "rolledBack" })
    expect((await fetch(run, { method: "HEAD" })).headers.get("content-type")).toBe("application/json")
  })

  test("a chunked body gets 413 before it ends", async () => {
    const { url } = await listen()
    const sending = request(`${url}/sagas/flows/rich`, {
      method: "POST",
      headers: { "content-type": "application/json" },
    })
    sending.write(" ".repeat(2000))
    expect((await once(sending, "response"))[0].statusCode).toBe(413)
    sending.destroy()
  })

  test("a client that hangs up ends its wait, and not its run", async () => {
    const { url, engine, answered } = await listen()
    const waiting = request(`${url}/sagas/flows/approval`, { method: "POST", headers: { ...WAIT, ...key("a") } })
    waiting.on("error", () => {}).end()
    await vi.waitFor(async () => expect(await engine.list({ status: "waiting" })).toHaveLength(1), 10_000)
    waiting.destroy()
    await vi.waitFor(() => expect(answered).toEqual([202]), 10_000)
    await engine.send("a", approved, { by: "ana" })
    expect((await (await engine.get("a"))!.outcome).status).toBe("committed")
  })
})

import { once } from "node:events"
import { existsSync } from "node:fs"
import { get } from "node:http"
import { join } from "node:path"
import { expect, test } from "vitest"
import { post, useCommand } from "./support.js"

const project = useCommand()

const FLOWS = `
import { Context, Effect, Layer } from "effect"
import { action, event, tx } from "txgen"

const Greeting = Context.Service("Greeting")
export const layer = Layer.succeed(Greeting, "Hello")
export const piece = tx().sleep(1)
export const a = tx("greet", { version: 10 }).step("write", () => Effect.map(Effect.service(Greeting), (text) => ({ text })))
export const b = tx("greet", { version: 9 }).step(piece)
export const approval = tx("approval").wait(event("approved"))
export const slow = tx("slow").step(
  action("work", { run: ({ millis }) => new Promise((done) => setTimeout(done, millis)) }),
)
export const onEvent = ({ type, runId }) => console.log("event", runId, type)
export const hooks = { onEnd: (run, outcome) => console.log("ended", run.id, outcome.status) }
setInterval(() => {}, 1000)
`
const WAIT = { prefer: "wait=60" }

const withFlows = (http = "{ port: 0 }") =>
  project({ "txgen.yaml": `store: txgen.db\nflows: flows.ts\nhttp: ${http}`, "flows.ts": FLOWS })

test.each([
  ["flows.ts", "module"],
  ["flows.ts", "commonjs"],
  ["flows.js", "module"],
  ["flows.mjs", "commonjs"],
])("%s in a package of type %s gives flows, hooks and services, from beside the file", async (name, type) => {
  const { cwd, serve } = project({
    "package.json": JSON.stringify({ type }),
    "conf/txgen.yaml": `store: data/txgen.db\nflows: ./${name}\nhttp: { port: 0 }`,
    [`conf/${name}`]: name.endsWith(".ts") ? `${FLOWS}\nenum Typed { Yes }` : FLOWS,
  })
  const server = serve(["conf/txgen.yaml"])
  const { body } = await post(`${await server.ready()}/flows/greet`, {}, { ...WAIT, "idempotency-key": "a" })
  expect(body).toMatchObject({ version: "10", status: "committed", context: { text: "Hello" } })
  await server.printed(/event a .*ended a committed/s)
  expect(existsSync(join(cwd, "conf/data/txgen.db"))).toBe(true)
})

const statusOf = async (url: string, headers: Record<string, string>) =>
  (await once(get(`${url}/runs/a`, { headers, agent: false }), "response"))[0].resume().statusCode

test("without a token it is on loopback, and answers only to loopback's names", async () => {
  const url = await withFlows().serve().ready()
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:[1-9]\d*$/)
  expect(await statusOf(url, { host: "localhost:80" })).toBe(404)
  expect(await statusOf(url, { host: "localhost.other.example" })).toBe(403)
})

test("a token from the environment is text, and is asked for", async () => {
  const TOKEN = '007,"}#${PATH}$&'
  const url = await withFlows("{ port: 0, token: ${TOKEN} }").serve(undefined, { TOKEN }).ready()
  expect(await statusOf(url, {})).toBe(401)
  expect(await statusOf(url, { host: "shop.example", authorization: `Bearer ${TOKEN}` })).toBe(404)
})

test("a port in use ends it before it makes a store", async () => {
  const { port } = new URL(await withFlows().serve().ready())
  const { cwd, serve } = withFlows(`{ port: ${port} }`)
  expect(await serve().exit).toEqual({ code: 1, output: expect.stringContaining("the port is in use") })
  expect(existsSync(join(cwd, "txgen.db"))).toBe(false)
})

test.each(["SIGTERM", "SIGINT"] as const)("%s drains, and the next process goes on", async (signal) => {
  const { serve } = withFlows()
  const first = serve()
  let url = await first.ready()
  await post(`${url}/flows/approval`, {}, { "idempotency-key": "a" })
  const waiting = post(`${url}/flows/slow`, { millis: 1500 }, { ...WAIT, "idempotency-key": "b" })
  await first.printed(/event b/)
  first.child.kill(signal)
  expect((await waiting).body.id).toBe("b")
  expect((await first.exit).code).toBe(0)

  const second = serve()
  url = await second.ready()
  expect((await post(`${url}/runs/a/events/approved`, {}, WAIT)).body.status).toBe("committed")
  expect(await (await fetch(`${url}/runs/b`, { headers: WAIT })).json()).toMatchObject({ status: "committed" })
  second.child.kill(signal)
  expect((await second.exit).output).not.toMatch(/event b start/)
})

test("a second signal ends it at once", async () => {
  const server = withFlows().serve()
  await post(`${await server.ready()}/flows/slow`, { millis: 600_000 }, { "idempotency-key": "a" })
  await server.printed(/event a/)
  server.child.kill("SIGTERM")
  await server.printed(/is stopping/)
  server.child.kill("SIGTERM")
  expect((await server.exit).code).toBe(143)
})

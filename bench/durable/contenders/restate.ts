import assert from "node:assert/strict"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { Agent, request } from "node:http"
import { createServer } from "node:http2"
import { createRequire } from "node:module"
import { arch, networkInterfaces } from "node:os"
import { text } from "node:stream/consumers"
import { setTimeout } from "node:timers/promises"
import * as restate from "@restatedev/restate-sdk"
import type { Order } from "../../memory/work.js"
import { sagaByHand } from "../by-hand.js"
import type { Open } from "../contender.js"

// The network namespace is this process's own, so the ports are free.
const ports = { ingress: 8080, admin: 9070, service: 9080 }
const START_MILLISECONDS = 60_000

// Its SDK needs this, which Node 20 lacks.
// oxlint-disable-next-line typescript/unbound-method
Promise.withResolvers ??= <Value>() => {
  const made = {} as PromiseWithResolvers<Value>
  made.promise = new Promise((resolve, reject) => Object.assign(made, { resolve, reject }))
  return made
}

function terminal(error: Error): never {
  throw new restate.TerminalError(error.message)
}

// A service is Restate's lightest durable handler: a workflow would also keep state under an id.
const orders = restate.service({
  name: "orders",
  options: { journalRetention: 0 },
  handlers: {
    place: (context: restate.Context, order: Order) =>
      sagaByHand(order, (name, call) => context.run(name, () => call().catch(terminal))),
  },
})

const logger: restate.LoggerTransport = ({ level }, ...parts) => {
  if ((level as string) === "error") console.error(...parts)
}

const agent = new Agent({ keepAlive: true })

async function post(port: number, path: string, body: object): Promise<{ chargeId?: number }> {
  const headers = { "content-type": "application/json" }
  const sent = request({ host: "127.0.0.1", port, path, method: "POST", headers, agent }).end(JSON.stringify(body))
  const [response] = await once(sent, "response")
  const answer = await text(response)
  assert(response.statusCode < 300, answer)
  return JSON.parse(answer)
}

async function onceUp(call: () => Promise<unknown>): Promise<unknown> {
  for (const deadline = performance.now() + START_MILLISECONDS; performance.now() < deadline; await setTimeout(100)) {
    const answer = await call().catch(() => undefined)
    if (answer !== undefined) return answer
  }
  return call()
}

export const open: Open = async (folder) => {
  assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "Restate calls home, so it runs only with no network")
  const program = createRequire(import.meta.url).resolve(
    `@restatedev/restate-server-linux-${arch()}/bin/restate-server`,
  )
  const settings = {
    "base-dir": folder,
    "default-num-partitions": 1,
    "listen-mode": "tcp",
    "log-filter": "error,octocrab=off",
  }
  const args = Object.entries(settings).map(([name, value]) => `--${name}=${value}`)
  const server = spawn(program, ["--no-logo", "--bind-ip=127.0.0.1", "--advertised-host=127.0.0.1", ...args], {
    env: { RESTATE_DISABLE_TELEMETRY: "true" },
    stdio: ["ignore", "ignore", "inherit"],
  })
  process.once("exit", () => server.kill("SIGKILL"))

  const handler = restate.createEndpointHandler({ services: [orders], logger })
  await once(createServer(handler).listen(ports.service, "127.0.0.1"), "listening")
  await onceUp(() => post(ports.admin, "/deployments", { uri: `http://127.0.0.1:${ports.service}` }))
  const place = (order: Order): ReturnType<typeof post> => post(ports.ingress, "/orders/place", order)
  await onceUp(() => place({ id: 0, declined: false }))
  return async (order) => (await place(order)).chargeId
}

import { randomUUID } from "node:crypto"
import { memoryStore } from "txgen/engine"
import { command, createWorker } from "txgen/remote"
import { describe, expect, onTestFinished, test } from "vitest"
import { transportKinds } from "../support/transports.js"
import { post, useCommand } from "./support.js"

const project = useCommand()

// Another process cannot reach the memory transport.
describe.for(transportKinds)("on $name", { timeout: 150_000 }, (kind) => {
  async function setUp() {
    const suffix = randomUUID().slice(0, 8)
    const [backend, billing] = ["backend", "billing"].map((name) => ({
      service: `${name}-${suffix}`,
      queue: `cube-${name}-${suffix}`,
    }))
    const calls: string[] = []
    const handlers = Object.entries({ backend, billing }).map(([name, { service, queue } = backend!]) =>
      command(service, "account.create", { queue }).handle({
        run(input, { attempt }) {
          calls.push(name)
          if (name === "billing" && input.flaky && attempt === 1) throw new Error("later")
          if (name === "backend" && input.billing && input.fails) throw new RangeError("hunter2")
          return { [name]: calls.length }
        },
        undo: () => void calls.push(`undo ${name}`),
      }),
    )
    const transport = kind.transport()
    const worker = await createWorker({ transport, store: memoryStore(), handlers })
    onTestFinished(() => worker.close())
    const server = project({
      "txgen.yaml": `
transport: \${BROKER}
store: txgen.db
http: { port: 0 }
flows: hooks.ts
services:
  ${backend!.service}: { queue: ${backend!.queue}, description: Main backend }
  ${billing!.service}: { queue: ${billing!.queue}, timeout: 40 seconds, retry: { attempts: 2 } }
transactions:
  account.create:
    stages: [${backend!.service}, ${billing!.service}, ${backend!.service}]
`,
      "hooks.ts": 'export const onEnd = (run, outcome) => console.log("ended", run.id, outcome.status)',
    }).serve(undefined, { BROKER: kind.url })
    const url = await server.ready()
    const start = async (input: object) =>
      (await post(`${url}/flows/account.create`, input, { prefer: "wait=50" })).body
    return { server, start, calls, transport, backend: backend! }
  }

  test.runIf(kind.url)("stages run in order, and when the last fails the others get their undo", async () => {
    const { server, start, calls, backend } = await setUp()
    expect((await start({ flaky: true })).context).toEqual({ flaky: true, billing: 3, backend: 4 })
    expect(calls.splice(0)).toEqual(["backend", "billing", "billing", "backend"])

    const failed = await start({ fails: true })
    expect(failed).toMatchObject({
      status: "rolledBack",
      failedAt: `${backend.service}#2`,
      error: { name: "Unexpected", service: backend.service, remoteName: "RangeError" },
    })
    expect(JSON.stringify(failed)).not.toContain("hunter2")
    expect(calls).toEqual(["backend", "billing", "backend", "undo billing", "undo backend"])
    server.child.kill("SIGTERM")
    expect((await server.exit).code).toBe(0)
  })

  test.runIf(kind.url)("a service's plain message, sent twice, is one run", async () => {
    const { server, start, calls, transport, backend } = await setUp()
    const message = { type: "account.create", id: "account-7", body: '{"name":"Ana"}' }
    await kind.publishRaw(transport, backend, message)
    await kind.publishRaw(transport, backend, message)
    await server.printed(/ended account-7 committed/)
    expect(calls).toEqual(["backend", "billing", "backend"])
    expect((await start({})).status).toBe("committed")
    expect(calls).toHaveLength(6)
  })
})

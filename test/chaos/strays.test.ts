import { setTimeout } from "node:timers/promises"
import { tx } from "txgen"
import { createEngine, memoryStore, type Store } from "txgen/engine"
import { expect, onTestFinished, test, vi } from "vitest"

test("after a failed claim, an engine does not load a run that it has given up meanwhile", async () => {
  const memory = memoryStore()
  const read: string[] = []
  let failsClaim = false
  let hasAnswered = false
  let finish = () => {}
  const flow = tx("held").step("work", () => new Promise<void>((resolve) => (finish = resolve)))
  const store: Store = {
    lanes: 1,
    async open(options) {
      const connection = await memory.open(options)
      const [claim, list] = [connection.claim.bind(connection), connection.list.bind(connection)]
      const readRuns = connection.read.bind(connection)
      connection.read = (runs) => (read.push(...runs), readRuns(runs))
      connection.claim = async (...args) => {
        if (!failsClaim) return claim(...args)
        failsClaim = false
        throw new Error("The answer was lost")
      }
      connection.list = async (query) => {
        const owned = await list(query)
        if (query.owner === undefined || hasAnswered) return owned
        finish()
        await vi.waitUntil(async () => (await list(query)).length === 0, 30_000)
        hasAnswered = true
        return owned
      }
      return connection
    },
  }
  const engine = await createEngine({ flows: [flow], store })
  onTestFinished(() => engine.close())
  await engine.start(flow)
  failsClaim = true
  await vi.waitUntil(() => hasAnswered, 30_000)
  await setTimeout(50)
  expect(read).toEqual([])
})

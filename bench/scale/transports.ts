import assert from "node:assert/strict"
import { randomBytes } from "node:crypto"
import { tx } from "txgen"
import { createEngine, memoryStore } from "txgen/engine"
import { command, createWorker, remote, type Transport } from "txgen/remote"
import { z } from "zod"
import { type Case, type Job, type Later, range } from "./case.js"

const message = z.object({ text: z.string() })

/** `forget` deletes the queues of a service. */
export function onTransport(
  transport: () => Transport,
  needs: Case["needs"],
  forget?: (queues: readonly string[]) => Promise<void>,
): Case[] {
  async function echoing(runs: number, turns: number, bytes: number, later: Later): Promise<Job> {
    const service = `bench_${randomBytes(8).toString("hex")}`
    const echo = command(service, "echo", { input: message, output: message })
    const flow = tx<{ text: string }>("echoing").repeat(remote(echo), { times: turns })
    const [broker, store] = [transport(), memoryStore()]
    const connection = await store.open({ create: true })
    await connection.close()
    later(() => forget?.([service, `${service}.events.${connection.id}`]))
    const handlers = [echo.handle({ run: ({ text }) => ({ text }) })]
    const worker = await createWorker({ transport: broker, store: memoryStore(), handlers })
    later(() => worker.close())
    const engine = await createEngine({ flows: [flow], store, transport: broker })
    later(() => engine.close())
    const run = async (): Promise<void> =>
      assert.equal((await engine.run(flow, { text: "x".repeat(bytes) })).text.length, bytes)
    // The first message waits for the consumers to join their groups.
    await run()
    return () => Promise.all(range(runs).map(run))
  }
  return [
    { name: "remote steps", sizes: [5, 50], needs, prepare: (size, later) => echoing(1, size, 100, later) },
    { name: "runs at once", sizes: [50, 500], needs, prepare: (size, later) => echoing(size, 1, 100, later) },
    // A message has a million bytes at most.
    { name: "bytes", sizes: [99_000, 990_000], needs, prepare: (size, later) => echoing(1, 1, size, later) },
  ]
}

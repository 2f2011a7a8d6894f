import assert from "node:assert/strict"
import { randomUUID } from "node:crypto"
import { createEngine, type Engine, memoryStore, type Store } from "txgen/engine"
import { createHandler } from "txgen/http"
import { type Case, decades, type Later, range } from "./case.js"
import { oneAtATime } from "./memory.js"
import { add, check, type Counter, inputOf, payloads, type Shape, shapes, start, steps, tick } from "./shapes.js"

type FreshStore = () => Promise<Store>

const inMemory: FreshStore = async () => memoryStore()

async function engineFor(flow: Counter, store: Store, later: Later): Promise<Engine> {
  const engine = await createEngine({ flows: [flow], store })
  later(() => engine.close())
  return engine
}

const running = (shape: Shape, fresh: FreshStore): Case => ({
  ...shape,
  async prepare(size, later) {
    const [flow, input] = [shape.flow(size), inputOf(shape, size)]
    const engine = await engineFor(flow, await fresh(), later)
    return async () => {
      check(shape, size, await engine.safeRun(flow, input))
      await engine.prune({ before: Date.now() + 1 })
    }
  },
})

/** One engine plays a run up to a wait, and the next one plays its log again, and ends it. */
const recovering = (shape: Shape, fresh: FreshStore): Case => ({
  name: `${shape.name}, with a restart`,
  sizes: shape.sizes,
  async prepare(size) {
    const [store, flow, input] = [await fresh(), start().step(shape.flow(size)).wait(tick), inputOf(shape, size)]
    return async () => {
      const first = await createEngine({ flows: [flow], store })
      const run = await first.start(flow, input)
      await run.untilPaused()
      await first.close()
      const second = await createEngine({ flows: [flow], store })
      await second.send(run.id, tick)
      assert.equal((await (await second.get(run.id))?.outcome)?.status, "committed")
      await second.prune({ before: Date.now() + 1 })
      await second.close()
    }
  },
})

function crowds(fresh: FreshStore, sizes: readonly number[]): Case[] {
  const together = (name: string, flow: Counter): Case => ({
    name,
    sizes,
    async prepare(size, later) {
      const engine = await engineFor(flow, await fresh(), later)
      return () => Promise.all(range(size).map(() => engine.run(flow, { count: 0 })))
    },
  })
  const sending: Case = {
    name: "events sent",
    sizes,
    async prepare(size, later) {
      const flow = start().repeat((t) => t.wait(tick).step(add), { times: size })
      const engine = await engineFor(flow, await fresh(), later)
      return async () => {
        const run = await engine.start(flow, { count: 0 })
        for (const id of range(size)) await run.send(tick, undefined, { id: `${id}` })
        check({}, size, await run.outcome)
      }
    },
  }
  return [together("runs at once", steps(1)), together("runs on one exclusive key", oneAtATime), sending]
}

const named = (pattern: RegExp): Shape[] => shapes.filter(({ name }) => pattern.test(name))

/** The engine's own work, on a store that costs next to nothing. */
export const durable: Case[] = [
  ...shapes.map((shape) => running(shape, inMemory)),
  ...named(/^steps$|^generator|rows|into, Infinity|(ask|sleep) together/).map((each) => recovering(each, inMemory)),
  ...crowds(inMemory, [100, 1000]),
].map((each) => ({ ...each, sizes: each.sizes.slice(-2) }))

export function onStore(fresh: FreshStore, needs: Case["needs"]): Case[] {
  const long = { ...named(/^steps$/)[0]!, sizes: [30, 300] }
  const heavy = { ...named(/text/)[0]!, sizes: [1e5, 1e6] }
  const cases = [running(long, fresh), running(heavy, fresh), recovering(long, fresh), ...crowds(fresh, [10, 100])]
  return cases.map((each) => ({ ...each, needs }))
}

async function posting(flow: Counter, input: object, later: Later): Promise<() => Promise<void>> {
  const handler = createHandler(await engineFor(flow, memoryStore(), later))
  const body = JSON.stringify({ ...input, count: 0 })
  return async () => {
    const id = randomUUID()
    const headers = { "content-type": "application/json", "idempotency-key": id, prefer: "wait=30" }
    await (await handler(new Request("http://localhost/flows/counter", { method: "POST", headers, body }))).text()
    const shown = await handler(new Request(`http://localhost/runs/${id}`))
    assert.equal(((await shown.json()) as { status: string }).status, "committed")
  }
}

export const http: Case[] = [
  {
    name: "steps, posted and shown",
    sizes: decades(10, 1000),
    prepare: (size, later) => posting(steps(size), {}, later),
  },
  {
    name: "bytes of rows, posted and shown",
    sizes: decades(100, 1e6),
    prepare: (size, later) => posting(steps(1), { payload: payloads.rows(size) }, later),
  },
]

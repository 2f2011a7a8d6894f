import assert from "node:assert/strict"
import { setTimeout } from "node:timers/promises"
import { event, tx } from "txgen"
import { createEngine, type Engine } from "txgen/engine"
import { serve } from "../harness/worker.js"
import type { Database } from "./places.js"
import { storeOf } from "./store.js"

const IN_FLIGHT = 256
const COPIED_AT_ONCE = 20_000
const approved = event("approved")
let onPoll: (turn: number) => void

const quick = tx<{ n: number }>("quick").step("work", async ({ n }) => ({ next: n + 1 }))
const waiting = tx<{ n: number }>("waiting").step(quick).wait(approved, { timeout: "30 days" })
const polling = tx<{ turn: number }>("polling").repeat(
  (t) =>
    t.step("poll", async ({ turn }) => {
      onPoll(turn + 1)
      return { turn: turn + 1 }
    }),
  { times: Infinity, until: ({ turn }) => turn < 0 },
)

const open = async (database: Database, address: string): Promise<Engine> =>
  createEngine({ flows: [quick, waiting, polling], store: await storeOf(database, address) })

const pollNumber = (least: number): Promise<number> =>
  new Promise((resolve) => (onPoll = (turn) => turn >= least && resolve(turn)))

async function times(count: number, job: (n: number) => Promise<unknown>): Promise<void> {
  let next = 0
  const lane = async (): Promise<void> => {
    while (next < count) await job(next++)
  }
  await Promise.all(Array.from({ length: IN_FLIGHT }, lane))
}

const jobs = {
  /** Starts runs that wait, and then watches the engine do nothing. */
  async wait(database: Database, address: string, count: number, seconds: number) {
    const engine = await open(database, address)
    await times(count, async (n) => {
      const run = await engine.start(waiting, { n }, { id: `run-${n}` })
      assert.equal((await run.untilPaused()).status, "waiting")
    })
    // Runs linger for a moment, and the collector then has work to do.
    await setTimeout(seconds * 1000)
    const [before, start] = [process.cpuUsage(), performance.now()]
    await setTimeout(seconds * 1000)
    const { user, system } = process.cpuUsage(before)
    const figures = {
      cpuPercent: (user + system) / 10 / (performance.now() - start),
      megabytes: process.memoryUsage.rss() / 1e6,
      peakMegabytes: (process.resourceUsage().maxRSS * 1024) / 1e6,
    }
    await engine.send("run-0", approved)
    assert.equal((await (await engine.get("run-0"))!.outcome).status, "committed")
    await engine.close()
    return figures
  },

  /** One run is real, and the rest are copies of it, which take a tenth of the time to make. */
  async finish(database: Database, address: string, count: number): Promise<void> {
    const engine = await open(database, address)
    await engine.run(quick, { n: 0 }, { id: "model" })
    await engine.close()
    const store = await (await storeOf(database, address)).open({ create: false })
    const { flow, version, plan, createdAt, status, note, updatedAt, pages } = (await store.read(["model"]))[0]!
    const [origin, state] = [
      { flow, version, plan, createdAt },
      { status, note, updatedAt },
    ]
    const copy = () => ({ run: crypto.randomUUID(), page: 0, text: pages.join("\n"), origin, state, wakeAt: Infinity })
    await store.join({ id: "copier", flows: [] }, 3_600_000, new Map())
    for (let left = count; left > 0; left -= COPIED_AT_ONCE) {
      assert.deepEqual(await store.write("copier", Array.from({ length: Math.min(left, COPIED_AT_ONCE) }, copy)), [])
    }
    await store.renew("copier", 0)
    await store.reap()
    await store.close()
  },

  /** Milliseconds until a first run has ended. */
  async startUp(database: Database, address: string): Promise<number> {
    const start = performance.now()
    const engine = await open(database, address)
    await engine.run(quick, { n: 0 })
    const spent = performance.now() - start
    await engine.close()
    return spent
  },

  async poll(database: Database, address: string, turns: number): Promise<void> {
    const polled = pollNumber(turns)
    const engine = await open(database, address)
    await engine.start(polling, { turn: 0 })
    await polled
    await engine.close()
  },

  /** Milliseconds until the run that `poll` left polls again. */
  async recover(database: Database, address: string, turns: number): Promise<number> {
    const start = performance.now()
    const polled = pollNumber(0)
    const engine = await open(database, address)
    assert((await polled) > turns)
    const spent = performance.now() - start
    await engine.close()
    return spent
  },
}

export type IdlerJobs = typeof jobs

serve(jobs)

import assert from "node:assert/strict"
import { setTimeout } from "node:timers/promises"
import { tx } from "txgen"
import { cluster } from "txgen/cluster"
import { createEngine, type Engine } from "txgen/engine"
import { postgres } from "txgen/postgres"
import { perSecond } from "../harness/measure.js"
import { serve } from "../harness/worker.js"
import { flow } from "../memory/txgen.js"

const wait = async ({ millis, done = 0 }: { millis: number; done?: number }): Promise<{ done: number }> => {
  await setTimeout(millis)
  return { done: done + 1 }
}

const waiting = tx<{ millis: number }>("waiting").step("a", wait).step("b", wait).step("c", wait).step("d", wait)

let engine: Engine

const jobs = {
  async open(url: string, role: "runner" | "client", concurrency?: number): Promise<void> {
    const placement = cluster({ clientOnly: role === "client" })
    engine = await createEngine({ flows: [waiting, flow], store: postgres(url), placement, concurrency })
  },

  /** With `millis`, of the saga whose steps wait that long, and else of the one whose steps do nothing. */
  rate(width: number, milliseconds: number, millis?: number): Promise<{ count: number; rate: number }> {
    const job = async (): Promise<void> =>
      millis === undefined
        ? assert.equal((await engine.run(flow, { id: 0, declined: false })).chargeId, 4)
        : assert.equal((await engine.run(waiting, { millis })).done, 4)
    return perSecond(job, width, milliseconds)
  },

  close: (): Promise<void> => engine.close(),
}

export type MemberJobs = typeof jobs

serve(jobs)

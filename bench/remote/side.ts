import assert from "node:assert/strict"
import { perSecond } from "../harness/measure.js"
import { serve } from "../harness/worker.js"
import { bare } from "./bare.js"
import { txgen } from "./txgen.js"
import { type Asker, type Place, STEPS } from "./work.js"

const contenders = { txgen, bare }
export type Name = keyof typeof contenders

let asker: Asker

const jobs = {
  answer: (name: Name, place: Place): Promise<void> => contenders[name].answer(place),
  ask: async (name: Name, place: Place): Promise<readonly string[]> =>
    (asker = await contenders[name].ask(place)).queues,
  async rate(width: number, milliseconds: number): Promise<number> {
    const { rate } = await perSecond(async () => assert.equal(await asker.saga(), STEPS), width, milliseconds)
    return rate * STEPS
  },
}

export type SideJobs = typeof jobs

serve(jobs)

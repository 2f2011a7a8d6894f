import { serve } from "../harness/worker.js"
import { paths, ratePerSecond, type Saga, verify } from "../memory/work.js"
import type { Database } from "./places.js"

/** What each module in `contenders` exports as `open`. */
export type Open = (address: string, database: Database) => Promise<Saga>

let saga: Saga

const jobs = {
  async open(module: string, address: string, database: Database): Promise<void> {
    const { open }: { open: Open } = await import(`./contenders/${module}.js`)
    saga = await open(address, database)
    for (const path of paths) await verify(module, saga, path)
  },
  rate: (path: string, width: number, milliseconds: number): Promise<number> =>
    ratePerSecond(
      saga,
      paths.find(({ name }) => name === path)!,
      width,
      milliseconds,
    ),
}

export type ContenderJobs = typeof jobs

serve(jobs)

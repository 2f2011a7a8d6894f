import { setImmediate } from "node:timers"
import { outsideTraces } from "../runtime/telemetry/sdk.js"
import type { Write } from "./store.js"

const MAX_WRITES = 1_000
const MAX_CHARACTERS = 8 * 2 ** 20
/** Fewer than this are not worth a second flush. */
const LEAST_TO_SPLIT = 64

export interface Writable {
  /** Nothing, if it has been dropped since it asked. */
  nextWrite(now: number): Write | undefined
  written(write: Write, refused: boolean): void
}

/** Puts the pages of all runs that are ready into one commit. No timer delays a lone run. */
export class Writer {
  #ready: Writable[] = []
  #inFlight = 0
  #isDue = false

  constructor(
    private readonly lanes: number,
    /** Gives nothing if no more may be written. */
    private readonly write: (writes: readonly Write[]) => Promise<readonly string[] | undefined>,
  ) {}

  want(run: Writable): void {
    this.#ready.push(run)
    this.#soon()
  }

  // An immediate comes after every promise that could still add to the batch.
  #soon(): void {
    if (this.#isDue || this.#inFlight >= this.lanes || this.#ready.length === 0) return
    this.#isDue = true
    setImmediate(() => {
      this.#isDue = false
      // Every run of the batch goes on from here, and must not do so in the trace of the one that asked first.
      void outsideTraces(() => this.#flush())
      this.#soon()
    })
  }

  async #flush(): Promise<void> {
    const ready = this.#ready
    // Some are left for the next lane, so that the database works on one batch while the process works on another.
    const share = ready.length < LEAST_TO_SPLIT ? ready.length : ready.length / (this.lanes - this.#inFlight)
    const now = Date.now()
    const runs: Writable[] = []
    const writes: Write[] = []
    let count = 0
    for (let size = 0; count < Math.min(share, MAX_WRITES) && size < MAX_CHARACTERS; count++) {
      const write = ready[count]!.nextWrite(now)
      if (write === undefined) continue
      runs.push(ready[count]!)
      writes.push(write)
      size += write.text.length
    }
    this.#ready = ready.slice(count)
    if (writes.length === 0) return
    this.#inFlight++
    const answer = await this.write(writes)
    this.#inFlight--
    if (answer === undefined) return
    const refused = new Set(answer)
    for (const [index, write] of writes.entries()) runs[index]!.written(write, refused.has(write.run))
    this.#soon()
  }
}

import { trampoline } from "./walk.js"

type Job = (done: () => void) => void

/** The undos and cleanups of stragglers. They run one at a time once the run has ended, while its services last. */
export class Aftermath {
  #expected = 0
  readonly #jobs: Job[] = []
  #idle = false
  #finished: (() => void) | undefined = undefined

  readonly #next: () => void = trampoline<void>(() => {
    const job = this.#jobs.shift()
    this.#idle = job === undefined
    if (job !== undefined) job(() => this.#next())
    else if (this.#expected === 0) this.#finished?.()
  })

  expect(jobs: number): void {
    this.#expected += jobs
  }

  add(job: Job): void {
    this.#expected--
    this.#jobs.push(job)
    if (this.#idle) this.#next()
  }

  begin(finished: () => void): void {
    this.#finished = finished
    this.#next()
  }
}

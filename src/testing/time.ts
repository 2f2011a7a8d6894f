import { clearTimeout, setImmediate, setTimeout } from "node:timers"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import * as Scheduler from "effect/Scheduler"
import * as Supervisor from "effect/Supervisor"

interface Timer {
  readonly due: number
  readonly fire: () => void
}

export interface Watcher {
  /** Time is about to jump, or Effect to run its next batch of tasks. Gives `false` to prevent that. */
  mayAdvance(jumps: boolean): boolean
  /** No timer is set, and either nothing is running or, if `busy`, a fake has been silent for too long. */
  stalled(busy: boolean): void
}

// Real work gets at least this long before a deadline passes, so that a slow machine does not change a trial.
const LEAST_PATIENCE = 50

/**
 * The time of one trial after another. It jumps to the next timer when everything waits for the clock. While a fake
 * does real work it stands still, until that timer would have fired in real time too.
 */
export class VirtualTime {
  readonly context: Context.Context<never>
  readonly #start = Date.now()
  #now = this.#start
  /** The latest first. */
  #timers: Timer[] = []
  /** The promises, Effect tasks and fibers that wait for something real. */
  #work = new Set<object>()
  #watcher: Watcher | undefined = undefined
  #draws = 0
  #checkIsDue = false
  #realTimer: NodeJS.Timeout | undefined = undefined

  constructor(private readonly patience: number) {
    const nanos = (): bigint => BigInt(Math.round(this.#now)) * 1_000_000n
    const clock: Clock.Clock = {
      currentTimeMillisUnsafe: () => this.#now,
      currentTimeMillis: Effect.sync(() => this.#now),
      currentTimeNanosUnsafe: nanos,
      currentTimeNanos: Effect.sync(nanos),
      monotonicTimeNanosUnsafe: nanos,
      monotonicTimeNanos: Effect.sync(nanos),
      sleep: (duration) =>
        Effect.callback((resume) => Effect.sync(this.after(Duration.toMillis(duration), () => resume(Effect.void))), {
          blockedOn: this,
        }),
    }
    // Effect names what a fiber waits for, unless that is a promise or a callback from outside.
    const supervisor: Supervisor.Supervisor = {
      onStart: () => {},
      onEnd: () => {},
      onBlock: (fiber, blockedOn) => blockedOn === undefined && this.#work.add(fiber),
      onUnblock: (fiber) => this.#finish(fiber),
    }
    const scheduler = new Scheduler.MixedScheduler("async", (task) => this.#soon(task))
    this.context = Context.make(Clock.Clock, clock).pipe(
      Context.add(Supervisor.Supervisor, supervisor),
      Context.add(Scheduler.Scheduler, scheduler),
      Context.add(
        Random.Random,
        replayable(() => ++this.#draws),
      ),
    )
  }

  get now(): number {
    return this.#now
  }

  begin(watcher: Watcher): void {
    this.#watcher = watcher
    this.#now = this.#start
    this.#draws = 0
    this.#checkSoon()
  }

  end(): void {
    this.#watcher = undefined
    if (this.#timers.length > 0) this.#timers = []
    if (this.#work.size > 0) this.#work = new Set()
    clearTimeout(this.#realTimer)
  }

  after(millis: number, fire: () => void): () => void {
    if (millis === Infinity) return () => {}
    const timers = this.#timers
    const timer = { due: this.#now + Math.max(millis, 0), fire }
    timers.splice(timers.findLastIndex(({ due }) => due > timer.due) + 1, 0, timer)
    this.#checkSoon()
    return () => {
      const index = timers.lastIndexOf(timer)
      if (index >= 0) timers.splice(index, 1)
    }
  }

  /** Holds time still until the promise settles. */
  readonly awaits = (promise: Promise<unknown>): void => {
    const work = {}
    const finish = (): void => this.#finish(work)
    this.#work.add(work)
    promise.then(finish, finish)
  }

  #soon(task: () => void): () => void {
    this.#work.add(task)
    setImmediate(() => {
      if (!this.#work.has(task)) return
      this.#finish(task)
      if (this.#watcher?.mayAdvance(false)) task()
    })
    return () => this.#finish(task)
  }

  #finish(work: object): void {
    if (this.#work.delete(work)) this.#checkSoon()
  }

  // On an immediate, which runs only after every promise that could still move the run has done so.
  #checkSoon(): void {
    if (this.#checkIsDue) return
    this.#checkIsDue = true
    setImmediate(() => {
      this.#checkIsDue = false
      clearTimeout(this.#realTimer)
      if (this.#watcher === undefined) return
      if (this.#work.size === 0) return this.#jump()
      const untilDue = (this.#timers.at(-1)?.due ?? Infinity) - this.#now
      // On a slow machine the timer can come between the end of some work and the check that this asked for.
      const unlessMoved = (): unknown => this.#checkIsDue || this.#jump()
      this.#realTimer = setTimeout(unlessMoved, Math.min(Math.max(untilDue, LEAST_PATIENCE), this.patience))
    })
  }

  #jump(): void {
    const watcher = this.#watcher
    this.#checkSoon()
    if (this.#timers.length === 0) return watcher?.stalled(this.#work.size > 0)
    if (!watcher?.mayAdvance(true)) return
    const timer = this.#timers.pop()!
    this.#now = timer.due
    timer.fire()
  }
}

/** Steps by the golden ratio: spread evenly, and the same in every trial. */
function replayable(count: () => number): Random.Random {
  const nextDoubleUnsafe = (): number => (count() * 0.618_033_988_749_895) % 1
  return { nextDoubleUnsafe, nextIntUnsafe: () => Math.floor(nextDoubleUnsafe() * Number.MAX_SAFE_INTEGER) }
}

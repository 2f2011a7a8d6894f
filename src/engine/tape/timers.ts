import type { CancelTimer, Environment } from "../../runtime/environment.js"
import type { Timer } from "../../runtime/recorder.js"
import { idOf, type Key } from "../entries.js"
import type { OpenCall } from "./calls.js"
import type { Reel } from "./keeper.js"

interface OpenTimer {
  readonly key: Key
  readonly id: string
  readonly timer: Timer
  readonly environment: Environment
  readonly fire: () => void
  /** Missing for the timer of a call, which starts anew when the call does. */
  readonly due: number | undefined
  cancel: CancelTimer | undefined
}

const now = ({ clock }: Environment): number => clock.currentTimeMillisUnsafe()

/** The timers of a run. A pause or a deadline keeps its time across a restart (rule 26). */
export class Timers {
  readonly #open = new Map<string, OpenTimer>()
  #armed = false
  #isStopped = false
  /** How many are due, and wait for the keeper to look for events. */
  #checking = 0

  constructor(private readonly reel: Reel) {}

  /** Soonest first. */
  #dated(before?: number): OpenTimer[] {
    const isDue = ({ due }: OpenTimer): boolean => due !== undefined && (before === undefined || due < before)
    return [...this.#open.values()].filter(isDue).toSorted((a, b) => a.due! - b.due!)
  }

  get nextDue(): number {
    let soonest = Infinity
    for (const { due = Infinity } of this.#open.values()) soonest = Math.min(soonest, due)
    return soonest
  }

  isPausing(step: string | undefined): boolean {
    return [...this.#open.values()].some(({ timer }) => timer.on === "pause" && timer.step === step)
  }

  set(
    timer: Timer,
    call: OpenCall | undefined,
    environment: Environment,
    millis: number,
    fire: () => void,
  ): CancelTimer {
    const { reel } = this
    const key =
      call === undefined
        ? reel.nextKey(timer.on, timer.step)
        : { on: `${call.key.on} ${timer.on}`, step: timer.step, nth: call.key.nth }
    const id = idOf(key)
    let due = call === undefined ? reel.history.dues.get(id) : undefined
    if (call === undefined && due === undefined) {
      due = now(environment) + millis
      if (millis > 0 && millis < Infinity) reel.record({ type: "timer", ...key, due })
    }
    const open: OpenTimer = { key, id, timer, environment, fire, due, cancel: undefined }
    this.#open.set(id, open)
    const arm = (): void => this.#arm(open, millis)
    if (call?.onRunning !== undefined) call.onRunning.push(arm)
    else if (call !== undefined || this.#armed) arm()
    return () => this.#close(open)
  }

  #arm(open: OpenTimer, millis: number): void {
    if (millis === Infinity || this.#isStopped || !this.#isOpen(open)) return
    const { reel } = this
    const ring = (): void => reel.input(() => this.#ring(open))
    open.cancel = open.environment.after(millis, () => {
      // A pause must not overtake a deadline that was due before it.
      if (open.timer.on !== "deadline" && (open.due === undefined || this.#checking === 0)) return ring()
      this.#checking++
      reel.keeper.beforeDeadline(() => {
        this.#checking--
        ring()
      })
    })
  }

  #isOpen(open: OpenTimer): boolean {
    return this.#open.get(open.id) === open
  }

  #close(open: OpenTimer): void {
    open.cancel?.()
    if (this.#isOpen(open)) this.#open.delete(open.id)
  }

  #ring(open: OpenTimer): void {
    if (!this.#isOpen(open) || (open.due !== undefined && !this.#armed)) return
    this.reel.record({ type: "fired", ...open.key })
    this.#fire(open)
  }

  #fire(open: OpenTimer): void {
    this.#close(open)
    if (open.timer.error !== undefined) this.reel.origins.set(open.timer.error, open.key)
    open.fire()
  }

  /** Gives `false` if the run has not set this timer. */
  replay(key: Key): boolean {
    const open = this.#open.get(idOf(key))
    if (open !== undefined) this.#fire(open)
    return open !== undefined
  }

  /** Sets the pauses and deadlines going. */
  arm(): void {
    this.#armed = true
    for (const open of this.#dated()) this.#arm(open, open.due! - now(open.environment))
  }

  /** Fires what was due before `time`, so that a late event does not overtake its deadline. */
  catchUp(time: number): void {
    for (const open of this.#dated(time)) this.reel.input(() => this.#ring(open))
  }

  /** Leaves the pauses and deadlines to the next owner and, with `all`, the timers of calls too. */
  disarm(all: boolean): void {
    this.#armed = false
    this.#isStopped ||= all
    for (const open of this.#open.values()) if (all || open.due !== undefined) open.cancel?.()
  }
}

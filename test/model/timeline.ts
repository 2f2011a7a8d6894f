/** A reason to stop, which spreads to the scopes inside. A hard one (cancellation, time-out) also aborts steps. */
export class Scope {
  stops = []
  listeners = new Set()

  constructor(parent?) {
    if (!parent) return
    this.stops.push(...parent.stops)
    parent.listeners.add((stop) => this.stop(stop))
  }

  stop(stop) {
    this.stops.push(stop)
    for (const listener of this.listeners) listener(stop)
  }
}

/**
 * The model's clock and trace. The rules do not order what happens in one millisecond, so when that could matter the
 * timeline says that the scenario is `open`, and no exact prediction is made.
 */
export class Timeline {
  marks = []
  open = undefined
  #timers = new Set()
  #due = new Set()
  #instant = { at: -1, acts: [] }

  /** Calls `then` after `ms`, and gives the function that prevents it. */
  after(ms, then: () => void) {
    const due = Date.now() + ms
    if (this.#due.has(due)) this.open ??= "two timers in one millisecond"
    this.#due.add(due)
    const timer = setTimeout(then, ms)
    this.#timers.add(timer)
    return () => clearTimeout(timer)
  }

  close() {
    for (const timer of this.#timers) clearTimeout(timer)
  }

  /** Notes that a thread (a path of branches) did something now. Starts alone happen in the order of the branches. */
  act(thread, ordered = false) {
    if (this.#instant.at !== Date.now()) this.#instant = { at: Date.now(), acts: [] }
    const races = (other) =>
      !(ordered && other.ordered) && !thread.startsWith(other.thread) && !other.thread.startsWith(thread)
    if (this.#instant.acts.some(races)) this.open ??= "two branches in one millisecond"
    this.#instant.acts.push({ thread, ordered })
  }

  mark(thread, text, ctx) {
    this.act(thread)
    this.marks.push({ text, at: Date.now(), ctx })
  }

  /** Waits for `ms`, or until the scope, if one is given, stops. */
  async pause(ms, scope?) {
    if (!ms || scope?.stops.length) return
    await new Promise((resolve) => {
      const clear = this.after(ms, () => resolve(undefined))
      scope?.listeners.add(() => resolve(clear()))
    })
  }
}

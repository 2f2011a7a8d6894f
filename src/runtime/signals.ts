interface Cancellable {
  cancel(reason: unknown): unknown
}

/** One listener serves all the runs that share a signal: an `EventTarget` scans its listeners at every change. */
class Watch {
  readonly runs = new Set<Cancellable>()

  constructor(private readonly signal: AbortSignal) {}

  handleEvent(): void {
    for (const run of this.runs) run.cancel(this.signal.reason)
  }
}

const watches = new WeakMap<AbortSignal, Watch>()

export function watchSignal(signal: AbortSignal, run: Cancellable): void {
  let watch = watches.get(signal)
  if (watch === undefined) watches.set(signal, (watch = new Watch(signal)))
  if (watch.runs.size === 0) signal.addEventListener("abort", watch)
  watch.runs.add(run)
}

export function unwatchSignal(signal: AbortSignal, run: Cancellable): void {
  const watch = watches.get(signal)
  if (watch?.runs.delete(run) && watch.runs.size === 0) signal.removeEventListener("abort", watch)
}

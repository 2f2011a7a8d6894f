import { durationOf, outputOf } from "./scenarios.js"

// The model's steps and rollback. `run` is the state of the whole run; `at` is a place in it: its scope, its thread,
// and the blocks around it that may roll back.

export class Failure extends Error {
  constructor(tag, step?) {
    super(tag)
    Object.assign(this, { tag, step })
  }
}

const isDeclared = (tag) => ["Declined", "Skip", "Stop"].includes(tag)
export const matches = (tags, { tag }) => tags !== undefined && (tags.includes("any") || tags.includes(tag))
export const mayRetry = (policy, attempt, failure) => attempt < policy.attempts && !matches(policy.except, failure)

export function nextCall(run, name) {
  run.calls[name] = (run.calls[name] ?? -1) + 1
  return run.calls[name]
}

/** Throws if the place has been told to stop. */
export function proceed(run, { scope }) {
  if (scope.stops.length === 0) return
  if (new Set(scope.stops.map(({ failure }) => failure.tag)).size > 1 && scope.stops.some(({ hard }) => hard)) {
    run.time.open ??= "several reasons to stop"
  }
  throw scope.stops[0].failure
}

/** One call of `run`. Gives its output or error, and whether it was aborted (rule 12). */
async function attempt(run, at, node, ctx) {
  const call = nextCall(run, node.name)
  const result = { aborted: false, timedOut: false }
  const settle = (error) => {
    run.time.mark(at.thread, (error ? "!" : "+") + node.name, ctx)
    return { ...result, error, output: outputOf(node, call, ctx) }
  }
  run.time.act(at.thread, true)
  if (durationOf(node, call) === 0) return settle(node.fails[call])
  return new Promise((resolve) => {
    const end = (error) => {
      clearWork()
      clearDeadline?.()
      at.scope.listeners.delete(onStop)
      resolve(settle(error))
    }
    const abort = () => {
      result.aborted = true
      if (node.obeys) end("Aborted")
    }
    const onStop = ({ hard, failure }) => {
      const runsOn = failure.tag === "Cancelled" && node.undo && !node.cleanup
      if (hard && !runsOn) abort()
    }
    const onDeadline = () => {
      result.timedOut = true
      abort()
    }
    const clearWork = run.time.after(durationOf(node, call), () => end(node.fails[call]))
    const clearDeadline = node.timeout && run.time.after(node.timeout, onDeadline)
    at.scope.listeners.add(onStop)
  })
}

const afterPivot = { attempts: 5, delay: 100, backoff: 2, except: ["Declined", "Skip", "Stop"] }

export async function step(run, at, node, ctx) {
  if (node.pivot) run.pivot = "started"
  const policy = node.retry ?? (run.pivot === "done" && !at.retried ? afterPivot : { attempts: 1 })
  const entry = { node, ctx, blocks: at.blocks, done: false, inDoubt: false }
  try {
    for (let n = 1; ; n++) {
      const { error, output, aborted, timedOut } = await attempt(run, at, node, ctx)
      if (!error) {
        Object.assign(entry, { done: true, ctx: { ...ctx, ...output } })
        if (node.pivot) run.pivot = "done"
        if (run.pivot && at.scope.stops.some(({ hard }) => hard))
          run.time.open ??= "a late result in a timeout block after the pivot"
        if (!timedOut || run.pivot || n < policy.attempts) return output
        proceed(run, at)
        throw new Failure("TimedOut", node.name)
      }
      if (!isDeclared(error) && (aborted || error === "Reset" || node.pivot)) entry.inDoubt = true
      if (at.scope.stops.some(({ hard }) => hard)) proceed(run, at)
      const failure = new Failure(timedOut && !isDeclared(error) ? "TimedOut" : error, node.name)
      if (!mayRetry(policy, n, failure)) throw failure
      proceed(run, at)
      const logged = run.log.length
      await run.time.pause(policy.delay * (policy.backoff ?? 1) ** (n - 1), at.scope)
      if (at.scope.stops.length > 0 && node.cleanup && run.log.length > logged)
        run.time.open ??= "when a step ended that was stopped between attempts"
      if (at.scope.stops.length > 0 && node.cleanup && at.thread !== "") run.time.act(at.thread)
      proceed(run, at)
    }
  } finally {
    if (node.pivot && !entry.done && !entry.inDoubt) run.pivot = undefined
    run.log.push(entry)
  }
}

/** Rules 7 and 9. Gives the reason if the step is left unresolved. */
async function compensate(run, at, { node, ctx, done, inDoubt }) {
  const [sign, part] = done ? ["-", node.undo] : ["~", node.cleanup]
  if (!part) return !done && inDoubt && node.undo ? "inDoubt" : undefined
  for (const delay of [0, 100, 200]) {
    await run.time.pause(delay)
    run.time.act(at.thread, true)
    const fails = nextCall(run, sign + node.name) < part.failures
    await run.time.pause(part.takes)
    run.time.mark(at.thread, (fails ? "!" : "") + sign + node.name, ctx)
    if (!fails) return undefined
  }
  run.halted = run.scenario.halt
  return "undoFailed"
}

/** Rolls back one block's work, or with no block the whole run's (rule 6). Says whether nothing is left over. */
export async function rollBack(run, at, block?) {
  const entries = run.log.filter(({ blocks }) => !block || blocks.includes(block)).toReversed()
  if (block && (at.thread !== "" || run.pivot) && entries.some(({ unresolved }) => unresolved)) {
    run.time.open ??= "whether a block that cannot absorb rolls back"
  }
  for (const entry of entries.filter(({ handled }) => !handled)) {
    if (run.halted) {
      if (at.thread !== "" || (entry.inDoubt && !entry.done)) run.time.open ??= "what a halt leaves in other branches"
      continue
    }
    entry.handled = true
    entry.unresolved = await compensate(run, at, entry)
  }
  return !entries.some(({ unresolved }) => unresolved)
}

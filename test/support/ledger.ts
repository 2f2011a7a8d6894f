import { now } from "./clock.js"

const signs = { run: "+", undo: "-", cleanup: "~" }
const blank = () => ({ calls: [], marks: [], refusals: [] })
let ledger = blank()

/** Forgets all calls, and gives the list into which fakes will write what must never have happened. */
export function openLedger() {
  ledger = blank()
  return ledger.refusals
}

/** The calls of one fake's function, in the order in which they started. */
export const calls = (name, phase = "run") => ledger.calls.filter((call) => call.name === name && call.phase === phase)

export const allCalls = () => ledger.calls

export const keys = (name, phase = "run") => calls(name, phase).map((call) => call.key)

export const startTimes = (name, phase = "run") => calls(name, phase).map((call) => call.startedAt)

export const marks = () => ledger.marks

/**
 * What happened, in the order in which it ended: `+a` succeeded, `!a` failed, `-a` was undone, `~a` was cleaned up,
 * `!-a` and `!~a` an undo or cleanup failed, `?s` a spec was asked.
 */
export const trace = () => ledger.marks.map(({ text }) => text).join(" ")

export function mark(text, ctx) {
  ledger.marks.push({ text, at: now(), ctx })
}

function objection({ name, phase, key }) {
  const sameKey = ledger.calls.filter((call) => call.key === key)
  const runs = sameKey.filter((call) => call.phase === "run")
  const succeeded = (wanted) => sameKey.filter((call) => call.phase === wanted && call.succeeded).length
  if (sameKey.some((call) => call.name !== name)) return "has the key of another step"
  if (phase === "run" && sameKey.length > runs.length) return "has a key that was rolled back"
  if (phase === "undo" && succeeded("undo") >= succeeded("run")) return "has no success to undo"
  if (phase === "cleanup" && runs.length === 0) return "has no run to clean up after"
  return undefined
}

/** Records the start of a call, and gives the function that records its end. */
export function begin(name, phase, ctx, step) {
  const own = ledger
  const { key, undoKey, attempt, runId } = step
  // Frozen, so that a runtime which changes a context it has handed out throws.
  const call = { name, phase, ctx: Object.freeze(ctx), key, undoKey, attempt, runId, step, startedAt: now() }
  const refusal = objection(call)
  if (refusal) own.refusals.push(`${phase} of ${name} ${refusal}, after: ${trace()}`)
  own.calls.push(call)
  return (succeeded) => {
    Object.assign(call, { succeeded })
    const failed = phase === "run" ? "!" : `!${signs[phase]}`
    own.marks.push({ text: (succeeded ? signs[phase] : failed) + name, at: now(), ctx })
  }
}

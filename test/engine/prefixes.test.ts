import * as fc from "fast-check"
import { expect, test } from "vitest"
import { playDurably } from "../model/crashes.js"
import { nodesOf, scenariosWithGenerators } from "../model/scenarios.js"
import { comparable } from "../model/services.js"

// A longer search: PREFIX_RUNS=5000 PREFIX_SEED=7 npx vitest run --project all test/engine/prefixes.test.ts
const numRuns = Number(process.env.PREFIX_RUNS ?? 45)
const seed = Number(process.env.PREFIX_SEED ?? 1)
const timeout = 120_000 + numRuns * 2000

const DOWNTIME = 700

const same = (a, b) => a.on === b.on && a.step === b.step && a.nth === b.nth
const isResult = ({ type }) => type === "done" || type === "failed"
const isInput = (entry) => isResult(entry) || ["fired", "event", "cancelled"].includes(entry.type) || entry.late
/** Rule 12: any other step is let go when it is aborted, and so is not called again. */
const isAwaited = ({ undo, cleanup, pivot }) => undo || cleanup || pivot
const isParallel = ({ kind, concurrency }) => kind === "concurrent" || concurrency > 1

/** The calls that were made, each with the places of its start and its result in the log. */
function callsOf({ entries, services }) {
  return services.calls.map((call) => {
    const isStart = ({ type, on, step, attempt }) =>
      type === "started" && on === call.phase && step === call.step && attempt === call.attempt
    const start = entries.slice(0, call.stored).findLastIndex(isStart)
    expect(start, `the intent of ${call.id} is stored before the call`).toBeGreaterThan(0)
    const end = entries.findIndex((entry) => isResult(entry) && same(entry, entries[start]))
    return { ...call, start, end: end < 0 ? Infinity : end, succeeded: entries[end]?.type === "done" }
  })
}

/** The last time at which two things came in one millisecond, neither from the other. No rule gives their order. */
function lastTie(entries, calls) {
  const causeOf = (entry) =>
    entries.findIndex((other) => entry.nth !== undefined && other !== entry && same(other, entry))
  const inputs = entries.flatMap((entry, index) => (isInput(entry) ? [{ ...entry, index }] : []))
  const races = (earlier, later) =>
    earlier.at === later.at &&
    (later.nth === undefined || (causeOf(later) !== later.index && causeOf(later) < earlier.index))
  const tied = inputs.filter((later, index) => index > 0 && races(inputs[index - 1], later))
  const dues = [...entries.filter(({ type }) => type === "timer"), ...calls.filter(({ at, due }) => due > at)]
  const outside = inputs.filter(({ nth }) => nth === undefined).map(({ at }) => at)
  const times = [...dues.map(({ due }) => due), ...outside]
  return Math.max(-1, ...tied.map(({ at }) => at), ...times.filter((at, index) => times.indexOf(at) < index))
}

/** What reached a run, in order. `final` marks a call that a stop overtook between its intent and its start. */
const orderOf = ({ entries }) =>
  entries
    .filter((entry) => isInput(entry) && entry.type !== "started")
    .map(({ type, on, step, nth, id, final }) => [type, on, step, nth, id, final].join())
    .join("\n")

const dependsOnTime = (scenario) =>
  scenario.cancelAt !== undefined ||
  nodesOf(scenario).some((node) => isParallel(node) || node.kind === "timeout" || node.timeout !== undefined)

/** What holds after any crash, however it changed the timing. */
function expectSafety(scenario, { prefix, finished, inFlight }, { outcome, entries, services }) {
  expect(outcome.unresolved?.filter(({ reason }) => reason === "flowChanged") ?? []).toEqual([])
  const repeats = (call) => (old) =>
    old.id === call.id || (old.succeeded && old.phase === call.phase && old.key === call.key)
  expect(services.calls.filter((call) => finished.some(repeats(call))).map(({ id }) => id)).toEqual([])
  for (const old of inFlight.filter(({ node }) => isAwaited(node))) {
    expect(services.calls.find(({ phase, step }) => phase === old.phase && step === old.step)?.id).toBe(old.id)
  }
  expect(services.calls.filter(({ key }) => !key.startsWith(prefix[0].nonce))).toEqual([])
  const turnedBack = entries.findIndex(({ type }) => type === "rollingBack")
  if (turnedBack >= 0) {
    expect(services.calls.filter(({ phase, stored }) => phase === "run" && stored > turnedBack)).toEqual([])
    expect(outcome.status).not.toBe("committed")
  }
  // Every answer is written down once, so a spec that was asked again has one answer too many.
  const decided = entries.filter(({ type }) => type === "decided")
  expect(decided.filter((entry, index) => decided.findIndex((other) => same(entry, other)) < index)).toEqual([])
  const answered = entries.slice(prefix.length).flatMap(({ on }) => /^spec (a\d+)$/.exec(on)?.[1] ?? [])
  expect(services.asked.toSorted()).toEqual(answered.toSorted())

  if (outcome.status === "stuck") return
  const nodes = new Map(nodesOf(scenario).map((node) => [node.name, node]))
  const held = services.held.filter(({ name }) => nodes.get(name).undo || nodes.get(name).pivot)
  const done = outcome.steps.filter(
    ({ name, status }) => status === "done" && (nodes.get(name).undo || nodes.get(name).pivot),
  )
  expect(held.map(({ step }) => step).toSorted()).toEqual(done.map(({ id }) => id).toSorted())
  if (outcome.status === "rolledBack") expect(held).toEqual([])
}

/** `doubted` steps may read `inDoubt` where the run with no crash says `failed`. */
function summary({ outcome, services }, { doubted, halt }) {
  const statusOf = ({ id, status }) =>
    status === "inDoubt" && doubted.some(({ step }) => step === id) ? "failed" : status
  const steps = outcome.steps.map((step) => ({ ...step, status: statusOf(step) }))
  // Rule 9: a rollback that halts does not get to their cleanup, and names them too.
  const isLeftByHalt = ({ step, reason }) => halt && reason === "inDoubt" && doubted.some((call) => call.step === step)
  const unresolved = outcome.unresolved?.filter((left) => !isLeftByHalt(left))
  return comparable({ ...outcome, steps, unresolved, effects: Object.fromEntries(services.effects) })
}

function expectSame(plain, calls, crash, recovered) {
  const { finished, inFlight } = crash
  expect(summary(recovered, crash)).toEqual(summary(plain, crash))
  const dropped = inFlight.filter(({ node, effect }) => !isAwaited(node) && !effect).map(({ id }) => id)
  const idsOf = (made) => made.flatMap(({ id }) => (dropped.includes(id) ? [] : id)).toSorted()
  expect(idsOf([...finished, ...recovered.services.calls])).toEqual(idsOf(calls))
  const answers = ({ entries }) => entries.filter(({ type, on }) => type === "decided" && on.startsWith("spec")).length
  expect(answers(recovered)).toBe(answers(plain))
}

/** Rule 26: a pause or deadline ends when it was due, or at the restart if that is later. */
function expectTimersKept({ prefix }, restart, { entries }) {
  const fired = entries.slice(prefix.length).filter(({ type }) => type === "fired")
  for (const timer of prefix.filter(({ type }) => type === "timer")) {
    for (const { at } of fired.filter((entry) => same(entry, timer))) expect(at).toBe(Math.max(timer.due, restart))
  }
}

function expectStuckAt(lost, { outcome }) {
  const stepsOf = (list) => list.map(({ step }) => step)
  expect(stepsOf(outcome.unresolved ?? [])).toEqual(expect.arrayContaining(stepsOf(lost)))
}

/** Where a run stands that crashes with `length` entries stored. */
function crashAt(length, scenario, entries, calls) {
  const prefix = entries.slice(0, length)
  const { at } = prefix.at(-1)
  const finished = calls.filter(({ end }) => end < length)
  const inFlight = calls.filter(({ start, end }) => start < length && end >= length)
  // Rules 1 and 2: the crash leaves these in doubt, since no attempt of theirs succeeds.
  const works = ({ key }) => calls.some((call) => call.key === key && call.phase === "run" && call.succeeded)
  const doubted = inFlight.filter((call) => call.phase === "run" && !works(call))
  // Rules 7 and 22: nothing can resolve that doubt.
  const lost = doubted.filter(({ node }) => node.pivot || (node.undo && !node.cleanup))
  // A call's own time-out and its grace start anew with the call, so one that had run out may now not.
  const ranOut = (call) =>
    entries
      .slice(call.start, call.end)
      .some(({ type, on, step }) => type === "fired" && step === call.step && on !== "pause")
  const getsMoreTime = inFlight.some((call) => call.at < at && ranOut(call))
  // A start that was due but not stored comes only after the replay, when a sibling that fails at once has barred it.
  const beside = new Set(nodesOf(scenario).filter(isParallel).flatMap(nodesOf))
  const startsLater = calls.some(
    ({ start, node }) => start >= length && beside.has(node) && !entries.slice(length, start).some(isInput),
  )
  return { prefix, at, finished, inFlight, doubted, lost, halt: scenario.halt, isRetimed: getsMoreTime || startsLater }
}

async function checkPrefixes(scenario, seen) {
  const plain = await playDurably(scenario)
  const { entries, lines, origin } = plain
  const calls = callsOf(plain)
  const tie = dependsOnTime(scenario) ? lastTie(entries, calls) : -1
  seen[plain.outcome.status]++

  for (let length = 1; length <= lines.length; length++) {
    const crash = crashAt(length, scenario, entries, calls)
    const { at, finished, inFlight, lost } = crash
    const variants = [{ acted: false }, ...(inFlight.some(({ effect }) => effect) ? [{ acted: true }] : [])]
    if (length % 3 === 0) variants.push({ acted: length % 2 === 0, downtime: DOWNTIME })

    for (const { acted, downtime = 0 } of variants) {
      const effects = [...finished, ...(acted ? inFlight : [])].flatMap(({ effect }) => effect ?? [])
      // With no downtime, a call that is repeated answers when it would have, so that branches keep their order.
      const dues = downtime > 0 ? [] : inFlight.map(({ id, due }) => [id, due])
      const left = { lines: lines.slice(0, length), origin, effects, dues, now: at + downtime }
      try {
        const recovered = await playDurably(scenario, left)
        expectSafety(scenario, crash, recovered)
        expectTimersKept(crash, left.now, recovered)
        // Another order is excused only where the crash can change the timing, and only if it did.
        const mayReorder = (downtime > 0 && dependsOnTime(scenario)) || at <= tie || crash.isRetimed
        if (mayReorder && orderOf(recovered) !== orderOf(plain)) seen.reordered++
        else {
          seen[lost.length > 0 ? "inDoubt" : "same"]++
          if (lost.length > 0) expectStuckAt(lost, recovered)
          else expectSame(plain, calls, crash, recovered)
        }
      } catch (error) {
        const log = lines.map((line, index) => `${index === length ? "-- crash --\n" : ""}${line.slice(0, 160)}`)
        error.message += `\nafter a crash with ${JSON.stringify({ acted, downtime })} in\n${log.join("\n")}`
        throw error
      }
    }
  }
}

test("recovery from every prefix of the log ends as a run with no crash does", { timeout }, async () => {
  const seen = { committed: 0, rolledBack: 0, stuck: 0, same: 0, inDoubt: 0, reordered: 0 }
  const property = fc.asyncProperty(scenariosWithGenerators(), (scenario) => checkPrefixes(scenario, seen))
  // Shrinking is slow, and has to report what it has before the test times out.
  const limit = { interruptAfterTimeLimit: timeout - 30_000, markInterruptAsFailure: true }
  await fc.assert(property, { numRuns, seed, includeErrorInReport: true, ...limit })

  // Guards the generator: most crashes must get the strict comparison, and every kind of outcome must come up.
  expect(seen.same).toBeGreaterThan(3 * (seen.reordered + seen.inDoubt))
  expect(Math.min(seen.committed, seen.rolledBack, seen.stuck, seen.inDoubt)).toBeGreaterThan(0)
})

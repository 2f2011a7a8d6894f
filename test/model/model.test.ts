import * as fc from "fast-check"
import { Unexpected } from "txgen"
import { expect, test } from "vitest"
import { allCalls, inVirtualTime, isolated, marks, now, pendingTimers } from "../support/index.js"
import { play } from "./build.js"
import { predict } from "./model.js"
import { nodesOf, scenarios } from "./scenarios.js"

// A longer search: MODEL_RUNS=50000 MODEL_SEED=7 npx vitest run test/model
const numRuns = Number(process.env.MODEL_RUNS ?? 1000)
const seed = Number(process.env.MODEL_SEED ?? 1)
const timeout = 60_000 + numRuns * 50

const lastName = (id) => id.split("/").at(-1)
const timed = (list) => list.map(({ text, at }) => `${text}@${at}`).join(" ")
const withErrorTag = ({ text, ctx }) => ({ text, ctx: ctx.error ? { ...ctx, error: ctx.error._tag } : ctx })

/** An outcome in the model's terms, with those optional parts that the model predicted. */
function summary({ status, context, error, failedAt, unresolved }, expected) {
  if (status === "committed") return { status, context }
  const undeclared = error instanceof Unexpected
  return {
    status,
    error: (undeclared ? error.cause : error)._tag,
    undeclared,
    failedAt: expected.failedAt && lastName(failedAt),
    reason: expected.reason && unresolved?.find(({ reason }) => reason === expected.reason)?.reason,
    unresolved: expected.unresolved && unresolved?.map(({ step, reason }) => `${lastName(step)}:${reason}`).toSorted(),
  }
}

/** What holds however ties are broken: no outcome is better than the ledger. */
function expectHonesty(scenario, outcome) {
  const actions = new Map(nodesOf(scenario).map((node) => [node.name, node]))
  const succeeded = (phase) => allCalls().filter((call) => call.phase === phase && call.succeeded)
  expect(allCalls().filter((call) => call.succeeded === undefined)).toEqual([])
  expect(pendingTimers()).toBe(0)
  if (outcome.status !== "rolledBack") return
  const undone = new Set(succeeded("undo").map(({ key }) => key))
  const kept = succeeded("run").filter(({ key }) => !undone.has(key))
  expect(kept.map(({ name }) => actions.get(name)).filter(({ undo, pivot }) => undo || pivot)).toEqual([])
}

test("random flows with random failures do what the model says", { timeout }, async () => {
  const seen = { committed: 0, rolledBack: 0, stuck: 0, open: 0 }
  const property = fc.asyncProperty(scenarios, async (scenario) => {
    const expected = await inVirtualTime(() => predict(scenario))
    seen[expected.open ? "open" : expected.outcome.status]++
    await isolated(async () => {
      const { outcome, cancelled } = await play(scenario)
      expectHonesty(scenario, outcome)
      if (expected.open) return
      expect(timed(marks())).toBe(timed(expected.marks))
      expect(marks().map(withErrorTag)).toEqual(expected.marks.map(({ text, ctx }) => ({ text, ctx })))
      expect(summary(outcome, expected.outcome)).toEqual(expected.outcome)
      expect({ cancelled, endedAt: now() }).toEqual({ cancelled: expected.cancelled, endedAt: expected.endedAt })
    })
  })
  await fc.assert(property, { numRuns, seed, includeErrorInReport: true })

  // Guards the generator: the comparison must not be skipped often, nor see one kind of outcome only.
  expect(seen.open).toBeLessThan(numRuns / 4)
  expect(Math.min(seen.committed, seen.rolledBack, seen.stuck)).toBeGreaterThan(numRuns / 25)
})

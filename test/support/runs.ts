import { expect } from "vitest"
import { inVirtualTime } from "./clock.js"
import { openLedger, trace } from "./ledger.js"

const onStore = process.env.TXGEN_TEST_STORE ? await import("./on-store.js") : undefined

/** Whether these tests are pointed at a store. */
export const durable = onStore !== undefined

/** The one place where they start a run. */
export const start = async (flow, input = {}, options = {}) =>
  onStore ? onStore.start(flow, input, options) : flow.start(input, options)

export const run = async (flow, input, options) => (await start(flow, input, options)).outcome

/** Runs `body` in virtual time with an empty ledger, and fails if a fake refused a call. */
export async function isolated(body) {
  const refusals = openLedger()
  const result = await inVirtualTime(body).finally(onStore?.closeEngines)
  expect(refusals).toEqual([])
  return result
}

/** Awaits an outcome, checks the trace and the status, and gives the outcome. */
export async function expectEnd(pending, expectedTrace, status) {
  const outcome = await pending
  expect({ trace: trace(), status: outcome.status }, outcome.error?.message).toEqual({ trace: expectedTrace, status })
  return outcome
}

export const expectCommit = (flow, expectedTrace, input) => expectEnd(run(flow, input), expectedTrace, "committed")
export const expectRollback = (flow, expectedTrace, input) => expectEnd(run(flow, input), expectedTrace, "rolledBack")
export const expectStuck = (flow, expectedTrace, input) => expectEnd(run(flow, input), expectedTrace, "stuck")

export const ids = (outcome) => outcome.steps.map(({ id }) => id)
export const statuses = (outcome) => outcome.steps.map(({ id, status }) => `${id}:${status}`).join(" ")
export const leftOver = (outcome) => outcome.unresolved.map(({ step, reason }) => `${step}:${reason}`).join(" ")

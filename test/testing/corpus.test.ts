import { CheckFailed } from "txgen/testing"
import { describe, expect, it } from "vitest"
import { bookings } from "./corpus/bookings.js"
import { money } from "./corpus/money.js"
import { stock } from "./corpus/stock.js"

const seeds = Array.from({ length: 20 }, (_, index) => index + 1)

const corpus = [...money, ...stock, ...bookings].map((planted) => [planted.bug, planted] as const)

describe.each(corpus)("%s", (_bug, { check, likelyStep, says }) => {
  it("is found and shrunk to at most two faults on every seed", async () => {
    for (const seed of seeds) {
      const failure: unknown = await check(true, { seed }).catch((error: unknown) => error)
      expect(failure, `seed ${seed}`).toBeInstanceOf(CheckFailed)
      const { message, counterexample } = failure as CheckFailed
      expect(message).toMatch(says)
      expect(counterexample?.faults.length, message).toBeLessThanOrEqual(2)
      expect(likelyStep && counterexample?.likelyStep?.split("/").at(-1), message).toBe(likelyStep)
    }
  })

  it("passes on every seed once it is corrected", async () => {
    for (const seed of seeds) {
      const { steps, outcomes } = await check(false, { seed })
      expect(steps.missed).toEqual([])
      expect(outcomes.committed).toBeGreaterThan(0)
    }
  })

  it("passes with crashes once it is corrected", async () => {
    const { outcomes } = await check(false, { seed: 1, runs: 10, durable: true })
    expect(outcomes.committed).toBeGreaterThan(0)
  })
})

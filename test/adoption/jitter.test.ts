import * as Random from "effect/Random"
import { tx } from "txgen"
import { expect, test, vi } from "vitest"

// txgen spells out the service's key, to spare loading its module.
test("jitter draws from Effect's Random", async () => {
  const nextDoubleUnsafe = vi.fn(() => 0)
  const failing = () => Promise.reject(new Error("no"))
  const flow = tx("jittery")
    .step("call", failing, { retry: { attempts: 2, delay: "10 millis", jitter: true } })
    .provide(Random.Random, { nextDoubleUnsafe, nextIntUnsafe: () => 0 })
  await flow.safeRun()
  expect(nextDoubleUnsafe).toHaveBeenCalledOnce()
})

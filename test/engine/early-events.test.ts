import { Redacted } from "effect"
import { event, tx } from "txgen"
import { expect, test } from "vitest"
import { z } from "zod"
import { inspect } from "../../src/engine/inspect.js"
import { outcomeOf, site } from "./support.js"

test("an early event's secret is never shown, and what its schema made of it survives a crash", async () => {
  const { open, direct } = await site()
  const [go, paid] = [event("go"), event("paid", z.object({ card: z.string().transform(Redacted.make) }))]
  const flow = tx("early").gen(function* (_, { step }) {
    yield* step(tx("first").wait(go), {})
    return yield* step(tx("second").wait(paid).wait(go), {})
  })
  const first = await open([flow])
  const run = await first.start(flow, {}, { id: "r" })
  await run.send(event("paid"), { card: 1 })
  await run.send(paid, { card: "4242-secret" })
  await run.send(go)
  await run.untilPaused()
  await first.crash()
  const second = await open([flow])
  await second.send("r", go)
  expect(Redacted.value((await outcomeOf(second)).context.card)).toBe("4242-secret")
  const shown = JSON.stringify(inspect((await direct.read(["r"]))[0], []))
  expect(shown).toContain("paid")
  expect(shown).not.toContain("secret")
})

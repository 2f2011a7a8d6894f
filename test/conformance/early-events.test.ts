import { event, tx } from "txgen"
import { aroundEach, describe, test } from "vitest"
import { z } from "zod"
import { isolated, start } from "../support/index.js"

aroundEach(isolated)

const go = event("go")
const cents = z.string().transform((text) => BigInt(text))

describe.for([
  ["at once", z.object({ cents })],
  ["later", z.object({ cents }).refine(async () => true)],
] as const)("an event that comes before a generator's wait is known, with a schema that answers %s,", ([, schema]) => {
  const paid = event("paid", schema)
  const flow = tx().gen(function* (_, { step }) {
    yield* step(tx("first").wait(go), {})
    return yield* step(tx("second").wait(paid), {})
  })

  async function contextAfter(early, late = []) {
    const run = await start(flow)
    for (const [sent, payload] of early) await run.send(sent, payload)
    await run.send(go)
    for (const payload of late) await run.untilPaused().then(() => run.send(paid, payload))
    return (await run.outcome).context
  }

  test("is read by the wait's schema, once", async ({ expect }) => {
    expect(await contextAfter([[paid, { cents: "5" }]])).toEqual({ cents: 5n })
    expect(await contextAfter([[event("paid"), { cents: "6", admin: true }]])).toEqual({ cents: 6n })
  })

  test("is passed over if it does not fit, and the wait takes the next", async ({ expect }) => {
    const unfit = [{ cents: 1 }, "text", undefined].map((payload) => [event("paid"), payload])
    expect(await contextAfter([...unfit, [paid, { cents: "7" }]])).toEqual({ cents: 7n })
    expect(await contextAfter(unfit, [{ cents: "8" }])).toEqual({ cents: 8n })
  })
})

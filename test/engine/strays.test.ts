import { tx } from "txgen"
import { expect, test } from "vitest"
import { isReleased, outcomeOf, site, until } from "./support.js"

test("an engine finds a run that a claim gave it long after it had stopped waiting for the answer", async () => {
  const { open, direct } = await site()
  const flow = tx("nap").sleep(2_500)
  const first = await open([flow], { lease: 400 })
  await first.start(flow, {}, { id: "r" })
  await first.close()
  await until(() => isReleased(direct))
  const { line } = await open([flow], { lease: 400 })
  await direct.claim({ id: line.engine, flows: [{ flow: "nap", version: "" }] }, Infinity, 1)
  expect((await outcomeOf(await open(undefined))).status).toBe("committed")
})

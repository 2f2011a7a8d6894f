import { setImmediate } from "node:timers/promises"
import { tx } from "txgen"
import { expect, test } from "vitest"
import { site, until } from "./support.js"

test("prune counts a run whose outcome is known, while the write that hands it back is on its way", async () => {
  const flow = tx("f").step("a", () => {})
  let handBack
  const onEnd = () => void (engine.line.tamper.write = (pass) => new Promise((go) => (handBack = go)).then(pass))
  const engine = await (await site()).open([flow], { onEnd })
  await engine.run(flow)
  await until(() => handBack)
  const pruned = engine.prune({ before: Date.now() + 1000 })
  await setImmediate()
  handBack()
  expect(await pruned).toBe(1)
})

import { tx } from "txgen"
import { createEngine, memoryStore } from "txgen/engine"
import { expect, onTestFinished, test } from "vitest"

test("exclusive runs all end, when more start at once than may idle in memory", async () => {
  const flow = tx<{ key: string }>("burst", { exclusive: ({ key }) => key }).step("work", async () => {})
  const engine = await createEngine({ flows: [flow], store: memoryStore() })
  onTestFinished(() => engine.close())
  const inputs = Array.from({ length: 1500 }, (_, index) => ({ key: `${index}` }))
  expect(await Promise.all(inputs.map((input) => engine.run(flow, input)))).toEqual(inputs)
})

import { getEventListeners } from "node:events"
import { setImmediate } from "node:timers/promises"
import { action, event, tx } from "txgen"

const work = action("work", {
  run: (_, { signal }) => setImmediate(undefined, { signal }),
  undo: () => setImmediate(),
  timeout: "1 hour",
})
// Each run has a key of its own, so that a key which outlived its run would show in the heap.
const flow = tx("f", { exclusive: () => crypto.randomUUID() })
  .timeout(work, "1 hour")
  .optional(
    (ctx) => ctx.fails,
    (t) =>
      t.concurrent(
        (u) => u.wait(event("e"), { timeout: "1 day" }),
        (u) => u.fail("no"),
      ),
  )
const { signal } = new AbortController()

async function runBatches(batches) {
  const counts = { committed: 0, rolledBack: 0 }
  for (let batch = 0; batch < batches; batch++) {
    const runs = Array.from({ length: 1000 }, (_, index) => flow.safeRun({ fails: index % 2 === 1 }, { signal }))
    for (const { status } of await Promise.all(runs)) counts[status]++
  }
  return counts
}

async function heapUsed() {
  await setImmediate()
  gc()
  return process.memoryUsage().heapUsed
}

await runBatches(5)
const before = await heapUsed()
const counts = await runBatches(100)
const grownBytes = (await heapUsed()) - before
const timers = process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length
console.log(JSON.stringify({ ...counts, grownBytes, timers, listeners: getEventListeners(signal, "abort").length }))

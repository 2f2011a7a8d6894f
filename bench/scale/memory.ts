import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import fc from "fast-check"
import { event, tx } from "txgen"
import { toMermaid } from "txgen/diagram"
import { checkFlow } from "txgen/testing"
import { type Case, decades, range } from "./case.js"
import { add, chain, check, inputOf, shapes, start, steps, tick, WIDE } from "./shapes.js"

// What outlives the young generation costs more, once. The last size shows whether the cost then stays level.
const sizes = decades(100, 100_000)

export const oneAtATime = tx<{ count: number }>("queued", { exclusive: () => "key" }).step(add)

export const memory: Case[] = [
  ...shapes.map((shape): Case => ({
    ...shape,
    sizes: shape.sizes === WIDE ? sizes : shape.sizes,
    prepare(size) {
      const [flow, input] = [shape.flow(size), inputOf(shape, size)]
      return async () => check(shape, size, await flow.safeRun(input))
    },
  })),
  {
    name: "steps, built and run once",
    sizes,
    prepare: (size) => async () => check({}, size, await steps(size).safeRun({ count: 0 })),
  },
  {
    name: "waits for different events, built",
    sizes,
    prepare: (size) => () => assert.equal(chain(size, (flow, n) => flow.wait(event(`e${n}`))).plan.steps.length, size),
  },
  {
    name: "steps, as an Effect",
    sizes,
    prepare(size) {
      const effect = steps(size).effect({ count: 0 })
      return async () => assert.equal((await Effect.runPromise(effect)).count, size)
    },
  },
  {
    name: "events sent",
    sizes,
    prepare(size) {
      const flow = start().repeat((t) => t.wait(tick).step(add), { times: size })
      return async () => {
        const run = flow.start({ count: 0 })
        for (const id of range(size)) await run.send(tick, undefined, { id: `${id}` })
        check({}, size, await run.outcome)
      }
    },
  },
  {
    name: "runs on one exclusive key",
    sizes,
    prepare: (size) => () => Promise.all(range(size).map(() => oneAtATime.run({ count: 0 }))),
  },
]

export const tools: Case[] = [
  ...(["flowchart", "sequence"] as const).map((format): Case => ({
    name: `steps in a ${format} diagram`,
    sizes: decades(20, 2000),
    prepare(size) {
      const { plan } = steps(size)
      return () => toMermaid(plan, { format })
    },
  })),
  ...[false, true].flatMap((durable): Case[] => {
    const checking = (length: number, runs: number) => {
      const flow = steps(length)
      return () => checkFlow({ input: fc.constant({ count: 0 }), setup: () => ({ flow }), runs, seed: 1, durable })
    }
    const name = durable ? "durable checkFlow" : "checkFlow"
    return [
      { name: `inputs of ${name}`, sizes: [2, 20], prepare: (size) => checking(3, size) },
      { name: `steps in ${name}`, sizes: [3, 30], prepare: (size) => checking(size, 1) },
    ]
  }),
]

import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { action, event, type Flow, has, type Outcome, tx } from "txgen"
import { decades, range } from "./case.js"

interface Count {
  readonly count: number
}

export type Counter = Flow<Count, Count>

/** A flow that grows with a size, and what a run of it comes to. */
export interface Shape {
  readonly name: string
  readonly sizes: readonly number[]
  flow(size: number): Counter
  input?(size: number): object
  /** The count that it commits with, if not its size. */
  readonly ends?: number | "rolledBack"
}

class Refused extends Error {}
const refused = new Refused()

export const add = action("add", { run: async ({ count }: Count) => ({ count: count + 1 }), undo: async () => {} })
const addEffect = action("add", { run: ({ count }: Count) => Effect.succeed({ count: count + 1 }) })
const look = action("look", { run: async ({ count }: Count) => ({ count: count + 1 }) })
const idle = action("idle", { run: async () => {}, undo: async () => {} })
const refuse = action("refuse", { run: async (): Promise<void> => Promise.reject(refused), errors: [Refused] })
export const tick = event("tick")

export const start = () => tx<Count>("counter")
type Start = ReturnType<typeof start>

// A chain's type changes with each link, which a loop cannot say.
export const chain = (length: number, link: (flow: Start, index: number) => unknown, first: unknown = start()): Start =>
  range(length).reduce((flow, index) => link(flow as Start, index), first) as Start

export const steps = (length: number): Start => chain(length, (flow) => flow.step(add))

const keysOf = (size: number): object => Object.fromEntries(range(size).map((key) => [`key${key}`, key]))

/** About that many bytes, as JSON. */
export const payloads = {
  text: (bytes: number): unknown => "x".repeat(bytes),
  rows: (bytes: number): unknown => range(Math.ceil(bytes / 50)).map((id) => ({ id, sku: `${id}`.padStart(28, "0") })),
}

const LONG = decades(10, 10_000)
export const WIDE = decades(100, 10_000)

const links = (name: string, link: (flow: Start, index: number) => unknown, ends?: number): Shape => ({
  name: `links: ${name}`,
  sizes: decades(100, 1000),
  flow: (size) => chain(size, link),
  ...(ends !== undefined && { ends }),
})

const piece = tx<Count>("piece").step(add)

export const shapes: readonly Shape[] = [
  { name: "steps", sizes: LONG, flow: steps },
  { name: "steps, rolled back", sizes: LONG, flow: (size) => steps(size).step(refuse), ends: "rolledBack" },
  {
    name: "steps after a pivot",
    sizes: WIDE,
    flow: (size) => chain(size - 1, (f) => f.step(look), start().pivot(look)),
  },
  { name: "Effect actions", sizes: WIDE, flow: (size) => chain(size, (flow) => flow.step(addEffect)) },
  {
    name: "steps that each add a key",
    sizes: decades(5, 500),
    flow: (size) => chain(size, (flow, index) => flow.step(add, { into: `key${index}` })),
    ends: 0,
  },
  { name: "keys, through 10 steps", sizes: decades(5, 500), flow: () => steps(10), input: keysOf, ends: 10 },
  ...Object.entries(payloads).map(([kind, payloadOf]) => ({
    name: `bytes of ${kind}, through 10 steps`,
    sizes: decades(100, 1e6),
    flow: (size: number) => {
      const payload = payloadOf(size)
      const loaded = start().step("load", () => ({ payload }))
      return chain(10, (flow) => flow.step(add, { with: (context) => ({ ...context }) }), loaded)
    },
    ends: 10,
  })),
  links("optional", (flow) => flow.optional(has("count"), add)),
  links("match", (flow) => flow.step("pick", () => ({ way: "on" as const })).match("way", { on: add })),
  links("retry", (flow) => flow.retry(add, { attempts: 2 })),
  links("timeout", (flow) => flow.timeout(add, "1 minute")),
  links("recover", (flow) => flow.recover((t) => t.step(add).fail(refused), [Refused], add)),
  links("procedure and succ", (flow) => flow.procedure((t) => t.step(add).succ())),
  links("concurrent", (flow) => flow.concurrent(add, idle)),
  links("sleep", (flow) => flow.sleep(0), 0),
  links("nested flow", (flow) => flow.step(piece)),
  { name: "loop turns, with carry", sizes: WIDE, flow: (size) => start().loop(size, add, { carry: ["count"] }) },
  ...[1, 10, Infinity].map((concurrency) => ({
    name: `loop turns, with into, ${concurrency} at a time`,
    sizes: WIDE,
    flow: (size: number) =>
      start()
        .loop(() => range(size), add, { into: "all", concurrency })
        .step("sum", ({ all }) => ({ count: all.length })),
  })),
  ...[1, Infinity].map((concurrency) => ({
    name: `loop turns that fail, ${concurrency} at a time`,
    sizes: WIDE,
    flow: (size: number) =>
      start().loop(size, (t) => t.step(idle).step(refuse), { continueOn: [Refused], concurrency }),
    ends: 0,
  })),
  {
    name: "loop turns that all fail together",
    sizes: WIDE,
    flow: (size) => start().loop(size, refuse, { concurrency: Infinity }),
    ends: "rolledBack",
  },
  {
    name: "loop turns that sleep together",
    sizes: WIDE,
    flow: (size) => start().loop(size, (t) => t.sleep(1).step(idle), { concurrency: Infinity }),
    ends: 0,
  },
  {
    name: "loop turns that ask together",
    sizes: WIDE,
    flow: (size) => start().loop(size, (t) => t.optional(async () => true, idle), { concurrency: Infinity }),
    ends: 0,
  },
  { name: "repeat turns", sizes: WIDE, flow: (size) => start().repeat(look, { times: size }) },
  {
    name: "steps, then as many repeat turns",
    sizes: WIDE,
    flow: (size) => chain(size, (flow) => flow.step(idle)).repeat(look, { times: size }),
  },
  {
    name: "generator calls",
    sizes: WIDE,
    flow: (size) =>
      start().gen(function* ({ count }, { step }) {
        while (count < size) ({ count } = yield* step(add, { count }))
        return { count }
      }),
  },
]

export const inputOf = (shape: Shape, size: number): Count => ({ ...shape.input?.(size), count: 0 })

export function check({ ends }: Pick<Shape, "ends">, size: number, outcome: Outcome<Count>): void {
  assert.equal(outcome.status === "committed" ? outcome.context.count : outcome.status, ends ?? size)
}

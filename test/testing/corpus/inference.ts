import fc from "fast-check"
import { event, tx } from "txgen"
import { checkFlow, type CheckReport, flowProperty } from "txgen/testing"
import { exact } from "../../types/fixtures/exact.js"
import { count, Db } from "../../types/fixtures/pieces.js"

const approved = event<{ by: string }>("approved")
const paid = event<{ cents: number }>("paid")
const flow = tx<{ qty: number }>("order")
  .step("hold", (ctx) => ({ holdId: String(ctx.qty) }))
  .wait(approved)
const input = fc.record({ qty: fc.nat() })

const report = await checkFlow({
  input,
  events: [
    [approved, fc.record({ by: fc.string() })],
    [paid, fc.record({ cents: fc.nat() })],
  ],
  setup: () => ({ flow, snapshot: () => ({ stock: 1 }) }),
  invariant: (facts) => {
    exact(facts.input).is<{ qty: number }>()
    exact(facts.before).is<{ stock: number }>()
    exact(facts.after).is<{ stock: number }>()
    if (facts.outcome.status === "committed")
      exact(facts.outcome.context).is<{ qty: number; holdId: string; by: string }>()
  },
})
exact(report).is<CheckReport>()

await fc.assert(
  flowProperty({
    input,
    setup: async () => ({ flow, snapshot: async () => new Map<string, number>() }),
    invariant: ({ after }) => exact(after).is<Map<string, number>>(),
  }),
)

await checkFlow({
  setup: () => ({ flow }),
  invariant: (facts) => {
    exact(facts.input).is<{ qty: number }>()
    exact(facts.before).is<undefined>()
  },
})

// An arbitrary may be narrower than the flow's input, or give more.
await checkFlow({ input: fc.record({ qty: fc.constantFrom(1, 2), note: fc.string() }), setup: () => ({ flow }) })
await checkFlow({ input: fc.constant({}), setup: () => ({ flow: tx().step(count).provide(Db, new Db()) }) })

// @ts-expect-error the input lacks qty
await checkFlow({ input: fc.record({ sku: fc.string() }), setup: () => ({ flow }) })
// @ts-expect-error the payload is the other event's
await checkFlow({ input, events: [[approved, fc.record({ cents: fc.nat() })]], setup: () => ({ flow }) })
// @ts-expect-error Db is not provided
await checkFlow({ input: fc.constant({}), setup: () => ({ flow: tx().step(count) }) })
// @ts-expect-error there is no such fault
await checkFlow({ input, faults: ["crash"], setup: () => ({ flow }) })

import { expect, test } from "vitest"
import { audit } from "./audit.js"
import type { Call, Line } from "./ledger.js"
import type { Order } from "./orders.js"

const phases = { "+": "run", "-": "undo", "~": "cleanup" } as const

/**
 * `+a` runs a, `-a` undoes it and `~a` cleans it up, each after a page of its own. `=a` stores its last result, and `.`
 * tells `onEnd`. A `2` after a call gives it to a second run, and a `?` to an engine that has lost the run.
 */
function faultsOf(trace: string, failAt?: string) {
  const status = failAt === undefined ? "committed" : "rolledBack"
  const ids = trace.includes("2") ? ["1", "2"] : ["1"]
  const receipts = new Map<string, string>()
  const lines = trace.split(" ").flatMap(([sign, step = "", mark], page): Line[] => {
    const run = mark === "2" ? "2" : "1"
    const stored = { type: "stored", run, engine: "new", page, receipts: [], at: 0, pid: 0 } satisfies Line
    const key = run + step
    if (sign === ".") return ids.map((run) => ({ type: "ended", run, status, unresolved: [], pid: 0 }))
    if (sign === "=") return [{ ...stored, receipts: [receipts.get(key)!] }]
    const phase = phases[sign as keyof typeof phases]
    const saw = phase === "undo" ? [receipts.get(key)!] : []
    const call: Call & Line = { ...stored, type: "call", phase, step, key, receipt: `${page}`, saw }
    if (mark === "?") return [{ ...call, engine: "old", page: 0 }]
    if (phase === "run") receipts.set(key, call.receipt)
    return [stored, call]
  })
  const orders = ids.map((id): Order => ({ id, flow: "nap", failAt, keys: ["key"], work: 0, pause: 0 }))
  return audit(orders, lines, { 1: status, 2: status }).join("\n")
}

test.for([["+a +a =a +b ."], ["+a +b ~b -a -a .", "b"], ["+a +b ~b -a +b? .", "b"], ["+a +b +a2 +b2 ."]])(
  "the audit accepts %s",
  ([trace, failAt]) => expect(faultsOf(trace!, failAt)).toBe(""),
)

test.for([
  ["+a =a +a +b .", "a ran again after its result was stored"],
  ["+a +b ~b -a +b .", "b went forward after cleanup b", "b"],
  ["+a +b ~b -a ~b .", "cleanup b ran again", "b"],
  ["+a +b ~b .", "the world holds [a], not []", "b"],
  ["+a .", "the world holds [a], not [a,b]"],
  ["+a +b", "onEnd was told []"],
  ["+a . +b", "came after the end"],
  ["+a +b +a? +b? .", "went on after it lost the run"],
  ["+a +a2 +b +b2 .", "overlapped"],
])("the audit refuses %s", ([trace, fault, failAt]) => expect(faultsOf(trace!, failAt)).toContain(fault))

import { expect, test } from "vitest"
import { audit } from "./audit.js"

const order = { id: "r", flow: "plain", failAt: "ship", work: 0 }
const call = (phase, service) => ({ type: "call", run: "r", service, phase, key: service })
const calls = [call("run", "stock"), call("run", "bank"), call("refused", "ship"), call("undo", "bank")]
const ended = { type: "ended", run: "r", status: "rolledBack", error: "Refused" }
const notes = [...calls, call("undo", "stock"), ended]
const entriesOf = (...amounts) => amounts.map((amount) => ({ run: "r", amount }))
const sound = { notes, entries: entriesOf(1, -1), statuses: { r: "rolledBack" } }

test.for([
  [{}, []],
  [{ statuses: {} }, ["it is lost"]],
  [{ statuses: { r: "stuck" } }, ["it is stuck"]],
  [{ notes: [...calls, ended] }, ["stock does not balance"]],
  [{ notes: [...notes, call("run", "stock")] }, ["stock does not balance"]],
  [{ notes: [...notes, { ...ended, error: "TimedOut" }] }, ["it rolled back for no good cause"]],
  [{ entries: entriesOf(1, 1, -1, -1) }, ["bank has [1,1,-1,-1]"]],
])("the audit finds just what is wrong: %#", ([changes, faults]: [object, string[]]) => {
  expect(audit([order], { ...sound, ...changes }).map(({ fault }) => fault)).toEqual(faults)
})

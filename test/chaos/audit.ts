import type { Call, Line, Stored } from "./ledger.js"
import { type Order, STEPS } from "./orders.js"

/** Rule 28: a process that has lost a run may still make the calls that it had recorded, one for each branch. */
function lateCalls(lines: Line[]) {
  const late = new Set<Call>()
  const stored: Stored[] = []
  for (const line of lines) {
    if (line.type === "stored") stored.push(line)
    if (line.type === "call" && stored.some(({ engine, page }) => engine !== line.engine && page >= line.page))
      late.add(line)
  }
  return late
}

function* faultsOfOwners(order: Order, lines: Line[], late: Set<Call>) {
  const writers = new Map<number, string>()
  for (const line of lines) {
    if (line.type !== "stored") continue
    if ((writers.get(line.page) ?? line.engine) !== line.engine) yield `two engines stored page ${line.page}`
    writers.set(line.page, line.engine)
  }
  for (const [engine, calls] of groupBy([...late], (call) => [call.engine])) {
    if (calls.length > (order.flow === "concurrent" ? 2 : 1)) yield `${engine} went on after it lost the run`
  }
}

function* faultsOfOrder(lines: Line[], late: Set<Call>) {
  const steps = new Map<string, string>()
  /** The receipt of each step whose result is known to be stored. */
  const results = new Map<string, string>()
  const made = new Set<string>()
  const backward: string[] = []
  let isOver = false
  for (const line of lines) {
    if (line.type === "ended") isOver ||= line.status !== "stuck"
    for (const receipt of line.type === "stored" ? line.receipts : line.type === "call" ? line.saw : []) {
      const step = steps.get(receipt)!
      if ((results.get(step) ?? receipt) !== receipt) yield `${step} has two results`
      results.set(step, receipt)
    }
    if (line.type !== "call") continue
    steps.set(line.receipt, line.step)
    if (late.has(line)) continue
    const name = `${line.phase} ${line.step}`
    if (isOver) yield `${name} came after the end`
    if (made.has(`${name} ${line.engine} ${line.page}`)) yield `${name} was called twice for one record`
    made.add(`${name} ${line.engine} ${line.page}`)
    if (line.phase === "run") {
      if (results.has(line.step)) yield `${line.step} ran again after its result was stored`
      if (backward.length > 0) yield `${line.step} went forward after ${backward[0]}`
    } else {
      if (backward.includes(name) && backward.at(-1) !== name) yield `${name} ran again after it had finished`
      if (line.phase === "undo" && !line.saw.some((receipt) => steps.get(receipt) === line.step))
        yield `${name} had no result`
      backward.push(name)
    }
  }
}

/** The world does a key's work once, and refuses a key that was taken back. A step that fails leaves litter. */
function* faultsOfBalance(order: Order, calls: Call[]) {
  const held = new Map<string, string>()
  const barred = new Set<string>()
  for (const { phase, key, step } of calls) {
    if (phase !== "run") {
      held.delete(key)
      barred.add(key)
    } else if (!barred.has(key) && !(step === "pay" && order.failAt === step)) held.set(key, step)
  }
  const found = [...held.values()].toSorted().join()
  const expected = order.failAt === undefined ? STEPS[order.flow].toSorted().join() : ""
  if (found !== expected) yield `the world holds [${found}], not [${expected}]`
}

function* faultsOfEnd(order: Order, lines: Line[], status: string | undefined) {
  const expected = order.failAt === undefined ? "committed" : "rolledBack"
  const told = lines.flatMap((line) => (line.type === "ended" && line.status !== "stuck" ? [line.status] : []))
  if (status !== expected) yield `the store has it as ${status}, not ${expected}`
  if (told.length === 0 || told.some((each) => each !== expected)) yield `onEnd was told [${told.join()}]`
}

function groupBy<Item>(items: Item[], keysOf: (item: Item) => string[]) {
  const groups = new Map<string, Item[]>()
  for (const item of items)
    for (const key of keysOf(item)) (groups.get(key) ?? groups.set(key, []).get(key)!).push(item)
  return groups
}

const isCall = (line: Line) => line.type === "call"

function shown(line: Line) {
  if (line.type === "call") return `${line.phase} ${line.step} in ${line.pid}`
  return line.type === "stored" ? `page ${line.page} in ${line.pid}` : JSON.stringify(line)
}

/** All that is wrong with runs that have ended, given the ledger and each one's status in the store. */
export function audit(orders: Order[], ledger: Line[], statuses: Record<string, string>) {
  const runs = groupBy(ledger, (line) => ("run" in line ? [line.run] : []))
  const faults: string[] = []
  const keys = new Map<Call, string[]>()
  for (const order of orders) {
    const lines = runs.get(order.id) ?? []
    const late = lateCalls(lines)
    const calls = lines.filter(isCall)
    const found = [
      ...faultsOfOwners(order, lines, late),
      ...faultsOfOrder(lines, late),
      ...faultsOfBalance(order, calls),
      ...faultsOfEnd(order, lines, statuses[order.id]),
    ]
    if (found.length > 0) faults.push(`${JSON.stringify(order)}: ${found.join("; ")}. ${lines.map(shown).join(", ")}`)
    // A run that gets stuck gives its keys up.
    if (lines.some((line) => line.type === "ended" && line.status === "stuck")) continue
    for (const call of calls) if (!late.has(call)) keys.set(call, order.keys)
  }
  for (const [key, calls] of groupBy(ledger.filter(isCall), (call) => keys.get(call) ?? [])) {
    const turns = calls.map(({ run }) => run).filter((run, index, all) => run !== all[index - 1])
    if (new Set(turns).size < turns.length) faults.push(`Runs overlapped on the key ${key}: ${turns.join(", ")}`)
  }
  return faults
}

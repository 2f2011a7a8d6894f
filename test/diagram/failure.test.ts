import * as fc from "fast-check"
import { event, tx } from "txgen"
import { DiagramError, toMermaid } from "txgen/diagram"
import { beforeEach, expect, test } from "vitest"
import { a, b, bare, c, Declined, failing, fake, inVirtualTime, no, openLedger, trace, yes } from "../support/index.js"

beforeEach(() => void openLedger())

const SIGNS = { runs: "+", fails: "!", undone: "-", cleaned: "~" }

/** The table's rows as a trace, with each row's condition in brackets. */
function told(flow, failAt) {
  const rows = toMermaid(flow.plan, { format: "table", failAt }).trim().split("\n").slice(2)
  const events = rows.map((row) => {
    const [, step, , what, when] = row.slice(2, -2).split(" | ")
    return (step ? SIGNS[what.split(" ")[0]] + step : `<${what}>`) + (when ? `[${when}]` : "")
  })
  return events.join(" ")
}

const x = failing("x", { cleanup: true })

test.each([
  ["a chain", tx().step(a).step(bare("n")).step(b).step(x).step(c), "+a +n +b !x ~x -b -a"],
  ["the branch that holds the step", tx().optional(no, a, (t) => t.step(b).step(x)), "+b !x ~x -b"],
  [
    "a succ that was passed",
    tx()
      .optional(no, (t) => t.step(a).succ())
      .step(b)
      .step(x),
    "+b !x ~x -b",
  ],
  [
    "a succ that is certain",
    tx()
      .procedure((t) => t.step(a).succ().step(b))
      .step(x),
    "+a !x ~x -a",
  ],
  ["a loop of no turns", tx().loop(0, a).step(x), "!x ~x"],
])("failAt tells the exact trace of a run through %s", async (_title, flow, expected) => {
  await flow.safeRun()
  expect(trace()).toBe(expected)
  expect(told(flow, "x")).toBe(`${expected} <rolled back>`)
})

test("a declined pivot rolls back, and one in doubt undoes nothing", () => {
  expect(told(tx().step(a).pivot(bare("p")).step(b), "p")).toBe(
    "+a !p <stuck (inDoubt): nothing is undone>[instead of the rest, on an undeclared error] -a <rolled back>",
  )
})

test("after the pivot only a block that absorbs the failure undoes anything", () => {
  const paid = tx().step(a).pivot(bare("p"))
  expect(told(paid.step(b).step(x), "x")).toBe("+a +p +b !x <stuck (afterPivot): nothing is undone>")
  const when = "[instead of the rest, on Declined]"
  expect(
    told(
      paid.recover((t) => t.step(b).step(x), [Declined], c),
      "x",
    ),
  ).toBe(
    `+a +p +b !x ~x${when} -b${when} +c${when} <recovered: the run goes on>${when} <stuck (afterPivot): nothing is undone>`,
  )
})

test("the failedAt of a run names its turn", async () => {
  const flow = tx().loop(5, (t) => t.step(a).step(fake("x", { fails: [undefined, undefined, new Declined()] })))
  const { failedAt } = await flow.safeRun()
  expect(told(flow, failedAt).replaceAll("[2 earlier turns]", "*2")).toBe("+a*2 +x*2 +a !x -a -x*2 -a*2 <rolled back>")
  expect(told(flow, "loop[0]/x")).toBe("+a !x -a <rolled back>")
})

test("a wait and a fail can be what fails", () => {
  const flow = tx().step(a).wait(event("paid")).fail(new Declined())
  expect(told(flow, "paid")).toBe("+a <✗ wait for paid, fails> -a <rolled back>")
  expect(told(flow, "fail")).toBe("+a <wait for paid> <✗ fail> -a <rolled back>")
})

test.each([
  ["nope", 'The flow has no step "nope". Choose one of: "optional/a", "loop/a", "b".'],
  ["a", 'Several steps are named "a". Choose one of: "optional/a", "loop/a".'],
  ["loop[2]/a", '"loop" has 2 turns'],
  ["b", "it never runs"],
])("failAt %s is refused with the reason", (failAt, message) => {
  const draw = () => toMermaid(tx().optional(yes, a).loop(2, a).succ().step(b).plan, { failAt })
  expect(draw).toThrow(DiagramError)
  expect(draw).toThrow(message)
})

/** Reads a sequence diagram as a tree: each line, and the lanes of the frame that it opens. */
function lanesOf(lines) {
  const lanes = [[]]
  for (let line = lines.shift(); line !== undefined && line !== "end"; line = lines.shift()) {
    if (/^(else|option|and) /.test(line)) lanes.push([])
    else lanes.at(-1).push({ line, lanes: /^(rect|break|loop|opt|alt|critical|par) /.test(line) ? lanesOf(lines) : [] })
  }
  return lanes
}

function callOf(line) {
  const [, verb, name] = /^flow-\S+flow: (undo|clean up|✗)? ?(s\d+)/.exec(line) ?? []
  return name && ({ undo: "-", "clean up": "~", "✗": "!" }[verb] ?? "+") + name
}

const linesIn = (lanes) => lanes.flat().flatMap((node) => [node.line, ...linesIn(node.lanes)])

/** Whether the diagram allows these events, up to the run's end or to where a block absorbs the failure. */
function allows(diagram, events, mayAbsorb) {
  let allowed = false
  // Siblings run on while a block inside the failing branch absorbs the failure.
  const meanwhile = new Set()
  const skip = (at) => (at < events.length && meanwhile.has(events[at]) ? [at, ...skip(at + 1)] : [at])
  const absorbs = (line) => mayAbsorb && /retry starts|goes on|: succ$/.test(line)
  const follow = (nodes, positions) => nodes.reduce(advance, positions)
  function advance(positions, { line, lanes }) {
    if (positions.length === 0) return []
    const [word] = line.split(" ")
    if (word === "rect") return follow(lanes[0], positions)
    if (word === "par" || /^loop .*(at a time|last to end)/.test(line)) {
      // The order among branches is not fixed.
      const lines = linesIn(lanes)
      allowed ||= lines.some(absorbs)
      const calls = new Set(lines.map(callOf))
      if (mayAbsorb && lines.some((inner) => inner.includes("✗"))) {
        for (const call of calls) if (call?.startsWith("+")) meanwhile.add(call)
      }
      const reached = new Set(positions)
      for (const at of reached) if (at < events.length && calls.has(events[at])) reached.add(at + 1)
      return [...reached]
    }
    if (word === "loop") {
      const turns = Number(/^loop (\d) earlier/.exec(line)?.[1])
      if (turns) return follow(Array.from({ length: turns }, () => lanes[0]).flat(), positions)
      const reached = new Set(positions)
      for (const at of reached) for (const next of follow(lanes[0], [at])) reached.add(next)
      return [...reached]
    }
    if (word === "break") return (follow(lanes[0], positions), positions)
    if (line.startsWith("opt unless succ") || line.startsWith("opt as far"))
      return advance(positions, { line: "par", lanes })
    if (lanes.length > 0) return [...new Set([...positions, ...lanes.flatMap((lane) => follow(lane, positions))])]
    const ending = /: rolled back/.test(line) ? "rolledBack" : /: stuck/.test(line) && "stuck"
    allowed ||= absorbs(line) || positions.some((at) => events[at] === ending)
    const call = callOf(line)
    return call
      ? [...new Set(positions.flatMap(skip))].filter((at) => events[at] === call).map((at) => at + 1)
      : positions
  }
  follow(lanesOf(diagram.split("\n").map((line) => line.trim()))[0], [0])
  return allowed
}

const { body } = fc.letrec((tie) => ({
  body: fc.array(tie("node"), { minLength: 1, maxLength: 3 }),
  node: fc.oneof(
    { maxDepth: 2 },
    fc.record({ kind: fc.constant("step"), undo: fc.boolean(), cleanup: fc.boolean(), takes: fc.nat(3) }),
    fc.record({
      kind: fc.constantFrom(..."optional match loop repeat retry timeout recover concurrent procedure succ".split(" ")),
      flag: fc.boolean(),
      one: tie("body"),
      two: tie("body"),
    }),
  ),
}))

function build(flow, nodes, step) {
  return nodes.reduce((t, { kind, flag, one, two, ...options }) => {
    const [first, second] = [one, two].map((inner) => (chain) => build(chain, inner, step))
    const matcher = [flag ? "Declined" : "Other"]
    const keywords = {
      step: () => t.step(step(options)),
      optional: () => t.optional(flag ? yes : no, first, second),
      match: () => t.match("kind", { one: first, two: second }),
      loop: () => t.loop(2, first, { continueOn: matcher, concurrency: two.length === 1 ? 2 : 1 }),
      repeat: () => t.repeat(first, { times: 2 }),
      retry: () => t.retry(first, { attempts: 2, on: matcher }),
      timeout: () => t.timeout(first, "1 hour"),
      recover: () => t.recover(first, matcher, second),
      concurrent: () => t.concurrent(first, second),
      procedure: () => t.procedure(first),
      succ: () => t.optional(flag ? yes : no, (inner) => inner.succ()),
    }
    return keywords[kind]()
  }, flow)
}

test("every real run that fails at a step is one that the diagram allows", async () => {
  let exact = 0
  const property = fc.asyncProperty(body, body, fc.boolean(), fc.nat(9), async (early, late, hasPivot, culprit) => {
    openLedger()
    let steps = 0
    let failAt
    const onEvent = ({ type, step }) => type === "rollingBack" && (failAt ??= step)
    const failsOnce = (call) => (call === late.length % 2 ? new Declined() : undefined)
    const step = (options) => fake(`s${steps}`, { ...options, fails: steps++ === culprit ? failsOnce : undefined })
    const start = build(tx(), early, step)
    const flow = build(hasPivot ? start.pivot(step({ undo: false })) : start, late, step)
    const outcome = await inVirtualTime(() => flow.safeRun({ kind: "two" }, { onEvent }))
    fc.pre(trace().includes("!"))
    failAt ??= outcome.failedAt
    const diagram = toMermaid(flow.plan, { format: "sequence", failAt })
    const mayAbsorb = diagram.match(/break .*on Declined/) !== null
    if (!mayAbsorb) exact++
    expect(allows(diagram, [...trace().split(" "), outcome.status], mayAbsorb), `${trace()}\n${diagram}`).toBe(true)
  })
  await fc.assert(property, { seed: 7, numRuns: 400 })
  expect(exact).toBeGreaterThan(100)
})

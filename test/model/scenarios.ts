import * as fc from "fast-check"

// A scenario is plain data: a flow, what each call of its actions will do, and what reaches the run from outside.

const often = (weight, arbitrary) => ({ weight, arbitrary })
const pick = (...values) => fc.constantFrom(...values)
const oneIn = (n, arbitrary, otherwise?) =>
  fc.oneof({ withCrossShrink: true }, often(n - 1, fc.constant(otherwise)), often(1, arbitrary))
const list = (arbitrary, minLength, maxLength) => fc.array(arbitrary, { minLength, maxLength })
const node = (kind, fields = {}) => fc.record({ kind: fc.constant(kind), ...fields }, { noNullPrototype: true })

// Spread evenly, so that two things seldom happen in the same millisecond. All are well within the default grace.
const ms = (max) => fc.noBias(fc.integer({ min: 1, max }))
const style = pick("plain", "async", "effect")
const error = pick("Declined", "Declined", "Skip", "Skip", "Stop", "Stop", "Bug", "Reset")
const matcher = fc.oneof(
  fc.constant(["any"]),
  fc.subarray(["Declined", "Skip", "Stop", "Bug", "TimedOut", "Exhausted"], { minLength: 1 }),
)
const policy = fc.record({
  attempts: pick(2, 3, 1),
  delay: oneIn(2, ms(500), 0),
  except: oneIn(4, fc.constant(["Stop"])),
})
const compensation = fc.record({ takes: oneIn(2, ms(300), 0), failures: oneIn(8, pick(1, 2, 3), 0) })

const action = (place, fields = {}) =>
  node("action", {
    style: place.parallel ? fc.oneof(often(1, style), often(9, pick("async", "effect"))) : style,
    takes: list(place.parallel ? ms(999) : oneIn(2, ms(999), 0), 2, 3),
    fails: oneIn(4, list(fc.option(error, { freq: 4 }), 1, 3), []),
    obeys: fc.boolean(),
    undo: fc.option(compensation, { freq: 6 }),
    cleanup: oneIn(2, compensation),
    retry: oneIn(4, policy),
    timeout: oneIn(
      8,
      ms(600).map((n) => n + 400),
    ),
    // Branches that run side by side may not give one key.
    counts: place.parallel ? fc.constant(false) : fc.boolean(),
    ...fields,
  })

const leafSpec = fc.oneof(
  often(
    5,
    node("asked", {
      style,
      answers: list(
        oneIn(25, fc.constant("Bug")).chain((bug) => (bug ? fc.constant(bug) : fc.boolean())),
        1,
        3,
      ),
    }),
  ),
  often(1, node("has")),
  often(1, node("even")),
)
const spec = fc.oneof(
  often(4, leafSpec),
  often(1, node("not", { spec: leafSpec })),
  often(1, node("allOf", { specs: list(leafSpec, 2, 3) })),
  often(1, node("anyOf", { specs: list(leafSpec, 2, 3) })),
)

const adapters = { adapted: oneIn(5, fc.constant(true)), into: oneIn(5, fc.constant(true)) }

function link(place) {
  const leaves = [
    often(12, action(place, adapters)),
    often(1, node("sleep", { ms: ms(999) })),
    often(1, node("wait", { timeout: ms(3000), sentAt: list(ms(3000), 1, 3), into: fc.boolean() })),
  ]
  if (place.depth === 0) return fc.oneof(...leaves)
  const inner = { ...place, depth: place.depth - 1 }
  const [serial, parallel] = [body(inner), body({ ...inner, parallel: true })]
  const exits = [node("succ"), ...(place.pivoted ? [] : [node("fail", { error: pick("Declined", "Skip", "Stop") })])]
  const exit = fc
    .tuple(list(action(place), 0, 1), fc.oneof(...exits))
    .map(([steps, last]) => ({ form: "callback", links: [...steps, last] }))
  const loop = {
    turns: pick(2, 3, 1, 0),
    overArray: fc.boolean(),
    into: fc.boolean(),
    breakOn: oneIn(2, fc.constant(["Stop"])),
    continueOn: oneIn(2, pick(["Skip"], ["Skip", "Declined", "Bug", "TimedOut"])),
  }
  return fc.oneof(
    { withCrossShrink: true },
    ...leaves,
    often(1, node("optional", { spec, body: serial, otherwise: oneIn(2, serial) })),
    often(2, node("optional", { spec, body: exit })),
    often(1, node("match", { x: serial, y: serial })),
    often(2, node("loop", { ...loop, body: serial, carry: place.parallel ? fc.constant(false) : fc.boolean() })),
    often(1, node("loop", { ...loop, turns: pick(3, 4), body: parallel, concurrency: pick(2, 3) })),
    often(1, node("repeat", { body: serial, times: pick(1, 2, 3), every: oneIn(2, ms(500)), until: oneIn(2, spec) })),
    often(2, node("retry", { body: serial, policy })),
    often(2, node("timeout", { body: serial, ms: ms(2000) })),
    often(2, node("concurrent", { branches: list(parallel, 2, 3) })),
    often(2, node("recover", { body: serial, matcher, handler: serial })),
    often(1, node("procedure", { body: serial })),
    often(1, node("flow", { links: list(link(inner), 1, 3), named: fc.boolean(), ...adapters })),
    ...(place.generators ? [often(3, node("gen", { links: list(link(inner), 1, 3), catches: fc.boolean() }))] : []),
  )
}

function body(place) {
  return fc.record({ form: pick("callback", "callback", "flow"), links: list(link(place), 1, 3) })
}

/** Gives every node its own name, and takes from fakes what they could not do or what would outlive the run. */
function finish(scenario) {
  let count = 0
  const visit = (value) => {
    if (Array.isArray(value)) return value.map(visit)
    if (typeof value !== "object" || value === null) return value
    const named = value.kind ? { name: `${value.kind.slice(0, 1)}${++count}` } : {}
    const fields = Object.entries(value).filter(([, field]) => field != null)
    const copy = { ...named, ...Object.fromEntries(fields.map(([key, field]) => [key, visit(field)])) }
    if (copy.kind !== "action") return copy
    if (copy.style === "effect" || !(copy.undo || copy.cleanup || copy.pivot)) copy.obeys = true
    if (copy.style !== "plain") return copy
    for (const part of [copy.undo, copy.cleanup]) if (part) part.takes = 0
    return { ...copy, takes: [0] }
  }
  const { before, pivot, ...rest } = scenario
  return visit({ ...rest, links: [...before, ...(pivot ? [pivot.action, ...pivot.after] : [])] })
}

const none = fc.constant(undefined)

const scenariosOf = (place) =>
  fc
    .record({
      before: list(link({ ...place, depth: 3 }), 1, 4),
      pivot: oneIn(
        4,
        fc.record({
          action: action({}, { pivot: fc.constant(true), undo: none, cleanup: none }),
          after: list(link({ ...place, depth: 2, pivoted: true }), 0, 3),
        }),
      ),
      input: fc.record({ n: pick(0, 1), side: pick("x", "y"), coupon: pick(null, "free") }, { noNullPrototype: true }),
      halt: oneIn(6, fc.constant(true)),
      cancelAt: oneIn(4, ms(2500)),
    })
    .map(finish)

export const scenarios = scenariosOf({})
/** The model knows no generators, so these are for tests that compare one run with another. */
export const scenariosWithGenerators = () => scenariosOf({ generators: true })

/** Every node of a scenario, at any depth. */
export function nodesOf(value) {
  if (typeof value !== "object" || value === null) return []
  return [...(value.kind ? [value] : []), ...Object.values(value).flatMap(nodesOf)]
}

// What the fakes and mappers of a scenario do: the real flow and the model must agree on these.

export const durationOf = ({ takes }, call) =>
  takes[call % takes.length] === 0 ? 0 : takes[call % takes.length] + (call % 50) * 7
export const outputOf = ({ name, counts }, call, ctx) => ({ [name]: call, ...(counts && { n: ctx.n + 1 }) })
export const answerOf = ({ answers }, call) => answers[call % answers.length]
export const adapt = (ctx) => ({ n: ctx.n + 100, side: ctx.side === "x" ? "y" : "x" })
export const itemsOf = ({ turns, overArray }) => Array.from({ length: turns }, (_, i) => (overArray ? `item${i}` : i))
export const intoKey = ({ name }) => `${name}Result`

import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import fc from "fast-check"
import { action, event, RunEnded, spec, tx } from "txgen"
import { createEngine, memoryStore } from "txgen/engine"
import { afterAll, describe, expect, test } from "vitest"
import { checkFiles } from "../../codegen/check/index.js"
import { checkRuns } from "../../bin/fit/runs.js"
import { endingOf, entriesOf } from "../../src/engine/entries.js"
import { Link } from "../../src/engine/link.js"
import { outcomeOf } from "../../src/engine/outcomes.js"

const folder = fs.mkdtempSync(join(tmpdir(), "txgen-fit-"))
afterAll(() => fs.rmSync(folder, { recursive: true, force: true }))

const PRELUDE = `
class Boom extends Error { _tag = "Boom" }
const pass = () => {}
const boom = () => { throw new Boom("boom") }
const ok = (name) => action(name, { run: pass, undo: pass })
const a = ok("a"), b = ok("b"), c = ok("c"), d = ok("d"), x = ok("x")
const bare = action("a", { run: pass })
const bad = action("bad", { run: boom, cleanup: pass, errors: [Boom] })
const sticky = action("sticky", { run: pass, undo: boom, undoRetry: { attempts: 1 } })
const flaky = action("flaky", { run: (_, step) => { if (step.attempt < 2) boom() }, retry: { attempts: 2 } })
let polls = 0
const poll = action("poll", { run: () => ({ polls: ++polls }) })
const yes = spec("yes", () => true), no = spec("no", () => false)
const go = event("go"), more = event("more"), never = event("never")
`
const BUILDER = { action, event, spec, tx }
const NAMES = Object.keys(BUILDER)
let files = 0

const unlessEnded = (error) => (error instanceof RunEnded ? undefined : Promise.reject(error))

/** The same source text, as the engine runs it and as the command reads it. */
function compile(chain: string, head = '"f"') {
  const body = `${PRELUDE}\nconst flow = tx(${head})${chain}\n`
  const file = join(folder, `flow${files++}.js`)
  fs.writeFileSync(file, `import { ${NAMES.join(", ")} } from "txgen"\n${body}\nexport { flow }`)
  // oxlint-disable-next-line no-implied-eval
  const flow = new Function(...NAMES, `${body}\nreturn flow`)(...Object.values(BUILDER))
  return { flow, flows: checkFiles([file]).flows }
}

/** Runs a flow to its end, and gives each log that a crash could have left unfinished. */
async function crashPoints(flow) {
  const store = memoryStore()
  const connection = await store.open({ create: true })
  const logs: string[] = []
  const spied = {
    lanes: 1,
    async open(options) {
      const inner = await store.open(options)
      async function write(engine, writes) {
        const refused = await inner.write(engine, writes)
        logs.push((await connection.read(["r"]))[0]!.pages.filter(Boolean).join("\n"))
        return refused
      }
      return new Proxy(inner, { get: (_, key) => (key === "write" ? write : inner[key]?.bind(inner)) })
    },
  }
  const engine = await createEngine({ flows: [flow], store: spied })
  const run = await engine.start(flow, { kind: "one", items: [1, 2] }, { id: "r" })
  for (let view = await run.untilPaused(); view.status === "waiting"; view = await run.untilPaused())
    if (view.waitingFor === "never") await run.cancel()
    else await engine.send("r", event(view.waitingFor)).catch(unlessEnded)
  await engine.close()
  const [origin] = await connection.read(["r"])
  const unfinished = [...new Set(logs)].filter((log) => (endingOf(entriesOf([log]))?.status ?? "stuck") === "stuck")
  return { logs: unfinished, origin: origin!, plan: (await connection.plan(origin!.plan))! }
}

async function storeWith({ logs, origin: { flow, version, plan: hash }, plan }) {
  const store = memoryStore()
  const connection = await store.open({ create: true })
  await connection.join({ id: "old", flows: [] }, 60_000, new Map([[hash, plan]]))
  await connection.write(
    "old",
    logs.map((text, index) => ({
      run: `r${index}`,
      page: 0,
      text,
      origin: { flow, version, plan: hash, createdAt: index },
      state: { status: endingOf(entriesOf([text])) ? "stuck" : "waiting", note: "{}", updatedAt: index },
      wakeAt: Infinity,
    })),
  )
  return { store, connection, link: new Link(connection, () => {}) }
}

/** For each crash point of the old flow, what the check says of the new one, and what the engine then does. */
async function compare(before: string, after: string, head?: string, kept = Infinity) {
  const points = await crashPoints(compile(before, head).flow)
  points.logs = points.logs.slice(-kept)
  const { store, connection, link } = await storeWith(points)
  const { flow, flows } = compile(after, head)
  const { checked, findings } = await checkRuns(link, flows)
  expect(checked).toBe(points.logs.length)

  const engine = await createEngine({ flows: [flow], store })
  await Promise.all(
    points.logs.map(async (log, index) => {
      if (endingOf(entriesOf([log]))) await engine.retry(`r${index}`)
      // It is read only after the run has been replayed.
      await engine.send(`r${index}`, event("poke")).catch(unlessEnded)
    }),
  )
  await engine.close()

  const verdicts: string[] = []
  for (const [index, log] of points.logs.entries()) {
    const ending = endingOf(entriesOf((await connection.read([`r${index}`]))[0]!.pages))
    const changed = ending && (outcomeOf(ending) as any).unresolved?.find(({ reason }) => reason === "flowChanged")
    const { verdict = "fits", message = "" } = findings.find(({ id }) => id === `r${index}`) ?? {}
    const story = `${before}\n${after}\n${log}\n${message}`
    expect([changed ? "misfit" : "fits", "unknown"], story).toContain(verdict)
    verdicts.push(verdict)
  }
  return { verdicts, findings }
}

const ABC = ".step(a).step(b).step(c)"
const MATCH = (one: string, two: string) => `.match("kind", { one: (t) => t${one}, two: (t) => t${two} }).step(d)`
const GEN = (body: string) => `.step(a).gen(function* (ctx, { step }) { ${body} }).step(d)`
const POLL = (body: string) => `.repeat((t) => t${body}, { times: 150, until: (ctx) => ctx.polls >= 105 })`

describe("the check agrees with the engine at every crash point, for", () => {
  test.each([
    ["an inserted step", ABC, ".step(a).step(x).step(b).step(c)", "fits misfit"],
    ["a removed step", ABC, ".step(a).step(c)", "fits misfit"],
    ["reordered steps", ABC, ".step(a).step(c).step(b)", "fits misfit"],
    ["a renamed step", ABC, '.step(a).step(b, { name: "z" }).step(c)', "fits misfit"],
    ["a step at the end", ABC, `${ABC}.step(x)`, "fits"],
    ["a retry block", ABC, ".step(a).retry((t) => t.step(b), { attempts: 2 }).step(c)", "fits"],
    ["a retry block over a rollback", ".step(a).step(bad)", ".step(a).retry(bad, { attempts: 2 })", "fits"],
    ["a timeout block", ABC, '.timeout((t) => t.step(a).step(b), "1 hour").step(c)', "fits"],
    ["a new optional", ABC, ".step(a).optional(no, x).step(b).step(c)", "fits unknown"],
    ["an edit in an untaken optional", ".optional(no, a).step(b)", ".optional(no, x).step(b)", "fits"],
    ["an edit in a taken optional", ".optional(yes, a).step(b)", ".optional(yes, x).step(b)", "misfit"],
    ["a new wait", ABC, ".step(a).wait(go).step(b).step(c)", "fits misfit"],
    ["a removed wait", ".step(a).wait(go).step(b)", ".step(a).step(b)", "fits"],
    ["a new sleep", ABC, ".step(a).sleep(1).step(b).step(c)", "fits misfit"],
    ["a new branch", ".concurrent(a, b).step(c)", ".concurrent(a, b, x).step(c)", "fits misfit"],
    ["swapped branches", ".concurrent(a, b).step(c)", ".concurrent(b, a).step(c)", "fits"],
    [
      "a longer turn",
      ".loop((ctx) => ctx.items, a)",
      ".loop((ctx) => ctx.items, (t) => t.step(a).step(x))",
      "fits misfit",
    ],
    ["another count of turns", ".loop(2, a).step(b)", ".loop(3, a).step(b)", "fits"],
    ["an edit in an untaken case", MATCH(".step(a)", ".step(b)"), MATCH(".step(a)", ".step(x)"), "fits"],
    ["an edit in a taken case", MATCH(".step(a)", ".step(b)"), MATCH(".step(x)", ".step(b)"), "misfit"],
    ["a step in an empty case", MATCH("", ".step(b)"), MATCH(".step(x)", ".step(b)"), "misfit"],
    ["another handler", ".recover(bad, [Boom], a)", ".recover(bad, [Boom], x)", "fits misfit"],
    ["a removed undo", ".step(a).step(b).step(bad)", ".step(bare).step(b).step(bad)", "fits misfit"],
    ["a stuck rollback", ".step(sticky).step(bad)", ".step(sticky).step(bad).step(x)", "fits"],
    [
      "a step before a run stuck after its pivot",
      ".pivot(poll).step(bad)",
      ".pivot(poll).step(x).step(bad)",
      "fits misfit",
    ],
    ["a step less of a run stuck after its pivot", ".pivot(poll).step(bad).step(a)", ".pivot(poll).step(bad)", "fits"],
    ["a plain generator", GEN("yield* step(b, ctx)"), GEN("yield* step(x, ctx); yield* step(b, ctx)"), "fits misfit"],
    [
      "a generator's `if`",
      GEN("if (ctx.kind) yield* step(b, ctx)"),
      GEN("if (!ctx.kind) yield* step(b, ctx)"),
      "fits unknown",
    ],
    [
      "a generator's loop",
      GEN("yield* step(b, ctx)"),
      GEN("for (const _ of ctx.items) yield* step(b, ctx)"),
      "fits unknown",
    ],
    ["a throw in a generator", GEN("boom()"), `${GEN("boom()")}.step(x)`, "fits unknown"],
    [
      "a result that is no object",
      '.step(a).step("n", () => 1)',
      '.step(a).step("n", () => 1).step(x)',
      "fits unknown",
    ],
    ["a `with` that throws", ".step(a).step(b, { with: boom })", ".step(a).step(b, { with: boom }).step(x)", "fits"],
    ["code that cannot be read", ABC, ".step(a).step([b][Date.now() * 0]).step(c)", "fits unknown"],
  ])("%s", async (_, before, after, expected) => {
    const { verdicts } = await compare(before, after)
    expect([...new Set(verdicts)].toSorted().join(" ")).toBe(expected)
  })

  test("folded turns", async () => {
    const before = `${POLL(".step(poll)")}.step(a)`
    expect((await compare(before, `${before}.step(x)`, undefined, 4)).verdicts).toEqual(Array(4).fill("fits"))
    const { findings } = await compare(before, `${POLL(".step(poll).step(x)")}.step(a)`, undefined, 1)
    expect(findings).toMatchObject([
      { verdict: "misfit", message: expect.stringContaining('asks for "repeat[100]/x"') },
    ])
  })

  test("a rollback that halted", async () => {
    const head = '"f", { onUndoFailure: "halt" }'
    const chain = ".step(a).step(sticky).step(bad)"
    expect((await compare(chain, `${chain}.step(x)`, head)).verdicts).not.toContain("misfit")
    expect((await compare(chain, `.step(x)${chain}`, head)).verdicts).not.toContain("fits")
  })

  test("random flows and edits", { timeout: 200_000 }, async () => {
    const leaf = fc.constantFrom(
      ..."a b c d a b bad sticky flaky bare".split(" ").map((name) => `.step(${name})`),
      ".wait(go)",
      ".wait(more)",
      ".sleep(1)",
      ".wait(never)",
      '.timeout((t) => t.step(c).sleep("1 hour"), 5)',
      '.optional(yes, (t) => t.fail(new Boom("no")))',
      ".optional(yes, (t) => t.succ())",
    )
    type Pair = [before: string, after: string]
    const { chain } = fc.letrec<{ chain: Pair; link: Pair; kept: Pair }>((tie) => {
      const block = (write: (one: string, two: string) => string) =>
        fc
          .tuple(tie("chain"), tie("chain"))
          .map(([one, two]) => [0, 1].map((side) => write(`(t) => t${one[side]}`, `(t) => t${two[side]}`)) as Pair)
      const edit = (write: (kept: Pair, other: string) => Pair) =>
        fc.tuple(tie("kept"), leaf).map((given) => write(...given))
      return {
        chain: fc
          .array(tie("link"), { minLength: 1, maxLength: 3 })
          .map((links) => [0, 1].map((side) => links.map((link) => link[side]).join("")) as Pair),
        kept: fc.oneof(
          { maxDepth: 2 },
          { weight: 14, arbitrary: leaf.map((link): Pair => [link, link]) },
          block((one, two) => `.optional(yes, ${one}, ${two})`),
          block((one) => `.optional(no, ${one})`),
          block((one, two) => `.match("kind", { two: ${two}, one: ${one} })`),
          block((one, two) => `.concurrent(${one}, ${two})`),
          block((one, two) => `.recover(${one}, [Boom], ${two})`),
          block((one) => `.loop((ctx) => ctx.items, ${one}, { continueOn: [Boom] })`),
          block((one) => `.loop(2, ${one}, { concurrency: 2 })`),
          block((one) => `.repeat(${one}, { times: 2 })`),
          block((one) => `.retry(${one}, { attempts: 2 })`),
          block((one) => `.procedure(${one})`),
        ),
        link: fc.oneof(
          { weight: 22, arbitrary: tie("kept") },
          edit(([before, after], other) => [before, other + after]),
          edit(([before, after], other) => [before, after + other]),
          edit(([before, after], other) => [other + before, after]),
          edit(([before, after], other) => [before + other, other + after]),
          edit(([before], other) => [before, other]),
          edit(([before, after]) => [before, `.retry((t) => t${after}, { attempts: 2 })`]),
          edit(([before, after]) => [before, `.timeout((t) => t${after}, "1 hour")`]),
          edit(([before, after]) => [before, `.optional(no, x)${after}`]),
        ),
      }
    })
    const seen = { fits: 0, misfit: 0, unknown: 0 }
    const agrees = fc.asyncProperty(chain, async ([before, after]) => {
      for (const verdict of (await compare(before, `${after}.step(x)`, undefined, 25)).verdicts) seen[verdict]++
    })
    await fc.assert(agrees, { seed: 29, numRuns: 80, endOnFailure: true })
    expect(Math.min(seen.fits, seen.misfit)).toBeGreaterThan(50)
    expect(seen.unknown).toBeLessThan((seen.fits + seen.misfit) / 8)
  })
})

test("says what was stored and what the new flow expects", async () => {
  expect((await compare(ABC, ".step(a).wait(go).step(b)", undefined, 1)).findings).toEqual([
    {
      id: "r0",
      flow: "f",
      status: "waiting",
      verdict: "misfit",
      message: 'The log has "b" next, but the flow as it is now waits for "go".',
    },
  ])
})

test.each([
  ['"f", { version: 2 }', "noVersion"],
  ['"f"', "noVersion"],
  ['"g", { version: 1 }', "noFlow"],
  ['"f", { version: Date.now() }', "unknown"],
  ["String(Date.now())", "unknown"],
  ['"f", { version: "1" }', undefined],
])("a run of version 1 against tx(%s) is %s", async (head, verdict) => {
  const { link } = await storeWith(await crashPoints(compile(".step(a)", '"f", { version: 1 }').flow))
  expect((await checkRuns(link, compile(".step(a)", head).flows)).findings[0]?.verdict).toBe(verdict)
})

test("a run is played even under the plan that it began with", async () => {
  const began = await crashPoints(compile(".step(a).step(b)").flow)
  const { logs } = await crashPoints(compile(".step(a).step(sticky).step(bad)").flow)
  const { link } = await storeWith({ ...began, logs: logs.slice(-1) })
  const { findings } = await checkRuns(link, compile(".step(a).step(b)").flows)
  expect(findings).toMatchObject([{ status: "stuck", verdict: "misfit" }])
})

test("goes through more runs than one page holds", async () => {
  const points = await crashPoints(compile(ABC).flow)
  const { link } = await storeWith({ ...points, logs: Array(10_001).fill(points.logs.at(-1)) })
  const { findings } = await checkRuns(link, compile(".step(x)").flows)
  expect(new Set(findings.map(({ id }) => id)).size).toBe(10_001)
  expect(await checkRuns(link, compile(ABC).flows)).toEqual({ checked: 10_001, findings: [] })
})

import * as fc from "fast-check"
import { JSDOM } from "jsdom"
import { parse, render } from "mermaid"
import { action, event, spec, tx } from "txgen"
import { DiagramError, toMermaid } from "txgen/diagram"
import { expect, test } from "vitest"
import { placeOrder } from "../../examples/order/flow.js"
import { a, b, yes } from "../support/index.js"
import { checkout } from "./checkout.js"

const PICTURES = ["flowchart", "sequence"]
const parser = new new JSDOM().window.DOMParser()
const squeezed = (text) => text.replace(/\s/g, "")

/** The text that a reader sees, less the spaces, where Mermaid may break a line. */
async function shown(source) {
  await parse(source)
  const page = parser.parseFromString((await render("diagram", source)).svg, "text/html")
  for (const style of page.querySelectorAll("style")) style.remove()
  expect(page.querySelector("script, img, a, math")).toBeNull()
  return squeezed(page.body.textContent)
}

const idsOf = (nodes) =>
  nodes.flatMap((node) => (node.kind === "step" ? node.id : node.branches.flatMap(({ steps }) => idsOf(steps))))

test("the table gives each step's kind, and does not call a step with no undo compensable", () => {
  expect(toMermaid(placeOrder.plan, { format: "table" }).split("\n").slice(2)).toEqual([
    "| createOrder | orders | compensable | rejectOrder, with cleanup |",
    "| verifyCustomer | customers | not compensated | none |",
    "| authorizeCard | accounting | pivot | none |",
    "| approveOrder | orders | retryable | none |",
    "",
  ])
})

test("the flowchart marks the pivot, boxes services and dashes the undo path", () => {
  const chart = toMermaid(placeOrder.plan)
  const id = (text) => new RegExp(`(n\\d+)\\W+"${text}`).exec(chart)[1]
  expect(chart).toMatch(/subgraph n\d+\["accounting"\]\s+direction TB\s+n\d+\[\["authorizeCard<br>pivot/)
  expect(chart).toContain(`${id("authorizeCard")} -.->|"declined"| ${id("any failure")}`)
  expect(chart).toContain(`${id("any failure")} -.-> ${id("rejectOrder")}`)
  expect(chart).toContain(`${id("rejectOrder")} -.-> ${id("rolled back")}`)
})

test.each(PICTURES)("a %s shows every step and keyword, and parses whichever step fails", async (format) => {
  const text = await shown(toMermaid(checkout.plan, { format }))
  const ids = idsOf(checkout.plan.steps)
  const keywords =
    "screen,isTrusted,succ,fail,has(coupon),loop,match delivery,on NoCourier,retry,wait for approved,timeout,repeat,procedure,sleep 3 d"
  for (const word of [...ids.map((id) => id.split("/").at(-1)), ...keywords.split(",")]) {
    expect(text).toContain(squeezed(word))
  }
  expect(text).toMatch(/concurrent|par/)
  for (const failAt of ids) await parse(toMermaid(checkout.plan, { format, failAt }))
})

test.each(PICTURES)("a %s can have empty flows and bodies", async (format) => {
  const none = (t) => t
  const hollow = tx().optional(yes, none).loop(2, none).concurrent(none, none).recover(none, ["E"], none)
  for (const flow of [tx(), hollow]) expect(await shown(toMermaid(flow.plan, { format }))).toContain("committed")
})

test("code that could not be read is marked, and never dropped", async () => {
  const unknown = { kind: "unknown", source: "pick()" }
  const steps = [
    { ...unknown, id: "unknown", branches: [] },
    {
      kind: "optional",
      id: "optional",
      spec: { kind: "not", spec: unknown },
      branches: [{ label: "then", steps: [] }],
    },
  ]
  expect(toMermaid({ steps }, { format: "table" })).toContain("| unknown: pick() | ? | ? | ? |")
  expect(toMermaid({ steps })).toMatch(/class n\d+,n\d+,n\d+ unknown/)
  for (const format of PICTURES) {
    const text = await shown(toMermaid({ steps }, { format }))
    for (const part of ["unknown:pick()", "unknown:not(pick())", "anyundoofunknown"]) expect(text).toContain(part)
  }
})

test("steps of one name are told apart by their ids", () => {
  const { plan } = tx().step(a).step(a).step(b, { name: "a#2" }).optional(yes, a)
  const labels = toMermaid(plan, { format: "table" }).match(/^\| \S+/gm)
  expect(labels.slice(2)).toEqual(["| a", "| a#2", "| a%232", "| optional/a"])
})

const PIECES = [
  ..."\"'`;#|[](){}<>&*_\\:$-+~=@!, \n\r\t".split(""),
  ..."end,%%,-->,<br>,<b>x</b>,<img src=x>,#35;,&amp;,$$x$$,**x**,1. ,\\n,注文,🙂,ﬂ°°35¶ß,style a:#f;".split(","),
  ..."direction LR,wrap:,fa:fa-car,%%{init: {}}%%,---,subgraph,accTitle: x,http://a.example,[x](y)".split(","),
]

async function expectToStayText(name) {
  const step = action(name, { service: name, run: () => {}, undo: action(name, { run: () => {} }) })
  const { plan } = tx(name)
    .optional(
      spec(name, () => true),
      (t) => t.wait(event(name)),
    )
    .match(name, { [name]: (t) => t.recover(tx(name).step(step), [name], b) })
    .step(a)
  const expected = squeezed(name.replace(/[\n\r\t]/g, (c) => String.fromCharCode(0x2400 + c.charCodeAt(0))))
  for (const failAt of [undefined, "a"]) {
    for (const format of PICTURES) {
      const text = await shown(toMermaid(plan, { format, failAt }))
      for (const part of [`waitfor${expected}`, `${expected}?`, `undoes${expected}`]) expect(text).toContain(part)
    }
    const rows = toMermaid(plan, { format: "table", failAt }).trim().split("\n")
    const bare = rows.map((row) => row.replace(/\\.|&#\d+;/g, ""))
    expect(new Set(bare.map((row) => row.split("|").length)).size).toBe(1)
    expect(bare.join("")).not.toMatch(/[<`*[&$]/)
  }
}

test("any name stays text in every format", async () => {
  const names = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 4 }).map((parts) => parts.join(""))
  const examples = PIECES.filter((piece) => piece.length > 1).map((piece) => [piece])
  const property = fc.asyncProperty(
    names.filter((name) => name.trim() !== ""),
    expectToStayText,
  )
  await fc.assert(property, { seed: 3, examples, numRuns: examples.length + 30, endOnFailure: true })
})

test("the text grows in step with the plan", () => {
  const sizeOf = (length, options) => {
    const { plan } = Array.from({ length })
      .reduce((flow) => flow.optional(yes, a, (t) => t.succ()), tx())
      .step(b)
    return toMermaid(plan, options).split("\n").length
  }
  for (const format of [...PICTURES, "table"]) {
    for (const options of [{ format }, { format, failAt: "b" }]) {
      expect(sizeOf(2000, options)).toBeLessThan(10.5 * sizeOf(200, options))
    }
  }
})

test.each([
  [placeOrder.plan, { format: "gantt" }, "Choose one of: flowchart, sequence, table."],
  [placeOrder.plan, { fail: "x" }, "Choose from: format, failAt."],
  [placeOrder.plan, { failAt: 3 }, "must be a string"],
  [placeOrder.plan, "table", "must be an object"],
  [placeOrder, {}, "Pass `flow.plan`"],
])("a wrong argument is refused with the choices (%#)", (plan, options, message) => {
  expect(() => toMermaid(plan, options)).toThrow(DiagramError)
  expect(() => toMermaid(plan, options)).toThrow(message)
})

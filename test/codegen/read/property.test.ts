import { writeFileSync } from "node:fs"
import * as fc from "fast-check"
import { tx } from "txgen"
import { expect, test } from "vitest"
import { millisOf, NANOS_PER_UNIT } from "../../../codegen/read/durations.js"
import { readFlows } from "../../../codegen/read/index.js"
import { execute, HEADER, project } from "./project.js"

type Code = fc.Arbitrary<string>

/** A template whose holes are filled at random. */
const code = (parts: TemplateStringsArray, ...holes: Code[]): Code =>
  fc.tuple(...holes).map((filled) => String.raw(parts, ...filled))

const DISGUISES = [
  "$",
  "$",
  "($ as any)",
  "same($)",
  "({ k: $ }).k",
  "[0, $][1]",
  "new Box($).held",
  "(null ?? $)",
  "(() => { const { v = $ } = {}; return v })()",
]
const styled = (inner: Code): Code =>
  fc
    .tuple(fc.constantFrom(...DISGUISES), inner)
    .map(([style, text]) => style.replace("$", () => (style === "$" ? text : `(${text})`)))

const options = (required: Record<string, Code>, optional: Record<string, Code>): Code =>
  styled(
    fc
      .tuple(fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required) }), fc.boolean())
      .map(([fields, spread]) => {
        const entries = Object.entries(fields).map(([key, value]) =>
          spread ? `...{ ${key}: ${value} }` : `${key}: ${value}`,
        )
        return `{ ${entries.join(", ")} }`
      }),
  )

const durationText = code`${fc.stringMatching(/^\d{1,4}(\.\d{1,9})?$/)}${fc.constantFrom(" ", "  ")}${fc.constantFrom(...Object.keys(NANOS_PER_UNIT))}${fc.constantFrom("", "s")}`
const name = styled(fc.constantFrom("a", "end", "x/y#2", "(retry)", "注文", 'q"\n').map((text) => JSON.stringify(text)))
const duration = styled(fc.oneof(code`"${durationText}"`, fc.constantFrom("0", "2 * 500", "Infinity")))
const count = styled(fc.constantFrom("1", "3", "1 + 1"))
const run = fc.constantFrom("run", "async () => {}", "function () {}")
const matcher = styled(
  fc.subarray(["Oops", "Conflict", '"Tag"', "(e) => true", "RangeError"]).map((all) => `[${all.join()}]`),
)
const settings = {
  undo: fc.oneof(run, fc.constant("b")),
  cleanup: fc.oneof(run, fc.constant("c")),
  service: name,
  timeout: duration,
  retry: options({ attempts: count }, {}),
  errors: fc.constantFrom("[]", "[Oops, Conflict]"),
}
const action = styled(fc.oneof(fc.constantFrom("a", "b"), code`action(${name}, ${options({ run }, settings)})`))

const { flow } = fc.letrec<Record<"flow" | "links" | "link" | "body" | "spec", string>>((tie) => {
  const [body, spec] = [tie("body"), tie("spec")]
  return {
    spec: styled(
      fc.oneof(
        { maxDepth: 2 },
        run,
        code`spec(${name}, run)`,
        code`has(${name})`,
        code`not(${spec})`,
        code`allOf(${spec}, ${spec})`,
        code`anyOf(${spec})`,
      ),
    ),
    body: styled(
      fc.oneof(
        { maxDepth: 2 },
        action,
        tie("flow"),
        code`((t) => t${tie("links")})`,
        code`function (t) { let u = t${tie("links")}; u = u.succ(); return u }`,
        code`(() => ${tie("flow")})`,
      ),
    ),
    link: fc.oneof(
      code`.step(${action}, ${options({}, { name })})`,
      code`.step(${name}, ${run}, ${fc.oneof(run, options({}, settings))})`,
      code`.optional(${spec}, ${body})`,
      code`.optional(${spec}, ${body}, ${body})`,
      code`.match(${name}, { z: ${body}, 2: ${body} })`,
      code`.loop(${fc.oneof(count, run)}, ${body}, ${options({}, { concurrency: count, breakOn: matcher, continueOn: matcher })})`,
      code`.repeat(${body}, ${options({ times: count }, { every: duration, until: spec })})`,
      code`.retry(${body}, ${options({ attempts: count }, { on: matcher, except: matcher })})`,
      code`.timeout(${body}, ${duration})`,
      code`.wait(event(${name}), ${options({}, { timeout: duration })})`,
      code`.sleep(${fc.oneof(duration, run)})`,
      code`.concurrent(${body}, ${body})`,
      code`.recover(${body}, ${matcher}, ${body})`,
      code`.procedure(${body})`,
      code`.fail(new Oops())`,
    ),
    links: fc.array(tie("link"), { minLength: 1, maxLength: 3 }).map((links) => links.join("\n")),
    flow: code`${styled(fc.oneof(fc.constant("tx()"), code`tx(${name}, ${options({}, { version: count })})`))}${tie("links")}`,
  }
})

test("generated source in any style is read as the plan that the builder gives", () => {
  const file = project({ "f.ts": "" })
  const helpers = `class Oops extends Error {}\nclass Box { constructor(readonly held) {} }\nconst same = (x) => x\n`
  fc.assert(
    fc.property(flow, fc.constantFrom("", ".pivot(c).step(a)"), (chain, end) => {
      const source = `${HEADER}${helpers}export const f = ${chain}${end}`
      writeFileSync(file, source)
      const { flows, warnings } = readFlows([file])
      expect(warnings).toEqual([])
      expect(flows.map(({ plan }) => plan)).toStrictEqual([execute(source).f!.plan])
    }),
    { seed: 3, numRuns: 150 },
  )
})

test("a duration string is as many milliseconds as the builder makes it", () => {
  fc.assert(
    fc.property(durationText, (text) => {
      expect(tx().sleep(text as "1 second").plan.steps).toMatchObject([{ duration: millisOf(text) }])
    }),
    { seed: 3, numRuns: 3000 },
  )
})

import { spawnSync } from "node:child_process"
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { basename, dirname, join, relative } from "node:path"
import { fileURLToPath } from "node:url"
import { afterAll, beforeAll, describe, expect, test } from "vitest"
import { Refusal } from "../../codegen/results.js"
import { stubs, type Stubs } from "../../codegen/stubs/index.js"
import { sketches } from "./stubs-sketches.js"

const checkout = fileURLToPath(new URL("../..", import.meta.url))
const root = realpathSync(mkdtempSync(join(tmpdir(), "txgen-stubs-")))
const TX = `import { action, tx } from "txgen"\n`

function write(files: Record<string, string | Buffer>): string[] {
  return Object.entries(files).map(([name, content]) => {
    const path = join(root, name)
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, content)
    return path
  })
}

function tsc(...options: string[]): string {
  const compiler = join(checkout, "node_modules/typescript/bin/tsc")
  const { stdout, stderr, status } = spawnSync(process.execPath, [compiler, ...options], {
    cwd: root,
    encoding: "utf8",
  })
  return stdout + stderr + (status === 0 ? "" : "failed")
}

const read = (name: string) => readFileSync(join(root, "good", name), "utf8")

/** The members of a stub's `Needs`, `Gives` or `Payload`. */
function fields(name: string, type = "Needs"): string[] {
  const members = new RegExp(`^type ${type} = \\{\\n([^]*?)^\\}`, "m").exec(read(`${name}.ts`).replaceAll("\r", ""))
  return (members?.[1] ?? "")
    .split("\n")
    .flatMap((line) => line.trim() || [])
    .toSorted()
}

let files: string[]
let first: Stubs

const kindsIn = (folder: string) =>
  Object.fromEntries(
    first.made.filter(({ path }) => basename(dirname(path)) === folder).map((made) => [made.name, made.kind]),
  )

beforeAll(() => {
  const compilerOptions = { strict: true, module: "NodeNext", target: "ES2023", skipLibCheck: true, types: [] }
  write({
    "node_modules/txgen/package.json": `{ "name": "txgen", "type": "module", "exports": "./src/index.js" }`,
    "package.json": `{ "type": "module" }`,
    ".prettierrc": `{ "semi": false, "printWidth": 120 }`,
    "good/tsconfig.json": JSON.stringify({
      compilerOptions: {
        ...compilerOptions,
        exactOptionalPropertyTypes: true,
        verbatimModuleSyntax: true,
        checkJs: true,
        noEmit: true,
      },
    }),
    "build.json": JSON.stringify({
      extends: join(checkout, "tsconfig.json"),
      compilerOptions: {
        noEmit: false,
        noCheck: true,
        declaration: true,
        emitDeclarationOnly: true,
        types: [],
        rootDir: checkout,
        outDir: "node_modules/txgen",
      },
      include: [join(checkout, "src/index.ts")],
    }),
  })
  symlinkSync(join(checkout, "node_modules/effect"), join(root, "node_modules/effect"), "junction")
  const built = tsc("-p", "build.json")
  if (built !== "") throw new Error(built)
  files = Object.entries(sketches).flatMap(([folder, own]) =>
    write(Object.fromEntries(Object.entries(own).map(([name, text]) => [`good/${folder}/${name}`, text]))),
  )
  first = stubs(files)
  for (const { path, content, kind } of first.changes)
    writeFileSync(path, content, { flag: kind === "create" ? "wx" : "w" })
}, 120_000)

afterAll(() => rmSync(root, { recursive: true, force: true }))

describe("a sketch with its stubs", () => {
  test("compiles under strict", () => {
    expect(tsc("-p", "good")).toBe("")
  })

  test("is not changed by a second run", () => {
    expect(stubs([...files, ...first.made.map(({ path }) => path)])).toEqual({ changes: [], made: [], warnings: [] })
  })

  test("has each name as the kind that its place asks for", () => {
    const all = (kind: string, names: string) => Object.fromEntries(names.split(" ").map((name) => [name, kind]))
    expect(kindsIn("keywords")).toEqual({
      ...all("action", "first redeem remind free bill reserve book ping left right pay apologize confirm notify"),
      ...all("spec", "isUsed isNew isDone isOdd"),
      ...all("error", "Unwelcome OutOfStock Busy Declined Odd"),
      approved: "event",
      charge: "pivot",
    })
    expect(kindsIn("undo")).toEqual({ ...all("action", "reject sweep release last"), Refused: "error" })
  })

  test("counts only txgen's chains, under any name and from any file", () => {
    expect(kindsIn("aliases")).toEqual({ opening: "action", isEmpty: "spec", nested: "action", closing: "action" })
    expect(fields("aliases/closing")).toEqual(["count: number", "id: string"])
  })

  test("gets its import of txgen if it has none", () => {
    expect(read("bare/flow.ts")).toMatch(/^import \{ not, tx \} from "txgen"\n/)
    expect(kindsIn("bare")).toEqual({ bookFlight: "action", isMember: "spec", checkId: "action", payFare: "pivot" })
    expect(fields("bare/pay-fare")).toEqual(["traveller: string"])
  })

  test("is read through `<T>x` and `f<T>`", () => {
    expect(Object.keys(kindsIn("wrapped"))).toEqual(["inCast", "afterCast", "castName", "afterOpen"])
    expect(fields("wrapped/after-open")).toEqual(["id: string"])
    const { made } = stubs(write({ "generic/flow.ts": `${TX}tx().step(look<string>)` }))
    expect(made.map(({ name }) => name)).toEqual(["look"])
  })

  test("keeps every byte but for the added import", () => {
    const before = sketches.layout?.["flow.ts"] ?? ""
    expect(read("layout/flow.ts")).toBe(before.replace("why  \r\n", `why  \r\nimport { only } from "./only.js"\r\n`))
  })

  test("gets JavaScript stubs if it is JavaScript", () => {
    expect(read("javascript/deliver.js")).toContain(`/** @import { Address } from "./types.js" */`)
    expect(read("javascript/deliver.js")).toMatch(/@typedef .*address: Address/)
  })
})

describe("a stub needs", () => {
  const input = ["coupon?: string", "id: string", `plan: "free" | "paid"`, "skus: string[]"]

  test.each([
    ["the input at the start", "first", input],
    ["what has() narrowed in a branch", "redeem", input.with(0, "coupon: string")],
    ["what has() narrowed before a spec", "is-used", input.with(0, "coupon: string")],
    ["the case of a match", "free", input.with(2, `plan: "free"`)],
    ["the keys of a turn", "reserve", [...input, "index: number", "sku: string"]],
    ["what the turn gave, in until", "is-done", [...input, "turns: number"]],
    ["the error in a handler", "apologize", [...input, "turns: number", "error: Declined"]],
    ["what with returns", "charge", ["amount: number"]],
    ["the payload that the sketch sends", "notify", [...input, "turns: number", "by: string"]],
  ])("%s", (_, stub, expected) => {
    expect(fields(`keywords/${stub}`)).toEqual(expected.toSorted())
  })

  test("what an undo or a cleanup sees", () => {
    expect(fields("undo/reject")).toEqual(["orderId: number", "sku: string"])
    expect(fields("undo/sweep")).toEqual(["sku: string"])
    expect(fields("undo/release")).toEqual(["held: boolean", "orderId: number", "sku: string"])
  })

  test("what all its places share", () => {
    expect(fields("shared/by-card")).toEqual(["id: string", `kind: "card"`, "pan: string"])
    expect(fields("shared/log")).toEqual(["id: string | number", `kind: "card" | "bank"`])
    expect(fields("shared/before")).toEqual(expect.arrayContaining(["iban?: string", "pan?: string"]))
  })

  test("the exact types, by name where they have one", () => {
    expect(fields("types/look")).toEqual([
      `address: { street: string; "zip code"?: number } | null`,
      "currency: Currency",
      "flag?: boolean",
      "lines: Line[]",
      "note?: string | undefined",
      "pair: readonly [string, (number | undefined)?]",
      "report: { (line: string): void }",
      "status?: Status",
      "tags: Map<string, (string | Date)[]>",
      "total: Cents",
      `user: Input["user"]`,
      "wallet: Wallet",
    ])
  })

  test("a wider type, with one warning for each cause, where the exact one has no name", () => {
    expect(fields("hidden/look")).toEqual([
      "session: { user: string }",
      `size: "s" | "l"`,
      `sizes: ("s" | "l")[]`,
      "tree: { children: unknown[] }",
    ])
    expect(
      first.warnings
        .map(({ file, message }) => `${relative(root, dirname(file))} ${/name (\w+)/.exec(message)?.[1] ?? message}`)
        .toSorted(),
    ).toEqual(["Session", "Size", "Tree"].map((name) => `${join("good", "hidden")} ${name}`))
  })
})

describe("a key that nothing gives", () => {
  test.each([
    ["an action, past a branch that may not run", "create", ["address: Address", "orderId: string"]],
    ["a mapper", "find-user", ["email: string"]],
    ["a match", "classify", [`tier: "gold" | "plain"`]],
    ["until", "poll", ["ready: boolean"]],
    ["carry", "add", ["sum: number"]],
    ["an action, through into", "print", ["total: number"]],
    ["nothing", "earliest", []],
  ])("comes from the nearest stub, when needed by %s", (_, stub, expected) => {
    expect(fields(`gives/${stub}`, "Gives")).toEqual(expected)
  })

  test.each([
    ["a loop", "load", ["items: unknown[]"]],
    ["a loop, as a count", "count", ["pageCount: number"]],
    ["a loop whose body needs a type", "list", ["skus: string[]"]],
    ["a loop whose body reads the item", "order", ["order: { lines: { cents: number }[] }"]],
    ["a sleep", "plan", ["delay: number"]],
    ["a condition", "rate", ["score: number", "user: { name: string }"]],
    ["a mapper that only passes it on", "note", ["memo: unknown"]],
    ["an inline step", "tag", ["rows: { n: number }[]"]],
    ["a loop, through into", "find", ["hits: unknown[]"]],
  ])("has the weakest type that compiles, when read by %s", (_, stub, expected) => {
    expect(fields(`reads/${stub}`, "Gives")).toEqual(expected)
  })

  test("may be an event's payload, and reaches later stubs", () => {
    expect(fields("gives/reviewed", "Payload")).toEqual(["accepted: boolean", "score: number"])
    expect(fields("gives/last")).toEqual(expect.arrayContaining(["orderId: string", "rounded?: number"]))
  })

  test("is a warning if no type fits or no stub comes before, also with no tsconfig", () => {
    const { warnings, changes } = stubs(
      write({
        "loose/flow.ts": `${TX}const ship = action("ship", { run: (_: { to: string }) => {} })
export const flow = tx<{ id: string }>().step(ship).step(load).loop((ctx) => ctx.lines.id * ctx.lines, (t) => t)`,
      }),
    )
    expect(changes.map(({ path }) => basename(path))).toEqual(["load.ts", "flow.ts"])
    expect(warnings).toMatchObject([
      { line: 4, column: 47, message: "Step 'ship' needs 'to', which no earlier step gives." },
      { line: 4, message: expect.stringContaining("Nothing gives 'id'") },
    ])
  })
})

test("a name that a file beside the sketch exports is imported from there", () => {
  expect(read("gives/flow.ts")).toContain(`import { file, isReady, mail, ship } from "./ship.js"`)
  expect(read("gives/ship.ts")).toBe(sketches.gives?.["ship.ts"])
})

test.each([
  ["an enum", "export enum taken {}"],
  ["a namespace", "export namespace taken { export const a = 1 }"],
  ["a destructured constant", "export const { a: [taken] } = { a: [1] }"],
])("%s beside the sketch is imported, and gets no stub of its name", (title, text) => {
  const folder = `beside/${title.replaceAll(" ", "-")}`
  const [flow] = write({ [`${folder}/flow.ts`]: `${TX}tx().step(taken)`, [`${folder}/other.ts`]: text })
  const { made, changes } = stubs([flow!])
  expect(made).toEqual([])
  expect(changes[0]!.content).toContain(`import { taken } from "./other.js"`)
})

test("a type that a linked package keeps to itself is imported from its file", () => {
  const [flow] = write({
    "linked/app/flow.ts": `${TX}import type { Input } from "linked"\nexport const flow = tx<Input>().step(look)`,
    "linked/library/package.json": `{ "type": "module", "exports": "./index.ts" }`,
    "linked/library/index.ts": `import type { Inner } from "./inner.js"\nexport type Input = { all: Inner[] }`,
    "linked/library/inner.ts": "export class Inner { #secret = 1 }",
  })
  symlinkSync(join(root, "linked/library"), join(root, "node_modules/linked"), "junction")
  const { changes, warnings } = stubs([flow!])
  expect(warnings).toEqual([])
  expect(changes[0]!.content).toContain(`import type { Inner } from "../library/inner.js"`)
})

describe("refuses, with the place,", () => {
  test.each([
    ["a syntax error", "tx().step(a", {}, /flow\.ts:2:12: '\)' expected/],
    ["a name of two kinds", "tx().step(a).wait(a)", {}, /flow\.ts:2:19: a is an event here, and an action at .*:2:11/],
    ["a file in the way", "tx().step(a)", { "a.ts": "export {}" }, /:2:11: a\.ts exists and has no export named a/],
    ["two names for one file", "tx().step(busy).fail(new Busy())", {}, /Busy and busy would both be written/],
    [
      "a name in two files",
      "tx().step(a)",
      { "b.ts": "export let a", "c.ts": "export let a" },
      /b\.ts and c\.ts export a/,
    ],
    ["a name that the stub needs itself", "tx().wait(event)", {}, /itself uses "event"\./],
    ["hiding a global in use", `tx().step(fetch)\nfetch("")`, {}, /:3:1: a stub named fetch would hide the global/],
  ])("%s", (title, chain, others, reason) => {
    const folder = `bad/${title.replaceAll(" ", "-")}`
    const all = Object.entries({ "flow.ts": TX + chain, ...others })
    const paths = write(Object.fromEntries(all.map(([name, text]) => [`${folder}/${name}`, text])))
    expect(() => stubs(paths.slice(0, 1))).toThrow(
      expect.objectContaining({ constructor: Refusal, message: expect.stringMatching(reason) }),
    )
  })

  test("a project without txgen", () => {
    const folder = mkdtempSync(join(tmpdir(), "txgen-stubs-"))
    try {
      writeFileSync(join(folder, "flow.ts"), `${TX}tx().step(a)`)
      expect(() => stubs([join(folder, "flow.ts")])).toThrow(/flow\.ts:1:28: txgen is not installed/)
    } finally {
      rmSync(folder, { recursive: true })
    }
  })

  test("a file that is not UTF-8", () => {
    expect(() => stubs(write({ "bad/latin.ts": Buffer.from("// é", "latin1") }))).toThrow(/cannot be read as UTF-8/)
  })
})

test("a missing step of a generator gets a warning, and the chain around it gets its stubs", () => {
  const { made, warnings } = stubs(
    write({
      "generator/flow.ts": `${TX}function* more(step: any) { yield* step(inHelper, {}) }
export const f = tx<{ id: string }>("f").step(before).gen(function* (ctx, { step }) {
  yield* step(inside, ctx)
  yield* more(step)
  return { total: 1 }
}).step(after)
`,
    }),
  )
  expect(made.map(({ name }) => name)).toEqual(["before", "after"])
  expect(warnings.map(({ message }) => /'(\w+)'.*No stub is written/.exec(message)?.[1] ?? message)).toEqual([
    expect.stringContaining("so after needs nothing yet"),
    "inHelper",
    "inside",
  ])
})

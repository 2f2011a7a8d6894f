import { readdirSync } from "node:fs"
import { expect, test } from "vitest"
import { useCommand } from "./support.js"

const project = useCommand()

const CLEAN = `transport: amqp://127.0.0.1:1
store: data/txgen.db
http: { port: \${PORT}, token: \${TOKEN} }
services:
  backend: { queue: cube-backend, retry: &patient { attempts: 3, delay: 1 second } }
  billing:
    retry: *patient
  no:
transactions:
  account.create:
    description: Costs $\${NOTHING}
    stages: [backend, billing, backend, no]
`
const ENV = { PORT: "0", TOKEN: "a}:#[hunter2" }

async function outcomeOf(yaml: string | Buffer, args: string[] = [], files = {}) {
  const { cwd, serve } = project({ "txgen.yaml": yaml, ...files })
  const { code, output } = await serve(["txgen.yaml", ...args], ENV).exit
  expect(readdirSync(cwd).toSorted()).toEqual([...Object.keys(files), "txgen.yaml"].toSorted())
  expect(output).not.toContain("hunter2")
  return { code, lines: output.trimEnd().split("\n") }
}

test.each([
  ["as it is", CLEAN],
  ["with a BOM and CRLF", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
  ["with CR", CLEAN.replaceAll("\n", "\r")],
  [
    "with other spacing",
    `---\n\n${CLEAN.replace(/^ +/gm, "$&$&").replaceAll(": ", " :   ").replaceAll("\n", " \t\n\n")}`,
  ],
])("a file %s is in order", async (_, yaml) => {
  expect(await outcomeOf(yaml, ["--check"])).toEqual({ code: 0, lines: ["txgen.yaml is in order: account.create"] })
})

test("all mistakes come at once, with their lines", async () => {
  const yaml = `transport: http://user:hunter2@127.0.0.1:1
store: postgres://user:hunter2/x@127.0.0.1:1/db
http: { port: \${TOKEN}, host: 0.0.0.0, tokn: hunter2 }
flows: \${PROT}
services:
  backend: { queue: cube, timeout: soon }
  billing: { queue: cube }
  billing: {}
transactions:
  account.create:
    stages: [backend, biling, "\${TOKEN}"]
  two words: { stages: [] }
  invoice.create: { stage: [billing] }
`
  const { code, lines } = await outcomeOf(yaml)
  expect(code).toBe(2)
  expect(lines.map((line) => line.replace(/^txgen\.yaml:(\d+):\d+: error:/, "$1"))).toEqual([
    expect.stringMatching(/^1 A transport's URL starts with/),
    expect.stringMatching(/^2 The store's URL is malformed/),
    "3 'port' must be a whole number from 0 to 65535",
    "3 other machines can reach this host, so 'http' needs a 'token'",
    "3 the key 'tokn' is unknown in 'http'; did you mean 'token'?",
    "4 the environment variable PROT is not set; did you mean 'PORT'?",
    "6 'timeout' must be milliseconds from 1, or a duration such as 30 seconds",
    "7 'billing' has the same queue as 'backend', and would get its commands",
    "8 'billing' is given twice in 'services'",
    "11 stage 'biling' is no service; did you mean 'billing'?",
    expect.stringMatching(/^11 a stage must be 1 to 100 letters/),
    expect.stringMatching(/^12 the name of a transaction must be/),
    "12 'stages' must be a list of 1 to 100 services",
    "13 the key 'stage' is unknown in 'invoice.create'; did you mean 'stages'?",
  ])
})

const many = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, i) => line(i)).join("")
const laughs = `store: a.db\na0: &a0 [x]\n${many(30, (i) => `a${i + 1}: &a${i + 1} [${`*a${i},`.repeat(9)}]\n`)}`
const wide = `store: a.db\ntransactions:\n  t: &t { stages: [${"a,".repeat(5000)}] }\n${many(5000, (i) => `  t${i}: *t\n`)}`

test.each([
  ["a tab", CLEAN.replace("  no:", "\tno:"), /:8:1: error: a tab cannot indent/],
  ["a no-break space", CLEAN.replace("  no:", "\u00a0 no:"), /:8:1: error: .*no-break space/],
  ["tabs throughout", CLEAN.replace(/^ +/gm, (indent) => "\t".repeat(indent.length / 2)), /^\S+:5:1: error: a tab/],
  ["a no-break space after a key", CLEAN.replace("store: ", "store:\u00a0"), /:2:1: error: .*no-break space/],
  ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le"), /:1:1: error: the file is not in UTF-8/],
  ["Latin-1", Buffer.from(CLEAN.replace("Costs", "Coût"), "latin1"), /:11:\d+: error: the file is not in UTF-8/],
  ["nothing", "", /:1:1: error: the file lacks 'store'/],
  ["no flow", "store: a.db", /nothing to run/],
  ["no transport", CLEAN.replace(/^.*/, ""), /:9:1: error: transactions need a 'transport'/],
  ["two documents", `${CLEAN}---\n${CLEAN}`, /:13:1: error: the file has a second/],
  ["an empty token", "store: a.db\nhttp: { port: 0, token: '' }", /:2:\d+: error: 'token' is empty/],
  ["a comma in a token", "store: a.db\nhttp: { port: 0, token: a,hunter2 }", /this key is unknown in 'http'/],
  ["a default", "store: ${STORE:-hunter2}", /only a variable's name/],
  ["a URL without its scheme", "store: //user:hunter2@127.0.0.1/db", /:1:1: error: A SQLite store needs/],
  ...["*", "!", "|", "@", "]", '"\\U', "'a' "].map((start) => [
    `a value after ${start}`,
    `store: ${start}hunter2`,
    /:1:\d+: error/,
  ]),
  ["a slash in a password", CLEAN.replace("//", "//user:hunter2/x@"), /:1:1: error: The transport's URL is malformed/],
  [
    "a broker's bad port",
    "store: a.db\ntransport: kafka://127.0.0.1:1,127.0.0.1:x",
    /:2:1: error: The transport's URL/,
  ],
  ["nested aliases", laughs, /:2:1: error: the key 'a0' is unknown/],
  ["aliases of a long list", wide, /and \d+ more|over 100000 values/],
  ["deep nesting", `store: ${"[".repeat(100_000)}`, /:1:\d+: error/],
  ["too many bytes", "#".repeat(300_000), /larger than 256 KiB/],
] as [string, string | Buffer, RegExp][])("a file with %s is refused", async (_, yaml, cause) => {
  const { code, lines } = await outcomeOf(yaml)
  expect(lines.join("\n")).toMatch(cause)
  expect(code).toBe(2)
})

const IMPORTS = 'import { tx } from "txgen"\nimport { command, remote } from "txgen/remote"\n'

test.each([
  ["setInterval(() => {}, 1000); throw new Error('no')", /did not load: no/],
  ["export const a = (", /did not load/],
  ["export const piece = tx().sleep(1)", /exports no flow with a name/],
  ["export const hooks = { onend() {} }", /did you mean 'onEnd'/],
  ["export const onEnd = 1", /must be a function/],
  ["export const layer = {}", /must be an Effect layer/],
  ["export const a = tx('a').sleep(1), b = tx('a').sleep(2)", /Two flows are named "a"/],
  ["export const a = tx('a').step(remote(command('s', 'c')))", /needs a 'transport'/],
])("a flows module with `%s` is refused", async (code, cause) => {
  const outcome = await outcomeOf("store: a.db\nflows: flows.ts", [], { "flows.ts": IMPORTS + code })
  expect(outcome.lines.join("\n")).toMatch(/^txgen\.yaml:2:1: error/)
  expect(outcome.lines.join("\n")).toMatch(cause)
  expect(outcome.code).toBe(2)
})

import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest"
import { install, link, pack, root, run } from "./support/package.js"

let folder: string
let cwd: string

beforeAll(() => {
  folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "txgen-command-")))
  install(pack(folder), folder)
}, 180_000)
beforeEach(() => void (cwd = fs.mkdtempSync(join(folder, "project-"))))
afterAll(() => fs.rmSync(folder, { recursive: true, force: true }))

function txgenWith(env, ...args) {
  const bin = join(folder, "node_modules/txgen/dist/bin/txgen.js")
  const { status, stdout, stderr } = spawnSync(process.execPath, [bin, ...args], { cwd, encoding: "utf8", env })
  return { status, stdout, stderr }
}
const txgen = (...args) => txgenWith({}, ...args)
const read = (file) => fs.readFileSync(join(cwd, file), "utf8")
function write(file, content) {
  fs.mkdirSync(dirname(join(cwd, file)), { recursive: true })
  fs.writeFileSync(join(cwd, file), content)
}
const flowOf = (name, links = '.step("hold", () => {}, () => {})') =>
  `import { tx } from "txgen"\nexport const ${name} = tx("${name}")${links}\n`

test("goes from init through a sketch, stubs and a diagram to code that compiles and runs", () => {
  expect(txgen("init")).toMatchObject({ status: 0, stderr: "" })
  const { dependencies, devDependencies } = JSON.parse(read("package.json"))
  for (const name of Object.keys({ ...dependencies, ...devDependencies })) {
    if (!fs.existsSync(join(folder, "node_modules", name))) link(`node_modules/${name}`, folder)
  }
  link("node_modules/.bin", folder)
  run(cwd, "npm", "start")
  run(cwd, "npm", "test")

  write(
    "src/trip.ts",
    `import { not, tx } from "txgen"
export const trip = tx<{ traveller: string }>("trip").step(bookFlight).optional(not(isMember), checkId).pivot(payFare)
console.log((await trip.run({ traveller: "t" }).catch(String)))
`,
  )
  const before = fs.readdirSync(join(cwd, "src"))
  expect(txgen("stubs", "src", "--dry-run").stdout).toContain("would update src/trip.ts")
  expect(fs.readdirSync(join(cwd, "src"))).toEqual(before)
  expect(txgen("stubs", "src").stdout.match(/^created /gm)).toHaveLength(4)
  expect(txgen("stubs", "src").stdout).toBe("No stubs are missing.\n")
  const diagram = txgen("diagram", "src/trip.ts")
  expect(diagram).toMatchObject({ status: 0, stderr: "" })
  for (const name of ["bookFlight", "isMember", "checkId", "payFare"]) expect(diagram.stdout).toContain(name)
  run(cwd, process.execPath, join(root, "node_modules/typescript/bin/tsc"), "--noEmit")
  expect(run(cwd, process.execPath, "--import", "tsx", "src/trip.ts")).toMatch(/"bookFlight" failed.*not implemented/)
}, 120_000)

test("the README's diagram is current", () => {
  cwd = root
  expect(txgen("diagram", "examples/order/flow.ts", "--out", "README.md", "--check")).toMatchObject({ status: 0 })
})

describe("manners", () => {
  test.each([
    [[]],
    [["init"]],
    [["scaffold"]],
    [["stubs"]],
    [["diagram"]],
    [["check"]],
    [["runs"]],
    [["runs", "send"]],
  ])("%j has help with examples", (words) => {
    expect(txgen(...words, "--help")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("Examples:\n  txgen"),
    })
  })

  test.each([
    [["diagramm"], "Did you mean diagram?"],
    [["diagram", "a.ts", "--format", "pie"], "flowchart, sequence, table"],
    [["diagram", "missing.ts"], "missing.ts does not exist"],
    [["diagram", "a.ts", "--check"], "--check needs --out"],
    [["diagram", "a.ts", "--flow", "b"], 'There is no flow "b". There are:\n  a (a.ts:2:'],
    [["diagram", "a.ts", "--fail-at", "nope"], "hold"],
    [["diagram", "a.ts", "--out", "a.ts"], "--out must end in .mmd or .md"],
    [["check", "none/**/*.ts"], "has no TypeScript or JavaScript source files"],
    [["scaffold", "action", "../up"], "../up"],
  ])("%j is wrong use, told on stderr with no stack", (args, message) => {
    write("a.ts", flowOf("a"))
    const result = txgen(...args)
    expect(result).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) })
    expect(result.stderr).not.toMatch(/^\s+at /m)
  })

  test("colours only when asked or on a terminal, and not under NO_COLOR", () => {
    expect(txgenWith({ FORCE_COLOR: "1" }, "check", "x").stderr).toContain("\u001b[")
    expect(txgenWith({ NO_COLOR: "1" }, "check", "x").stderr).toBe("error: x does not exist.\n")
  })

  test("takes folders and globs, and leaves out dependencies and builds", () => {
    for (const file of ["app/[id]/a.ts", "app/b.js", "dist/c.js", "node_modules/d/d.js"])
      write(file, flowOf(file.at(-4)))
    expect(txgen("diagram", ".").stdout.match(/^## .*/gm)).toEqual(['## "a"', '## "b"'])
    expect(txgen("check", "app/[id]", "**/a.ts").stdout).toBe("0 findings in 1 flow.\n")
  })
})

describe("writing", () => {
  test("replaces a file only with --force", () => {
    const file = txgen("scaffold", "action", "hold").stdout.trim().replace("created ", "")
    write(file, "mine")
    expect(txgen("scaffold", "action", "hold")).toMatchObject({ status: 1, stderr: expect.stringContaining("--force") })
    expect(read(file)).toBe("mine")
    expect(txgen("scaffold", "action", "hold", "--force").status).toBe(0)
    expect(read(file)).toContain("not implemented")
  })

  test("takes back what it wrote when a later write fails", () => {
    // The name is as long as a file's may be, so the draft beside it cannot be made.
    const sketch = `${"s".repeat(252)}.ts`
    write(sketch, flowOf("a", ".step(hold)"))
    expect(txgen("stubs", sketch)).toMatchObject({ status: 1, stderr: expect.stringContaining("Nothing was written") })
    expect(fs.readdirSync(cwd)).toEqual([sketch])
  })
})

describe("diagram --out", () => {
  beforeEach(() => write("a.ts", flowOf("a")))

  test("writes a .mmd file, which --check finds stale once the flow changes", () => {
    expect(txgen("diagram", "a.ts", "--out", "docs/a.mmd").status).toBe(0)
    const drawn = read("docs/a.mmd")
    expect(drawn).toBe(txgen("diagram", "a.ts").stdout)
    expect(txgen("diagram", "a.ts", "--out", "docs/a.mmd", "--check").status).toBe(0)
    write("a.ts", flowOf("a", '.step("other", () => {})'))
    expect(txgen("diagram", "a.ts", "--out", "docs/a.mmd", "--check")).toMatchObject({ status: 1, stdout: "" })
    expect(read("docs/a.mmd")).toBe(drawn)
  })

  test("refreshes a marked block and no other byte, whatever the page's BOM, line ends and spacing", () => {
    const head = "\ufeff# Shop\r\n```\r\n<!-- txgen a -->\r\n```\r\n<!--TXGEN   a-->\r\n"
    const tail = "<!-- / txgen -->\r\nEnd"
    write("page.md", `${head}old\r\n${tail}`)
    txgen("diagram", "a.ts", "--out", "page.md")
    const block = `\n\`\`\`mermaid\n${txgen("diagram", "a.ts").stdout}\`\`\`\n\n`
    expect(read("page.md")).toBe(head + block.replaceAll("\n", "\r\n") + tail)
  })

  test("adds a block that is missing, which stays current after Prettier", () => {
    write("page.md", "# Shop")
    txgen("diagram", "a.ts", "--out", "page.md", "--format", "table")
    expect(read("page.md")).toMatch(/^# Shop\n\n<!-- txgen a table -->\n\n\|[^]*hold[^]*<!-- \/txgen -->\n$/)
    run(cwd, process.execPath, join(root, "node_modules/prettier/bin/prettier.cjs"), "--write", "page.md")
    expect(txgen("diagram", "a.ts", "--out", "page.md", "--format", "table", "--check").status).toBe(0)
  })

  test.each([
    ["<!-- txgen a -->\nmy text\n", "page.md:1: this block has no <!-- /txgen -->"],
    [Buffer.from("caf\xe9\n", "latin1"), "page.md is not UTF-8"],
  ])("leaves a page alone that it would damage", (page, message) => {
    write("page.md", page)
    expect(txgen("diagram", "a.ts", "--out", "page.md")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    })
    expect(fs.readFileSync(join(cwd, "page.md"))).toEqual(Buffer.from(page))
  })
})

test("check prints a finding as file:line:col with its fix, or as JSON, and exits with 1", () => {
  write("a.ts", flowOf("a", '.step("hold", () => {}, { undo: () => {}, timeout: 5 })'))
  expect(txgen("check", "a.ts")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^a\.ts:2:\d+: .*\n {2}fix: .*cleanup/),
  })
  expect(JSON.parse(txgen("check", "a.ts", "--json").stdout).findings).toMatchObject([{ file: "a.ts", line: 2 }])
})

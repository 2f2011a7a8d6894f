import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { build, type BuildOptions } from "esbuild"
import { afterAll, expect, test } from "vitest"
import { link, root, run } from "../support/package.js"

const folder = fs.mkdtempSync(join(tmpdir(), "txgen-minified-"))
link("node_modules", folder)
afterAll(() => fs.rmSync(folder, { recursive: true, force: true }))

let count = 0

async function minified(contents: string, options: BuildOptions = {}) {
  const outfile = join(folder, `${++count}.mjs`)
  const stdin = { contents: `import { Data } from "effect"\n${contents}`, resolveDir: root }
  await build({
    bundle: true,
    minify: true,
    platform: "node",
    format: "esm",
    external: ["libsql"],
    tsconfig: join(root, "tsconfig.json"),
    stdin,
    outfile,
    ...options,
  })
  return (...args: string[]) => run(folder, process.execPath, outfile, ...args).trim()
}

/** The run catches an error and waits. The next process must catch the same one, as it replays the generator. */
const service = (classes: string[]) => `
  import { action, event, tx } from "txgen"
  import { createEngine } from "txgen/engine"
  import { sqlite } from "txgen/sqlite"
  ${classes.join("\n")}
  const approved = event("approved")
  const card = action("card", { run: () => Promise.reject(process.env.STOLEN ? new Stolen() : new Declined()), errors: [Declined, Stolen] })
  const booking = tx("booking")
    .gen(function* (_ctx, { step }) {
      try {
        yield* step(card)
      } catch (error) {
        return { why: error instanceof Declined ? "declined" : error instanceof Stolen ? "stolen" : "unknown" }
      }
    })
    .wait(approved)
  const [file, approves] = process.argv.slice(2)
  const engine = await createEngine({ flows: [booking], store: sqlite(file) })
  const run = await engine.start(booking, {}, { id: "trip" })
  if (approves) await run.send(approved, {})
  console.log(approves ? (await run.outcome).context.why : await run.untilPaused().then(() => "waiting"))
  await engine.close()`

const both = (declare: (name: string) => string) => ["Declined", "Stolen"].map(declare)
const nameless = both((name) => `class ${name} extends Error {}`)

test.each<[string, string[], BuildOptions]>([
  ["a name", both((name) => `class ${name} extends Error { name = "${name}" }`), {}],
  ["a _tag", both((name) => `class ${name} extends Error { _tag = "${name}" }`), {}],
  ["a static name", both((name) => `class ${name} extends Error { static name = "${name}" }`), {}],
  ["Effect's tag", both((name) => `class ${name} extends Data.TaggedError("${name}") {}`), {}],
  ["a name that the build keeps", nameless, { keepNames: true }],
])("an error with %s keeps its class from one minified build to another", async (title, classes, options) => {
  const first = await minified(service(classes), options)
  // The two classes are used equally often, so in this order each gets the other's short name.
  const second = await minified(service(classes.toReversed()), options)
  expect(first(`${title}.db`)).toBe("waiting")
  expect(second(`${title}.db`, "approve")).toBe("declined")
})

test("a minified build resumes the run of one that was not", async () => {
  const source = service(both((name) => `class ${name} extends Error { name = "${name}" }`))
  expect((await minified(source, { minify: false }))("mixed.db")).toBe("waiting")
  expect((await minified(source))("mixed.db", "approve")).toBe("declined")
})

test.each([
  ["has no name left", nameless],
  ["takes its name from the class", both((name) => `class ${name} extends Error { name = new.target.name }`)],
  ["shares its name with another", both((name) => `class ${name} extends Error { name = "CardError" }`)],
])("an engine refuses to start when a minified error %s", async (_title, classes) => {
  const start = await minified(service(classes))
  expect(() => start("refused.db")).toThrow(/InvalidFlow: createEngine\(\): a minifier has renamed/)
  expect(fs.existsSync(join(folder, "refused.db"))).toBe(false)
})

const remote = (declared: string) => `
  import { tx } from "txgen"
  import { createEngine, memoryStore } from "txgen/engine"
  import { command, createWorker, memoryTransport, remote } from "txgen/remote"
  ${declared}
  const charge = command("bank", "charge", { errors: [Declined] })
  const transport = memoryTransport()
  const handlers = [charge.handle({ run: () => Promise.reject(new Declined()) })]
  const worker = await createWorker({ handlers, transport, store: memoryStore() })
  // The orchestrator's own class, as it would be in another build.
  class Theirs extends Error { static name = "Declined" }
  const pay = tx("pay").step(remote(command("bank", "charge", { errors: [Theirs] })))
  const engine = await createEngine({ flows: [pay], transport, store: memoryStore() })
  console.log((await engine.safeRun(pay, {})).error instanceof Theirs)
  await Promise.all([engine.close(), worker.close()])`

test("a minified worker sends an error by its real name", async () => {
  expect((await minified(remote(`class Declined extends Data.TaggedError("Declined") {}`)))()).toBe("true")
})

test("a command refuses a minified error that has no name left", async () => {
  expect(await minified(remote(nameless[0]!))).toThrow(/InvalidFlow: Command "charge": a minifier has renamed/)
})

test("a short name that no minifier chose is accepted", async () => {
  const source = service(["class A extends Error {}", "class B extends Error {}", "const [Declined, Stolen] = [A, B]"])
  for (const options of [{ minify: false }, { keepNames: true }]) {
    expect((await minified(source, options))("short.db")).toBe("waiting")
  }
})

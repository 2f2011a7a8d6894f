import { execFile } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { createServer } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import * as Redacted from "effect/Redacted"
import { event, tx } from "txgen"
import { createEngine } from "txgen/engine"
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest"
import { z } from "zod"
import { toJson } from "../src/engine/json.js"
import { link, root, run } from "./support/package.js"
import { freshSqlite, storeKinds } from "./support/stores.js"

const folder = fs.mkdtempSync(join(tmpdir(), "txgen-runs-"))
const bin = join(folder, "dist/bin/txgen.js")

beforeAll(() => {
  const tsc = join(root, "node_modules/typescript/bin/tsc")
  const options = ["-p", "tsconfig.build.json", "--noCheck", "--outDir", join(folder, "dist")]
  run(root, process.execPath, tsc, ...options)
  fs.copyFileSync(join(root, "package.json"), join(folder, "package.json"))
  link("node_modules", folder)
}, 120_000)
afterAll(() => fs.rmSync(folder, { recursive: true, force: true }))

const cleanups: (() => unknown)[] = []
afterEach(async () => {
  for (const cleanup of cleanups.splice(0).toReversed()) await cleanup()
})

const spawned = (command: string, args: string[], env = {}) =>
  new Promise<{ status: unknown; stdout: string; stderr: string }>((resolve) =>
    execFile(command, args, { cwd: folder, env }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    ),
  )
const txgen = (...args: string[]) => spawned(process.execPath, [bin, ...args])

const SECRET = "hunter2"
const secret = z.string().transform((text) => Redacted.make(text))
const approved = event("approved", z.object({ by: z.string(), pin: secret.optional() }))
const pass = () => {}
const refuse = (message: string) => () => {
  throw new Error(message)
}

async function setUp(fresh: () => Promise<any> = freshSqlite) {
  const { store, url, drop } = await fresh()
  const world = { undoWorks: false }
  const flows = {
    order: tx("order")
      .step("hold", () => ({ holdId: 7n }), pass)
      .wait(approved)
      .step("ship", pass),
    sticky: tx("sticky", { version: 2 })
      .step("it's held", pass, {
        undo: () => world.undoWorks || refuse("no\u001b[2J\nway")(),
        undoRetry: { attempts: 1 },
      })
      .step("pay", refuse("declined")),
    endless: tx("endless").pivot("pay", pass).step("mail", refuse("mail is down")),
    login: tx("login", { input: z.object({ password: secret }) }).wait(approved),
  }
  const open = async () => {
    const engine = await createEngine({ flows: Object.values(flows), store })
    cleanups.push(() => engine.close())
    return engine
  }
  cleanups.push(drop)
  const engine = await open()
  const runs = (...args: string[]) => spawned(process.execPath, [bin, "runs", ...args], { TXGEN_STORE: url })
  return {
    url,
    world,
    engine,
    open,
    runs,
    json: async (...args: string[]) => JSON.parse((await runs(...args, "--json")).stdout),
    start: async (name: string, id: string, input = {}) => {
      const started = await engine.start(flows[name], input, { id })
      if (name !== "endless") await started.untilPaused()
      return started
    },
  }
}

describe.each(storeKinds.filter(({ name }) => name !== "memory"))("on $name", ({ fresh }) => {
  test("lists, shows, sends, cancels, retries and prunes", async () => {
    const { engine, world, runs, json, start } = await setUp(fresh)
    const [a, b] = [await start("order", "a", { at: new Date(0) }), await start("order", "b")]
    await start("sticky", "s")
    expect(await json("list")).toMatchObject([
      { id: "s", version: "2", status: "stuck", failedAt: "pay", error: "declined" },
      { id: "b", status: "waiting", waitingFor: "approved", orphaned: false },
      { id: "a" },
    ])

    expect(await runs("send", "a", "approved", '{"by":1}')).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining('Invalid payload for event "approved": by'),
    })
    expect(await json("send", "a", "approved", "--payload", '{"by":"ana"}')).toEqual({ id: "a", result: "taken" })
    await a.outcome
    expect(await json("show", "a")).toMatchObject({
      input: { at: { $date: "1970-01-01T00:00:00.000Z" } },
      steps: [{ id: "hold", status: "done", output: { holdId: { $bigint: "7" } } }, { id: "ship" }],
      outcome: { status: "committed", context: { by: "ana" } },
      refused: [{ detail: expect.stringContaining("Invalid payload") }],
    })

    expect((await runs("cancel", "b")).status).toBe(0)
    expect(await b.outcome).toMatchObject({ status: "rolledBack", error: { _tag: "Cancelled" } })
    expect(await json("prune", "--before", "1 hour")).toEqual({ pruned: 0 })
    expect((await runs("prune", "--before", "2999-01-01")).stdout).toBe("Pruned 2 runs.\n")

    world.undoWorks = true
    expect((await runs("retry", "s")).stdout).toBe('Run "s" took the retry.\n')
    expect((await (await engine.get("s"))!.outcome).status).toBe("rolledBack")
  })
})

test("list filters and pages, and shows waits, endless retries and runs that no process can resume", async () => {
  const { engine, runs, json, start } = await setUp()
  for (const id of ["a", "b"]) await start("order", id)
  await start("endless", "e")
  await start("sticky", "s")
  await vi.waitFor(async () => expect(await engine.list({ status: "retrying" })).toHaveLength(1), { timeout: 20_000 })
  const { stdout } = await runs("list")
  expect(stdout).toMatch(/^e +endless +retrying +\S+Z +attempt \d+ of mail: mail is down$/m)
  expect(stdout).toMatch(/^a +order +waiting +\S+Z +waits for approved$/m)

  const ids = async (...args: string[]) => (await json("list", ...args)).map(({ id }) => id)
  expect(await ids("--status", "stuck,retrying", "--since", "1 hour")).toEqual(["s", "e"])
  expect(await ids("--flow", "order", "--after", "b")).toEqual(["a"])
  expect((await runs("list", "--since", "2999-01-01")).stdout).toBe("No runs.\n")
  expect((await runs("list", "--limit", "1")).stdout).toContain("add --after s\n")
  await engine.close()
  expect((await runs("list", "--flow", "order")).stdout).toContain("no live process has this flow; waits for approved")
})

test("with no engine, a send and a cancellation are queued, and the next engine takes them", async () => {
  const { engine, open, runs, json, start } = await setUp()
  for (const id of ["a", "b"]) await start("order", id)
  await engine.close()
  expect(await runs("send", "a", "approved", `{"by":"ana","pin":"${SECRET}"}`, "--id", "once")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Queued "approved"/),
  })
  expect(await json("cancel", "b")).toEqual({ id: "b", result: "queued" })
  const { stdout } = await runs("show", "a")
  expect(stdout).toMatch(/Unread mail\n.* event +approved\n/)
  expect(stdout).not.toContain(SECRET)

  const next = await open()
  expect((await (await next.get("a"))!.outcome).status).toBe("committed")
  expect((await (await next.get("b"))!.outcome).status).toBe("rolledBack")
  expect(await json("send", "a", "approved", "{}", "--id", "once")).toMatchObject({ result: "taken" })
  expect(await json("send", "a", "approved", "{}")).toMatchObject({
    result: "refused",
    reason: expect.stringContaining("has ended"),
  })
  expect(await runs("cancel", "a")).toMatchObject({ status: 1, stderr: expect.stringContaining("too late") })
  expect(await runs("retry", "a")).toMatchObject({ status: 1, stderr: expect.stringContaining("is not stuck") })
})

test("a send warns of an event that the flow never waits for, and of no other", async () => {
  const { runs, start } = await setUp()
  await start("order", "a")
  expect(await runs("send", "a", "aproved", '{"by":"ana"}')).toMatchObject({
    status: 0,
    stderr: 'warning: The flow that this run began with never waits for "aproved".\n',
  })
  expect(await runs("send", "a", "approved", '{"by":"ana"}')).toMatchObject({ status: 0, stderr: "" })
})

test("show gives a command that resolves a stuck run, whatever its id, and keeps stored text harmless", async () => {
  const { url, engine, runs, start } = await setUp()
  const id = "-a $(b) 'c'"
  await start("sticky", id, { note: "\u009b2J\u202e" })
  const { stdout } = await runs("show", "--store", url, "--", id)
  expect(stdout).toContain(String.raw`it's held (undoFailed): no\u001b[2J\u000away`)
  const json = (await runs("show", "--json", "--", id)).stdout
  expect(JSON.parse(json).input).toEqual({ note: "\u009b2J\u202e" })
  for (const character of "\u001b\u009b\u202e") expect(stdout + json).not.toContain(character)

  const command = /txgen( runs resolve .*)/.exec(stdout)![1]
  expect(await spawned("/bin/sh", ["-c", `"$0" "$1"${command}`, process.execPath, bin])).toMatchObject({ status: 0 })
  expect((await (await engine.get(id))!.outcome).status).toBe("rolledBack")
})

test("what a schema makes Redacted is in no output", async () => {
  const { engine, runs, start } = await setUp()
  const login = await start("login", "l", { password: SECRET })
  await engine.send("l", approved, { by: "ana", pin: SECRET })
  await login.outcome
  for (const options of [[], ["--json"]]) {
    const { stdout } = await runs("show", "l", ...options)
    expect(stdout.match(/\$redacted/g)).toHaveLength(4)
    expect(stdout).not.toContain(SECRET)
  }
})

test("every stored value has a JSON form, of a bounded size", () => {
  const shared = { n: NaN }
  const value: any = {
    map: new Map([[1n, new Set([shared])]]),
    shared,
    bytes: Buffer.from("hi"),
    error: Object.assign(new RangeError("far", { cause: "why" }), { key: Redacted.make(SECRET) }),
    url: new URL("https://example.com/"),
    list: [undefined],
    $date: 1,
  }
  value.self = value
  expect(toJson(value)).toEqual({
    map: { $map: [[{ $bigint: "1" }, { $set: [{ n: { $number: "NaN" } }] }]] },
    shared: { n: { $number: "NaN" } },
    bytes: { $bytes: "aGk=" },
    error: { $error: "RangeError", message: "far", cause: "why", key: { $redacted: true } },
    url: { $text: "https://example.com/" },
    list: [null],
    $$date: 1,
    self: { $cycle: true },
  })
  let doubled: unknown = "x"
  for (let level = 0; level < 60; level++) doubled = [doubled, doubled]
  expect(JSON.stringify(toJson(doubled))).toContain('{"$omitted":true}')
})

test.each([
  [["list", "--status", "stcuk"], "`status` must be one of running"],
  [["list", "--limit", "many"], "`limit`"],
  [["show", "nope"], 'There is no run "nope"'],
  [["prune", "--before", "30"], '--before must be a date such as 2027-01-31 or an age such as "30 days"'],
  [["prune", "--before", "2027-02-30"], "--before must be a date"],
  [["prune"], "--before"],
  [["send", "a", "approved", `{pin:${SECRET}}`], "The payload is not JSON"],
  [["resolve", "a", "hold", "--as", "undone", "--output", "{}"], "--output goes only with --as done"],
  [["list", "--store", ""], "set TXGEN_STORE"],
  [["list", "--store", "txgne.db"], "There is no txgen store in"],
  [["list", `--stor=postgres://ana:${SECRET}@127.0.0.1/db`], "unknown option"],
])("%j is wrong use", async (args, message) => {
  const result = await (await setUp()).runs(...args)
  expect(result).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) })
  expect(result.stderr).not.toContain(SECRET)
  expect(fs.existsSync(join(folder, "txgne.db"))).toBe(false)
})

test("a store that hangs up or never answers is an error that shows no password", async () => {
  const results = [true, false].flatMap((hangsUp) =>
    ["postgres", "mongodb"].map(async (scheme) => {
      const server = createServer((socket) => (hangsUp ? socket.destroy() : socket.on("error", pass).resume()))
      cleanups.push(() => server.close())
      await once(server.listen(0, "127.0.0.1"), "listening")
      return txgen(
        "runs",
        "list",
        "--store",
        `${scheme}://ana:${SECRET}@127.0.0.1:${(server.address() as any).port}/db`,
      )
    }),
  )
  for (const { status, stderr } of await Promise.all(results)) {
    expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringMatching(/^error: Cannot use the store: \w/) })
    expect(stderr).not.toContain(SECRET)
  }
})

test("check --store names the runs that the new code would not fit, and does not run it", async () => {
  const { url, start } = await setUp()
  await start("order", "a")
  await start("sticky", "s")
  function check(source: string, ...options: string[]) {
    const head = 'import { event, tx } from "txgen"\nprocess.exit(9)\nconst pass = () => {}\n'
    fs.writeFileSync(join(folder, "flows.ts"), `${head}export const flow = ${source}`)
    return txgen("check", "flows.ts", "--store", url, ...options)
  }

  expect(await check('tx("order").step("hold", pass).wait(event("approved"))')).toEqual({
    status: 0,
    stdout: "0 findings in 1 flow.\n2 unfinished runs: 1 fit, 0 would get stuck, 1 without a flow, 0 unknown.\n",
    stderr: "warning: sticky@2: The checked files have no flow of this name.\n  1 run: s\n",
  })
  expect(await check('tx("order").step("vet", pass).step("hold", pass)')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining(
      'order: The log has "hold" next, but the flow as it is now asks for "vet".\n  1 run: a',
    ),
  })
  expect(
    await check('tx("order").optional((ctx) => ctx.isNew, (t) => t.step("vet", pass)).step("hold", pass)'),
  ).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('order: cannot tell. It depends on the condition of "optional".'),
  })
  const { status, stdout } = await check('tx("sticky", { version: 3 }).step("pay", pass)', "--json")
  expect(status).toBe(1)
  expect(JSON.parse(stdout).runs.findings[0]).toMatchObject({ id: "s", status: "stuck", verdict: "noVersion" })
})

test("show names a declared error by its class, which the command has not loaded", async () => {
  class Declined extends Error {}
  const { store, url, drop } = await freshSqlite()
  const flow = tx("f").step("pay", () => Promise.reject(new Declined("no")), { errors: [Declined] })
  const engine = await createEngine({ flows: [flow], store })
  cleanups.push(drop, () => engine.close())
  expect((await engine.safeRun(flow, {}, { id: "r" })).status).toBe("rolledBack")
  expect((await txgen("runs", "show", "r", "--store", url)).stdout).toContain("Declined: no")
})

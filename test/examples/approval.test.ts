import { type ChildProcess, execSync, spawn } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterEach, beforeEach, expect, test, vi } from "vitest"
import { root } from "../support/package.js"

let folder: string
const children: ChildProcess[] = []

beforeEach(() => void (folder = fs.mkdtempSync(join(tmpdir(), "txgen-approval-"))))
afterEach(() => {
  for (const child of children.splice(0)) child.kill("SIGKILL")
  fs.rmSync(folder, { recursive: true, force: true })
})

function start(seconds: number) {
  const child = spawn(process.execPath, ["--import", "tsx", "examples/approval/main.ts", "e1", folder], {
    cwd: root,
    env: { ...process.env, APPROVAL_SECONDS: String(seconds) },
  })
  children.push(child)
  let output = ""
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (output += data))
  const ended = once(child, "close").then(([code]) => ({ code, output }))
  return {
    ended,
    /** The command that it says to run. */
    waiting: () => vi.waitUntil(() => /npx .*\n/.exec(output)?.[0] ?? "", { timeout: 40_000 }),
    kill: () => (child.kill("SIGKILL"), ended),
  }
}

test("an expense waits for a person, survives a SIGKILL, and is approved with the command that it prints", async () => {
  const first = start(600)
  await first.waiting()
  expect((await first.kill()).output).toContain("done        holdBudget")

  const second = start(600)
  expect(execSync(await second.waiting(), { cwd: root, encoding: "utf8" })).toBe('Run "e1" took "approved".\n')
  const { code, output } = await second.ended
  expect(output).not.toContain("holdBudget")
  expect(output).toContain(`
  done        payOut
  outcome     committed: approved by ana
  books       held 4200, paid 4200
`)
  expect(code).toBe(0)
})

test("an expense that nobody answers rolls back at its first deadline, across a SIGKILL", async () => {
  const first = start(4)
  await first.waiting()
  expect((await first.kill()).output).not.toContain("undone")

  expect(await start(600).ended).toEqual({
    code: 0,
    output: expect.stringContaining(`
  undone      holdBudget
  outcome     rolledBack: failed at approved
  books       nothing
`),
  })
})

import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { request } from "node:http"
import { connect } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { json } from "node:stream/consumers"
import { expect, onTestFinished, test } from "vitest"
import { accountIds } from "../../examples/bank/rules.js"
import { root } from "../support/package.js"

const main = ["--import", "tsx", "examples/bank/main.ts"]

async function startBank(...args: string[]) {
  const child = spawn(process.execPath, [...main, ...args], { cwd: root, stdio: ["ignore", "pipe", "inherit"] })
  // Workers share the pipe, so it closes only when they have ended too.
  const closed = once(child, "close")
  const stop = async () => {
    child.kill()
    await closed
  }
  onTestFinished(stop)
  for await (const url of createInterface(child.stdout)) {
    child.stdout.resume()
    return { url, stop }
  }
  throw new Error("The bank did not start")
}

/** Connects first and then sends, so that the 500 requests really arrive together. */
async function withdraw500(url: string, accounts: string[]) {
  const sockets = Array.from({ length: 500 }, () => connect(Number(new URL(url).port), "127.0.0.1"))
  await Promise.all(sockets.map((socket) => once(socket, "connect")))
  return Promise.all(
    sockets.map(async (socket, index) => {
      const account = accounts[Math.floor((index * accounts.length) / 500)]
      const sent = request(`${url}/accounts/${account}/withdrawals`, { method: "POST", createConnection: () => socket })
      const [response] = await once(sent.end(), "response")
      const { balance, error } = (await json(response)) as { balance: number; error?: string }
      return { account, balance, error, status: response.statusCode, pid: response.headers["served-by"] }
    }),
  )
}

async function balanceOf(url: string, account: string) {
  return ((await (await fetch(`${url}/accounts/${account}`)).json()) as { balance: number }).balance
}

const everyBalanceOnce = Array.from({ length: 20 }, (_, index) => index * 5000)
// All 500 on one account, and then at least 25 on each of the other 99.
const waves = [0, 1, 20, 40, 60, 80].map((from, index, starts) => accountIds.slice(from, starts[index + 1]))

test.for([
  ["one-lock", 1],
  ["per-account", 1],
  ["optimistic", 1],
  ["two-processes", 2],
] as const)("%s pays exactly 20 from each of 100 accounts, under 500 requests at once", async ([mode, processes]) => {
  const { url } = await startBank("--mode", mode)
  expect(waves.flat()).toHaveLength(100)
  for (const accounts of waves) {
    const replies = await withdraw500(url, accounts)
    const refusals = replies.filter(({ status }) => status !== 200).map(({ status, error }) => `${status} ${error}`)
    expect(refusals).toEqual(Array(500 - 20 * accounts.length).fill("402 InsufficientFunds"))
    expect(new Set(replies.map(({ pid }) => pid)).size).toBe(processes)
    for (const account of accounts) {
      const paid = replies.filter((reply) => reply.account === account && reply.status === 200)
      expect(paid.map(({ balance }) => balance).toSorted((a, b) => a - b)).toEqual(everyBalanceOnce)
      expect(await balanceOf(url, account)).toBe(0)
    }
  }
})

test("unprotected pays out more than the account held", async () => {
  const { url } = await startBank("--mode", "unprotected")
  const replies = await withdraw500(url, ["1"])
  expect(replies.filter(({ status }) => status === 200).length).toBeGreaterThan(20)
})

test("a bad request is told its fault and takes no money", async () => {
  const { url } = await startBank()
  for (const [path, init, status, message] of [
    ["/accounts/101/withdrawals", { method: "POST" }, 404, "There is no account 101"],
    ["/accounts/101", {}, 404, "There is no account 101"],
    ["/accounts/1/withdrawals?cents=1", { method: "POST" }, 404, "POST /accounts/ID/withdrawals"],
    ["/accounts/1/withdrawals", {}, 405, "Use POST"],
    ["/accounts/1/withdrawals", { method: "POST", body: '{"cents":1}' }, 400, "always 5000 cents"],
  ] as const) {
    const response = await fetch(url + path, init)
    expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(message)])
  }
  expect(await balanceOf(url, "1")).toBe(100_000)
})

test("balances in --db outlast the server", async () => {
  const folder = mkdtempSync(join(tmpdir(), "bank-test-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const first = await startBank("--db", join(folder, "bank.db"))
  await fetch(`${first.url}/accounts/7/withdrawals`, { method: "POST" })
  await first.stop()
  const second = await startBank("--db", join(folder, "bank.db"))
  expect(await balanceOf(second.url, "7")).toBe(95_000)
})

test("an unknown mode is refused with the list of modes", () => {
  const ended = spawnSync(process.execPath, [...main, "--mode", "fast"], {
    cwd: root,
    encoding: "utf8",
    timeout: 50_000,
  })
  expect(ended).toMatchObject({ status: 1, stderr: expect.stringContaining("unprotected, one-lock, per-account") })
})

import { spawn } from "node:child_process"
import { once } from "node:events"
import { type AddressInfo, connect, createServer, type Socket } from "node:net"
import { onTestFinished } from "vitest"
import type { RunState, RunStatus, Store, Write } from "txgen/engine"
import type { FreshStore } from "../support/stores.js"

export const LEASE = 600_000
export const flows = [{ flow: "order", version: "" }]
export const ana = { id: "ana", flows }
export const bob = { id: "bob", flows }
export const origin = { flow: "order", version: "", plan: "hash", createdAt: 1000 }

export const state = (status: RunStatus, updatedAt = 2000): RunState => ({ status, note: `"${status}"`, updatedAt })
export const page = (run: string, page: number, more: Partial<Write> = {}): Write => ({
  run,
  page,
  text: `p${page}`,
  ...more,
})
export const birth = (run: string, more: Partial<Write> = {}) =>
  page(run, 0, { origin, state: state("running"), ...more })
export const asleep = (run: string, wakeAt: number, more: Partial<Write> = {}) =>
  birth(run, { state: state("waiting"), wakeAt, ...more })
export const names = (count: number, prefix = "r") => Array.from({ length: count }, (_, i) => `${prefix}${i}`)

/** A store that is dropped when the test ends. */
export async function temporary<Fresh extends FreshStore>(fresh: () => Promise<Fresh>) {
  const made = await fresh()
  onTestFinished(made.drop)
  return made
}

/** A connection that is closed when the test ends. */
export async function opened(store: Store, create = true) {
  const connection = await store.open({ create })
  onTestFinished(() => connection.close())
  return connection
}

/** Two connections, of the engines ana and bob. */
export async function twoEngines(store: Store) {
  const a = await opened(store)
  const b = await opened(store)
  await a.join(ana, LEASE, new Map())
  await b.join(bob, LEASE, new Map())
  const run = async (id: string) => (await b.read([id]))[0]!
  /** Without the empty pages that a store may add. */
  const log = async (id: string) => (await run(id)).pages.filter((text) => text !== "")
  const removeAna = async () => {
    await a.renew("ana", 0)
    await b.reap()
  }
  return { a, b, run, log, removeAna }
}

/** A relay on loopback to the server of a URL, whose open connections can be cut or made to swallow everything. */
export async function relayTo(url: string) {
  const target = new URL(url)
  const sockets: Socket[] = []
  const relay = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect(Number(target.port), target.hostname)
    for (const socket of [near, far]) sockets.push(socket.on("error", () => {}))
    near.pipe(far).pipe(near)
  })
  await once(relay.listen(0, "127.0.0.1"), "listening")
  const cut = () => sockets.splice(0).forEach((socket) => socket.destroy())
  onTestFinished(() => {
    cut()
    relay.close()
  })
  const relayed = new URL(url)
  relayed.host = `127.0.0.1:${(relay.address() as AddressInfo).port}`
  return { url: relayed.href, cut, silence: () => sockets.forEach((socket) => socket.unpipe()) }
}

/** Runs code in another process, which has `storeAt` and `url`. `shell` comes first, to set limits. */
export function elsewhere(url: string, code: string, shell = "") {
  const address = new URL("../../src/stores/address.ts", import.meta.url).href
  const script = `import { storeAt } from ${JSON.stringify(address)}; const url = process.argv[1]; ${code}`
  const node = [process.execPath, "--import", "tsx", "--input-type=module", "--eval", script, url]
  const [command, ...args] = shell ? ["bash", "-c", `${shell}; exec "$@"`, "bash", ...node] : node
  const child = spawn(command!, args, { stdio: ["pipe", "pipe", "inherit"] })
  onTestFinished(() => {
    child.kill("SIGKILL")
  })
  let output = ""
  child.stdout.on("data", (data) => (output += data))
  const ended = once(child, "close").then(([status]) => ({ status, output }))
  return { child, ready: once(child.stdout, "data"), ended }
}

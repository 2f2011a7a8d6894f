import cluster from "node:cluster"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Accounts } from "./accounts.js"
import { routes } from "./routes.js"
import type { Teller } from "./rules.js"

export interface Mode {
  readonly processes: number
  readonly teller: (accounts: Accounts) => Teller
}

export interface Settings {
  /** Without one, a new file that is deleted at the end. */
  readonly db?: string | undefined
  readonly port: number
  readonly openingCents: number
}

function temporaryFile(): string {
  const folder = mkdtempSync(join(tmpdir(), "bank-"))
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }))
  return join(folder, "bank.db")
}

async function listen(mode: Mode, accounts: Accounts, port: number): Promise<number> {
  const server = createServer(routes(accounts, mode.teller(accounts)))
  await once(server.listen({ host: "127.0.0.1", port, backlog: 2048 }), "listening")
  return (server.address() as AddressInfo).port
}

/** Each worker runs this program again, and all share one port. They end when this process does. */
async function fork(processes: number, file: string): Promise<number> {
  cluster.once("exit", () => process.exit(1))
  const workers = Array.from({ length: processes }, () => cluster.fork({ BANK_DB: file }))
  const listening = await Promise.all(workers.map((worker) => once(worker, "listening")))
  return listening[0]?.[0].port
}

/** Serves the bank on loopback until the process is told to stop, and prints its address once it is ready. */
export async function serve(mode: Mode, settings: Settings): Promise<void> {
  if (cluster.isWorker) {
    await listen(mode, new Accounts(process.env.BANK_DB as string), settings.port)
    return
  }
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit())
  const file = settings.db ?? temporaryFile()
  const accounts = new Accounts(file)
  accounts.open(settings.openingCents)
  const port = await (mode.processes > 1 ? fork(mode.processes, file) : listen(mode, accounts, settings.port))
  console.log(`http://127.0.0.1:${port}`)
}

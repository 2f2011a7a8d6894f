import { fork } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { parseArgs } from "node:util"
import { memoryTransport } from "txgen/remote"
import { placeOrders, printState } from "./demo.js"
import { type Running, type ServiceName, services, startOrchestrator, startService } from "./start.js"
import { brokerAt, prefixed } from "./transport.js"

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { data: { type: "string" }, prefix: { type: "string", default: "example." }, service: { type: "string" } },
})
const [broker] = positionals
const transport = broker === undefined ? memoryTransport() : prefixed(values.prefix, brokerAt(broker))
const folder = values.data ?? mkdtempSync(join(tmpdir(), "order-services-"))
mkdirSync(folder, { recursive: true })
if (values.data === undefined) process.once("exit", () => rmSync(folder, { recursive: true, force: true }))

/** Runs this program again as one service, which ends when this process lets go of it or dies. */
async function forkService(name: ServiceName): Promise<Running> {
  const child = fork(import.meta.filename, [...process.argv.slice(2), "--data", folder, "--service", name])
  const exited = once(child, "exit")
  await Promise.race([once(child, "message"), exited])
  if (!child.connected) throw new Error(`The ${name} service did not start`)
  console.log(`${name} runs in process ${child.pid}`)
  return {
    close() {
      if (child.connected) child.disconnect()
      return exited
    },
  }
}

if (values.service === undefined) {
  const orchestrator = await startOrchestrator(transport, folder)
  const names = Object.keys(services) as ServiceName[]
  const running = await Promise.all(
    names.map((name) => (broker === undefined ? startService(name, transport, folder) : forkService(name))),
  )
  await placeOrders(orchestrator.url)
  await Promise.all([orchestrator, ...running].map((each) => each.close()))
  printState(folder)
} else {
  const released = once(process, "disconnect")
  const service = await startService(values.service as ServiceName, transport, folder)
  if (process.connected) process.send?.("ready")
  await released
  await service.close()
}

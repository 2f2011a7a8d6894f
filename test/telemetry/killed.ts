import { tx } from "txgen"
import { createEngine } from "txgen/engine"
import { sqlite } from "txgen/sqlite"
import { startSdk } from "./sdk.js"

const [url, file] = process.argv.slice(2)
const sdk = startSdk(url, "killed")
const flow = tx("killed")
  .step("a", () => {})
  .step("b", () => sdk.flush().then(() => process.kill(process.pid, "SIGKILL")))
const engine = await createEngine({ flows: [flow], store: sqlite(file), lease: 1_000 })
await engine.run(flow, {}, { id: "r" })

import { Refusal } from "../codegen/results.js"
import { createEngine, type Engine, type EngineOptions, StoreRefused } from "../src/engine/index.js"
import { createHandler } from "../src/http/index.js"
import { TransportRefused } from "../src/wire/transport.js"
import { listen } from "./listener.js"
import { complain, counted, Failed, say, WRONG_USE } from "./output.js"
import { type Config, readConfig } from "./serve/config.js"
import { MAX_MISTAKES } from "./serve/field.js"
import { Mistakes } from "./serve/source.js"
import { untilSignalled } from "./signals.js"
import { reasonOf } from "./store.js"

async function openEngine(options: EngineOptions): Promise<Engine> {
  try {
    return await (createEngine as (options: EngineOptions) => Promise<Engine>)(options)
  } catch (error) {
    if (error instanceof StoreRefused || error instanceof TransportRefused) throw new Refusal(error.message)
    throw new Failed(`Cannot start: ${reasonOf(error)}`)
  }
}

async function serve({ http, engine: options }: Config): Promise<void> {
  const signalled = untilSignalled()
  // The port comes first, so that no run is resumed by a process that cannot stay.
  const listener = http && (await listen(http))
  const engine = await openEngine(options)
  listener?.serve((guard) => createHandler(engine, guard))
  say(`txgen is ready with ${counted(options.flows.length, "flow")}${listener ? ` at ${listener.url}` : ""}`)
  await signalled
  await listener?.drain()
  await engine.close()
}

/** Runs until a signal. Mistakes in the file are printed and set the exit code; it rejects if it cannot start. */
export async function runServe(file: string, onlyCheck: boolean): Promise<void> {
  try {
    const config = await readConfig(file)
    if (onlyCheck) say(`${file} is in order: ${config.engine.flows.map(({ plan }) => plan.name).join(", ")}`)
    else await serve(config)
  } catch (error) {
    if (!(error instanceof Mistakes)) throw error
    const { notices } = error
    for (const notice of notices.slice(0, MAX_MISTAKES)) complain("error", notice.message, notice)
    if (notices.length > MAX_MISTAKES) complain("error", `and ${notices.length - MAX_MISTAKES} more`)
    process.exitCode = WRONG_USE
  } finally {
    // The flows module, or a driver that is still trying, may hold timers and sockets. The delay lets output drain.
    setTimeout(() => process.exit(), 100).unref()
  }
}

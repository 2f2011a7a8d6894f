import { init } from "../codegen/init/index.js"
import { apply } from "./changes.js"
import { say, warn } from "./output.js"

/** Rejects with `Refusal` for bad input, and with `Failed` if it cannot write. Nothing has changed then. */
export async function runInit(dir: string): Promise<void> {
  const { changes, next, warnings } = await init({ dir, cwd: process.cwd() })
  apply(changes)
  warn(warnings)
  if (changes.length === 0) say("The project already has all that init adds.")
  else say(`\nNext:\n${next.map((command) => `  ${command}`).join("\n")}`)
}

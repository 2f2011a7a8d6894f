import { init } from "../codegen/init/index.js"
import { apply } from "./changes.js"
import { say } from "./output.js"

export async function runInit(dir: string): Promise<void> {
  const { changes, next } = await init({ dir, cwd: process.cwd() })
  apply(changes)
  if (changes.length === 0) say("The project already has all that init adds.")
  else say(`\nNext:\n${next.map((command) => `  ${command}`).join("\n")}`)
}

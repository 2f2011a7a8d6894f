import { constants } from "node:os"
import { say } from "./output.js"

/** Resolves at the first signal, and keeps the process alive until then. The second ends the process. */
export function untilSignalled(): Promise<void> {
  const alive = setInterval(() => {}, 2 ** 30)
  let isStopping = false
  return new Promise((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT"] as const) {
      process.on(signal, () => {
        if (isStopping) process.exit(128 + constants.signals[signal])
        isStopping = true
        clearInterval(alive)
        say("txgen is stopping. A second signal ends it at once.")
        resolve()
      })
    }
  })
}

import { spawn } from "node:child_process"
import { once } from "node:events"
import { fileURLToPath } from "node:url"

type Jobs = Record<string, (...args: never[]) => Promise<unknown>>

/** A process that does jobs for a suite, one at a time. */
export interface Worker<Of extends Jobs> {
  ask<Name extends keyof Of>(name: Name, ...args: Parameters<Of[Name]>): Promise<Awaited<ReturnType<Of[Name]>>>
  stop(): Promise<void>
}

/** Starts a module that calls `serve`, with the suite's own Node options. `wrapper` is a command to run it under. */
export async function startWorker<Of extends Jobs>(module: URL, wrapper: readonly string[] = []): Promise<Worker<Of>> {
  const [command, ...args] = [...wrapper, process.execPath, ...process.execArgv, fileURLToPath(module)]
  const child = spawn(command, args, { stdio: ["ignore", "inherit", "inherit", "ipc"] })
  const exited = once(child, "exit")
  const answer = async (): Promise<never> => {
    const died = exited.then(([code, signal]) => Promise.reject(new Error(`A worker ended with ${code ?? signal}`)))
    const [{ value }] = await Promise.race([once(child, "message"), died])
    return value as never
  }
  await answer()
  return {
    ask(name, ...args) {
      child.send({ name, args })
      return answer()
    },
    async stop() {
      if (child.connected) child.disconnect()
      await exited
    },
  }
}

/** A job that throws ends the process, and so does the end of the suite. */
export function serve(jobs: Jobs): void {
  process.on("message", ({ name, args }: { name: string; args: never[] }) => {
    void jobs[name]!(...args).then((value) => process.send!({ value }))
  })
  process.on("disconnect", () => process.exit())
  process.send!({})
}

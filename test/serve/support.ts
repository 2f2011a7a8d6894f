import { spawn } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { afterAll, beforeAll, onTestFinished, vi } from "vitest"
import { link, root, run } from "../support/package.js"

/** Builds the command once for a test file, and gives a way to make projects that use it. */
export function useCommand() {
  const folder = fs.mkdtempSync(join(tmpdir(), "txgen-serve-"))
  const built = join(folder, "package")
  beforeAll(() => {
    const tsc = join(root, "node_modules/typescript/bin/tsc")
    run(root, process.execPath, tsc, "-p", "tsconfig.build.json", "--noCheck", "--outDir", join(built, "dist"))
    fs.copyFileSync(join(root, "package.json"), join(built, "package.json"))
    link("node_modules", built)
    link("node_modules/effect", folder)
    fs.symlinkSync(built, join(folder, "node_modules/txgen"), "junction")
  }, 120_000)
  afterAll(() => fs.rmSync(folder, { recursive: true, force: true }))

  return (files: Record<string, string | Buffer>) => {
    const cwd = fs.mkdtempSync(join(folder, "project-"))
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(dirname(join(cwd, name)), { recursive: true })
      fs.writeFileSync(join(cwd, name), content)
    }

    function serve(args = ["txgen.yaml"], env = {}) {
      const child = spawn(process.execPath, [join(built, "dist/bin/txgen.js"), "serve", ...args], { cwd, env })
      onTestFinished(() => void child.kill("SIGKILL"))
      let output = ""
      for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk))
      const printed = (pattern: RegExp) =>
        vi.waitFor(
          async () => pattern.exec(output) ?? Promise.reject(new Error(`No ${pattern} in: ${output}`)),
          100_000,
        )
      const exit = once(child, "close").then(([code]) => ({ code, output }))
      return { child, exit, printed, ready: async () => (await printed(/is ready.* at (\S+)\n/))[1]! }
    }

    return { cwd, serve }
  }
}

export async function post(url: string, body: unknown, headers: Record<string, string> = {}) {
  const init = { headers: { "content-type": "application/json", ...headers }, body: JSON.stringify(body) }
  const response = await fetch(url, { method: "POST", ...init })
  return { status: response.status, body: (await response.json()) as any }
}

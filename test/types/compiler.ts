import { execFile } from "node:child_process"
import { cp, mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { root } from "../support/package.js"

export const fixtures = join(root, "test/types/fixtures")

const compilers = { "7": "typescript", "5.9": "typescript-5" }
type Version = keyof typeof compilers

export interface Diagnostic {
  file: string
  line: number
  text: string
}

function tsc(version: Version, cwd: string, args: string[]) {
  const bin = join(root, "node_modules", compilers[version], "bin/tsc")
  return new Promise<string>((resolve, reject) => {
    execFile(process.execPath, [bin, ...args, "--pretty", "false"], { cwd, maxBuffer: 2 ** 26 }, (error, out, err) => {
      // A compiler that crashed must not pass for one that found no fault.
      if (error && !out.includes("error TS")) reject(new Error(`tsc failed: ${out}${err}`, { cause: error }))
      else resolve(out)
    })
  })
}

function diagnosticsIn(output: string): Diagnostic[] {
  return output
    .split(/\n(?=\S)/)
    .filter((text) => text.includes("error TS"))
    .map((text) => {
      const [, file = "", line = "0"] = /^(.+?)\((\d+),\d+\)/.exec(text) ?? []
      return { file, line: Number(line), text }
    })
}

/** A user's project in a temporary folder: the fixtures, and txgen installed as its package.json and declarations. */
export async function createProject() {
  const dir = await mkdtemp(join(tmpdir(), "txgen-types-"))
  const installed = join(dir, "node_modules/txgen")
  await mkdir(installed, { recursive: true })
  await cp(fixtures, dir, { recursive: true })
  await cp(join(root, "package.json"), join(installed, "package.json"))
  await writeFile(join(dir, "package.json"), JSON.stringify({ type: "module" }))
  for (const name of ["effect", "fast-check", "valibot", "zod"]) {
    await symlink(join(root, "node_modules", name), join(dir, "node_modules", name), "junction")
  }
  const build = ["-p", "tsconfig.build.json", "--emitDeclarationOnly", "--noCheck", "--outDir", join(installed, "dist")]
  await tsc("7", root, build)

  let configs = 0
  return {
    dir,
    remove: () => rm(dir, { recursive: true, force: true }),
    write: (file: string, text: string) => writeFile(join(dir, file), text),
    async check(version: Version, include: string[], options: Record<string, unknown> = {}) {
      const config = `tsconfig.${++configs}.json`
      const defaults = {
        target: "ES2023",
        module: "NodeNext",
        strict: true,
        types: [],
        skipLibCheck: true,
        noEmit: true,
      }
      await writeFile(join(dir, config), JSON.stringify({ compilerOptions: { ...defaults, ...options }, include }))
      const output = await tsc(version, dir, ["-p", config, "--extendedDiagnostics"])
      return { errors: diagnosticsIn(output), instantiations: Number(/^Instantiations:\s+(\d+)/m.exec(output)?.[1]) }
    },
  }
}

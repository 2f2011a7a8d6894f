import { statSync } from "node:fs"
import { resolve } from "node:path"
import { Refusal } from "../codegen/results.js"

const SOURCE = /(?<!\.d)\.[cm]?[jt]sx?$/i
const NOT_SOURCE = ["**/node_modules/**"]
/** Left out of a folder, but read when named by a path or a glob. */
const NOT_THE_APP = ["dist/**", "build/**", "coverage/**", "**/*.{test,spec}.*"]

async function filesOf(argument: string): Promise<string[]> {
  // A path that exists is never a glob: folders such as `app/[id]` look like one.
  const stats = statSync(argument, { throwIfNoEntry: false })
  if (stats !== undefined && !stats.isDirectory()) {
    if (!SOURCE.test(argument)) throw new Refusal(`${argument} is not a TypeScript or JavaScript source file.`)
    return [resolve(argument)]
  }
  const globs = await import("tinyglobby")
  if (stats === undefined && !globs.isDynamicPattern(argument)) throw new Refusal(`${argument} does not exist.`)
  const found =
    stats === undefined
      ? await globs.glob(argument, { absolute: true, ignore: NOT_SOURCE })
      : await globs.glob("**", { absolute: true, cwd: argument, ignore: [...NOT_SOURCE, ...NOT_THE_APP] })
  const sources = found.filter((file) => SOURCE.test(file))
  if (sources.length === 0) throw new Refusal(`${argument} has no TypeScript or JavaScript source files.`)
  return sources.map((file) => resolve(file)).toSorted()
}

/** The absolute paths that files, folders and globs stand for, each once. Rejects with `Refusal` if one has no source. */
export async function sourcesOf(args: readonly string[]): Promise<string[]> {
  return [...new Set((await Promise.all(args.map(filesOf))).flat())]
}

import { basename, join, resolve } from "node:path"
import { Refusal, type FileChange } from "../results.js"
import { assertFolder, dependenciesOf, kindOf, nearest, settingsOf, slashedPath } from "../write/project.js"
import { lacksTestScript, runnerOf, type Runner } from "../write/runners.js"
import { shellWord } from "../write/shell.js"
import { withAdditions, type Additions } from "./manifest.js"
import { archiveOfOwnCopy, archivePath, testedVersionOf } from "./own-copy.js"
import { baseManifestOf, projectAt, settingsFilesOf, type Project } from "./project.js"
import { mainFileIn, sampleIn } from "./sample.js"

export interface InitResult {
  readonly changes: FileChange[]
  /** The commands to run afterwards, in order. */
  readonly next: string[]
  readonly warnings: string[]
}

const managers = { "package-lock.json": "npm", "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn" }

function managerOf(root: string): string {
  const lock = basename(nearest(root, ...Object.keys(managers)) ?? "package-lock.json")
  return managers[lock as keyof typeof managers]
}

const shellPath = (from: string, to: string): string => shellWord(slashedPath(from, to).replace(/^-/, "./-"))

function assertEffectFits(version: unknown): void {
  const [major] = testedVersionOf("effect").split(".")
  const theirs = typeof version === "string" ? /^[~^]?(\d+)[^|]*$/.exec(version)?.[1] : undefined
  if (theirs !== undefined && theirs !== major) {
    throw new Refusal(`txgen needs Effect ${major}, but this project depends on ${String(version)}. Upgrade it first.`)
  }
}

interface Sample {
  readonly files: readonly FileChange[]
  readonly scripts: Record<string, string>
  readonly tools: readonly string[]
  /** Arguments for the package manager. */
  readonly commands: readonly string[]
}

/** The sample, with the scripts and tools that it lacks. Another runner's project gets no test, which could fail there. */
function sampleFor(project: Project): Sample {
  const { root, fresh, manifest, sampleFolder, sampleStyle } = project
  const { typescript } = sampleStyle
  const used = runnerOf(manifest)
  const runner: Runner | undefined =
    used === "other" ? undefined : used !== "none" ? used : typescript ? "vitest" : "node:test"
  const existing = settingsOf(manifest.scripts)
  // Without a script, `npm start` runs server.js.
  const start = "start" in existing || kindOf(join(root, "server.js")) ? "start:saga" : "start"
  const wanted = {
    [start]: `${typescript ? "tsx" : "node"} ${shellPath(root, mainFileIn(sampleFolder, sampleStyle))}`,
    ...(fresh && { typecheck: "tsc" }),
  }
  const scripts = Object.fromEntries(Object.entries(wanted).filter(([name]) => !(name in existing)))
  if (runner && lacksTestScript(manifest)) scripts.test = runner === "vitest" ? "vitest run" : "node --test"
  return {
    files: [...(fresh ? settingsFilesOf(project) : []), ...sampleIn(sampleFolder, sampleStyle, runner)],
    scripts,
    tools: [
      ...(fresh ? ["@types/node", "typescript"] : []),
      ...(typescript ? ["tsx"] : []),
      ...(runner ? ["fast-check"] : []),
      ...(runner === "vitest" ? ["vitest"] : []),
    ],
    commands: [start === "start" ? start : `run ${start}`, ...(runner ? ["test"] : [])],
  }
}

/** Makes a project that runs and tests, or adds to an existing one what it lacks. Rejects with `Refusal` if it cannot. */
export async function init({
  dir,
  cwd,
}: {
  readonly dir?: string | undefined
  readonly cwd: string
}): Promise<InitResult> {
  const root = resolve(cwd, dir ?? ".")
  assertFolder(root)
  const project = projectAt(root)
  const installed = dependenciesOf(project.manifest)
  assertEffectFits(installed.effect)
  const missing = (names: readonly string[]): Record<string, string> =>
    Object.fromEntries(names.filter((name) => !(name in installed)).map((name) => [name, testedVersionOf(name)]))

  const sample = project.usesTxgen ? undefined : sampleFor(project)
  const changes = [...(sample?.files ?? [])]
  const additions: Additions = {
    scripts: sample?.scripts ?? {},
    dependencies: missing(["effect"]),
    devDependencies: missing(sample?.tools ?? []),
  }
  if (!("txgen" in installed) && project.manifest.name !== "txgen") {
    additions.dependencies.txgen = `file:${archivePath}`
    const path = join(root, archivePath)
    if (kindOf(path) === undefined) changes.push({ path, content: archiveOfOwnCopy(), kind: "create" })
  }
  const content = withAdditions(baseManifestOf(project), additions)
  if (content !== project.manifestText) {
    const kind = project.manifestText === undefined ? "create" : "update"
    changes.unshift({ path: join(root, "package.json"), content, kind })
  }

  const warnings = project.warnings.map((warning) =>
    sample ? `${warning} The sample is JavaScript for that reason.` : warning,
  )
  if (changes.length === 0) return { changes, next: [], warnings }
  const manager = managerOf(root)
  const enter = root === resolve(cwd) ? [] : [`cd ${shellPath(cwd, root)}`]
  return {
    changes,
    warnings,
    next: [...enter, ...["install", ...(sample?.commands ?? [])].map((words) => `${manager} ${words}`)],
  }
}

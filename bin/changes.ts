import { dirname } from "node:path"
import { type FileChange, Refusal } from "../codegen/results.js"
import { fs, library } from "../codegen/write/project.js"
import { Failed, sayFirst, shortPath } from "./output.js"

interface Write {
  readonly path: string
  readonly content: string
  readonly before: Buffer | undefined
}

/** Throws if the change would destroy something. */
function prepare({ path, content, kind }: FileChange, force: boolean | undefined): Write {
  if (fs.lstatSync(path, { throwIfNoEntry: false }) === undefined) return { path, content, before: undefined }
  if (kind === "create" && !force) {
    const advice = force === undefined ? "Move it away first" : "Add --force to replace it"
    throw new Failed(`${path} exists, so nothing was written. ${advice}.`)
  }
  const before = fs.readFileSync(path)
  if (kind === "update" && (!library("node:buffer").isUtf8(before) || before.includes(0))) {
    throw new Refusal(`${path} is not UTF-8, so nothing was written. Save it as UTF-8.`)
  }
  // Through a link, so that the link stays one.
  return { path: fs.realpathSync(path), content, before }
}

function replace(path: string, content: string | Buffer): void {
  const draft = `${path}.${process.pid}.tmp`
  try {
    fs.writeFileSync(draft, content, { flag: "wx" })
    const existing = fs.statSync(path, { throwIfNoEntry: false })
    if (existing !== undefined) fs.chmodSync(draft, existing.mode)
    fs.renameSync(draft, path)
  } finally {
    fs.rmSync(draft, { force: true })
  }
}

/** Makes all of the changes, or none and throws. `force` is left out by a command that has no such option. */
export function apply(changes: readonly FileChange[], force?: boolean): void {
  const writes = changes.map((change) => prepare(change, force))
  const undos: (() => void)[] = []
  try {
    for (const { path, content, before } of writes) {
      const folder = fs.mkdirSync(dirname(path), { recursive: true })
      if (folder !== undefined) undos.push(() => fs.rmSync(folder, { recursive: true }))
      replace(path, content)
      undos.push(() => (before === undefined ? fs.rmSync(path) : replace(path, before)))
    }
  } catch (error) {
    for (const undo of undos.toReversed()) undo()
    throw new Failed(`Nothing was written: ${(error as Error).message}`)
  }
  for (const { path, before } of writes) sayFirst(`${before === undefined ? "created" : "updated"} ${shortPath(path)}`)
}

import { readFileSync } from "node:fs"
import { join } from "node:path"
import { createTar } from "nanotar"
import { Refusal } from "../results.js"
import { dependenciesOf, library, packageOf } from "../write/project.js"

const own = packageOf(import.meta.dirname)

/** The version of a package that txgen itself is tested with. */
export function testedVersionOf(name: string): string {
  return String(dependenciesOf(own.manifest)[name])
}

export const archivePath = `vendor/txgen-${String(own.manifest.version)}.tar`

/**
 * The running txgen as a package that npm installs. A link to it would not do: npm would run its build script, it would
 * bring a second Effect, and it may be in a cache that gets emptied. With no compression, the archive is valid text.
 */
export function archiveOfOwnCopy(): string {
  const paths = library("tinyglobby").globSync(["dist", "LICENSE"], { cwd: own.root }).toSorted()
  if (!paths.includes("dist/src/index.js")) throw new Refusal(`txgen is not built. Run "npm run build" in ${own.root}.`)
  const manifest = JSON.stringify({ ...own.manifest, scripts: undefined, devDependencies: undefined }, null, 2)
  const files = [
    { name: "package/package.json", data: manifest },
    ...paths.map((path) => ({ name: `package/${path}`, data: readFileSync(join(own.root, path)) })),
  ]
  return new TextDecoder("utf-8", { fatal: true }).decode(createTar(files, { attrs: { mtime: 0, mode: "644" } }))
}

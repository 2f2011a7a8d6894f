import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"

export const root = join(import.meta.dirname, "../..")
export const manifest = JSON.parse(fs.readFileSync(join(root, "package.json"), "utf8"))

export function run(cwd: string, command: string, ...args: string[]) {
  const { status, stdout, stderr, error } = spawnSync(command, args, { cwd, encoding: "utf8" })
  if (status !== 0) throw new Error(`${command} ${args.join(" ")} failed:\n${stdout}${stderr}`, { cause: error })
  return stdout
}

export function link(name: string, into: string) {
  fs.mkdirSync(join(into, name, ".."), { recursive: true })
  fs.symlinkSync(join(root, name), join(into, name), "junction")
}

/** Packs a copy of the checkout, so that the checkout's own dist is neither read nor written. */
export function pack(folder: string) {
  const copy = join(folder, "checkout")
  const skipped = /(^|[\\/])(node_modules|dist|env|\.git)$/
  fs.cpSync(root, copy, { recursive: true, filter: (path) => !skipped.test(path.slice(root.length)) })
  link("node_modules", copy)
  fs.mkdirSync(join(copy, "dist"))
  fs.writeFileSync(join(copy, "dist/stale.js"), "")
  run(copy, "npm", "pack", "--offline", "--pack-destination", folder)
  return join(folder, `txgen-${manifest.version}.tgz`)
}

/** Unpacks the tarball with only what its manifest asks for, so that an import of a development dependency fails. */
export function install(tarball: string, app: string) {
  const installed = join(app, "node_modules/txgen")
  fs.mkdirSync(installed, { recursive: true })
  run(installed, "tar", "-xzf", tarball, "--strip-components=1")
  const needed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })
  const required = needed.filter((name) => !manifest.peerDependenciesMeta?.[name]?.optional)
  for (const name of [...required, "@types/node"]) link(`node_modules/${name}`, app)
}

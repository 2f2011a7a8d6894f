import { resolve } from "node:path"
import { locationAt } from "../read/syntax.js"
import type { FileChange, Notice } from "../results.js"
import { inserted, moved } from "./edits.js"
import { Homes } from "./homes.js"
import { Inference } from "./inference.js"
import { leftoversOf } from "./leftovers.js"
import { readSketches } from "./sketch.js"
import { configOf, Workspace } from "./workspace.js"

export interface Stubs {
  readonly changes: FileChange[]
  /** `kind` is `action`, `pivot`, `spec`, `event` or `error`. */
  readonly made: { name: string; kind: string; path: string }[]
  /** Their places are in the files as they are after the changes. */
  readonly warnings: Notice[]
}

function stubsInProject(config: string | undefined, paths: readonly string[]): Stubs {
  const workspace = new Workspace(config)
  const homes = new Homes()
  const sketches = readSketches(paths, workspace).filter(({ sites }) => sites.length > 0)
  const imports = new Map(sketches.map((sketch) => [sketch, homes.settle(sketch)]))
  const inference = new Inference(workspace, homes)
  if (homes.stubs.length > 0) inference.run(imports)

  const changes = homes.stubs.map((stub): FileChange => ({ path: stub.path, content: stub.render(), kind: "create" }))
  for (const { path, content } of changes) workspace.put(path, content)
  for (const [{ path, bom, source }, added] of imports) {
    const text = inserted(source.text, added)
    workspace.put(path, text)
    if (added.length > 0) changes.push({ path, content: bom + text, kind: "update" })
  }

  const warnings = [...imports].flatMap(([sketch, added]) => [
    ...inference.remarks
      .filter(({ node }) => node.getSourceFile() === sketch.source)
      .map(({ node, message }) => ({
        ...locationAt(workspace.source(sketch.path), moved(node.getStart(), added)),
        message,
      })),
    ...leftoversOf(sketch, added, workspace),
  ])
  return { changes, made: homes.stubs.map(({ name, kind, path }) => ({ name, kind, path })), warnings }
}

/**
 * The files for the names that these sketches use and that do not exist yet, and the sketches with their imports.
 * It writes nothing, runs none of the user's code, and throws `Refusal` for a sketch that cannot be completed.
 */
export function stubs(files: readonly string[]): Stubs {
  const projects = new Map<string | undefined, string[]>()
  for (const path of new Set(files.map((file) => resolve(file)))) {
    const config = configOf(path)
    projects.set(config, [...(projects.get(config) ?? []), path])
  }
  const results = [...projects].map(([config, paths]) => stubsInProject(config, paths))
  return {
    changes: results.flatMap(({ changes }) => changes),
    made: results.flatMap(({ made }) => made),
    warnings: results.flatMap(({ warnings }) => warnings),
  }
}

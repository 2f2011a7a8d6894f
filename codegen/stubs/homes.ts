import { basename, dirname, join } from "node:path"
import { ts } from "ts-morph"
import { Refusal } from "../results.js"
import { importLine } from "../write/imports.js"
import { fileNameOf } from "../write/names.js"
import type { Insertion } from "./edits.js"
import { importInsertion } from "./imports.js"
import { sameModule, Siblings } from "./siblings.js"
import type { Kind, Site } from "./sites.js"
import type { Sketch } from "./sketch.js"
import { Stub, styleBeside } from "./stub.js"
import { placeOfNode } from "./syntax.js"

const DESCRIBED: Record<Kind, string> = {
  action: "an action",
  pivot: "a pivot",
  spec: "a spec",
  event: "an event",
  error: "an error class",
}

/** The file in which a missing name is, or will be. */
interface Home {
  readonly path: string
  readonly kind: Kind
  readonly firstUse: ts.Node
  readonly stub?: Stub
}

/** Gives each missing name a file. Sketches in one folder share their stubs. */
export class Homes {
  readonly stubs: Stub[] = []
  readonly #homes = new Map<string, Home>()
  readonly #siblings = new Map<string, Siblings>()
  readonly #stubAt = new Map<ts.Node, Stub>()

  stubAt(node: ts.Node): Stub | undefined {
    return this.#stubAt.get(node)
  }

  /** Houses a sketch's missing names, and gives the imports that it needs for them. */
  settle(sketch: Sketch): Insertion[] {
    const { path, sites, unimported, source } = sketch
    if (unimported.size === 0 && !sites.some(({ missing }) => missing)) return []
    const style = styleBeside(path, dirname(path))
    const imported = new Map(unimported.size > 0 ? [["txgen", new Set(unimported)]] : [])
    for (const { node, missing } of sites) {
      if (missing === undefined) continue
      const home = this.#homeOf(node, missing, path, style)
      imported.set(home.path, (imported.get(home.path) ?? new Set<string>()).add(missing.name))
      if (home.stub === undefined) continue
      this.#stubAt.set(node, home.stub)
      if (ts.isNewExpression(node.parent) && !isMessageOnly(node.parent)) home.stub.takesDetails = true
    }
    const lines = [...imported].map(([from, names]) => importLine([...names].toSorted(), path, from, style))
    return [importInsertion(source, lines)]
  }

  #homeOf(
    node: ts.Node,
    { name, kind }: NonNullable<Site["missing"]>,
    sketch: string,
    style: ReturnType<typeof styleBeside>,
  ): Home {
    const refuse = (reason: string): never => {
      throw new Refusal(`${placeOfNode(node)}: ${reason}`)
    }
    const directory = dirname(sketch)
    const known = this.#homes.get(join(directory, name))
    if (known?.stub && known.kind !== kind) {
      const other = `${DESCRIBED[known.kind]} at ${placeOfNode(known.firstUse)}`
      refuse(`${name} is ${DESCRIBED[kind]} here, and ${other}. Give them different names.`)
    }
    if (known) return known

    const siblings = this.#siblings.get(directory) ?? new Siblings(directory)
    this.#siblings.set(directory, siblings)
    const path = join(directory, fileNameOf(name, { ...style, extension: style.ending }))
    const exporting = siblings.exporting(name).filter((file) => file !== sketch)
    const existing = exporting.length === 1 ? exporting[0] : exporting.find((file) => sameModule(file, path))
    let home: Home = { path: existing ?? path, kind, firstUse: node }
    if (existing === undefined) {
      const occupied = siblings.occupying(path)
      const rival = this.stubs.find((stub) => sameModule(stub.path, path))
      if (exporting.length > 1)
        refuse(`${exporting.map((file) => basename(file)).join(" and ")} export ${name}. Import the one you mean.`)
      if (occupied)
        refuse(`${basename(occupied)} exists and has no export named ${name}. Export it there, or rename it.`)
      if (rival) refuse(`${name} and ${rival.name} would both be written to ${basename(path)}. Rename one.`)
      const stub = new Stub(name, kind, path, style)
      try {
        stub.render()
      } catch (error) {
        if (error instanceof Refusal) refuse(error.message)
        throw error
      }
      this.stubs.push(stub)
      home = { ...home, stub }
    }
    this.#homes.set(join(directory, name), home)
    return home
  }
}

function isMessageOnly({ arguments: values }: ts.NewExpression): boolean {
  return (values ?? []).every(
    (value, index) => index === 0 && (ts.isStringLiteralLike(value) || ts.isTemplateExpression(value)),
  )
}

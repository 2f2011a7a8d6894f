import { readFileSync } from "node:fs"
import { dirname } from "node:path"
import { ts } from "ts-morph"
import { Refusal } from "../results.js"
import { Chains } from "./chains.js"
import { type Site, sitesIn } from "./sites.js"
import { descendants, placeOf, placeOfNode } from "./syntax.js"
import { messageOf, type Workspace } from "./workspace.js"

/** A file of the user's, as it was before any change. */
export interface Sketch {
  readonly path: string
  readonly bom: string
  readonly source: ts.SourceFile
  readonly chains: Chains
  readonly sites: readonly Site[]
  readonly unimported: ReadonlySet<string>
}

function textOf(path: string): string {
  try {
    // Fatal, since a file in another encoding would be written back damaged.
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(path))
  } catch (error) {
    throw new Refusal(`${path} cannot be read as UTF-8 text: ${(error as Error).message}`, { cause: error })
  }
}

/** An import that hides a global, such as `fetch`, would change what the file's calls of it do. */
function assertNoCapture({ source, sites, chains }: Sketch): void {
  const hidden = new Set(sites.flatMap(({ node, missing }) => (missing && chains.symbolOf(node)) ?? []))
  if (hidden.size === 0) return
  const own = new Set(sites.map(({ node }) => node))
  for (const use of descendants(source, ts.isIdentifier)) {
    const used = (use.parent as Partial<ts.CallExpression>).expression === use
    if (used && !own.has(use) && hidden.has(chains.symbolOf(use) as ts.Symbol))
      throw new Refusal(`${placeOfNode(use)}: a stub named ${use.text} would hide the global used here. Rename it.`)
  }
}

function sketchOf(path: string, bom: string, workspace: Workspace): Sketch | undefined {
  const source = workspace.source(path)
  const [error] = workspace.program.getSyntacticDiagnostics(source)
  if (error) throw new Refusal(`${placeOf(source, error.start)}: ${messageOf(error)}`)
  const txgen = workspace.txgen(dirname(path))
  if (txgen === undefined) {
    const specifier = descendants(source, ts.isStringLiteral).find(({ text }) => text === "txgen")
    if (specifier === undefined) return undefined
    throw new Refusal(`${placeOfNode(specifier)}: txgen is not installed here. Run "npm install txgen effect" first.`)
  }
  const chains = new Chains(workspace.program.getTypeChecker(), txgen)
  const sketch = { path, bom, source, chains, ...sitesIn(source, chains) }
  const missing = sketch.sites.find((site) => site.missing)
  if (missing && !ts.isExternalModule(source))
    throw new Refusal(`${placeOfNode(missing.node)}: stubs are added with import, but this file is not an ES module.`)
  assertNoCapture(sketch)
  return sketch
}

/** Reads files, and leaves out those that have no txgen to use. Throws `Refusal` for one that stubs cannot be added to. */
export function readSketches(paths: readonly string[], workspace: Workspace): Sketch[] {
  const marked = paths.map((path) => {
    if (!/\.[cm]?[jt]sx?$/.test(path)) throw new Refusal(`${path} is neither TypeScript nor JavaScript.`)
    const text = textOf(path)
    const bom = text.startsWith("\uFEFF") ? "\uFEFF" : ""
    workspace.put(path, text.slice(bom.length))
    workspace.seekTxgen(dirname(path))
    return { path, bom }
  })
  return marked.flatMap(({ path, bom }) => sketchOf(path, bom, workspace) ?? [])
}

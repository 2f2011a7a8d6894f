import { resolve } from "node:path"
import { ts } from "ts-morph"
import { planNodesOf } from "../../src/plan/ids.js"
import type { Plan } from "../../src/plan/nodes.js"
import type { Notice } from "../results.js"
import { withoutUnset } from "./arguments.js"
import { appendUnknown, changed } from "./chains.js"
import { choiceOf, userOf } from "./choices.js"
import { instanceOf, staticsOf } from "./classes.js"
import { Files } from "./files.js"
import { Interpreter } from "./interpreter.js"
import { isKeyword } from "./keywords.js"
import type { Module } from "./modules.js"
import { declarationsIn, nameOf } from "./scopes.js"
import {
  excerpt,
  hasModifier,
  isAccess,
  isAssignment,
  locationOf,
  ownerOf,
  returnsIn,
  walk,
  writtenKey,
} from "./syntax.js"
import { Fields, Flow, type Frame, frameOf, type Link, type Remark, Unknown, type Value } from "./values.js"
import { declaredValue } from "./variables.js"
import { continuesItself, rivalsOf } from "./writes.js"

export interface Discovered {
  readonly flow: Flow
  readonly variable: string | undefined
  readonly node: ts.Node
  readonly exported: boolean
}

export interface Discovery {
  readonly found: readonly Discovered[]
  readonly warnings: readonly Notice[]
  readonly files: Files
}

const MAX_HOLDER_DEPTH = 3

/** The name of the nearest variable, field or function around a flow that nothing at the top level holds. */
function holderOf(node: ts.Node): string | undefined {
  const holder = ts.findAncestor(
    node.parent,
    (outer) => !isAccess(outer) && "name" in outer && outer.name !== undefined,
  )
  const name = (holder as ts.NamedDeclaration | undefined)?.name
  return name !== undefined && ts.isMemberName(name) ? name.text : undefined
}

function startOf(flow: Flow): ts.Node {
  return ts.findAncestor(flow.site, (node) => !isAccess(node) && !ts.isIdentifier(node)) ?? flow.site
}

/** A chain that was read out of its context, with a box or a warning for what that context may do to it. */
function inContext(machine: Interpreter, flow: Flow): Flow {
  const chain = startOf(flow)
  if (!ts.isCallExpression(chain)) return flow
  const user = userOf(chain)
  const rivals = isAssignment(user) ? rivalsOf(user) : []
  const growth = rivals.find(continuesItself)
  if (growth !== undefined) return changed(machine, flow, [growth], new Unknown(growth)) as Flow
  const choice = choiceOf(chain) ?? rivals[0]
  if (choice === undefined) return flow
  let shared: Flow | undefined = flow
  while (shared && ts.findAncestor(shared.site, (outer) => outer === chain)) shared = shared.before
  if (shared !== undefined) return appendUnknown(machine, shared, new Unknown(choice))
  const message = `\`${excerpt(chain)}\` is one of several choices, and which is used cannot be known without running the code.`
  machine.warnings.push({ ...locationOf(chain), message })
  return flow
}

class Search {
  readonly machine = new Interpreter(new Files())
  readonly found = new Map<Flow, Discovered>()
  /** The files that were asked for, then those that they export from. */
  readonly order = new Map<ts.SourceFile, number>()
  readonly #frames = new Map<ts.Node, Frame>()

  /** Notes the flows that a value is or holds. */
  note(value: Value, variable: string, node: ts.Node, exported: boolean, depth = 0): void {
    if (value instanceof Flow && !value.head.isBody) {
      const known = this.found.get(value)
      if (known === undefined || (exported && !known.exported)) {
        const isNamed = variable !== "default" || known === undefined
        this.found.set(value, isNamed ? { flow: value, variable, node, exported } : { ...known, exported })
      }
    } else if (value instanceof Fields && depth < MAX_HOLDER_DEPTH) {
      for (const [key, field] of value.fields) {
        this.note(field(), variable === "" ? key : `${variable}.${key}`, node, exported, depth + 1)
      }
    }
  }

  variablesOf({ frame }: Module): void {
    const { statements } = frame.owner as ts.SourceFile
    for (const node of statements.filter(ts.isVariableStatement).flatMap(declarationsIn)) {
      const { initializer } = ts.findAncestor(node, ts.isVariableDeclaration)!
      const isImport = initializer && ts.isCallExpression(initializer) && initializer.expression.getText() === "require"
      if (!isImport) this.note(declaredValue(this.machine, node, frame), nameOf(node), node, false)
    }
  }

  exportsOf(module: Module, seen: Set<Module>, isStarred = false): void {
    if (seen.has(module)) return
    seen.add(module)
    const { modules, warnings } = this.machine
    for (const [name, { node, value }] of module.exports) {
      if (isStarred && name === "default") continue
      const exported = value()
      const isLost = exported instanceof Unknown && exported.node === node && ts.isExportSpecifier(node)
      if (isLost && node.parent.parent.moduleSpecifier?.getText().startsWith(".", 1)) {
        warnings.push({ ...locationOf(node), message: `\`${name}\` ${exported.reason}.` })
      }
      this.note(exported, name, node, true)
    }
    if (module.whole !== undefined) {
      const value = module.whole.value()
      this.note(value, value instanceof Flow ? "default" : "", module.whole.node, true)
    }
    for (const star of module.stars) {
      const [path, { specifier }] = [modules.pathOf(star), star]
      if (path !== undefined) this.exportsOf(modules.open(path), seen, true)
      else if (specifier.text.startsWith(".")) {
        warnings.push({ ...locationOf(specifier), message: `\`${specifier.getText()}\` was not found.` })
      }
    }
  }

  /** Evaluates the chains that nothing has led to, such as those in a function that this code never calls. */
  strayChainsOf(module: Module): void {
    const { machine } = this
    const source = module.frame.owner
    this.#frames.set(source, module.frame)
    walk(source, (node) => {
      if (ts.isFunctionLike(node)) return !machine.visited.has(node)
      if (continuesItself(node)) return false
      if (!ts.isCallExpression(node) || !isAccess(node.expression) || machine.visited.has(node)) return true
      const method = writtenKey(node.expression) ?? ""
      if (isKeyword(method) || method === "reduce") this.#evaluateInPlace(node)
      return true
    })
  }

  #evaluateInPlace(node: ts.CallExpression): void {
    const { machine } = this
    const owner = ownerOf(node)
    const isNew = !this.#frames.has(owner)
    const frame = this.#frameOf(owner)
    // Through its variables and results first, so that each stage of a chain is made once.
    if (isNew && "body" in owner && owner.body !== undefined) {
      const body = owner.body as ts.Node
      for (const { expression } of returnsIn(body)) if (expression) machine.evaluate(expression, frame)
    }
    if (machine.visited.has(node)) return
    const variable = ts.findAncestor(node, (outer) => ts.isVariableDeclaration(outer) || (outer === owner && "quit"))
    if (variable !== undefined) declaredValue(machine, variable as ts.VariableDeclaration, frame)
    else if (ts.isPropertyDeclaration(owner) && ts.isMemberName(owner.name))
      machine.member(frame.self, owner.name.text, owner)
    if (!machine.visited.has(node)) machine.evaluate(node, frame)
  }

  #frameOf(owner: ts.Node): Frame {
    if (!this.#frames.has(owner)) {
      const outer = this.#frameOf(ownerOf(owner))
      const self = ts.isClassLike(owner.parent) ? this.#selfIn(owner, owner.parent, outer) : undefined
      this.#frames.set(owner, frameOf(owner, outer, ts.isArrowFunction(owner) ? outer.self : self))
    }
    return this.#frames.get(owner)!
  }

  #selfIn(member: ts.Node, node: ts.ClassLikeDeclaration, frame: Frame): Value {
    if (hasModifier(member, ts.SyntaxKind.StaticKeyword)) return staticsOf(this.machine, { node, frame })
    if (!this.#frames.has(node)) {
      this.#frames.set(
        node,
        frameOf(node, frame, instanceOf(this.machine, { node, frame }, undefined, node.name ?? node)),
      )
    }
    return this.#frames.get(node)!.self
  }
}

/** Finds the flows of these files. Throws `Refusal` for a file that cannot be read or parsed. */
export function discover(paths: readonly string[]): Discovery {
  const search = new Search()
  const { machine, found, order } = search
  const modules = [...new Set(paths.map((path) => machine.modules.open(resolve(path))))]
  for (const { frame } of modules) order.set(frame.owner as ts.SourceFile, order.size)
  for (const module of modules) search.variablesOf(module)
  for (const module of modules) search.exportsOf(module, new Set())
  const firstStray = machine.flows.length
  for (const module of modules) search.strayChainsOf(module)

  const shown = new Set([...found.keys()].map(({ site }) => site))
  for (const [index, flow] of Array.from(machine.flows.entries())) {
    if (flow.continued || flow.nested || flow.head.isBody || flow.last === undefined || shown.has(flow.site)) continue
    if (!order.has(flow.site.getSourceFile())) continue
    shown.add(flow.site)
    const drawn = index < firstStray ? flow : inContext(machine, flow)
    if (drawn !== flow && shown.has(drawn.site)) continue
    shown.add(drawn.site)
    found.set(drawn, { flow: drawn, variable: holderOf(flow.site), node: startOf(flow), exported: false })
  }
  const listed = [...found.values()].filter(({ flow, exported }) => exported || !flow.continued)
  const rankOf = ({ node }: Discovered): number => {
    const source = node.getSourceFile()
    return order.get(source) ?? order.set(source, order.size).size - 1
  }
  const ranked = listed.map((entry) => ({ entry, rank: rankOf(entry) }))
  return {
    found: ranked.toSorted((a, b) => a.rank - b.rank || a.entry.node.pos - b.entry.node.pos).map(({ entry }) => entry),
    warnings: machine.warnings,
    files: machine.files,
  }
}

/** A name that could not be read is left out. */
export function planOf({ head: { name, version }, links }: Flow): Plan {
  return withoutUnset<Plan>({ name: typeof name === "string" ? name : undefined, version, steps: planNodesOf(links) })
}

/** All that was remarked on while these flows were read. */
export function remarksOf(found: readonly Discovered[]): Remark[] {
  const links = new Set<Link>(found.flatMap(({ flow }) => flow.links))
  for (const link of links) for (const { steps } of link.branches) for (const step of steps) links.add(step)
  return [...found.map(({ flow }) => flow.head), ...links].flatMap(({ remarks }) => remarks)
}

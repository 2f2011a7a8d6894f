import { ts } from "ts-morph"
import type { Notice } from "../results.js"
import { instanceOf, staticsOf } from "./classes.js"
import type { Files } from "./files.js"
import { mapped, reduced, resultOf } from "./functions.js"
import { callOnFlow, callOnUnknown, isKeyword } from "./keywords.js"
import { Modules } from "./modules.js"
import { objectValue } from "./objects.js"
import { binaryValue, templateValue, unaryValue } from "./operators.js"
import { declarationOf } from "./scopes.js"
import { type Access, bare, excerpt, isAccess, locationOf } from "./syntax.js"
import {
  Class,
  Closure,
  Fields,
  Flow,
  type Frame,
  frameOf,
  isFunction,
  isPrimitive,
  type Item,
  List,
  type Machine,
  MAX_SIZE,
  Native,
  Time,
  Unknown,
  type Value,
} from "./values.js"
import { variableValue } from "./variables.js"

/** Expressions within expressions, well inside the stack that Node has. */
const MAX_NESTING = 400
const MAX_RECURSION = 40
/** For one outermost call. It halves each time that it is used up, so that many such calls end quickly too. */
const CALL_BUDGET = 20_000
const LEAST_CALL_BUDGET = 500

/** Unwinds to the outermost call of `culprit` or, with none, of any function. */
class TooMuchWork extends Error {
  constructor(readonly culprit?: ts.Node) {
    super()
  }
}

/** Works out what code gives, lazily and without running it. */
export class Interpreter implements Machine {
  readonly flows: Flow[] = []
  readonly modules: Modules
  readonly warnings: Notice[] = []
  /** The calls that were evaluated, and the functions that gave a flow. */
  readonly visited = new Set<ts.Node>()
  readonly #running: ts.Node[] = []
  #nesting = 0
  #calls = 0
  #budget = CALL_BUDGET

  constructor(readonly files: Files) {
    this.modules = new Modules(this, files)
  }

  evaluate(node: ts.Expression, frame: Frame): Value {
    if (this.#nesting >= MAX_NESTING) return new Unknown(node, "nests too deep to read")
    this.#nesting++
    try {
      // In a loop, since a chain nests as deep as it is long.
      const calls: [ts.CallExpression, Access][] = []
      let root = bare(node)
      for (let callee; ts.isCallExpression(root) && isAccess((callee = bare(root.expression)));) {
        calls.push([root, callee])
        root = bare(callee.expression)
      }
      return calls.reduceRight(
        (self, [call, callee]) => this.#callMethod(self, callee, call, frame),
        this.#value(root, frame),
      )
    } finally {
      this.#nesting--
    }
  }

  list(nodes: readonly ts.Expression[], frame: Frame): List {
    const items: Item[] = []
    for (const node of nodes) {
      if (!ts.isSpreadElement(node)) {
        items.push({ value: this.evaluate(node, frame), node })
        continue
      }
      const spread = this.evaluate(node.expression, frame)
      if (!(spread instanceof List) || items.length + spread.items.length > MAX_SIZE)
        return new List(items, new Unknown(node))
      items.push(...spread.items)
      if (spread.rest !== undefined) return new List(items, spread.rest)
    }
    return new List(items)
  }

  member(holder: Value, key: string, site: ts.Node): Value {
    if (holder instanceof Fields) return holder.get(key)
    if (holder instanceof Class && holder.source !== undefined) {
      const statics = staticsOf(this, holder.source)
      if (statics.fields.has(key)) return statics.get(key)
    }
    if (holder instanceof Class && key === "name") return holder.name
    if (holder instanceof List && /^\d+$/.test(key)) return holder.at(Number(key))
    if (holder instanceof List && key === "length") return holder.rest ?? holder.items.length
    if (holder instanceof Unknown) return new Unknown(site, holder.reason)
    return isPrimitive(holder) && holder == null && ts.isOptionalChain(site) ? undefined : new Unknown(site)
  }

  module(specifier: ts.Expression): Value {
    return this.modules.imported(specifier)
  }

  importedName(specifier: ts.Expression, name: string, site: ts.Node): Value {
    const value =
      name === "default" ? this.modules.importedDefault(specifier) : this.member(this.module(specifier), name, site)
    const isAboutImport = value instanceof Unknown && (value.node === specifier || ts.isSourceFile(value.node))
    return isAboutImport ? new Unknown(site, value.reason) : value
  }

  call(callee: Value, args: List, site: ts.Node, self?: Value): Value {
    if (callee instanceof Native) return callee.call(args, site)
    if (!(callee instanceof Closure)) return new Unknown(site)
    const { node, frame } = callee
    const result = this.#bounded(node, site, () =>
      resultOf(this, node, frameOf(node, frame, ts.isArrowFunction(node) ? frame.self : self, args), site),
    )
    if (result instanceof Flow) this.visited.add(node)
    return result
  }

  #bounded(callee: ts.Node, site: ts.Node, run: () => Value): Value {
    const running = this.#running
    if (running.length === 0) this.#calls = 0
    if (++this.#calls > this.#budget) throw new TooMuchWork()
    const depth = running.filter((other) => other === callee).length
    if (depth >= MAX_RECURSION) throw new TooMuchWork(callee)
    const flowsBefore = this.flows.length
    running.push(callee)
    try {
      return run()
    } catch (error) {
      if (!(error instanceof TooMuchWork)) throw error
      if (error.culprit === undefined ? running.length > 1 : error.culprit !== callee || depth > 0) throw error
      if (error.culprit === undefined) this.#budget = Math.max(this.#budget / 2, LEAST_CALL_BUDGET)
      const unknown = new Unknown(
        site,
        error.culprit ? "calls itself too often to read" : "takes too many calls to read",
      )
      const abandoned = this.flows.splice(flowsBefore)
      if (abandoned.length > 0)
        this.warnings.push({ ...locationOf(site), message: `\`${excerpt(site)}\` ${unknown.reason}.` })
      return unknown
    } finally {
      running.pop()
    }
  }

  #keyOf(node: Access, frame: Frame): string | undefined {
    if (ts.isPropertyAccessExpression(node)) return node.name.text
    const key = this.evaluate(node.argumentExpression, frame)
    return isPrimitive(key) ? String(key) : undefined
  }

  #callMethod(self: Value, callee: Access, node: ts.CallExpression, frame: Frame): Value {
    this.visited.add(node)
    const key = this.#keyOf(callee, frame)
    const args = (): List => this.list(node.arguments, frame)
    if (self instanceof Flow) return callOnFlow(this, self, key ?? "", args, node)
    if (key === undefined) return new Unknown(node)
    if (self instanceof Unknown && isKeyword(key)) return callOnUnknown(this, self, key, args(), node)
    if (key === "reduce" && !(self instanceof Fields)) return reduced(this, args(), node)
    if (key === "map" && self instanceof List) return mapped(this, self, args().at(0), node)
    if (key === "bind" && self instanceof Closure && node.arguments.length === 1) {
      const bound = args().at(0)
      return new Native((given, site) => this.call(self, given, site, bound), self)
    }
    const method = this.member(self, key, callee)
    return isFunction(method) ? this.call(method, args(), node, self) : new Unknown(node)
  }

  #construct(node: ts.NewExpression, frame: Frame): Value {
    const made = this.evaluate(node.expression, frame)
    if (!(made instanceof Class)) return new Unknown(node)
    const { name, source } = made
    if (source === undefined) return name === "Date" ? new Time("date") : new Unknown(node)
    const args = this.list(node.arguments ?? [], frame)
    return this.#bounded(source.node, node, () => instanceOf(this, source, args, node))
  }

  #value(node: ts.Expression, frame: Frame): Value {
    if (ts.isIdentifier(node)) {
      const isOwnExports = node.text === "exports" && declarationOf(node) === undefined
      if (isOwnExports) return this.modules.namespace(this.modules.open(node.getSourceFile().fileName))
      return variableValue(this, node, frame)
    }
    if (ts.isStringLiteralLike(node)) return node.text
    if (ts.isNumericLiteral(node)) return Number(node.text)
    if (ts.isArrowFunction(node) || ts.isFunctionExpression(node)) return new Closure(node, frame)
    if (ts.isObjectLiteralExpression(node)) return objectValue(this, node, frame)
    if (ts.isArrayLiteralExpression(node)) return this.list(node.elements, frame)
    if (ts.isCallExpression(node)) {
      const callee = this.evaluate(node.expression, frame)
      return isFunction(callee) ? this.call(callee, this.list(node.arguments, frame), node) : new Unknown(node)
    }
    if (isAccess(node)) {
      const key = this.#keyOf(node, frame)
      return key === undefined ? new Unknown(node) : this.member(this.evaluate(node.expression, frame), key, node)
    }
    if (ts.isConditionalExpression(node)) {
      const holds = this.evaluate(node.condition, frame)
      return holds instanceof Unknown ? new Unknown(node) : this.evaluate(holds ? node.whenTrue : node.whenFalse, frame)
    }
    if (ts.isClassExpression(node)) {
      const holder =
        ts.isVariableDeclaration(node.parent) || ts.isPropertyAssignment(node.parent) ? node.parent : undefined
      const name = node.name ?? holder?.name
      return name && ts.isIdentifier(name) ? new Class(name.text, { node, frame }) : new Unknown(node)
    }
    if (ts.isNewExpression(node)) return this.#construct(node, frame)
    if (ts.isBinaryExpression(node)) return binaryValue(this, node, frame)
    if (ts.isPrefixUnaryExpression(node)) return unaryValue(this, node, frame)
    if (ts.isTemplateExpression(node)) return templateValue(this, node, frame)
    if (ts.isAwaitExpression(node)) return this.evaluate(node.expression, frame)
    if (ts.isVoidExpression(node)) return undefined
    if (node.kind === ts.SyntaxKind.ThisKeyword) return frame.self ?? new Unknown(node)
    if (node.kind === ts.SyntaxKind.TrueKeyword) return true
    if (node.kind === ts.SyntaxKind.FalseKeyword) return false
    return node.kind === ts.SyntaxKind.NullKeyword ? null : new Unknown(node)
  }
}

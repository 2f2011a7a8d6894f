import { ts } from "ts-morph"
import type { JumpFacts } from "../../src/plan/nodes.js"
import { Arguments, withoutUnset } from "./arguments.js"
import type { LinkBranch, Part } from "./chains.js"
import { alwaysJumps, Script } from "./script.js"
import { bare, excerpt, hasModifier, isAccess, isLogical, walk } from "./syntax.js"
import { Closure, Fields, type Frame, frameOf, List, type Machine, Native, Unknown, type Value } from "./values.js"
import { fateOf, hasYield, isLocalName, isName, returnsCall, storedCall } from "./yields.js"

const { SyntaxKind } = ts

const MAX_NESTING = 200

const ASYNC = "a generator cannot be async. Write `function*`, and do what must be awaited in an action"

/** The `step` that a generator is handed, known by identity under any name. */
const STEP = new Native((_, site) => new Unknown(site))

/** When the right side of an operator is evaluated: what to add to the left side's text, and the branch. */
const SHORT_CIRCUITS: Partial<Record<ts.SyntaxKind, readonly [string, "then" | "else"]>> = {
  [SyntaxKind.AmpersandAmpersandToken]: ["", "then"],
  [SyntaxKind.AmpersandAmpersandEqualsToken]: ["", "then"],
  [SyntaxKind.BarBarToken]: ["", "else"],
  [SyntaxKind.BarBarEqualsToken]: ["", "else"],
  [SyntaxKind.QuestionQuestionToken]: [" == null", "then"],
  [SyntaxKind.QuestionQuestionEqualsToken]: [" == null", "then"],
}

/** Reads one call of a generator, or of a plain function whose result is given to `yield*`. */
class Reader {
  constructor(
    private readonly script: Script,
    private readonly frame: Frame,
    private readonly callers: readonly ts.Node[],
  ) {}

  body(): LinkBranch {
    const { body } = this.frame.owner as ts.FunctionLikeDeclaration
    this.script.machine.visited.add(this.frame.owner)
    const read = (): void => (ts.isBlock(body!) ? this.#read(body) : this.#delegate(body!))
    return this.script.branch("body", read, "return")
  }

  /** Reads statements and expressions in the order of their evaluation. */
  #read(root: ts.Node | undefined): void {
    if (root === undefined) return
    if (this.script.nesting >= MAX_NESTING) {
      if (hasYield(root) || !ts.isExpression(root)) this.script.box(root, "nests too deep to read")
      return
    }
    this.script.nesting++
    try {
      walk(root, (node) => !this.#statement(node) && !this.#expression(node))
    } finally {
      this.script.nesting--
    }
  }

  #statement(node: ts.Node): boolean {
    if (ts.isIfStatement(node)) this.#fork(node.expression, node.thenStatement, node.elseStatement)
    else if (ts.isSwitchStatement(node)) this.#switch(node)
    else if (ts.isIterationStatement(node, false)) this.#loop(node)
    else if (ts.isTryStatement(node)) {
      const parts = Object.entries({ body: node.tryBlock, catch: node.catchClause, finally: node.finallyBlock })
      const branches = parts.flatMap(([label, part]) => (part ? this.#branch(label, part) : []))
      this.script.block(node, { kind: "try" }, branches)
    } else if (ts.isLabeledStatement(node) && !ts.isIterationStatement(node.statement, true)) {
      this.script.block(node, { kind: "labelled", label: node.label.text }, [this.#branch("body", node.statement)])
    } else if (ts.isBreakOrContinueStatement(node)) {
      this.#jump(node, ts.isBreakStatement(node) ? "break" : "continue", node.label?.text)
    } else if (ts.isReturnStatement(node) || ts.isThrowStatement(node)) {
      const isPlain = (this.frame.owner as ts.FunctionLikeDeclaration).asteriskToken === undefined
      if (isPlain && ts.isReturnStatement(node) && node.expression) this.#delegate(node.expression)
      else this.#read(node.expression)
      this.#jump(node, ts.isReturnStatement(node) ? "return" : "throw")
    } else if (ts.isVariableDeclaration(node)) {
      this.#read(node.initializer)
      this.#read(node.name)
    } else return false
    return true
  }

  #expression(node: ts.Node): boolean {
    const shortCircuit = ts.isBinaryExpression(node) && SHORT_CIRCUITS[node.operatorToken.kind]
    if (ts.isFunctionLike(node)) this.#callback(node)
    else if (ts.isYieldExpression(node)) {
      if (!node.asteriskToken) this.script.refuse(node, "`yield` lacks its `*`. Write `yield* step(...)`")
      if (node.expression) this.#delegate(node.expression)
    } else if (ts.isConditionalExpression(node)) this.#fork(node.condition, node.whenTrue, node.whenFalse)
    else if (shortCircuit) {
      const [suffix, label] = shortCircuit
      const { left, right } = node
      this.#fork(left, label === "then" ? right : undefined, label === "else" ? right : undefined, suffix)
    } else if (ts.isBindingElement(node) && node.initializer) {
      const condition = `${excerpt(node.propertyName ?? node.name)} === undefined`
      this.script.block(node, { kind: "if", condition }, [this.#branch("then", node.initializer)])
      this.#read(node.name)
    } else if (ts.isCallExpression(node) && this.#givesSteps(node, this.frame)) this.#unyielded(node)
    else if (ts.isCallChain(node) && node.arguments.some(hasYield)) {
      this.#read(node.expression)
      const condition = `${excerpt(node.expression)} != null`
      this.script.block(node, { kind: "if", condition }, [this.#branch("then", ...node.arguments)])
    } else return false
    return true
  }

  #branch(label: string, ...nodes: readonly (ts.Node | undefined)[]): LinkBranch {
    return this.script.branch(label, () => nodes.forEach((node) => this.#read(node)))
  }

  #fork<Side extends ts.Node>(
    test: ts.Expression,
    yes: Side | undefined,
    no: Side | undefined,
    suffix = "",
    read: (side: Side) => void = (side) => this.#read(side),
  ): void {
    this.#read(test)
    const side = (label: string, node?: Side): LinkBranch => this.script.branch(label, () => node && read(node))
    const condition = suffix && isLogical(test) ? `(${excerpt(test)})${suffix}` : excerpt(test) + suffix
    this.script.block(test, { kind: "if", condition }, [side("then", yes), side("else", no)])
  }

  #jump(node: ts.Node, how: JumpFacts["how"], label?: string): void {
    const source = excerpt(node).replace(/;$/, "")
    this.script.add(new Arguments(node), { facts: withoutUnset<JumpFacts>({ kind: "jump", how, label, source }) })
  }

  #switch(node: ts.SwitchStatement): void {
    const { script } = this
    const { clauses } = node.caseBlock
    this.#read(node.expression)
    const branches: LinkBranch[] = []
    let labels: string[] = []
    for (const [index, clause] of clauses.entries()) {
      if (ts.isCaseClause(clause) && hasYield(clause.expression)) script.box(clause.expression)
      labels.push(ts.isCaseClause(clause) ? excerpt(clause.expression) : "default")
      if (clause.statements.length === 0 && index < clauses.length - 1) continue
      const fallThrough = (): void => {
        for (let at = index; at < clauses.length && !alwaysJumps(script.links); at++) {
          if (script.isSpent()) return script.box(clauses[at]!, "is too large to read")
          for (const statement of clauses[at]!.statements) this.#read(statement)
        }
      }
      branches.push(script.branch(labels.join(", "), fallThrough, "break"))
      labels = []
    }
    if (!clauses.some(ts.isDefaultClause)) branches.push(this.#branch("default"))
    script.block(node, { kind: "switch", subject: excerpt(node.expression) }, branches)
  }

  #loop(node: ts.IterationStatement): void {
    const labels: string[] = []
    for (let outer = node.parent; ts.isLabeledStatement(outer); outer = outer.parent) labels.push(outer.label.text)
    const isEach = ts.isForOfStatement(node) || ts.isForInStatement(node)
    const counted = ts.isForStatement(node) ? node : undefined
    const test = isEach ? undefined : counted ? counted.condition : (node as ts.WhileStatement).expression
    const isDo = ts.isDoStatement(node)
    this.#read(isEach ? node.expression : counted?.initializer)

    // A head that runs steps is drawn as what it is: a test inside an endless loop.
    const testsInside = test !== undefined && hasYield(test)
    const readTest = (): void => {
      if (!testsInside) return
      this.#read(test)
      const leave = { facts: { kind: "jump", how: "break", source: "leave the loop" } } as const
      const exit = this.script.branch("else", () => this.script.add(new Arguments(test), leave))
      this.script.block(test, { kind: "if", condition: excerpt(test) }, [this.#branch("then"), exit])
    }
    const turn = (): void => {
      if (isEach) this.#read(node.initializer)
      if (!isDo) readTest()
      const tail = isDo ? test : counted?.incrementor
      if (tail === undefined || !hasYield(tail)) return this.#read(node.statement)
      const body = this.#branch("body", node.statement)
      this.script.turn(node, body, labels)
      if (isDo) readTest()
      else this.#read(tail)
    }
    const head = isDo ? `do … while (${excerpt(node.expression)})` : excerpt(node, node.statement.pos)
    const endless = !isEach && (test === undefined || testsInside || bare(test).kind === SyntaxKind.TrueKeyword)
    this.script.block(node, { kind: "iterate", head, labels, endless }, [this.script.branch("body", turn)])
  }

  /** Reads the operand of a `yield*`. */
  #delegate(operand: ts.Expression): void {
    const { script, frame } = this
    const node = bare(operand)
    if (ts.isConditionalExpression(node)) {
      return this.#fork(node.condition, node.whenTrue, node.whenFalse, "", (side) => this.#delegate(side))
    }
    const call = ts.isCallExpression(node) ? node : storedCall(node, frame.owner)
    const written = call && bare(call.expression)
    const isReadable = written !== undefined && (isName(written) || ts.isFunctionExpression(written))
    const callee = isReadable ? script.machine.evaluate(written, frame) : undefined
    if (call === undefined || (callee !== STEP && !(callee instanceof Closure))) {
      if (hasYield(node)) this.#read(node)
      return script.box(node)
    }
    const [first, ...others] = call.arguments
    if (callee === STEP && first !== undefined && !hasYield(first)) {
      if (call === node) for (const argument of others) this.#read(argument)
      return this.#step(call, first)
    }
    if (call === node) for (const argument of call.arguments.filter(hasYield)) this.#read(argument)
    if (callee instanceof Closure) this.#helper(call, callee)
    else if (first === undefined) script.step(call, undefined)
    else script.box(call)
  }

  #step(call: ts.CallExpression, what: ts.Expression): void {
    const node = bare(what)
    if (!ts.isConditionalExpression(node)) this.script.step(call, this.script.machine.list([node], this.frame).at(0))
    else this.#fork(node.condition, node.whenTrue, node.whenFalse, "", (side) => this.#step(call, side))
  }

  #helper(call: ts.CallExpression, { node, frame }: Closure): void {
    const { script } = this
    const callers = [...this.callers, this.frame.owner]
    if (callers.includes(node)) return script.box(call, "calls itself, so its steps cannot be listed")
    if (script.isSpent()) return script.box(call, "is too large to read")
    if (node.body === undefined) return script.box(call)
    if (hasModifier(node, SyntaxKind.AsyncKeyword)) script.refuse(call, ASYNC)
    const callee = bare(call.expression)
    const holder = isAccess(callee) ? script.machine.evaluate(callee.expression, this.frame) : undefined
    const args = script.machine.list(call.arguments, this.frame)
    const inner = frameOf(node, frame, ts.isArrowFunction(node) ? frame.self : holder, args)
    const name = isName(callee) ? excerpt(callee) : "function*"
    script.block(call, { kind: "helper", name }, [new Reader(script, inner, callers).body()])
  }

  /** Whether this calls `step`, or a generator that is handed it. */
  #givesSteps(call: ts.CallExpression, frame: Frame): boolean {
    const { machine } = this.script
    const local = (node: ts.Expression): Value => (isLocalName(node) ? machine.evaluate(node, frame) : undefined)
    const holdsStep = (node: ts.Expression): boolean => {
      const value = ts.isObjectLiteralExpression(node) ? machine.evaluate(node, frame) : local(node)
      return value === STEP || (value instanceof Fields && value.get("step") === STEP)
    }
    if (local(call.expression) === STEP) return true
    if (!isName(call.expression) || !call.arguments.some(holdsStep)) return false
    const callee = machine.evaluate(call.expression, frame)
    return callee instanceof Closure && callee.node.asteriskToken !== undefined
  }

  #unyielded(call: ts.CallExpression): void {
    for (const argument of call.arguments) this.#read(argument)
    const fate = fateOf(call)
    if (fate === "unknown") this.script.box(call, "is handed on, so whether it runs cannot be known")
    if (fate === "lost") this.script.neverYielded(call)
  }

  /** A function with a name is read where it is called. One that is passed along cannot be. */
  #callback(node: ts.SignatureDeclaration): void {
    const { parent } = node
    if (!ts.isCallExpression(parent)) return
    const frame = frameOf(node, this.frame, this.frame.self)
    const isDropped = ts.isExpressionStatement(parent.parent) && /\.(forEach|map)$/.test(parent.expression.getText())
    walk(node, (inner) => {
      if (!ts.isCallExpression(inner) || !this.#givesSteps(inner, frame)) return
      if (isDropped) this.script.neverYielded(inner)
      else this.script.box(inner, "is in a callback, so whether it runs cannot be known")
    })
  }
}

/** Reads the argument of `.gen()`. */
export function readGenerator(machine: Machine, args: Arguments, given: Value): Part | Unknown {
  const generator = given instanceof Native ? new Unknown(args.site) : given
  if (!(generator instanceof Closure) || generator.node.body === undefined) return args.miss(generator, "a `function*`")
  const { node, frame } = generator
  if (hasModifier(node, SyntaxKind.AsyncKeyword)) args.refuse(ASYNC)
  else if (node.asteriskToken === undefined && !returnsCall(node)) {
    args.refuse("the function lacks its `*`. Write `function* (ctx, { step }) { ... }`")
    return new Unknown(node)
  }
  const tools = new Fields(new Map([["step", () => STEP]]), () => new Unknown(node))
  const handed = new List([new Unknown(node.parameters[0] ?? node), tools].map((value) => ({ value, node })))
  const reader = new Reader(new Script(machine, args), frameOf(node, frame, undefined, handed), [])
  return { facts: { kind: "gen" }, branches: [reader.body()] }
}

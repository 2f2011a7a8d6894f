import { ts } from "ts-morph"
import { appendUnknown, emptyBody, unknownFlow } from "./chains.js"
import { bare, hasModifier, returnsIn } from "./syntax.js"
import { Closure, Flow, type Frame, isPrimitive, List, type Machine, Unknown, type Value } from "./values.js"

/** How statements end, unless they run on into the next. */
type Ending = { readonly value: Value } | "break" | undefined

function switchEnding(machine: Machine, node: ts.SwitchStatement, frame: Frame): Ending {
  const { clauses } = node.caseBlock
  const subject = machine.evaluate(node.expression, frame)
  const labels = clauses.map((clause) => (ts.isCaseClause(clause) ? machine.evaluate(clause.expression, frame) : NaN))
  if (![subject, ...labels].every(isPrimitive)) return { value: new Unknown(node) }
  const start = labels.includes(subject) ? labels.indexOf(subject) : clauses.findIndex(ts.isDefaultClause)
  const ending =
    start < 0
      ? undefined
      : endingOf(
          machine,
          clauses.slice(start).flatMap((clause) => clause.statements),
          frame,
          true,
        )
  return ending === "break" ? undefined : ending
}

/** Variables are read on demand, so only the statements that can end the function are looked at. */
function endingOf(machine: Machine, statements: readonly ts.Statement[], frame: Frame, inSwitch = false): Ending {
  for (const node of statements) {
    if (ts.isBreakStatement(node)) return "break"
    if (ts.isThrowStatement(node)) return { value: new Unknown(node) }
    if (ts.isReturnStatement(node)) return { value: node.expression && machine.evaluate(node.expression, frame) }
    const mayBreak = inSwitch && (ts.isBlock(node) || ts.isIfStatement(node))
    if (!mayBreak && returnsIn(node).length === 0) continue
    let ending: Ending = { value: new Unknown(node) }
    if (ts.isBlock(node)) ending = endingOf(machine, node.statements, frame, inSwitch)
    else if (ts.isSwitchStatement(node)) ending = switchEnding(machine, node, frame)
    else if (ts.isIfStatement(node)) {
      const holds = machine.evaluate(node.expression, frame)
      const taken = holds ? node.thenStatement : node.elseStatement
      if (!(holds instanceof Unknown)) ending = taken && endingOf(machine, [taken], frame, inSwitch)
    }
    if (ending !== undefined) return ending
  }
  return undefined
}

export function resultOf(machine: Machine, node: ts.FunctionLikeDeclaration, frame: Frame, site: ts.Node): Value {
  const { body } = node
  if (body === undefined || node.asteriskToken || hasModifier(node, ts.SyntaxKind.AsyncKeyword))
    return new Unknown(site)
  if (!ts.isBlock(body)) return machine.evaluate(body, frame)
  const ending = endingOf(machine, body.statements, frame)
  return typeof ending === "object" ? ending.value : undefined
}

/** The answer of a function that only ever returns a written `true`, or only `false`. */
export function constantAnswer(value: Value): boolean | undefined {
  const body = value instanceof Closure && value.node.asteriskToken === undefined ? value.node.body : undefined
  if (body === undefined) return undefined
  const [first] = ts.isBlock(body) ? body.statements : []
  const result = ts.isBlock(body) ? (first && ts.isReturnStatement(first) ? first.expression : undefined) : body
  const kind = result && bare(result).kind
  return kind === ts.SyntaxKind.TrueKeyword ? true : kind === ts.SyntaxKind.FalseKeyword ? false : undefined
}

export function mapped(machine: Machine, list: List, callback: Value, site: ts.Node): Value {
  const items = list.items.map((item, index) => {
    const args = new List([item, { value: index, node: site }, { value: list, node: site }])
    return { value: machine.call(callback, args, site), node: site }
  })
  return new List(items, list.rest)
}

/** A `reduce` that starts from a flow. The start is kept if the callback only adds to what it is given. */
export function reduced(machine: Machine, args: List, site: ts.Node): Value {
  const [callback, start, unknown] = [args.at(0), args.at(1), new Unknown(site)]
  if (!(start instanceof Flow)) return unknown
  const probe = emptyBody(site)
  let result = machine.call(callback, new List([{ value: probe, node: site }], unknown), site)
  while (result instanceof Flow && result !== probe) result = result.before
  if (result === probe) return appendUnknown(machine, start, unknown)
  start.continued = true
  return unknownFlow(machine, unknown, start.head.isBody)
}

import { ts } from "ts-morph"
import { changed } from "./chains.js"
import { globalOf } from "./libraries.js"
import { keyOf, withUnknownAt } from "./objects.js"
import { type Declaration, declarationOf, exportedIn, nameOf } from "./scopes.js"
import { isAssignment, ownerOf, parametersOf } from "./syntax.js"
import {
  Class,
  Closure,
  Fields,
  Flow,
  type Frame,
  type Lazy,
  lazy,
  List,
  type Machine,
  OpenParameter,
  Unknown,
  type Value,
} from "./values.js"
import { type Write, writesTo } from "./writes.js"

type Binding = ts.VariableDeclaration | ts.ParameterDeclaration | ts.BindingElement

function remembered(frame: Frame, node: ts.Node, compute: Lazy): Value {
  if (!frame.variables.has(node)) frame.variables.set(node, lazy(node, compute))
  return frame.variables.get(node)!()
}

function destructured(machine: Machine, node: ts.BindingElement, frame: Frame): Value {
  const pattern = node.parent
  const whole = initialValue(machine, pattern.parent, frame)
  if (ts.isArrayBindingPattern(pattern)) {
    if (!(whole instanceof List)) return new Unknown(node)
    const index = pattern.elements.indexOf(node)
    return node.dotDotDotToken ? new List(whole.items.slice(index), whole.rest) : whole.at(index)
  }
  const keyIn = (element: ts.BindingElement): string | undefined =>
    keyOf(machine, element.propertyName ?? (element.name as ts.Identifier), frame)
  if (node.dotDotDotToken === undefined) {
    const key = keyIn(node)
    return key === undefined ? new Unknown(node) : machine.member(whole, key, node)
  }
  const taken = pattern.elements.filter((element) => element !== node).map(keyIn)
  if (!(whole instanceof Fields) || taken.includes(undefined)) return new Unknown(node)
  return new Fields(new Map([...whole.fields].filter(([key]) => !taken.includes(key))), whole.others)
}

function boundValue(machine: Machine, node: Binding, frame: Frame): Value {
  let given: Value
  if (ts.isBindingElement(node)) given = destructured(machine, node, frame)
  else if (ts.isParameter(node)) {
    const { args } = frame
    if (args === undefined) return new OpenParameter(node.name, "is a parameter, and no call gives it a value")
    const index = parametersOf(node.parent).indexOf(node)
    given = node.dotDotDotToken ? new List(args.items.slice(index), args.rest) : args.at(index)
  } else {
    const isAmbient = (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Ambient) !== 0
    if (isAmbient || !ts.isVariableStatement(node.parent.parent)) return new Unknown(node.name)
  }
  return given === undefined && node.initializer ? machine.evaluate(node.initializer, frame) : given
}

function enumValue(machine: Machine, node: ts.EnumDeclaration, frame: Frame): Fields {
  const members = new Fields()
  let previous: Value = -1
  for (const member of node.members) {
    const next: Value = typeof previous === "number" ? previous + 1 : new Unknown(member)
    const value: Value = (previous = member.initializer ? machine.evaluate(member.initializer, frame) : next)
    members.fields.set(keyOf(machine, member.name, frame) ?? "", () => value)
  }
  members.others = () => new Unknown(node.name)
  return members
}

function initialValue(machine: Machine, node: Declaration, frame: Frame): Value {
  return remembered(frame, node, () => {
    if (ts.isVariableDeclaration(node) || ts.isParameter(node) || ts.isBindingElement(node)) {
      return boundValue(machine, node, frame)
    }
    if (ts.isFunctionDeclaration(node) || ts.isFunctionExpression(node)) return new Closure(node, frame)
    if (ts.isClassDeclaration(node)) return new Class(node.name?.text ?? "default", { node, frame })
    if (ts.isEnumDeclaration(node)) return enumValue(machine, node, frame)
    if (ts.isModuleDeclaration(node) && node.body && ts.isModuleBlock(node.body)) {
      const members = exportedIn(node.body.statements)
      const fields = new Map(members.map((member) => [nameOf(member), () => declaredValue(machine, member, frame)]))
      return new Fields(fields, () => new Unknown(node.name))
    }
    if (ts.isImportEqualsDeclaration(node) && ts.isExternalModuleReference(node.moduleReference)) {
      return machine.module(node.moduleReference.expression)
    }
    const from = ts.findAncestor(node, ts.isImportDeclaration)?.moduleSpecifier
    if (from === undefined) return new Unknown(node)
    if (ts.isNamespaceImport(node)) return machine.module(from)
    return machine.importedName(
      from,
      ts.isImportSpecifier(node) ? (node.propertyName ?? node.name).text : "default",
      node,
    )
  })
}

/** The value of a variable that is assigned to, as code at `position` of the same function sees it. */
function reassignedValue(machine: Machine, node: Declaration, frame: Frame, writes: Write[], position: number): Value {
  const block = ts.isParameter(node)
    ? (node.parent as ts.FunctionLikeDeclaration).body
    : ts.findAncestor(node, (outer) => "statements" in outer)
  const statements = new Map<ts.Node, ts.Node[]>()
  for (const write of writes) {
    const statement = ts.findAncestor(write.node, (outer) => outer.parent === block)
    if (statement === undefined) return new Unknown(write.node)
    statements.set(statement, [...(statements.get(statement) ?? []), write.node])
  }
  let value = initialValue(machine, node, frame)
  for (const [statement, inside] of statements) {
    const [first] = inside as [ts.Node]
    const isPlain = inside.length === 1 && first.parent === statement && ts.isExpressionStatement(statement)
    if (position < (isPlain ? statement.end : statement.pos)) break
    if (position < statement.end) return new Unknown(statement)
    const before = value
    value = remembered(frame, inside.at(-1)!, () => {
      if (isPlain && isAssignment(first)) return machine.evaluate(first.right, frame)
      return changed(machine, before, inside, new Unknown(statement))
    })
  }
  return value
}

/** The value of a declaration at `use` or, with none, once its block has run. */
export function declaredValue(machine: Machine, node: Declaration, from: Frame, use?: ts.Node): Value {
  const owner = ownerOf(node)
  let frame = from
  while (frame.owner !== owner && frame.outer !== undefined) frame = frame.outer
  const writes = writesTo(node)
  if (writes.length === 0) return initialValue(machine, node, frame)

  const assignments = writes.filter(({ path }) => path.length === 0)
  // When a function runs is not tracked, so neither is what it assigns or sees.
  const untimed = assignments.find((write) => ownerOf(write.node) !== owner || (use && ownerOf(use) !== owner))
  if (untimed !== undefined) {
    const initial = initialValue(machine, node, frame)
    if (!(initial instanceof Flow)) return new Unknown(use ?? node, "is assigned to, so its value here is not known")
    return changed(
      machine,
      initial,
      assignments.map((write) => write.node),
      new Unknown(untimed.node),
    )
  }
  const value = reassignedValue(machine, node, frame, assignments, use?.pos ?? Infinity)
  return writes.reduce(
    (held, write) => (write.path.length > 0 ? withUnknownAt(machine, held, write.path, write.node) : held),
    value,
  )
}

export function variableValue(machine: Machine, name: ts.Identifier, frame: Frame): Value {
  const declaration = declarationOf(name)
  return declaration === undefined ? globalOf(machine, name) : declaredValue(machine, declaration, frame, name)
}

/** The value that `export { name }` gives. */
export function finalValue(machine: Machine, name: ts.Identifier, frame: Frame): Value {
  const declaration = declarationOf(name)
  return declaration === undefined ? new Unknown(name) : declaredValue(machine, declaration, frame)
}

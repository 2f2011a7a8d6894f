import { ts } from "ts-morph"
import type { Path } from "./aliases.js"
import { changed } from "./chains.js"
import {
  Closure,
  Fields,
  type Frame,
  isPrimitive,
  type Lazy,
  lazy,
  List,
  type Machine,
  Unknown,
  type Value,
} from "./values.js"

export function keyOf(machine: Machine, name: ts.PropertyName, frame: Frame): string | undefined {
  if (!ts.isComputedPropertyName(name)) return name.text
  const key = machine.evaluate(name.expression, frame)
  return isPrimitive(key) ? String(key) : undefined
}

/** A method or a getter as a field of `self`. */
export function accessorOf(machine: Machine, node: ts.FunctionLikeDeclaration, frame: Frame, self: Value): Lazy {
  const closure = new Closure(node, frame)
  return ts.isGetAccessor(node) ? lazy(node, () => machine.call(closure, new List([]), node, self)) : () => closure
}

export function objectValue(machine: Machine, node: ts.ObjectLiteralExpression, frame: Frame): Fields {
  const object = new Fields()
  const { fields } = object
  /** Any key may have been set, those that came before too. */
  const blur = (unknown: Unknown): void => {
    for (const key of fields.keys()) fields.set(key, () => unknown)
    object.others = () => unknown
  }
  for (const property of node.properties) {
    if (ts.isSpreadAssignment(property)) {
      const spread = machine.evaluate(property.expression, frame)
      if (isPrimitive(spread)) continue
      if (!(spread instanceof Fields)) blur(new Unknown(property))
      else {
        if (spread.others !== undefined) blur(new Unknown(property))
        for (const [key, field] of spread.fields) fields.set(key, field)
      }
      continue
    }
    const key = keyOf(machine, property.name, frame)
    if (key === undefined) blur(new Unknown(property.name))
    else if (ts.isPropertyAssignment(property) || ts.isShorthandPropertyAssignment(property)) {
      const expression = ts.isPropertyAssignment(property) ? property.initializer : property.name
      fields.set(
        key,
        lazy(property, () => machine.evaluate(expression, frame)),
      )
    } else if (!ts.isSetAccessor(property)) fields.set(key, accessorOf(machine, property, frame, object))
  }
  return object
}

/** A value that `write` changes at `path`, at a time that is not known. */
export function withUnknownAt(machine: Machine, value: Value, path: Path, write: ts.Node): Value {
  const [key, ...deeper] = path
  const unknown = (): Unknown => new Unknown(write)
  if (path.length === 0) return changed(machine, value, [write], unknown())
  if (value instanceof List) return unknown()
  // An error class in the old style, which a matcher does not take for a predicate.
  if (value instanceof Closure) return key === "prototype" ? unknown() : value
  if (!(value instanceof Fields)) return value
  if (key === undefined) return unknown()
  return new Fields(
    new Map(value.fields).set(key, () => withUnknownAt(machine, value.get(key), deeper, write)),
    value.others,
  )
}

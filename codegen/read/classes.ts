import { ts } from "ts-morph"
import { accessorOf, keyOf, withUnknownAt } from "./objects.js"
import { assignmentsIn, hasModifier, isAccess, writtenKey } from "./syntax.js"
import {
  Class,
  Fields,
  type Frame,
  frameOf,
  type Lazy,
  lazy,
  type List,
  type Machine,
  Unknown,
  type Value,
} from "./values.js"
import { writesTo } from "./writes.js"

type Source = NonNullable<Class["source"]>

function baseOf(machine: Machine, { node, frame }: Source): Source | undefined {
  const clause = node.heritageClauses?.find(({ token }) => token === ts.SyntaxKind.ExtendsKeyword)
  const base = clause && machine.evaluate(clause.types[0]!, frame)
  return base instanceof Class ? base.source : undefined
}

/** What one class of a hierarchy adds to an object. */
class Layer {
  readonly fields = new Map<string, Lazy>()
  readonly methods = new Map<string, Lazy>()
  /** `this` as its initializers see it. */
  readonly self: Fields
  readonly #initializers = new Set<ts.Node>()

  constructor(
    private readonly machine: Machine,
    readonly source: Source,
    whole: Fields,
  ) {
    this.self = new Fields(new Map(), (key) => whole.get(key))
  }

  /** Fields are read lazily, so one that is set twice has no single value. */
  set(key: string, node: ts.Node, compute: Lazy): void {
    const before = this.fields.get(key)
    this.fields.set(key, before ? () => withUnknownAt(this.machine, before(), [], node) : lazy(node, compute))
    this.#initializers.add(node)
  }

  addMembers(isStatic: boolean, receiver: Value): void {
    const { machine, source } = this
    for (const member of source.node.members) {
      if (member.name === undefined || hasModifier(member, ts.SyntaxKind.StaticKeyword) !== isStatic) continue
      const key = keyOf(machine, member.name, source.frame)
      if (key === undefined) continue
      if (ts.isPropertyDeclaration(member) && member.initializer !== undefined) {
        const { initializer } = member
        this.set(key, member, () => machine.evaluate(initializer, frameOf(member, source.frame, this.self)))
      } else if ((ts.isMethodDeclaration(member) || ts.isGetAccessor(member)) && member.body !== undefined) {
        this.methods.set(key, accessorOf(machine, member, source.frame, receiver))
      }
    }
  }

  /** Gives the arguments for the base class. */
  addConstructor(args: List | undefined): List | undefined {
    const { machine, source } = this
    const node = source.node.members.filter(ts.isConstructorDeclaration).find(({ body }) => body !== undefined)
    if (node === undefined) return args
    const frame: Frame = frameOf(node, source.frame, this.self, args)
    const { statements } = node.body!
    for (const parameter of node.parameters) {
      if (!ts.isParameterPropertyDeclaration(parameter, node)) continue
      this.set(parameter.name.text, parameter, () => machine.evaluate(parameter.name, frame))
    }
    for (const assignment of assignmentsIn(statements)) {
      const { left, right } = assignment
      const key = isAccess(left) && left.expression.kind === ts.SyntaxKind.ThisKeyword ? writtenKey(left) : undefined
      if (key !== undefined) this.set(key, assignment, () => machine.evaluate(right, frame))
    }
    const superCall = statements
      .flatMap((statement) => (ts.isExpressionStatement(statement) ? [statement.expression] : []))
      .filter(ts.isCallExpression)
      .find(({ expression }) => expression.kind === ts.SyntaxKind.SuperKeyword)
    return superCall && machine.list(superCall.arguments, frame)
  }

  blurWhatChanges(whole: Fields): void {
    for (const { node, path } of writesTo(this.source.node)) {
      if (this.#initializers.has(node)) continue
      const [first, ...deeper] = path
      for (const key of first === undefined ? Array.from(whole.fields.keys()) : [first]) {
        const before = whole.fields.get(key)
        whole.fields.set(key, () => withUnknownAt(this.machine, before?.() ?? new Unknown(node), deeper, node))
      }
    }
  }
}

const MAX_BASES = 50

function assemble(
  machine: Machine,
  source: Source,
  site: ts.Node,
  fill: (layer: Layer, whole: Fields) => void,
): Fields {
  const whole = new Fields(new Map(), () => new Unknown(site))
  const layers: Layer[] = []
  for (let at: Source | undefined = source; at !== undefined && layers.length < MAX_BASES; at = baseOf(machine, at)) {
    const layer = new Layer(machine, at, whole)
    fill(layer, whole)
    // A base's initializers run before a subclass sets its fields, but its arrow functions after.
    for (const key of layers.flatMap((later) => [...later.fields.keys()]))
      layer.self.fields.set(key, () => new Unknown(site))
    layers.unshift(layer)
  }
  for (const [key, field] of [
    ...layers.flatMap(({ methods }) => [...methods]),
    ...layers.flatMap(({ fields }) => [...fields]),
  ]) {
    whole.fields.set(key, field)
  }
  for (const layer of layers) layer.blurWhatChanges(whole)
  return whole
}

/** With no `args`, any instance. */
export function instanceOf(machine: Machine, source: Source, args: List | undefined, site: ts.Node): Fields {
  return assemble(machine, source, site, (layer, whole) => {
    layer.addMembers(false, whole)
    args = layer.addConstructor(args)
  })
}

const statics = new WeakMap<Source, Fields>()

export function staticsOf(machine: Machine, source: Source): Fields {
  if (!statics.has(source)) {
    const site = source.node.name ?? source.node
    statics.set(
      source,
      assemble(machine, source, site, (layer, whole) => layer.addMembers(true, whole)),
    )
  }
  return statics.get(source)!
}

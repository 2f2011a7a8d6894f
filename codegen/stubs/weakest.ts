import { ts } from "ts-morph"
import { isIdentifier } from "../write/names.js"
import { isVague } from "./shapes.js"
import { descendants, isCallback, literalText } from "./syntax.js"

/** Weakest first, each with the global that has its members. */
const FORMS = { array: "Array", string: "String", number: "Number", boolean: "Boolean", date: "Date" } as const

export type Form = keyof typeof FORMS

/** One thing that code does with a value whose type is not written anywhere. */
export type Use =
  | { readonly is: "typed"; readonly type: ts.Type }
  | { readonly is: "oneOf"; readonly forms: readonly Form[] }
  | { readonly is: "member"; readonly name: string; readonly uses: readonly Use[] }
  | { readonly is: "element" | "entry" | "called"; readonly uses: readonly Use[] }

export const oneOf = (...forms: Form[]): Use => ({ is: "oneOf", forms })

const { SyntaxKind: Syntax } = ts
const ARITHMETIC = new Set(["-", "*", "/", "%", "**", "&", "|", "^", "<<", ">>", ">>>"])
const ORDER = new Set(["<", "<=", ">", ">="])
const CHOICE = new Set(["&&", "||", "??"])
const SAME_ELEMENTS = new Set(["filter", "slice", "toSorted", "toReversed", "concat"])
const VISITS_ELEMENTS = new Set(["map", "flatMap", "filter", "find", "findIndex", "some", "every", "forEach"])

/** The places in `scope` that refer to what `name` declares. */
export const referencesTo = (name: ts.Node, scope: ts.Node, checker: ts.TypeChecker): ts.Identifier[] =>
  descendants(scope, ts.isIdentifier).filter((use) => {
    const symbol = checker.getShorthandAssignmentValueSymbol(use.parent) ?? checker.getSymbolAtLocation(use)
    return use !== name && symbol === checker.getSymbolAtLocation(name)
  })

/** Follows a value through a callback. `placed` says what is asked of an expression by where it ends up. */
export class Uses {
  readonly #followed = new Set<ts.Node>()

  constructor(
    private readonly checker: ts.TypeChecker,
    private readonly scope: ts.Node,
    private readonly placed: (node: ts.Node) => Use[],
  ) {}

  ofBinding(name: ts.BindingName): Use[] {
    if (this.#followed.has(name)) return []
    this.#followed.add(name)
    if (ts.isIdentifier(name)) return referencesTo(name, this.scope, this.checker).flatMap((use) => this.of(use))
    return [...name.elements].filter(ts.isBindingElement).flatMap((element): Use[] => {
      const uses = this.ofBinding(element.name)
      if (element.dotDotDotToken) return uses
      const key = element.propertyName ?? element.name
      return ts.isArrayBindingPattern(name)
        ? [{ is: "element", uses }]
        : [{ is: "member", name: literalText(key) ?? key.getText(), uses }]
    })
  }

  of(node: ts.Node): Use[] {
    const { parent } = node
    if (ts.isParenthesizedExpression(parent) || ts.isNonNullExpression(parent) || ts.isAwaitExpression(parent))
      return this.of(parent)
    if (ts.isConditionalExpression(parent)) return parent.condition === node ? [] : this.of(parent)
    if (ts.isVariableDeclaration(parent) && parent.type === undefined) return this.ofBinding(parent.name)
    if (ts.isPropertyAccessExpression(parent)) return this.#ofMember(parent.name.text, parent)
    if (ts.isElementAccessExpression(parent)) {
      if (parent.expression !== node) return [oneOf("number", "string")]
      const name = literalText(parent.argumentExpression)
      if (name !== undefined) return this.#ofMember(name, parent)
      return [{ is: this.#isText(parent.argumentExpression) ? "entry" : "element", uses: this.of(parent) }]
    }
    if (ts.isCallExpression(parent) && parent.expression === node) return [{ is: "called", uses: this.of(parent) }]
    if (ts.isBinaryExpression(parent)) return this.#ofOperand(node, parent)
    if (ts.isPrefixUnaryExpression(parent)) return parent.operator === Syntax.ExclamationToken ? [] : [oneOf("number")]
    if (ts.isSpreadAssignment(parent)) return [{ is: "entry", uses: [] }]
    if (ts.isSpreadElement(parent))
      return ts.isArrayLiteralExpression(parent.parent)
        ? [oneOf("array"), ...this.of(parent.parent).filter(({ is }) => is === "element")]
        : [{ is: "element", uses: this.placed(parent) }]
    if (ts.isForOfStatement(parent) && ts.isVariableDeclarationList(parent.initializer))
      return [{ is: "element", uses: parent.initializer.declarations.flatMap(({ name }) => this.ofBinding(name)) }]
    return this.placed(node)
  }

  #ofMember(name: string, access: ts.Node): Use[] {
    const uses: Use[] = [{ is: "member", name, uses: this.of(access) }]
    const call = access.parent
    if (!ts.isCallExpression(call) || call.expression !== access) return uses
    if (SAME_ELEMENTS.has(name))
      for (const use of uses.flatMap(inside).flatMap(inside)) if (use.is === "element") uses.push(use)
    const [visitor] = call.arguments
    const position = name === "reduce" ? 1 : VISITS_ELEMENTS.has(name) ? 0 : -1
    const element = visitor && isCallback(visitor) ? visitor.parameters[position] : undefined
    return element ? [...uses, { is: "element", uses: this.ofBinding(element.name) }] : uses
  }

  #ofOperand(node: ts.Node, operation: ts.BinaryExpression): Use[] {
    const operator = operation.operatorToken.getText()
    const isBesideText = this.#isText(operation.left === node ? operation.right : operation.left)
    if (CHOICE.has(operator)) return this.of(operation)
    if (ORDER.has(operator)) return [isBesideText ? oneOf("string") : oneOf("number", "string", "date")]
    if (operator === "+" || operator === "+=") return isBesideText ? [] : [oneOf("number", "string")]
    if (operator === "in") return [operation.left === node ? oneOf("string") : { is: "entry", uses: [] }]
    return ARITHMETIC.has(operator.replace(/=$/, "")) ? [oneOf("number")] : this.placed(node)
  }

  #isText(node: ts.Node): boolean {
    const type = this.checker.getTypeAtLocation(node)
    return !isVague(type) && this.checker.isTypeAssignableTo(type, this.checker.getStringType())
  }
}

const inside = (use: Use): readonly Use[] => ("uses" in use ? use.uses : [])

/** The members that are read, each with all that is done with it. */
export function membersIn(uses: readonly Use[]): Map<string, Use[]> {
  const members = new Map<string, Use[]>()
  for (const use of uses)
    if (use.is === "member") members.set(use.name, [...(members.get(use.name) ?? []), ...use.uses])
  return members
}

/** The text of the weakest type that allows these uses. If they contradict each other, the compiler says so later. */
export function weakest(uses: readonly Use[], checker: ts.TypeChecker, print: (type: ts.Type) => string): string {
  const typed = uses.find((use) => use.is === "typed")
  if (typed) return print(typed.type)
  if (uses.length === 0) return "unknown"
  const has = (kind: Use["is"]): boolean => uses.some(({ is }) => is === kind)
  const within = (kind: Use["is"]): string =>
    weakest(uses.filter(({ is }) => is === kind).flatMap(inside), checker, print)
  const allows = (form: Form, use: Use): boolean => {
    if (use.is === "oneOf") return use.forms.includes(form)
    if (use.is !== "member") return use.is === "element" && form === "array"
    const global = checker.resolveName(FORMS[form], undefined, ts.SymbolFlags.Type, false)
    const member = global && checker.getDeclaredTypeOfSymbol(global).getProperty(use.name)
    // `order.link` and `page.values` are data, although strings and arrays have methods of those names.
    return !!member && (!(member.flags & ts.SymbolFlags.Method) || use.uses.some(({ is }) => is === "called"))
  }
  const asked = uses.find((use) => use.is === "oneOf")?.forms
  const form =
    (asked ?? (Object.keys(FORMS) as Form[])).find((one) => uses.every((use) => allows(one, use))) ?? asked?.[0]
  if (form === "array" || (form === undefined && has("element"))) {
    const element = within("element")
    return /^[\w.]+(\[\])*$|^\{[^{}]*\}$/.test(element) ? `${element}[]` : `Array<${element}>`
  }
  if (form) return form === "date" ? "Date" : form
  const members = [
    ...(has("called") ? [`(...values: unknown[]): ${within("called")}`] : []),
    ...(has("entry") ? [`[key: string]: ${has("member") ? "unknown" : within("entry")}`] : []),
    ...[...membersIn(uses)].map(
      ([name, own]) => `${isIdentifier(name) ? name : JSON.stringify(name)}: ${weakest(own, checker, print)}`,
    ),
  ]
  return `{ ${members.join("; ")} }`
}

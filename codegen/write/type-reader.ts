import { Refusal } from "../results.js"
import type { Format } from "./format.js"
import { align, group, indent, line, oneLine, type Doc } from "./layout.js"
import { isIdentifier, isReserved } from "./names.js"
import { listOf, requoted } from "./syntax.js"
import { intersectionOf, objectTypeOf, operand, typeArgumentsOf, unionOf } from "./type-layout.js"
import type { Member, TypeDoc } from "./type-layout.js"

const sticky = (source: string): RegExp => new RegExp(source, "uy")
/** Wider than an identifier, which `take` then insists on: Unicode classes here would slow every start. */
const word = String.raw`[A-Za-z$_\xa1-\u{10ffff}][\w$\xa1-\u{10ffff}]*`
const escape = String.raw`\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|u\{[\da-fA-F]{1,5}\}|0(?!\d)|[^xu\d\r\n])`
const binding = String.raw`(?:${word}|\{[\w\s,.$]*\}|\[[\w\s,.$]*\])`

const tokens = {
  space: /(?:\s|\/\*[^]*?\*\/)*/y,
  word: sticky(word),
  binding: sticky(binding),
  number: /(?:0[xob][\da-f_]+|(?:0|[1-9][\d_]*)(?:\.\d+)?(?:e[+-]?\d+)?)n?/iy,
  string: sticky(String.raw`"(?:[^"\\\r\n]|${escape})*"|'(?:[^'\\\r\n]|${escape})*'`),
  templateText: sticky(String.raw`(?:[^\x60\\$]|\$(?!\{)|${escape})*`),
  signature: sticky(String.raw`<|\(\s*(?:\)|\.\.\.|${binding}\s*(?:[:,?]|\)\s*=>))`),
  label: sticky(String.raw`${word}\s*\??\s*:`),
  predicate: sticky(String.raw`asserts\s+${word}(?:\s+is\b)?|${word}\s+is\b`),
  modifier: /(?:[+-]?readonly|get|set)(?=\s+[^\s:?(<,;}])|new(?=\s*[(<])/y,
  optional: /[+-]?\?/y,
}

const keywordTypes = new Set(["void", "null", "true", "false", "this"])
const deepest = 100

/**
 * Reads TypeScript types and lays them out. Only what the grammar of types allows gets through, so a user's text
 * cannot become other code. The compiler's own parser would take ten times as long to load as the command may run.
 */
export class TypeReader {
  readonly #text: string
  readonly #subject: string
  readonly #format: Format
  readonly #used = new Set<string>()
  readonly #bound = new Set<string>()
  #at = 0
  #depth = 0

  constructor(text: string, subject: string, format: Format) {
    this.#text = text
    this.#subject = subject
    this.#format = format
  }

  get position(): number {
    return this.#at
  }

  /** The names of types that the text read so far uses and does not declare. */
  get freeNames(): string[] {
    return [...this.#used].filter((name) => !this.#bound.has(name))
  }

  get ended(): boolean {
    return this.#next() === this.#text.length
  }

  refuse(expected: string): never {
    const found = this.ended ? "the end" : JSON.stringify(this.#text.slice(this.#at, this.#at + 20))
    throw new Refusal(`${this.#subject}: expected ${expected} at character ${this.#next() + 1}, but found ${found}.`)
  }

  /** Moves past the token if it comes next, and gives it. */
  take(token: string | RegExp): string | undefined {
    const found = this.#peek(token)
    if (found === undefined) return undefined
    const words =
      token === tokens.string || !/[\xa1-\uffff]/.test(found) ? [] : (found.match(new RegExp(word, "gu")) ?? [])
    if (!words.every(isIdentifier)) this.refuse("an identifier")
    this.#at = this.#next() + found.length
    return found
  }

  expect(token: string | RegExp, expected = `"${String(token)}"`): string {
    return this.take(token) ?? this.refuse(expected)
  }

  /** A word, a number or a string, as written. */
  key(): string {
    return this.#string() ?? this.take(tokens.number) ?? this.expect(tokens.word, "a key")
  }

  type(conditional = true): TypeDoc {
    this.#deeper()
    const type = this.#function() ?? (conditional ? this.#conditional() : this.#union())
    this.#depth--
    return type
  }

  /** What ends a member: a comma, a semicolon or a line break. */
  separator(): boolean {
    return this.take(/[,;]/y) !== undefined || this.#onNewLine()
  }

  #bind(name: string): string {
    this.#bound.add(name)
    return name
  }

  #deeper(): void {
    if (this.#depth === deepest) throw new Refusal(`${this.#subject}: types nest at most ${deepest} deep.`)
    this.#depth++
  }

  #next(): number {
    tokens.space.lastIndex = this.#at
    return this.#at + (tokens.space.exec(this.#text)?.[0].length ?? 0)
  }

  #onNewLine(): boolean {
    return this.#text.slice(this.#at, this.#next()).includes("\n")
  }

  #peek(token: string | RegExp): string | undefined {
    if (typeof token !== "string") {
      token.lastIndex = this.#next()
      return token.exec(this.#text)?.[0]
    }
    const found = /^\w/.test(token) ? this.#peek(tokens.word) === token : this.#text.startsWith(token, this.#next())
    return found ? token : undefined
  }

  #string(): string | undefined {
    const literal = this.take(tokens.string)
    return literal && requoted(literal.slice(1, -1), this.#format)
  }

  #until<Item>(close: string, item: () => Item): Item[] {
    const items: Item[] = []
    while (!this.take(close)) {
      items.push(item())
      if (!this.#peek(close)) this.expect(",", `"," or "${close}"`)
    }
    return items
  }

  /** A keyword or mark and the type after it, if they are there. */
  #clause(token: string, conditional = true): Doc {
    return this.take(token) ? [token === ":" ? "" : " ", token, " ", this.type(conditional).doc] : ""
  }

  #function(): TypeDoc | undefined {
    const prefix = this.take(/(?:abstract\s+)?new\b/y)?.replace(/\s+/, " ")
    if (!prefix && !this.#peek(tokens.signature)) return undefined
    const parameters = this.#parameters()
    this.expect("=>")
    return { doc: [prefix ? `${prefix} ` : "", parameters, " => ", this.#returned()], form: "function" }
  }

  #parameters(): Doc {
    const typeParameter = (): Doc => [
      this.take("const") ? "const " : "",
      this.#bind(this.expect(tokens.word, "a name")),
      this.#clause("extends"),
      this.#clause("="),
    ]
    const generic = this.take("<") ? group(listOf("<>", this.#until(">", typeParameter), this.#format, "es5")) : ""
    this.expect("(")
    let rest: string | undefined
    const parameters = this.#until(")", () => [
      (rest = this.take("...")) ?? "",
      this.expect(tokens.binding, "a parameter").replaceAll(/\s+/g, " "),
      this.take("?") ?? "",
      this.#clause(":"),
    ])
    return [generic, group(listOf("()", parameters, this.#format, rest ? "never" : "all"))]
  }

  #returned(): Doc {
    const predicate = this.take(tokens.predicate)?.replaceAll(/\s+/g, " ")
    if (predicate === undefined) return this.type().doc
    return predicate.endsWith(" is") ? [predicate, " ", this.type().doc] : predicate
  }

  #conditional(): TypeDoc {
    const checked = this.#union()
    if (this.#onNewLine() || !this.#peek("extends")) return checked
    const test = [operand(checked, "union"), this.#clause("extends", false)]
    const [yes, no] = ["?", ":"].map((mark) => this.expect(mark) && this.type()) as [TypeDoc, TypeDoc]
    const branches = indent([line, "? ", align(yes.doc), line, ": ", align(no.doc)])
    return { doc: group([test, branches], [yes.form, no.form].includes("conditional")), form: "conditional" }
  }

  #union(): TypeDoc {
    return this.#joined("|", unionOf, () => this.#joined("&", intersectionOf, () => this.#prefixed()))
  }

  #joined(mark: string, combine: (types: TypeDoc[]) => TypeDoc, part: () => TypeDoc): TypeDoc {
    this.take(mark)
    const first = part()
    const types = [first]
    while (this.take(mark)) types.push(part())
    return types.length === 1 ? first : combine(types)
  }

  #prefixed(): TypeDoc {
    const operator = ["keyof", "readonly", "unique", "infer"].find((keyword) => this.take(keyword))
    if (operator === undefined) return this.#indexed()
    if (operator === "infer") this.#bind(this.#peek(tokens.word) ?? "")
    this.#deeper()
    const doc = [operator, " ", operand(this.#prefixed(), "operator")]
    this.#depth--
    return { doc: [doc, operator === "infer" ? this.#clause("extends", false) : ""], form: "operator" }
  }

  #indexed(): TypeDoc {
    const type = this.#primary()
    const indexes: Doc[] = []
    while (!this.#onNewLine() && this.take("[")) {
      indexes.push(["[", this.#peek("]") ? "" : this.type().doc, this.expect("]")])
    }
    return indexes.length === 0 ? type : { doc: [operand(type, "other"), indexes], form: "other" }
  }

  #primary(): TypeDoc {
    if (this.take("(")) {
      const inner = this.type()
      this.expect(")")
      return inner
    }
    if (this.take("{")) return this.#object()
    if (this.take("[")) return this.#tuple()
    if (this.take("`")) return this.#template()
    if (this.take("-")) return { doc: `-${this.expect(tokens.number, "a number")}`, form: "other" }
    const literal = this.#string() ?? this.take(tokens.number)
    if (literal !== undefined) return { doc: literal, form: "other" }
    return this.take("typeof") ? { doc: ["typeof ", this.#reference(false).doc], form: "operator" } : this.#reference()
  }

  #reference(isType = true): TypeDoc {
    let name = this.#peek(tokens.word) ?? this.refuse("a type")
    if (isReserved(name) && !keywordTypes.has(name) && name !== "import") this.refuse("a type")
    this.take(name)
    if (isType && !isReserved(name)) this.#used.add(name)
    if (name === "import") name += this.expect("(") + (this.#string() ?? this.refuse("a module")) + this.expect(")")
    while (this.take(".")) name += `.${this.expect(tokens.word, "a name")}`
    if (this.#onNewLine() || !this.take("<")) return { doc: name, form: "name", hugs: true }
    if (this.#peek(">")) this.refuse("a type")
    const types = this.#until(">", () => this.type())
    return { doc: [name, typeArgumentsOf(types, this.#format)], form: "other", hugs: true }
  }

  #tuple(): TypeDoc {
    let rest: string | undefined
    const elements = this.#until("]", () => {
      rest = this.take("...")
      const label = this.take(tokens.label)?.replaceAll(/\s/g, "")
      const type = this.type()
      if (label) return [rest ?? "", label, " ", type.doc]
      return [rest ?? "", this.take("?") ? [operand(type, "other"), "?"] : (type.inList ?? type.doc)]
    })
    return { doc: group(listOf("[]", elements, this.#format, rest ? "never" : "es5")), form: "other" }
  }

  #template(): TypeDoc {
    const parts: Doc[] = ["`"]
    for (;;) {
      tokens.templateText.lastIndex = this.#at
      const text = tokens.templateText.exec(this.#text)?.[0] ?? ""
      this.#at += text.length
      parts.push(text.replaceAll(/\r\n?|\n/g, "\\n"))
      if (!this.take("${")) return { doc: [parts, this.expect("`")], form: "other" }
      parts.push("${", oneLine(this.type().doc, this.#format), this.expect("}"))
    }
  }

  #object(): TypeDoc {
    const members: Member[] = []
    while (!this.take("}")) {
      members.push(this.#member())
      if (!this.separator() && !this.#peek("}")) this.refuse('";" or "}"')
    }
    return objectTypeOf(members, this.#format)
  }

  #member(): Member {
    const modifier = this.take(tokens.modifier)
    const before = modifier ? `${modifier} ` : ""
    const index = this.take("[") ? this.#index() : ""
    const key = index || this.#peek(/[(<]/y) ? "" : this.key()
    const optional = this.take(tokens.optional) ?? ""
    const type = this.#peek(/[(<]/y)
      ? [this.#parameters(), this.take(":") ? [": ", this.#returned()] : ""]
      : [this.expect(":"), " ", this.type().doc]
    return { before, key, after: [index, optional, type] }
  }

  #index(): Doc {
    const first = this.#peek(tokens.word) ?? ""
    const name = this.#reference(false).doc
    if (this.#peek("in")) this.#bind(first)
    return ["[", name, this.#clause(":") || [this.#clause("in"), this.#clause("as")], this.expect("]")]
  }
}

import { ts } from "ts-morph"
import { isIdentifier } from "../write/names.js"
import type { Names, Reach } from "./names.js"
import { alternativesOf, isSpellable, type Key, keyOf } from "./shapes.js"

/** The most unnamed object types in one key. Past it a type is cut short, since writing one out can be exponential. */
const MOST_OBJECTS = 200

/** How the file that a type is written into refers to names, and quotes strings. */
export interface Spelling {
  refer(reach: Reach): string
  quote(text: string): string
}

/**
 * Writes types as another file must spell them. One with no name there is written out, and what cannot be, such as a
 * private member, is left off: the result is then wider than the original, which is safe for what a stub needs.
 */
export class Printer {
  /** The types that were widened. */
  readonly widened: ts.Type[] = []
  readonly #open = new Set<ts.Type>()
  #objects = 0

  constructor(
    private readonly checker: ts.TypeChecker,
    private readonly names: Names,
    private readonly spelling: Spelling,
    private readonly exactOptional: boolean,
  ) {}

  /** The type of a key, without the `undefined` that its `?` says already. */
  ofKey({ types, optional }: Key): string {
    const { checker } = this
    if (this.#open.size === 0) this.#objects = 0
    // With `exactOptionalPropertyTypes`, an `undefined` that was written is another type than the one that `?` adds.
    const keeps = (nothing: ts.Type): boolean =>
      !optional || (this.exactOptional && nothing === checker.getUndefinedType())
    const parts = types.flatMap((type) => this.#alternatives(type, keeps))
    return [...new Set(parts)].join(" | ") || "undefined"
  }

  #print(type: ts.Type): string {
    return [...new Set(this.#alternatives(type, () => true))].join(" | ")
  }

  #alternatives(type: ts.Type, keepsUndefined: (type: ts.Type) => boolean): string[] {
    const { checker } = this
    if (!type.isUnion() || this.#reach(type)) return [this.#operand(type, "|")]
    const nullish = type.types.filter(({ flags }) => flags & (ts.TypeFlags.Undefined | ts.TypeFlags.Null))
    const rest = nullish.length === 0 ? type : (this.#origin(type) ?? checker.getNonNullableType(type))
    const members = alternativesOf(rest).filter((member) => !nullish.includes(member))
    const texts = this.#reach(rest) ? [this.#operand(rest, "|")] : members.map((member) => this.#operand(member, "|"))
    const both = texts.includes("true") && texts.includes("false")
    return [
      ...texts.map((text) => (both && (text === "true" || text === "false") ? "boolean" : text)),
      ...nullish
        .filter((member) => member.flags & ts.TypeFlags.Null || keepsUndefined(member))
        .map((member) => checker.typeToString(member))
        .toSorted(),
    ]
  }

  /** Of `Status | undefined`, the named union: the compiler remembers it only here. */
  #origin(type: ts.UnionType): ts.Type | undefined {
    const { origin } = type as { origin?: ts.Type }
    const written = origin?.isUnion() ? origin.types : []
    const others = written.filter(({ flags }) => !(flags & (ts.TypeFlags.Undefined | ts.TypeFlags.Null)))
    return others.length === 1 ? others[0] : undefined
  }

  #operand(type: ts.Type, operator: "|" | "&" | "[]"): string {
    const text = operator === "|" ? this.#single(type) : this.#print(type)
    const isLoose =
      !this.#reach(type) &&
      ((type.isUnion() && text.includes(" | ")) ||
        (operator === "[]" && (type.isIntersection() || text.startsWith("readonly "))))
    return isLoose ? `(${text})` : text
  }

  #reach(type: ts.Type): { reach: Reach; parameters: readonly ts.Type[] } | undefined {
    const alias = type.aliasSymbol && this.names.of(type.aliasSymbol)
    if (alias) return { reach: alias, parameters: type.aliasTypeArguments ?? [] }
    const target = (type as ts.TypeReference).target ?? type
    const isNominal = type.flags & ts.TypeFlags.EnumLike || target.isClassOrInterface()
    const symbol = isNominal && !this.checker.isArrayType(type) ? type.getSymbol() : undefined
    const reach = symbol && this.names.of(symbol)
    if (reach === undefined) return undefined
    const count = target.isClassOrInterface() ? (target.localTypeParameters?.length ?? 0) : 0
    const parameters = count === 0 ? [] : this.checker.getTypeArguments(type as ts.TypeReference).slice(0, count)
    return { reach, parameters }
  }

  #single(type: ts.Type): string {
    if (this.#open.has(type) || this.#objects > MOST_OBJECTS) return this.#widen(type, "unknown")
    const before = this.widened.length
    this.#open.add(type)
    const text = this.#spell(type)
    this.#open.delete(type)
    const held = this.widened.length > before ? this.names.holderOf(type) : undefined
    if (held === undefined) return text
    this.widened.length = before
    return `${this.spelling.refer(held.holder)}[${this.spelling.quote(held.key)}]`
  }

  #spell(type: ts.Type): string {
    const { checker } = this
    const named = this.#reach(type)
    if (named) {
      const parameters = named.parameters.map((parameter) => this.#print(parameter)).join(", ")
      return this.spelling.refer(named.reach) + (parameters && `<${parameters}>`)
    }
    if (type.isStringLiteral() || type.isNumberLiteral()) {
      const text = type.isStringLiteral() ? this.spelling.quote(type.value) : String(type.value)
      return type.flags & ts.TypeFlags.EnumLike ? this.#widen(type, text) : text
    }
    if (type.flags & ts.TypeFlags.UniqueESSymbol) return this.#widen(type, "symbol")
    if (type.flags & ts.TypeFlags.Enum) return this.#widen(type, "number")
    if (type.flags & ts.TypeFlags.InstantiableNonPrimitive || type.flags & ts.TypeFlags.Index) {
      const constraint = checker.getBaseConstraintOfType(type)
      return constraint && constraint !== type ? this.#operand(constraint, "&") : "unknown"
    }
    if (type.isIntersection()) {
      const parts = type.types.map((part) => this.#operand(part, "&"))
      return parts.filter((part, index) => part !== "{}" || index === 0).join(" & ")
    }
    if (checker.isTupleType(type)) return this.#tuple(type as ts.TupleTypeReference)
    if (checker.isArrayType(type)) {
      const [element = checker.getUnknownType()] = checker.getTypeArguments(type as ts.TypeReference)
      return `${type.getSymbol()?.name === "ReadonlyArray" ? "readonly " : ""}${this.#operand(element, "[]")}[]`
    }
    if (type.flags & ts.TypeFlags.Object) return this.#object(type)
    return checker.typeToString(type, undefined, ts.TypeFormatFlags.NoTruncation)
  }

  #tuple(type: ts.TupleTypeReference): string {
    const { elementFlags, readonly } = type.target
    const types = this.checker.getTypeArguments(type)
    const elements = elementFlags.map((flags, index) => {
      const element = types[index] ?? this.checker.getUnknownType()
      if (flags & ts.ElementFlags.Variable) return `...${this.#operand(element, "[]")}[]`
      return flags & ts.ElementFlags.Optional ? `${this.#operand(element, "[]")}?` : this.#print(element)
    })
    return `${readonly ? "readonly " : ""}[${elements.join(", ")}]`
  }

  #object(type: ts.Type): string {
    const { checker } = this
    this.#objects += 1
    const properties = type.getProperties()
    const visible = properties.filter((property) => isSpellable(property) && !(modifiersOf(property) & HIDDEN))
    const members = [
      ...type.getCallSignatures().map((signature) => this.#signature(signature)),
      ...checker
        .getIndexInfosOfType(type)
        .map((index) => `[key: ${this.#print(index.keyType)}]: ${this.#print(index.type)}`),
      ...visible.map((property) => {
        const key = keyOf(checker, property)
        const name = isIdentifier(key.name) ? key.name : this.spelling.quote(key.name)
        const modifier = modifiersOf(property) & ts.ModifierFlags.Readonly ? "readonly " : ""
        return `${modifier}${name}${key.optional ? "?" : ""}: ${this.ofKey(key)}`
      }),
    ]
    const text = members.length === 0 ? "{}" : `{ ${members.join("; ")} }`
    return visible.length < properties.length ? this.#widen(type, text) : text
  }

  #signature(signature: ts.Signature): string {
    const before = this.widened.length
    const parameters = signature.parameters.map((parameter, index) => {
      const declaration = parameter.valueDeclaration as ts.ParameterDeclaration | undefined
      const name = parameter.name.startsWith("__") ? `argument${index + 1}` : parameter.name
      const optional = declaration && this.checker.isOptionalParameter(declaration) ? "?" : ""
      return `${declaration?.dotDotDotToken ? "..." : ""}${name}${optional}: ${this.#print(this.checker.getTypeOfSymbol(parameter))}`
    })
    // Wider parameters would make a narrower function.
    const taken = this.widened.length > before ? "...parameters: never" : parameters.join(", ")
    return `(${taken}): ${this.#print(signature.getReturnType())}`
  }

  #widen(type: ts.Type, text: string): string {
    this.widened.push(this.checker.getBaseTypeOfLiteralType(type))
    return text
  }
}

const HIDDEN = ts.ModifierFlags.NonPublicAccessibilityModifier

const modifiersOf = ({ valueDeclaration }: ts.Symbol): ts.ModifierFlags =>
  valueDeclaration ? ts.getCombinedModifierFlags(valueDeclaration) : ts.ModifierFlags.None

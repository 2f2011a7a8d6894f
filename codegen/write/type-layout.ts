import type { Format } from "./format.js"
import { align, group, ifBroken, indent, join, line, softLine, type Doc } from "./layout.js"
import { isIdentifier } from "./names.js"
import { listOf } from "./syntax.js"

/** The forms of a type, from the one that binds least to those that never need parentheses. */
const forms = ["function", "conditional", "union", "intersection", "operator", "other", "name", "object"] as const
export type Form = (typeof forms)[number]

export interface TypeDoc {
  readonly doc: Doc
  readonly form: Form
  /** For a place that has just broken the line and indented. */
  readonly inList?: Doc
  /** Whether it stays on the line of the `<` before it. */
  readonly hugs?: boolean
}

export interface Member {
  /** As written, so with its quotes if it has any. An index or call signature has none. */
  readonly key?: string
  readonly before?: Doc
  readonly after: Doc
}

/** The type, in parentheses if it binds less than `least`. */
export function operand(type: TypeDoc, least: Form): Doc {
  if (forms.indexOf(type.form) >= forms.indexOf(least)) return type.doc
  if (type.inList === undefined) return ["(", type.doc, ")"]
  return group(["(", indent([softLine, type.inList]), softLine, ")"])
}

export function unionOf(types: readonly TypeDoc[]): TypeDoc {
  const docs = types.map((type) => operand(type, "operator"))
  const present = types.filter((type) => type.doc !== "null" && type.doc !== "void")
  if (present.length === 1 && present[0]?.hugs) return { doc: join(" | ", docs), form: "union", hugs: true }
  const inList = group([ifBroken("| "), join([line, "| "], docs.map(align))])
  return { doc: group(indent([softLine, inList])), inList, form: "union" }
}

export function intersectionOf(types: readonly TypeDoc[]): TypeDoc {
  const parts = types.map((type, index): Doc => {
    const doc = operand(type, "intersection")
    if (index === 0) return doc
    return type.form === "object" || types[index - 1]?.form === "object" ? [" & ", doc] : indent([" &", line, doc])
  })
  return { doc: group(parts), form: "intersection" }
}

export function typeArgumentsOf(types: readonly TypeDoc[], format: Format): Doc {
  const [only] = types
  if (types.length === 1 && only?.hugs && only.form !== "other") return ["<", only.doc, ">"]
  const docs = types.map((type) => type.inList ?? type.doc)
  return group(listOf("<>", docs, format, "never"))
}

/** `expanded` puts each member on a line of its own, however short. */
export function objectTypeOf(members: readonly Member[], format: Format, expanded = false): TypeDoc {
  if (members.length === 0) return { doc: "{}", form: "object", hugs: true }
  const isQuoted = (key: string): boolean => /^["']/.test(key)
  const needQuotes = members.some(({ key = "" }) => isQuoted(key) && !isIdentifier(key.slice(1, -1)))
  const keyOf = (key: string): string => {
    if (format.quoteKeys === "preserve") return key
    if (!needQuotes) return isQuoted(key) ? key.slice(1, -1) : key
    return format.quoteKeys === "consistent" && isIdentifier(key) ? format.quote + key + format.quote : key
  }
  const docs = members.map(({ before = "", key = "", after }) => [before, keyOf(key), after])
  const edge = format.bracketSpacing ? line : softLine
  const end = format.semicolons ? ";" : ""
  const body = ["{", indent([edge, join([ifBroken(end, ";"), line], docs), ifBroken(end)]), edge, "}"]
  return { doc: group(body, expanded), form: "object", hugs: true }
}

import { Refusal } from "../results.js"
import { defaultFormat, type Format } from "./format.js"
import { oneLine, type Doc } from "./layout.js"
import { isIdentifier } from "./names.js"
import { library } from "./project.js"
import type { Style } from "./style.js"
import { docComment, quoted, statement } from "./syntax.js"
import { objectTypeOf } from "./type-layout.js"
import { TypeReader } from "./type-reader.js"

/** One key of a context. `key` is its value, without quotes, and `type` is TypeScript source. */
export interface Field {
  readonly key: string
  readonly type: string
  readonly optional: boolean
}

/** Reads a list such as `sku: string, qty?: number`, with or without braces. `subject` names it in a refusal. */
export function parseFields(list: string, subject: string): Field[] {
  const text = list.trim().replace(/^\{([^]*)\}$/, "$1")
  const reader = new TypeReader(text, subject, defaultFormat)
  const fields = new Map<string, Field>()
  while (!reader.ended) {
    reader.take(/readonly(?=\s+[^\s:?])/y)
    const written = reader.key()
    const key = /^["']/.test(written) ? String(library("json5").parse(written)) : written
    if (fields.has(key)) throw new Refusal(`${subject}: the key ${JSON.stringify(key)} is listed twice.`)
    const optional = reader.take("?") !== undefined
    reader.expect(":", `":" and the type of ${written}`)
    const start = reader.position
    reader.type()
    fields.set(key, { key, optional, type: text.slice(start, reader.position).trim() })
    if (!reader.separator() && !reader.ended) reader.refuse('","')
  }
  return [...fields.values()]
}

const builtIn = new Set(
  `any bigint boolean never number object string symbol undefined unknown Array ArrayBuffer ArrayLike AsyncGenerator
  AsyncIterable AsyncIterableIterator AsyncIterator Awaited Buffer Capitalize ConstructorParameters Date Error Exclude
  Extract Function Generator InstanceType Iterable IterableIterator Iterator Lowercase Map NodeJS NoInfer NonNullable
  Omit OmitThisParameter Parameters Partial Pick Promise PromiseLike PromiseSettledResult PropertyKey Readonly
  ReadonlyArray ReadonlyMap ReadonlySet Record RegExp RequestInit Required ResponseInit ReturnType Set Symbol
  ThisParameterType ThisType Uint8Array Uncapitalize Uppercase URL`.split(/\s+/),
)

/** The types that these fields name, other than the language's own. */
export function typeNamesIn(fields: readonly Field[]): string[] {
  const names = fields.flatMap(({ key, type }) => {
    const reader = new TypeReader(type, key, defaultFormat)
    reader.type()
    return reader.freeNames
  })
  return [...new Set(names)].filter((name) => !builtIn.has(name))
}

function typeOf({ key, type }: Field, format: Format): Doc {
  const reader = new TypeReader(type, `The type of ${JSON.stringify(key)}`, format)
  const { doc } = reader.type()
  return reader.ended ? doc : reader.refuse("the end")
}

/** Gives a name to the object type that has these fields: an alias in TypeScript, a `@typedef` in JavaScript. */
export function typeDeclaration(name: string, fields: readonly Field[], style: Style): Doc {
  const members = fields.map((field) => ({
    key: isIdentifier(field.key) ? field.key : quoted(field.key, style),
    after: [field.optional ? "?: " : ": ", typeOf(field, style)],
  }))
  if (style.typescript) return statement([`type ${name} = `, objectTypeOf(members, style, true).doc], style)
  return docComment([`@typedef {${oneLine(objectTypeOf(members, style).doc, style)}} ${name}`])
}

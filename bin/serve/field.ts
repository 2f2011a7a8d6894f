import { closest, distance } from "fastest-levenshtein"
import { isMap, isScalar, isSeq, type Node } from "yaml"
import { millisOf } from "../../codegen/read/durations.js"
import { isName, NAME_RULE } from "../../src/wire/messages.js"
import { CLOSE, OPEN, type Source } from "./source.js"

/** No more are shown, so none after them needs a suggestion. */
export const MAX_MISTAKES = 100

const VARIABLE = new RegExp(`(\\$?)\\$${OPEN}(.*?)${CLOSE}`, "g")

function nearest(word: string, known: readonly string[]): string | undefined {
  if (known.length === 0 || word.length > 100) return undefined
  const typed = word.toLowerCase()
  const best = closest(typed, known)
  return distance(typed, best.toLowerCase()) <= Math.max(2, word.length / 3) ? best : undefined
}

/** One value of the file. Each way to read it notes any mistake, never with the value, and then gives nothing. */
export class Field {
  readonly #node: Node | undefined

  constructor(
    private readonly source: Source,
    /** How messages name it. */
    readonly label: string,
    node: unknown,
    /** Where its mistakes are reported. */
    readonly at: Node | undefined,
  ) {
    const value = node ? source.resolve(node as Node) : undefined
    const isNull = isScalar(value) && value.type === "PLAIN" && /^(|~|null)$/.test(String(value.value))
    this.#node = isNull ? undefined : value
  }

  mistake(message: string): undefined {
    this.source.mistake(this.at, message)
  }

  expected(what: string): undefined {
    this.mistake(`${this.label} must be ${what}`)
  }

  /** The end of a message, if one of `known` is near to `word`. */
  suggestion(word: string, known: Iterable<string>): string | undefined {
    const near = this.source.mistakeCount < MAX_MISTAKES ? nearest(word, [...known]) : undefined
    return near === undefined ? undefined : `; did you mean '${near}'?`
  }

  /** As it is written, with no variable filled in. */
  get written(): string {
    return isScalar(this.#node) ? String(this.#node.value).replaceAll(OPEN, "{").replaceAll(CLOSE, "}").trim() : ""
  }

  get isEmpty(): boolean {
    return this.#node === undefined
  }

  text(): string | undefined {
    if (this.isEmpty) return this.mistake(`${this.label} has no value`)
    if (!isScalar(this.#node)) return this.expected("one value, not a list or a mapping")
    let isWhole = true
    const text = String(this.#node.value).replace(VARIABLE, (_, escape: string, name: string) => {
      const value = escape ? `\${${name}}` : this.#variable(name)
      isWhole &&= value !== undefined
      return value ?? ""
    })
    return isWhole ? text.trim() || this.mistake(`${this.label} is empty`) : undefined
  }

  #variable(name: string): string | undefined {
    if (!/^[a-z_]\w*$/i.test(name))
      return this.mistake("only a variable's name can stand in ${ }; write $${ for the text itself")
    if (Object.hasOwn(process.env, name)) return process.env[name]
    return this.mistake(
      `the environment variable ${name} is not set${this.suggestion(name, Object.keys(process.env)) ?? ""}`,
    )
  }

  /** What `convert` makes of the text. It gives nothing for text that is not `what`. */
  as<A>(what: string, convert: (text: string) => A | undefined): A | undefined {
    const text = this.text()
    return text === undefined ? undefined : (convert(text) ?? this.expected(what))
  }

  name(): string | undefined {
    return this.as(NAME_RULE, (text) => (isName(text) ? text : undefined))
  }

  count(least: number, most: number): number | undefined {
    return this.as(`a whole number from ${least} to ${most}`, (text) =>
      /^\d+$/.test(text) && +text >= least && +text <= most ? +text : undefined,
    )
  }

  /** In milliseconds. */
  duration(least: number): number | undefined {
    return this.as(`milliseconds from ${least}, or a duration such as 30 seconds`, (text) => {
      const millis = /^\d+$/.test(text) ? +text : millisOf(text)
      return millis >= least ? millis : undefined
    })
  }

  list(label: string): Field[] | undefined {
    if (!isSeq(this.#node)) return this.expected("a list, such as [a, b]")
    return this.#node.items.map((item) => new Field(this.source, label, item, item as Node))
  }

  /** A mapping, by its keys as they are written. Nothing at all counts as an empty one. */
  entries(): Map<string, Field> | undefined {
    const entries = new Map<string, Field>()
    if (this.isEmpty) return entries
    if (!isMap(this.#node)) return this.expected("a mapping of keys to values, each as `key: value`")
    for (const { key, value } of this.#node.items) {
      const at = (key as Node | null) ?? this.at
      const name = new Field(this.source, "a key", key, at).written
      const field = new Field(this.source, isName(name) ? `'${name}'` : "a key", value, at)
      if (entries.has(name)) field.mistake(`${field.label} is given twice in ${this.label}`)
      else entries.set(name, field)
    }
    return entries
  }

  /** A mapping that has only the `known` keys, and all the `required` ones. */
  fields<Key extends string>(
    known: readonly Key[],
    required: readonly NoInfer<Key>[] = [],
  ): Partial<Record<Key, Field>> {
    const entries = this.entries()
    if (entries === undefined) return {}
    const fields: Partial<Record<Key, Field>> = {}
    const meant = new Set<string | undefined>()
    for (const [name, field] of entries) {
      if (known.includes(name as Key)) fields[name as Key] = field
      else {
        const near = nearest(name, known)
        meant.add(near)
        // A comma in a token makes a key with no value of the rest.
        const key = isName(name) && (near !== undefined || !field.isEmpty) ? `the key '${name}'` : "this key"
        const hint = near === undefined ? `it takes ${known.join(", ")}` : `did you mean '${near}'?`
        field.mistake(`${key} is unknown in ${this.label}; ${hint}`)
      }
    }
    for (const key of required) if (!fields[key] && !meant.has(key)) this.mistake(`${this.label} lacks '${key}'`)
    return fields
  }
}

import type { Format } from "./format.js"
import { either, group, hang, hardLine, ifBroken, indent, join, line, print, softLine, type Doc } from "./layout.js"

/** Puts quotes round the inside of a string literal: the project's, unless the others need fewer escapes. */
export function requoted(inside: string, format: Format): string {
  const other = format.quote === '"' ? "'" : '"'
  const quote = inside.split(format.quote).length > inside.split(other).length ? other : format.quote
  const escaped = inside.replaceAll(/\\?(["'])|\\./gs, (match, mark?: string) =>
    mark === quote ? `\\${mark}` : (mark ?? match),
  )
  return quote + escaped + quote
}

export function quoted(text: string, format: Format): string {
  return requoted(JSON.stringify(text).slice(1, -1), format)
}

/** Items between brackets, on one line or one to a line. `since` is the least setting that adds a last comma. */
export function listOf(brackets: string, items: readonly Doc[], format: Format, since: "all" | "es5" | "never"): Doc {
  if (items.length === 0) return brackets
  const edge = brackets === "{}" && format.bracketSpacing ? line : softLine
  const comma = since !== "never" && [since, "all"].includes(format.trailingCommas) ? ifBroken(",") : ""
  return [brackets.charAt(0), indent([edge, join([",", line], items)]), comma, edge, brackets.charAt(1)]
}

export function statement(body: Doc, format: Format): Doc {
  return [body, format.semicolons ? ";" : ""]
}

export function block(lines: readonly Doc[]): Doc {
  return group(["{", indent([hardLine, join(hardLine, lines)]), hardLine, "}"])
}

export function objectOf(properties: readonly Doc[], format: Format): Doc {
  return group(listOf("{}", properties, format, "es5"), true)
}

export function call(callee: Doc, values: readonly Doc[], format: Format): Doc {
  return [callee, group(listOf("()", values, format, "all"))]
}

/** A call whose last argument, an object or a function, opens on the line of the call if it can. */
export function callEndingIn(callee: Doc, first: Doc, last: Doc, format: Format): Doc {
  return [callee, either(["(", first, ", ", last, ")"], group(listOf("()", [first, last], format, "all"), true))]
}

/** `const x` or `export const x`, with its value. */
export function assignment(target: string, value: Doc, format: Format): Doc {
  return statement([target, " =", hang(value)], format)
}

/** An assignment whose value moves to the next line unless all of it fits. */
export function assignmentOfWhole(target: Doc, value: Doc, format: Format): Doc {
  return statement([target, " =", group(indent([line, value]))], format)
}

/** A JSDoc comment. Its lines may hold users' types, which must not end it. */
export function docComment(lines: readonly string[]): Doc {
  const safe = lines.map((text) => text.replaceAll("*/", "*\\/"))
  const comment = safe.length === 1 ? [`/** ${safe[0]} */`] : ["/**", ...safe.map((text) => ` * ${text}`), " */"]
  return join(hardLine, comment)
}

/** A whole file, with an empty line between its sections. */
export function fileOf(sections: readonly Doc[], format: Format): string {
  return print([join([hardLine, hardLine], sections), hardLine], format)
}

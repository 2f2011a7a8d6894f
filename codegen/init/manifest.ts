import { applyEdits, modify } from "jsonc-parser"
import { parseJson, settingsOf } from "../write/project.js"

/** Values for package.json, by section and key. */
export type Additions = Readonly<Record<"scripts" | "dependencies" | "devDependencies", Record<string, string>>>

/** The text of a package.json with the additions, and all else as it was. */
export function withAdditions(original: string, additions: Additions): string {
  const start = original.indexOf("{")
  let text = original.slice(start)
  const margin = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  "
  const formattingOptions = { insertSpaces: !margin.includes("\t"), tabSize: margin.length }
  for (const [section, entries] of Object.entries(additions)) {
    for (const [key, value] of Object.entries(entries)) {
      // Package managers keep dependencies sorted.
      const getInsertionIndex = (keys: string[]): number =>
        section !== "scripts" && section in settingsOf(parseJson(text))
          ? keys.filter((other) => other < key).length
          : keys.length
      text = applyEdits(text, modify(text, [section, key], value, { formattingOptions, getInsertionIndex }))
    }
  }
  return original.slice(0, start) + text
}

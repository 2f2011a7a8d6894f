import { camelCase, kebabCase, pascalCase, snakeCase } from "change-case"
import { Refusal } from "../results.js"

const fileCases = { kebab: kebabCase, camel: camelCase, pascal: pascalCase, snake: snakeCase }
export type FileCase = keyof typeof fileCases

const reserved = new Set(
  `arguments await break case catch class const continue debugger default delete do else enum eval export extends false
  finally for function if implements import in instanceof interface let new null package private protected public return
  static super switch this throw true try typeof var void while with yield`.split(/\s+/),
)

/** Names that a module may not declare, or, as `then`, that change how it is imported. */
const special = new Set(["undefined", "globalThis", "require", "exports", "then"])

/** Leaves room for an extension in the 255 bytes of a file name. */
const longestName = 200

/** Plain words go first, because a pattern with Unicode classes is slow to compile. */
export const isIdentifier = (text: string): boolean =>
  /^[a-z$_][\w$]*$/i.test(text) || /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(text)
export const isReserved = (word: string): boolean => reserved.has(word)

/** The variable for a name in any case style: `reserve-stock` gives `reserveStock`. Throws `Refusal` if there is none. */
export function identifierOf(name: string): string {
  const refuse = (reason: string): never => {
    throw new Refusal(`${JSON.stringify(name.slice(0, longestName))} cannot be a name: ${reason}.`)
  }
  if (/[/\\]|\.\./.test(name)) refuse("it is a path, which could leave the folder. Choose the folder with --dir")
  if (Buffer.byteLength(name) > longestName) refuse(`it is longer than ${longestName} bytes`)
  const words = name.normalize().trim()
  const plain = /^[a-z][a-zA-Z\d]*$/.test(words)
  const stray = plain ? undefined : /[^\p{L}\d _-]/u.exec(words)?.[0]
  if (stray !== undefined) refuse(`it has ${JSON.stringify(stray)}, and an identifier is made of letters and digits`)
  const identifier =
    plain || /^\p{Ll}[\p{L}\d]*$/u.test(words) ? words : camelCase(words, { mergeAmbiguousCharacters: true })
  if (!isIdentifier(identifier)) refuse("an identifier starts with a letter")
  if (reserved.has(identifier) || special.has(identifier)) refuse(`"${identifier}" is reserved in JavaScript`)
  return identifier
}

/** The file for a name, with its extension: `reserve-stock.ts`. */
export function fileNameOf(name: string, style: { readonly fileCase: FileCase; readonly extension: string }): string {
  return (fileCases[style.fileCase](name, { mergeAmbiguousCharacters: true }) || "unnamed") + style.extension
}

export function typeNameOf(name: string): string {
  return pascalCase(name, { mergeAmbiguousCharacters: true })
}

import { extname } from "node:path"
import { assertFree, renderFile } from "../write/declarations.js"
import type { Field } from "../write/fields.js"
import { typeImportLine } from "../write/imports.js"
import { hardLine } from "../write/layout.js"
import { type Style, styleOf } from "../write/style.js"
import { block, fileOf, quoted, statement } from "../write/syntax.js"
import type { Reach } from "./names.js"
import type { Spelling } from "./printer.js"
import type { Kind } from "./sites.js"

/** A folder's style, in the language of the sketch. */
export function styleBeside(sketch: string, directory: string): Style & { readonly ending: string } {
  const style = styleOf(directory)
  const ending = extname(sketch).replace(/x$/, "")
  const typescript = ending.endsWith("ts")
  return { ...style, typescript, ending, importExtension: typescript ? style.importExtension : ".js" }
}

interface TypeImport {
  readonly from: string
  readonly name: string
}

/** A file to be written for one missing name. */
export class Stub implements Spelling {
  needs: readonly Field[] = []
  readonly gives = new Map<string, Field>()
  /** Of an error class: whether the sketch makes one with more than a message. */
  takesDetails = false
  readonly #imports = new Map<string, TypeImport>()

  constructor(
    readonly name: string,
    readonly kind: Kind,
    readonly path: string,
    readonly style: Style,
  ) {}

  quote(text: string): string {
    return quoted(text, this.style)
  }

  refer({ from, declared, path: [name, ...members] }: Reach): string {
    if (from === undefined) return [name, ...members].join(".")
    const wanted = { from: "file" in from ? from.file : from.specifier, name }
    const taken = [this.name, "action", "spec", "event", "Error", "Promise"]
    const base = name === "default" ? (declared ?? "Default") : name
    for (let count = 1; ; count++) {
      const local = count === 1 ? base : `${base}${count}`
      const known = this.#imports.get(local) ?? wanted
      if (taken.includes(local) || known.from !== wanted.from || known.name !== name) continue
      this.#imports.set(local, wanted)
      return [local, ...members].join(".")
    }
  }

  render(): string {
    const { name, kind, needs, style } = this
    if (kind === "error") return this.#errorClass()
    const gives = [...this.gives.values()]
    return renderFile({ kind, name, needs, gives }, style, this.#importLines([...needs, ...gives]))
  }

  #importLines(fields: readonly Field[]): string[] {
    const code = fields.map(({ type }) => type.replaceAll(/(["'])(?:\\.|(?!\1).)*\1/g, "")).join(" ")
    const used = new Set(code.match(/[\p{ID_Continue}$]+/gu))
    const byModule = new Map<string, string[]>()
    for (const [local, { from, name }] of this.#imports)
      if (used.has(local))
        byModule.set(from, [...(byModule.get(from) ?? []), local === name ? name : `${name} as ${local}`])
    return [...byModule].map(([from, names]) => typeImportLine(names.toSorted(), this.path, from, this.style))
  }

  #errorClass(): string {
    const { name, style } = this
    assertFree(name, ["Error"])
    const line = (code: string) => statement(code, style)
    const tag = line(`_tag = ${this.quote(name)}`)
    const members = [style.typescript ? ["readonly ", tag] : ["/** @readonly */", hardLine, tag]]
    if (this.takesDetails) {
      const body = block([line(`super(${this.quote(name)})`), line("this.details = details")])
      const head = style.typescript
        ? [line("readonly details: unknown[]"), hardLine, hardLine, "constructor(...details: unknown[]) "]
        : [hardLine, "/** @param {unknown[]} details */", hardLine, "constructor(...details) "]
      members.push([...head, body])
    }
    return fileOf([[`export class ${name} extends Error `, block(members)]], style)
  }
}

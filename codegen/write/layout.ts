import type { Format } from "./format.js"

/** Text with the places where it may break. Prettier lays out code this way too, but takes too long to load. */
export type Doc =
  | string
  | readonly Doc[]
  | { readonly kind: "group"; readonly body: Doc; readonly broken: boolean }
  | { readonly kind: "indent" | "align" | "hang"; readonly body: Doc }
  | { readonly kind: "line"; readonly flat: string; readonly hard?: true }
  | { readonly kind: "ifBroken"; readonly broken: Doc; readonly flat: Doc }
  | { readonly kind: "either"; readonly first: Doc; readonly otherwise: Doc }

export const line: Doc = { kind: "line", flat: " " }
export const softLine: Doc = { kind: "line", flat: "" }
export const hardLine: Doc = { kind: "line", flat: "", hard: true }

const isList = (doc: Doc): doc is readonly Doc[] => Array.isArray(doc)

function mustBreak(doc: Doc): boolean {
  if (typeof doc === "string") return false
  if (isList(doc)) return doc.some(mustBreak)
  if (doc.kind === "group") return doc.broken
  if (doc.kind === "line") return doc.hard === true
  if (doc.kind === "either") return mustBreak(doc.first)
  return doc.kind !== "ifBroken" && mustBreak(doc.body)
}

/** Stays on one line if it fits; otherwise each of its own lines breaks. */
export const group = (body: Doc, broken = false): Doc => ({ kind: "group", body, broken: broken || mustBreak(body) })
export const indent = (body: Doc): Doc => ({ kind: "indent", body })
/** Indents by the width of an operator such as `| `. */
export const align = (body: Doc): Doc => ({ kind: "align", body })
/** Follows a space, or starts an indented line if not even its beginning fits. */
export const hang = (body: Doc): Doc => ({ kind: "hang", body })
export const ifBroken = (broken: Doc, flat: Doc = ""): Doc => ({ kind: "ifBroken", broken, flat })
/** `first` if its first line fits. */
export const either = (first: Doc, otherwise: Doc): Doc => ({ kind: "either", first, otherwise })

export function join(separator: Doc, docs: readonly Doc[]): Doc[] {
  return docs.flatMap((doc, index) => (index === 0 ? [doc] : [separator, doc]))
}

interface Task {
  readonly doc: Doc
  readonly margin: string
  readonly broken: boolean
}

const wide = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60]/g
const widthOf = (text: string): number => text.length + (text.match(wide)?.length ?? 0)

/** Whether `task`, and then what is `pending`, reach a line break within `room` columns. */
function fits(task: Task, pending: readonly Task[], room: number): boolean {
  const tasks = [task]
  let waiting = pending.length
  while (room >= 0) {
    const next = tasks.pop() ?? pending[--waiting]
    if (next === undefined) return true
    const { doc, broken } = next
    if (typeof doc === "string") room -= widthOf(doc)
    else if (isList(doc)) for (const part of doc.toReversed()) tasks.push({ ...next, doc: part })
    else if (doc.kind === "line") {
      if (broken || doc.hard) return true
      room -= doc.flat.length
    } else if (doc.kind === "ifBroken") tasks.push({ ...next, doc: broken ? doc.broken : doc.flat })
    else if (doc.kind === "either") tasks.push({ ...next, doc: broken ? doc.otherwise : doc.first })
    else tasks.push({ ...next, doc: doc.body, broken: broken || (doc.kind === "group" && doc.broken) })
  }
  return false
}

export function print(root: Doc, format: Format): string {
  const level = format.useTabs ? "\t" : " ".repeat(format.indentWidth)
  const tasks: Task[] = [{ doc: root, margin: "", broken: true }]
  const lines: string[] = []
  let current = ""
  let column = 0
  const hasRoom = (task: Task, taken = 0): boolean => fits(task, tasks, format.printWidth - column - taken)

  for (let task = tasks.pop(); task !== undefined; task = tasks.pop()) {
    const { doc, margin, broken } = task
    if (typeof doc === "string") {
      current += doc
      column += widthOf(doc)
    } else if (isList(doc)) for (const part of doc.toReversed()) tasks.push({ ...task, doc: part })
    else if (doc.kind === "line") {
      if (broken || doc.hard) {
        lines.push(current.trimEnd())
        current = margin
        column = margin.replaceAll("\t", " ".repeat(format.indentWidth)).length
      } else tasks.push({ ...task, doc: doc.flat })
    } else if (doc.kind === "group") {
      const flat = { doc: doc.body, margin, broken: false }
      tasks.push(!doc.broken && (!broken || hasRoom(flat)) ? flat : { ...flat, broken: true })
    } else if (doc.kind === "ifBroken") tasks.push({ ...task, doc: broken ? doc.broken : doc.flat })
    else if (doc.kind === "either") {
      tasks.push({ ...task, doc: hasRoom({ doc: doc.first, margin, broken: false }) ? doc.first : doc.otherwise })
    } else if (doc.kind === "hang") {
      const stays = !broken || hasRoom({ ...task, doc: doc.body }, 1)
      tasks.push({ ...task, doc: stays ? [" ", doc.body] : indent([line, doc.body]) })
    } else {
      const base = format.useTabs ? margin.replaceAll("  ", "\t") : margin
      tasks.push({ ...task, doc: doc.body, margin: base + (doc.kind === "indent" ? level : "  ") })
    }
  }
  return [...lines, current].join(format.lineEnding)
}

export function oneLine(doc: Doc, format: Format): string {
  return print(group(doc), { ...format, printWidth: Infinity }).replaceAll(/\r?\n\s*/g, " ")
}

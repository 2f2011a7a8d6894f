import { ts } from "ts-morph"
import type { Problem } from "./problems.js"

/** Rules follow the marker, and a reason may follow `--`. */
const MARKER = /(?:\/\/|\/\*+)\s*txgen-ignore(?![\w-])(.*?)(?:\s--|\*\/|$)/m

function silences(text: string, rule: string): boolean {
  const listed = MARKER.exec(text)?.[1]
  if (listed === undefined) return false
  const rules: string[] = listed.toLowerCase().match(/[\w-]+/g) ?? []
  return rules.length === 0 || rules.includes(rule)
}

function isSilencedAt(node: ts.Node, rule: string): boolean {
  const source = node.getSourceFile()
  const starts = source.getLineStarts()
  const { line } = source.getLineAndCharacterOfPosition(node.getStart())
  const textOf = (at: number): string => source.text.slice(starts[at], starts[at + 1])
  // A comment after code is about that line, and not the next.
  const before = line > 0 && /^\s*\/[/*]/.test(textOf(line - 1)) ? textOf(line - 1) : ""
  return silences(textOf(line), rule) || silences(before, rule)
}

export const isSilenced = ({ rule, sites }: Problem): boolean =>
  sites.some(
    (site) => isSilencedAt(site, rule) || (ts.isVariableDeclaration(site.parent) && isSilencedAt(site.parent, rule)),
  )

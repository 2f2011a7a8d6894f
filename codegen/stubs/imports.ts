import { ts } from "ts-morph"
import type { Insertion } from "./edits.js"

const isDirective = (statement: ts.Statement): boolean =>
  ts.isExpressionStatement(statement) && ts.isStringLiteral(statement.expression)

/** Puts import statements after the file's own, and so below its shebang, header and directives. */
export function importInsertion(source: ts.SourceFile, lines: readonly string[]): Insertion {
  const { text, statements } = source
  const newline = /\r?\n/.exec(text)?.[0] ?? "\n"
  const added = lines.join("\n").replaceAll(/\r?\n/g, newline)
  const code = statements.findIndex((statement) => !ts.isImportDeclaration(statement) && !isDirective(statement))
  const head = code < 0 ? statements : statements.slice(0, code)
  const last = head.findLast(ts.isImportDeclaration) ?? statements.find(ts.isImportDeclaration) ?? head.at(-1)
  if (last === undefined) return { at: statements[0]?.getStart(source, true) ?? text.length, text: added + newline }
  const end = ts.getTrailingCommentRanges(text, last.end)?.at(-1)?.end ?? last.end
  const blank = /^[ \t]*(?=\r?\n|$)/.exec(text.slice(end))?.[0]
  return { at: end + (blank?.length ?? 0), text: newline + added + (blank === undefined ? newline : "") }
}

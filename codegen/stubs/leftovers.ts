import { ts } from "ts-morph"
import { locationAt } from "../read/syntax.js"
import type { Notice } from "../results.js"
import { type Insertion, moved } from "./edits.js"
import type { Sketch } from "./sketch.js"
import { descendants } from "./syntax.js"
import { messageOf, type Workspace } from "./workspace.js"

const UNKNOWN_NAME = new Set([2304, 2552, 18004])
const UNKNOWN_PROPERTY = new Set([2339, 2551])
const IN_GENERATOR = " No stub is written for a step of a generator: make it with `txgen scaffold action`."

function explained(diagnostic: ts.Diagnostic): string {
  const message = messageOf(diagnostic)
  const brief = message.length > 200 ? `${message.slice(0, 200)}...` : message
  // txgen's own type errors are sentences, which the compiler quotes as the type of a parameter.
  const sentence = /to (?:parameter of )?type '(?:NoInfer<)?"([A-Z][^"]+\.)"/.exec(message)?.[1]
  const key = UNKNOWN_PROPERTY.has(diagnostic.code) ? /'.*?'/.exec(message)?.[0] : undefined
  return (
    sentence ?? (key ? `Nothing gives ${key} here, and no stub could: add it to what an earlier step gives.` : brief)
  )
}

/** What the compiler still has against a sketch's chains, once its stubs and imports are in place. */
export function leftoversOf(sketch: Sketch, imports: readonly Insertion[], workspace: Workspace): Notice[] {
  const source = workspace.source(sketch.path)
  const ranges = sketch.sites.map(({ link, node }) => link ?? node)
  const inChain = (offset: number): boolean =>
    ranges.some((node) => moved(node.getStart(), imports) <= offset && offset < moved(node.end, imports))
  const yielded = new Set(
    descendants(source, ts.isYieldExpression).flatMap(({ expression }) =>
      expression && ts.isCallExpression(expression) ? (expression.arguments[0]?.getStart() ?? []) : [],
    ),
  )
  const isUnstubbed = ({ start = 0, code }: ts.Diagnostic): boolean => UNKNOWN_NAME.has(code) && yielded.has(start)
  return workspace.program
    .getSemanticDiagnostics(source)
    .filter(
      (found) =>
        isUnstubbed(found) || (inChain(found.start ?? 0) && (imports.length > 0 || UNKNOWN_NAME.has(found.code))),
    )
    .map((diagnostic) => ({
      ...locationAt(source, diagnostic.start ?? 0),
      message: explained(diagnostic) + (isUnstubbed(diagnostic) ? IN_GENERATOR : ""),
    }))
}

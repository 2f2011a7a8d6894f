import { ts } from "ts-morph"
import type { Files } from "../read/files.js"
import { declarationOf } from "../read/scopes.js"
import { hasModifier, isAccess, parametersOf, resultsOf, walk, writtenKey } from "../read/syntax.js"
import { Closure, Native, type Value } from "../read/values.js"

function functionOf(run: Value): ts.FunctionLikeDeclaration | undefined {
  return run instanceof Closure ? run.node : run instanceof Native ? run.target?.node : undefined
}

const takesKey = (pattern: ts.ObjectBindingPattern): boolean =>
  pattern.elements.some(({ dotDotDotToken, propertyName, name }) => {
    const key = propertyName ?? name
    return dotDotDotToken !== undefined || !("text" in key) || key.text === "key"
  })

/** Any use of `step` may reach its key, except one that picks other fields. */
function mayReachKey(use: ts.Identifier): boolean {
  const { parent } = use
  if (isAccess(parent) && parent.expression === use) return (writtenKey(parent) ?? "key") === "key"
  if (ts.isVariableDeclaration(parent) && ts.isObjectBindingPattern(parent.name)) return takesKey(parent.name)
  const isLabel = (ts.isPropertyAccessExpression(parent) || ts.isPropertyAssignment(parent)) && parent.name === use
  return !isLabel
}

/** `true` only if it is certain that `run` never sees `step.key`. */
export function ignoresKey(run: Value): boolean {
  const node = functionOf(run)
  if (node?.body === undefined) return false
  const parameters = parametersOf(node)
  if (parameters.slice(0, 2).some(({ dotDotDotToken }) => dotDotDotToken !== undefined)) return false
  const step = parameters[1]
  if (step !== undefined && ts.isObjectBindingPattern(step.name)) return !takesKey(step.name)
  const stepName = step?.name.getText()
  let reads = false
  walk(node, (use) => {
    if (!ts.isIdentifier(use) || use === step?.name) return
    reads ||= use.text === "arguments" || (use.text === stepName && declarationOf(use) === step && mayReachKey(use))
  })
  return !reads
}

function reachesEffect(start: string, files: Files): boolean {
  const paths = new Set([start])
  for (const path of paths) {
    for (const { fileName } of ts.preProcessFile(files.text(path), true, true).importedFiles) {
      if (/^(effect$|@?effect\/)/.test(fileName)) return true
      const next = /^txgen(\/|$)/.test(fileName) ? undefined : files.resolve(fileName, path)
      if (next !== undefined) paths.add(next)
    }
  }
  return false
}

/** Tells whether `run` may give an Effect, whose error type declares errors that only a type checker sees. */
export function effectDetector(files: Files): (run: Value) => boolean {
  const byFile = new Map<string, boolean>()
  return (run) => {
    const node = functionOf(run)
    if (node?.body === undefined) return true
    if (hasModifier(node, ts.SyntaxKind.AsyncKeyword)) return false
    if (node.asteriskToken !== undefined) return true
    if (resultsOf(node).every(ts.isObjectLiteralExpression)) return false
    const { fileName } = node.getSourceFile()
    if (!byFile.has(fileName)) byFile.set(fileName, reachesEffect(fileName, files))
    return byFile.get(fileName)!
  }
}

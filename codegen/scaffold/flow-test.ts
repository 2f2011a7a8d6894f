import { assertFree, importBlock, notImplemented } from "../write/declarations.js"
import { importLine } from "../write/imports.js"
import { group, hardLine, indent, softLine, type Doc } from "../write/layout.js"
import type { Runner } from "../write/sources.js"
import type { Style } from "../write/style.js"
import { assignmentOfWhole, block, call, docComment, fileOf, quoted, statement } from "../write/syntax.js"
import { dialectOf } from "../write/testing.js"

export interface FlowTest {
  readonly name: string
  readonly flowFile: string
  readonly testFile: string
  readonly runner: Runner
}

/** A test of a flow, which fails until it is given an input. */
export function renderFlowTest({ name, flowFile, testFile, runner }: FlowTest, style: Style): string {
  const dialect = dialectOf(runner, style)
  assertFree(name, [...dialect.names, "validInput", "outcome"])
  const imports = [
    ...dialect.imports,
    ...(style.typescript ? [importLine(["InputOf"], testFile, "txgen", style, true)] : []),
    importLine([name], testFile, flowFile, style),
  ]
  const type: Doc = style.typescript ? group([": InputOf<", indent([softLine, `typeof ${name}`]), softLine, ">"]) : ""
  const comment = docComment([`@returns {import("txgen").InputOf<typeof ${name}>}`])
  const input = [
    style.typescript ? "" : [comment, hardLine],
    "function validInput()",
    type,
    " ",
    block([statement(["throw ", notImplemented("validInput", style)], style)]),
  ]
  const body = block([
    assignmentOfWhole("const outcome", call(`await ${name}.safeRun`, ["validInput()"], style), style),
    statement(dialect.assertEqual("outcome.status", quoted("committed", style)), style),
  ])
  const test = statement(["test(", quoted(`${name} commits a valid input`, style), ", async () => ", body, ")"], style)
  return fileOf([importBlock(imports), input, test], style)
}

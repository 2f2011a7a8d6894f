import { assertFree, importBlock, notImplemented } from "../write/declarations.js"
import { importLine } from "../write/imports.js"
import { group, hardLine, indent, softLine, type Doc } from "../write/layout.js"
import type { Runner } from "../write/runners.js"
import type { Style } from "../write/style.js"
import { block, docComment, fileOf, objectOf, quoted, statement } from "../write/syntax.js"

export interface FlowTest {
  readonly name: string
  readonly flowFile: string
  readonly testFile: string
  readonly runner: Runner
}

/** A function to fill in. `type` is generic in the flow's input. */
function unfilled(name: string, type: string, from: string, comment: string, style: Style): Doc {
  const jsDoc = docComment([comment, `@returns {import("${from}").${type}<Input>}`])
  return [
    style.typescript ? docComment([comment]) : jsDoc,
    hardLine,
    `function ${name}()${style.typescript ? `: ${type}<Input>` : ""} `,
    block([statement(["throw ", notImplemented(name, style)], style)]),
  ]
}

/** A `checkFlow` test, which fails until it is given inputs and fakes. */
export function renderFlowTest({ name, flowFile, testFile, runner }: FlowTest, style: Style): string {
  const { typescript } = style
  assertFree(name, ["test", "checkFlow", "inputs", "setup", "Input", "InputOf", "Arbitrary", "World"])
  const from = (module: string, name: string, typeOnly = false): string[] =>
    typeOnly && !typescript ? [] : [importLine([name], testFile, module, style, typeOnly)]
  const imports = [
    ...from("fast-check", "Arbitrary", true),
    ...from("txgen", "InputOf", true),
    ...from("txgen/testing", "checkFlow"),
    ...from("txgen/testing", "World", true),
    ...from(runner, "test"),
    ...from(flowFile, name),
  ]
  const input = typescript
    ? statement(group(["type Input = InputOf<", indent([softLine, `typeof ${name}`]), softLine, ">"]), style)
    : docComment([`@typedef {import("txgen").InputOf<typeof ${name}>} Input`])
  const options = objectOf(["input: inputs()", "setup"], style)
  const body = block([statement(["await checkFlow(", options, ")"], style)])
  const title = quoted(`${name} rolls back whatever fails`, style)
  return fileOf(
    [
      importBlock(imports),
      input,
      unfilled("inputs", "Arbitrary", "fast-check", "The inputs to try, as in fc.record({ qty: fc.nat() }).", style),
      unfilled(
        "setup",
        "World",
        "txgen/testing",
        `Fresh fakes for each trial: { flow: ${name}.provide(...), snapshot }.`,
        style,
      ),
      statement(["test(", title, ", async () => ", body, ")"], style),
    ],
    style,
  )
}

import { dirname, join, resolve } from "node:path"
import { Refusal } from "../results.js"
import { moduleWarningsAt } from "../write/modules.js"
import { fileNameOf } from "../write/names.js"
import { kindOf, nearest, packageOf, readText } from "../write/project.js"
import { runnerOf } from "../write/runners.js"
import { sourcesUnder } from "../write/sources.js"
import { styleOf } from "../write/style.js"
import { renderFlowTest } from "./flow-test.js"
import type { Scaffolded } from "./index.js"
import { testScriptWarnings } from "./test-script.js"

const declaration = (name: string): string => String.raw`(?:const|let|var)\s+${name}\s*[=:]`

function exportsName(text: string, name: string): boolean {
  const listed = String.raw`\s*\{(?:[^}]*[\s,])?${name}\s*[,}]`
  return new RegExp(String.raw`^[ \t]*export(?:\s+${declaration(name)}|${listed})`, "m").test(text)
}

function findFlow(name: string, directory: string, root: string): string {
  const usual = join(directory, fileNameOf(name, styleOf(directory)))
  if (kindOf(usual) === "file" && exportsName(readText(usual), name)) return usual
  const exporters = [...sourcesUnder(root)].filter(({ text }) => exportsName(text, name))
  const declarers = exporters.filter(({ text }) => new RegExp(declaration(name)).test(text))
  const found = (declarers.length > 0 ? declarers : exporters).map(({ path }) => resolve(path))
  const near = found.filter((path) => dirname(path) === directory)
  const [path, ...others] = near.length > 0 ? near : found
  if (path === undefined) {
    throw new Refusal(`No file under ${root} exports "${name}". Write the flow first: txgen scaffold flow ${name}`)
  }
  if (others.length > 0) {
    throw new Refusal(`Several files export "${name}": ${found.join(", ")}. Name the folder of one with --dir.`)
  }
  return path
}

const otherKinds = {
  action: "an action",
  spec: "a spec",
  not: "a spec",
  allOf: "a spec",
  anyOf: "a spec",
  has: "a spec",
  event: "an event",
  typedEvent: "an event",
}

function assertFlow(name: string, file: string): void {
  const value = String.raw`(?:const|let|var)\s+${name}\s*(?::(?:[^=]|=>)*?)?=\s*(?:\w+\.)?(\w+)\s*[<(]`
  const maker = new RegExp(value).exec(readText(file))?.[1]
  const kind = Object.entries(otherKinds).find(([callee]) => callee === maker)?.[1]
  if (kind !== undefined) {
    throw new Refusal(`"${name}" in ${file} is ${kind}, and scaffold test runs a flow. Name a flow that uses it.`)
  }
}

/**
 * Unless the user `chose` the directory, the test goes in the package's test folder, or else beside its flow. Throws
 * `Refusal` unless one file exports a flow of this name.
 */
export function scaffoldTest(name: string, directory: string, chose: boolean, cwd: string): Scaffolded {
  const { root, manifest } = packageOf(nearest(directory, "package.json") ? directory : cwd)
  const flowFile = findFlow(name, directory, root)
  assertFlow(name, flowFile)
  const testFolder = ["test", "tests"].map((folder) => join(root, folder)).find((path) => kindOf(path) === "folder")
  const folder = chose ? directory : (testFolder ?? dirname(flowFile))
  const style = styleOf(folder)
  const path = join(folder, fileNameOf(name, { ...style, extension: `.test${style.extension}` }))
  // Node's own runner needs no install, but on Node 20 it cannot read TypeScript.
  const used = runnerOf(manifest)
  const runner = used === "vitest" || (used !== "node:test" && style.typescript) ? "vitest" : "node:test"
  return {
    changes: [{ path, kind: "create", content: renderFlowTest({ name, flowFile, testFile: path, runner }, style) }],
    warnings: [
      ...(style.typescript ? moduleWarningsAt(folder) : []),
      ...testScriptWarnings(root, manifest, path, runner),
    ],
  }
}

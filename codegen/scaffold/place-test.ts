import { dirname, join, resolve } from "node:path"
import { Refusal, type FileChange } from "../results.js"
import { fileNameOf, styleOf } from "../write/index.js"
import { kindOf, nearest, packageOf, readText } from "../write/project.js"
import { runnerOf, sourcesUnder } from "../write/sources.js"
import { renderFlowTest } from "./flow-test.js"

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

/** Unless the user `chose` the directory, the test goes in the package's test folder, or else beside its flow. */
export function scaffoldTest(name: string, directory: string, chose: boolean, cwd: string): FileChange {
  const { root, manifest } = packageOf(nearest(directory, "package.json") ? directory : cwd)
  const flowFile = findFlow(name, directory, root)
  const testFolder = ["test", "tests"].map((folder) => join(root, folder)).find((path) => kindOf(path) === "folder")
  const folder = chose ? directory : (testFolder ?? dirname(flowFile))
  const style = styleOf(folder)
  const path = join(folder, fileNameOf(name, { ...style, extension: `.test${style.extension}` }))
  // Node's own runner needs no install, but on Node 20 it cannot read TypeScript.
  const used = runnerOf(manifest)
  const runner = used === "vitest" || (used !== "node:test" && style.typescript) ? "vitest" : "node:test"
  return { path, kind: "create", content: renderFlowTest({ name, flowFile, testFile: path, runner }, style) }
}

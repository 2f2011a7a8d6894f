import { join } from "node:path"
import { Node, Project } from "ts-morph"
import { expect, test } from "vitest"
import { manifest, root } from "../support/package.js"

const project = new Project({ tsConfigFilePath: join(root, "tsconfig.json"), skipAddingFilesFromTsConfig: true })
const entries = Object.keys(manifest.exports).filter((entry) => entry !== "./package.json")
const files = entries.map((entry) =>
  project.addSourceFileAtPath(join(root, manifest.exports[entry].default.replace("dist/", "").replace(/js$/, "ts"))),
)

function docOf(declaration: Node) {
  const holder = Node.isVariableDeclaration(declaration) ? declaration.getVariableStatement() : declaration
  return Node.isJSDocable(holder)
    ? holder
        .getJsDocs()
        .map((doc) => doc.getDescription().trim())
        .join("")
    : ""
}

test("every keyword, method and call signature in the types of txgen has JSDoc", () => {
  const callables = project
    .addSourceFilesAtPaths(join(root, "src/types/*.ts"))
    .flatMap((file) => file.getDescendants())
    .filter((node): boolean => Node.isMethodSignature(node) || Node.isCallSignatureDeclaration(node))
  expect(callables.length).toBeGreaterThan(0)
  const bare = callables.filter((node) => !docOf(node)).map((node) => node.getText())
  expect(bare.filter((text) => !text.startsWith("[Symbol."))).toEqual([])
})

test.each(entries)("every export of %s has JSDoc", (entry) => {
  const exported = [...files[entries.indexOf(entry)]!.getExportedDeclarations()]
  expect(exported.length).toBeGreaterThan(0)
  expect(exported.filter(([, declarations]) => !declarations.some(docOf)).map(([name]) => name)).toEqual([])
})

import { nearest, packageOf } from "./project.js"
import { compilerOptionsOf } from "./style.js"

function compilesImports(tsconfig: string, packageType: unknown): boolean {
  const { module, moduleResolution = module } = compilerOptionsOf(tsconfig)
  const modern =
    packageType === "module" ? /^(node(1[6-9]|[2-9]\d|next)|bundler|preserve)$/i : /^(nodenext|bundler|preserve)$/i
  return modern.test(String(moduleResolution)) || /^(node2\d|nodenext)$/i.test(String(module))
}

/** What to set, if the compiler of a TypeScript file in `directory` cannot import an ES module such as txgen. */
export function moduleWarningsAt(directory: string): string[] {
  const tsconfig = nearest(directory, "tsconfig.json")
  if (tsconfig === undefined || compilesImports(tsconfig, packageOf(directory).manifest.type)) return []
  return [
    `TypeScript cannot import txgen with the module setting of ${tsconfig}. Set "module": "nodenext" there, and remove any "moduleResolution".`,
  ]
}

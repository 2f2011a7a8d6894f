import { join, resolve } from "node:path"
import { Refusal, type FileChange } from "../results.js"
import { renderFile } from "../write/declarations.js"
import { parseFields, typeNamesIn } from "../write/fields.js"
import { moduleWarningsAt } from "../write/modules.js"
import { fileNameOf, identifierOf } from "../write/names.js"
import { assertFolder, kindOf } from "../write/project.js"
import { styleOf } from "../write/style.js"

export interface ScaffoldRequest {
  readonly kind: "action" | "spec" | "flow" | "test"
  /** In any case style. */
  readonly name: string
  /** A list such as `sku: string, qty?: number`. For a flow, its input. */
  readonly needs?: string | undefined
  readonly gives?: string | undefined
  /** By default `src` if `cwd` has one, else `cwd`. A test goes in the package's test folder, or beside its flow. */
  readonly dir?: string | undefined
  readonly effect?: boolean | undefined
  readonly cwd: string
}

export interface Scaffolded {
  readonly changes: FileChange[]
  readonly warnings: string[]
}

/** The file for a new action, spec, flow or test, in its project's style. Rejects with `Refusal` for bad input. */
export async function scaffold(request: ScaffoldRequest): Promise<Scaffolded> {
  const { kind, dir, effect, cwd } = request
  const name = identifierOf(request.name)
  const needs = parseFields(request.needs ?? "", "--needs")
  const gives = parseFields(request.gives ?? "", "--gives")
  const directory = resolve(cwd, dir ?? (kindOf(join(cwd, "src")) === "folder" ? "src" : "."))
  assertFolder(directory)

  if (kind === "test") {
    if (needs.length + gives.length > 0)
      throw new Refusal("A test takes its types from its flow: leave out --needs and --gives.")
    const { scaffoldTest } = await import("./place-test.js")
    return scaffoldTest(name, directory, dir !== undefined, cwd)
  }
  if (kind === "spec" && gives.length > 0) throw new Refusal("A spec only answers true or false: leave out --gives.")
  const style = styleOf(directory)
  const path = join(directory, fileNameOf(name, style))
  const types = typeNamesIn([...needs, ...gives]).filter((type) => !(effect && type === "Effect"))
  const { imports, warnings } =
    types.length === 0
      ? { imports: [], warnings: [] }
      : (await import("./own-types.js")).importsOfTypes(types, path, directory, style)
  return {
    changes: [{ path, kind: "create", content: renderFile({ kind, name, needs, gives, effect }, style, imports) }],
    warnings: [...(style.typescript ? moduleWarningsAt(directory) : []), ...warnings],
  }
}

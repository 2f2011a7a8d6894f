import { scaffold } from "../codegen/scaffold/index.js"
import { apply } from "./changes.js"
import { warn } from "./output.js"

export type ScaffoldOptions = Omit<Parameters<typeof scaffold>[0], "cwd"> & { readonly force?: boolean }

/** Rejects with `Refusal` for bad input, and with `Failed` if it cannot write. Nothing has changed then. */
export async function runScaffold({ force = false, ...request }: ScaffoldOptions): Promise<void> {
  const { changes, warnings } = await scaffold({ ...request, cwd: process.cwd() })
  apply(changes, force)
  warn(warnings)
}

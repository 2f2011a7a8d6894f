import { scaffold } from "../codegen/scaffold/index.js"
import { apply } from "./changes.js"

export type ScaffoldOptions = Omit<Parameters<typeof scaffold>[0], "cwd"> & { readonly force?: boolean }

export async function runScaffold({ force = false, ...request }: ScaffoldOptions): Promise<void> {
  apply(await scaffold({ ...request, cwd: process.cwd() }), force)
}

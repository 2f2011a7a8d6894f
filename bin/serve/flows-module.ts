import { statSync } from "node:fs"
import * as Layer from "effect/Layer"
import { FlowValue } from "../../src/builder/flow.js"
import * as engine from "../../src/engine/index.js"
import * as txgen from "../../src/index.js"
import * as remote from "../../src/remote/index.js"
import { messageOf } from "../../src/runtime/explain.js"
import type { Values } from "../../src/runtime/model.js"
import type { Field } from "./field.js"

/** What a `flows` module adds to the engine. */
export type Additions = Pick<engine.EngineOptions, "onEvent" | "onEnd" | "layer"> & {
  readonly flows: readonly txgen.AnyFlow[]
}

async function load(path: string): Promise<Values> {
  const { createJiti } = await import("jiti")
  // An engine knows only the flows, commands and errors of its own txgen.
  const virtualModules = { txgen, "txgen/engine": engine, "txgen/remote": remote }
  return createJiti(import.meta.url, { fsCache: false, interopDefault: false, virtualModules }).import<Values>(path)
}

const isForeignFlow = (value: unknown): boolean =>
  !(value instanceof FlowValue) &&
  typeof (value as Values | null)?.safeRun === "function" &&
  "plan" in (value as Values)

/** Named flows only, since the others are pieces. A start goes to the last of a name, so the highest version is last. */
function flowsAmong(values: readonly unknown[]): txgen.AnyFlow[] {
  const versionOf = (flow: FlowValue): string => String(FlowValue.definitionOf(flow).version ?? "")
  return [...new Set(values)]
    .filter(
      (value): value is FlowValue => value instanceof FlowValue && FlowValue.definitionOf(value).name !== undefined,
    )
    .toSorted((a, b) => versionOf(a).localeCompare(versionOf(b), "en", { numeric: true })) as unknown as txgen.AnyFlow[]
}

/** Runs the module. What is wrong with it is noted on `field`. */
export async function readFlowsModule(field: Field, path: string): Promise<Additions | undefined> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return field.mistake(`there is no file ${path}`)
  const exported = await load(path).catch((error: unknown) =>
    field.mistake(`${path} did not load: ${messageOf(error)}`),
  )
  if (exported === undefined) return undefined
  const values = Object.values(exported).flat()
  if (values.some(isForeignFlow)) {
    return field.mistake(`${path} uses another copy of txgen; run that project's own, with npx txgen`)
  }
  const hooks = Object(exported.hooks) as Values
  const { onEvent = hooks.onEvent, onEnd = hooks.onEnd, layer } = exported
  for (const [name, hook] of Object.entries({ onEvent, onEnd })) {
    if (hook !== undefined && typeof hook !== "function") field.mistake(`the '${name}' of ${path} must be a function`)
  }
  for (const name of Object.keys(hooks).filter((key) => key !== "onEvent" && key !== "onEnd")) {
    field.mistake(`'${name}' in ${path} is no hook${field.suggestion(name, ["onEvent", "onEnd"]) ?? ""}`)
  }
  if (layer !== undefined && !Layer.isLayer(layer)) field.mistake(`the 'layer' of ${path} must be an Effect layer`)
  const flows = flowsAmong(values)
  if (flows.length === 0 && (onEvent ?? onEnd ?? layer) === undefined) {
    field.mistake(`${path} exports no flow with a name, and no hooks`)
  }
  return { flows, onEvent, onEnd, layer } as Additions
}

import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import { STEP_FIELDS } from "../runtime/attempt.js"
import { type Callable, isValues, type ServiceKey } from "../runtime/model.js"
import { keyOfClass, type Provider } from "../runtime/services.js"
import type { Arguments } from "./arguments.js"

function readKey(args: Arguments, option: string, value: unknown): ServiceKey {
  if (Context.isKey(value)) return value as ServiceKey
  return typeof value === "function"
    ? keyOfClass(value)
    : args.expected(option, "a class or an Effect service key", value)
}

export function readUses(args: Arguments, value: unknown = {}): Callable["uses"] {
  if (!isValues(value)) return args.expected("uses", "an object", value)
  return Object.entries(value).map(([property, key]) => {
    if (STEP_FIELDS.includes(property)) args.refuse(`\`uses.${property}\` would hide step.${property}. Rename it`)
    return [property, readKey(args, `uses.${property}`, key)]
  })
}

export function readProvider(args: Arguments, keyOrLayer: unknown, value: unknown): Provider {
  if (Layer.isLayer(keyOrLayer)) return keyOrLayer as unknown as Layer.Layer<never, unknown>
  const key = readKey(args, "key", keyOrLayer)
  if (value === undefined) args.refuse("a key needs its value, as in .provide(Db, db)")
  return Context.make(key, value)
}

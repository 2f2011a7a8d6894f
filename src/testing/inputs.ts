import * as Effect from "effect/Effect"
import type { Codec, Top } from "effect/Schema"
import type { StandardJSONSchemaV1 } from "effect/StandardSchema"
import { InvalidFlow } from "../runtime/errors.js"
import { messageOf } from "../runtime/explain.js"

/** Gives an input. A smaller `size` gives a smaller one, which is how these inputs shrink. */
export type Sampler = (size: number, seed: number) => unknown

const ADVICE = "Give `input` a fast-check arbitrary, such as fc.record({ ... })."

async function fromJsonSchema({ "~standard": standard }: StandardJSONSchemaV1): Promise<Top> {
  const [JsonSchema, Representation] = await Promise.all([
    import("effect/JsonSchema"),
    import("effect/SchemaRepresentation"),
  ])
  const document = JsonSchema.fromSchemaDraft2020_12(standard.jsonSchema.input({ target: "draft-2020-12" }))
  return Representation.fromJsonSchemaDocument(document, { patterns: "apply" })
}

/** Makes inputs from a flow's own schema. The modules for that are large, so they load only here. */
export async function samplerOf(schema: unknown): Promise<Sampler> {
  const [Schema, Arbitrary] = await Promise.all([import("effect/Schema"), import("effect/Arbitrary")])
  const standard = schema as StandardJSONSchemaV1 | undefined
  if (!Schema.isSchema(schema) && standard?.["~standard"].jsonSchema === undefined) {
    throw new InvalidFlow(`The flow has no \`input\` schema that can make values. ${ADVICE}`)
  }
  try {
    const source = Schema.isSchema(schema) ? schema : await fromJsonSchema(standard!)
    const arbitrary = Arbitrary.schema(source)
    const encode = Schema.encodeUnknownSync(source as Codec<unknown, unknown>)
    return (size, seed) => encode(Effect.runSync(Arbitrary.sampleEffect(arbitrary, { count: 1, size, seed }))[0])
  } catch (cause) {
    throw new InvalidFlow(`The flow's \`input\` schema cannot make values: ${messageOf(cause)}. ${ADVICE}`, { cause })
  }
}

/**
 * A copy for one trial, since a fake may keep what it is given and change it. Unlike a snapshot's clone it has to work as
 * the original does, so instances of classes are passed as they are.
 */
export function freshCopy(value: unknown, copies = new Map<object, object>()): unknown {
  if (typeof value !== "object" || value === null) return value
  const prototype = Object.getPrototypeOf(value) as object | null
  if (![null, Object.prototype, Array.prototype].includes(prototype)) return value
  if (copies.has(value)) return copies.get(value)
  const copy = (Array.isArray(value) ? value.slice() : { __proto__: prototype, ...value }) as Record<string, unknown>
  copies.set(value, copy)
  for (const key of Object.keys(copy)) copy[key] = freshCopy(copy[key], copies)
  return copy
}

import type { StandardSchemaV1 } from "effect/StandardSchema"
import { InvalidInput } from "./errors.js"
import { kindOf } from "./model.js"

export type Parsed = { readonly value: unknown } | InvalidInput

/** Checks a value against a schema. `subject` starts the message of the refusal. */
export type Parser = (value: unknown, subject: string) => Parsed | Promise<Parsed>

function parsedOf(result: StandardSchemaV1.Result<unknown>, subject: string): Parsed {
  if (result.issues === undefined) return { value: result.value }
  const issues = result.issues.map(({ message, path = [] }) => ({
    message,
    path: Array.from(path, (segment) => (typeof segment === "object" ? segment.key : segment)),
  }))
  return new InvalidInput(subject, issues)
}

function standardParser(schema: StandardSchemaV1): Parser {
  return (value, subject) => {
    const result = schema["~standard"].validate(value)
    return result instanceof Promise ? result.then((late) => parsedOf(late, subject)) : parsedOf(result, subject)
  }
}

// Effect's Schema module takes longer to load than all of txgen, so only those who already use it load it.
function effectParser(schema: unknown): Parser {
  let parse: Parser | undefined
  return (value, subject) =>
    parse?.(value, subject) ??
    import("./effect-schema.js").then((Schema) => {
      parse ??= standardParser(Schema.toStandardSchemaV1(schema as never))
      return parse(value, subject)
    })
}

export const notAnObject = (subject: string, value: unknown): InvalidInput =>
  new InvalidInput(subject, [{ path: [], message: `expected an object, got ${kindOf(value)}` }])

/** The parser for a Standard Schema or an Effect Schema, or `undefined` for anything else. */
export function parserOf(schema: unknown): Parser | undefined {
  const candidate: object = Object(schema)
  if ("~standard" in candidate) return standardParser(candidate as StandardSchemaV1)
  return "~effect/Schema/Schema" in candidate ? effectParser(schema) : undefined
}

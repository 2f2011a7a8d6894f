import type { EventCode } from "../runtime/mailbox.js"
import type { Parser } from "../runtime/schema.js"
import { Arguments, ifSet } from "./arguments.js"

export class EventValue implements EventCode {
  constructor(
    readonly name: string,
    readonly schema: unknown,
    readonly parse: Parser | undefined,
  ) {}
}

export function event(name: unknown, schema?: unknown): EventValue {
  const checked = new Arguments("event()").name("name", name)
  const args = new Arguments(`Event "${checked}"`)
  return new EventValue(
    checked,
    schema,
    ifSet(schema, (given) => args.schema("schema", given)),
  )
}

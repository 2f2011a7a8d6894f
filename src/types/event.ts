import type { Result } from "./helpers.js"
import type { Schema, SchemaInput, SchemaOutput } from "./values.js"

/** A message that a run can wait for. The sender passes `Sent`, and the run gets `Payload`. */
export interface FlowEvent<out Payload = unknown, in Sent = unknown extends Payload ? never : Payload> {
  readonly name: string
  /** For the compiler only: there is no such property at run time. */
  readonly "~event": { readonly payload: Payload; readonly sent: (sent: Sent) => void }
}

/** The type of `event`. */
export interface DefineEvent {
  /** Defines a message that a run can wait for, with no schema for its payload. An empty name throws `InvalidFlow`. */
  <Payload = void>(name: string): FlowEvent<Result<Payload>, Result<Payload>>
  /**
   * Defines a message that a run can wait for. `send` rejects a payload that fails `schema` with `InvalidInput`, and
   * the run is unaffected. An empty name, or what is no schema, throws `InvalidFlow`.
   */
  <Given extends Schema>(name: string, schema: Given): FlowEvent<SchemaOutput<Given>, SchemaInput<Given>>
}

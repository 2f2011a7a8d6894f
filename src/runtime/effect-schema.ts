// What `schema.ts` loads lazily. Importing "effect/Schema" itself would put all of that module into a user's bundle.
export { toStandardSchemaV1 } from "effect/Schema"

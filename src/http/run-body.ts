import { endingOf, entriesOf } from "../engine/entries.js"
import { type Json, toJson } from "../engine/json.js"
import { outcomeOf } from "../engine/outcomes.js"
import type { RunStatus, StoredRun } from "../engine/store.js"
import { isFinal, summaryOf } from "../engine/summary.js"
import { declaredNameOf } from "../runtime/declared.js"
import type { HandlerOptions, RunBody } from "./types.js"
import { withoutPasswords } from "../runtime/passwords.js"

type Fields = Readonly<Record<string, Json>>

const UNEXPECTED = { name: "Unexpected", message: "An error that the flow does not declare. The run's log has it." }

export const hasOutcome = (status: RunStatus): boolean => status === "stuck" || isFinal(status)

const plainFields = (fields: Fields, inError: boolean): Fields =>
  Object.fromEntries(Object.entries(fields).map(([key, value]) => [key.replace(/^\$/, ""), plain(value, inError)]))

/** What an error that nobody declared says, and any error's cause, is for those who run the service. */
function plainError({ $error, _tag, cause, stack: _stack, ...fields }: Fields): Json {
  if ($error !== "Unexpected") return plainFields({ ...fields, name: _tag ?? $error! }, true)
  const { $error: causeName, service, remoteName } = Object(cause) as Fields
  return causeName === "RemoteError" ? { ...UNEXPECTED, service: service!, remoteName: remoteName! } : UNEXPECTED
}

/** `toJson` tags what JSON lacks, such as `{ $date }`. A client wants the value itself. */
function plain(json: Json, inError = false): Json {
  if (typeof json === "string") return inError ? withoutPasswords(json) : json
  if (typeof json !== "object" || json === null) return json
  if (Array.isArray(json)) return json.map((item: Json) => plain(item, inError))
  const fields = json as Fields
  const tag = Object.keys(fields).find((key) => /^\$[a-z]/.test(key))
  switch (tag) {
    case undefined:
      return plainFields(fields, inError)
    case "$error":
      return plainError(fields)
    case "$redacted":
      return "<redacted>"
    case "$omitted":
    case "$cycle":
      return "<omitted>"
    default:
      return plain(fields[tag]!, inError || tag === "$text")
  }
}

/** A class that sets neither `name` nor `_tag` would be just "Error". */
function errorOf(error: unknown): Json {
  const json = toJson(error)
  const isNameless = error instanceof Error && error.name === "Error"
  return plain(isNameless ? { ...(json as Fields), $error: declaredNameOf(error) ?? "Error" } : json, true)
}

/** Where a run stands and how it ended. Its steps, their outputs and its timeline stay with `txgen runs show`. */
export async function bodyOf(run: StoredRun, pick: HandlerOptions["context"]): Promise<RunBody> {
  const { id, flow, version, status, createdAt, updatedAt, waitingFor } = summaryOf(run)
  const body = { id, flow, version, status, createdAt: createdAt.toJSON(), updatedAt: updatedAt.toJSON(), waitingFor }
  const ending = hasOutcome(status) ? endingOf(entriesOf(run.pages)) : undefined
  if (ending === undefined) return body
  const outcome = outcomeOf(ending)
  if (outcome.status !== "committed") return { ...body, failedAt: outcome.failedAt, error: errorOf(outcome.error) }
  const context = pick === undefined ? outcome.context : await pick(outcome.context, { id, flow, version })
  return { ...body, context: plain(toJson(context)) }
}

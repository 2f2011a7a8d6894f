import { STATUS_CODES } from "node:http"
import { Closed, InvalidInput, RunEnded, UnknownRun } from "../runtime/errors.js"

const MAX_ISSUES = 100

type HeaderFields = Readonly<Record<string, string>>

/** A request is refused. The message is for the caller. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    detail: string,
    readonly extras: { readonly headers?: HeaderFields; readonly fields?: object } = {},
  ) {
    super(detail)
  }
}

function invalid({ message, issues }: InvalidInput): Problem {
  const listed = issues.slice(0, MAX_ISSUES).map((issue) => ({
    path: issue.path.map((key) => (typeof key === "symbol" ? String(key) : key)),
    message: issue.message,
  }))
  const detail = issues.length > MAX_ISSUES ? `There are ${issues.length} issues. These are the first.` : message
  return new Problem(422, detail, { fields: { issues: listed } })
}

/** Nothing, for an error that the caller must not see. */
export function problemOf(error: unknown): Problem | undefined {
  if (error instanceof Problem) return error
  if (error instanceof InvalidInput) return invalid(error)
  if (error instanceof UnknownRun) return new Problem(404, error.message)
  if (error instanceof RunEnded) return new Problem(409, error.message)
  if (!(error instanceof Closed)) return undefined
  return new Problem(503, "The engine is closed. Send the request again.", { headers: { "retry-after": "1" } })
}

export const jsonResponse = (status: number, body: object, headers: HeaderFields = {}): Response =>
  new Response(JSON.stringify(body), {
    status,
    headers: {
      "content-type": "application/json",
      "cache-control": "no-store",
      "x-content-type-options": "nosniff",
      ...headers,
    },
  })

/** RFC 9457. */
export const problemResponse = ({ status, message, extras }: Problem): Response =>
  jsonResponse(
    status,
    { type: "about:blank", title: STATUS_CODES[status], status, detail: message, ...extras.fields },
    { "content-type": "application/problem+json", ...extras.headers },
  )

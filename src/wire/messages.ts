import { messageOf } from "../runtime/explain.js"
import { isValues, kindOf, type Values } from "../runtime/model.js"
import { MAX_MESSAGE } from "./transport.js"

/** The version of the wire format, which `docs/wire.md` describes. */
export const WIRE = 1

export const NAME_RULE = "1 to 100 letters, digits, dots, hyphens and underscores"

export const isName = (value: unknown): value is string => typeof value === "string" && /^[\w.-]{1,100}$/.test(value)

const isReader = (value: unknown): boolean => typeof value === "string" && /^[\w.-]{1,120}$/.test(value)

interface Call {
  readonly runId: string
  readonly key: string
  /** Of the command, or of its undo. */
  readonly attempt: number
  readonly replyTo: string
}

interface Traced {
  /** The sender's span, as W3C writes it. A malformed one is ignored where it is used. */
  readonly traceparent?: string | undefined
}

export interface Request extends Call, Traced {
  readonly type: "run" | "undo"
  readonly command: string
  /** Missing in an undo. */
  readonly input?: unknown
}

export interface WireError {
  /** The name of one of the command's errors, `InvalidInput` for a refusal, or any other for a fault. */
  readonly name: string
  readonly message: string
  readonly fields?: Values | undefined
}

export type Answer =
  | { readonly status: "done"; readonly output?: unknown }
  | {
      readonly status: "failed"
      readonly error: WireError
      /** It may have happened. */
      readonly inDoubt?: boolean | undefined
      /** It did not happen, but wants an undo to tidy up. */
      readonly cleanup?: boolean | undefined
    }

export type Reply = Call & Answer & { readonly type: "reply"; readonly to: Request["type"] }

/** A service asks for a transaction to start. */
export interface Start extends Traced {
  readonly type: "start"
  readonly transaction: string
  readonly runId: string
  readonly input: unknown
}

export type WireMessage = Request | Reply | Start

/** A message cannot be read, or a value cannot be sent. The text shows no part of either. */
export class Unfit extends Error {}

const isText = (value: unknown): boolean => typeof value === "string" && value !== "" && value.length <= 10_000

type Fields = Record<string, (value: unknown) => boolean>

const CALL: Fields = {
  runId: isText,
  key: isText,
  attempt: (value) => Number.isSafeInteger(value) && (value as number) > 0,
  replyTo: isReader,
}

const FIELDS: Record<WireMessage["type"], Fields> = {
  run: { ...CALL, command: isText },
  undo: { ...CALL, command: isText },
  reply: {
    ...CALL,
    to: (value) => value === "run" || value === "undo",
    status: (value) => value === "done" || value === "failed",
  },
  start: { transaction: isText, runId: isText },
}

const utf8 = new TextDecoder("utf-8", { fatal: true })

/** Throws `Unfit`. */
export function readJson(body: Uint8Array): unknown {
  if (body.length > MAX_MESSAGE) throw new Unfit(`It has ${body.length} bytes, and the limit is ${MAX_MESSAGE}.`)
  try {
    return JSON.parse(utf8.decode(body))
  } catch {
    throw new Unfit("It is not JSON in UTF-8.")
  }
}

/** Throws `Unfit`. */
export function readMessage(json: unknown): WireMessage {
  if (!isValues(json) || json.txgen === undefined) throw new Unfit('It is no object with the field "txgen".')
  if (json.txgen !== WIRE) throw new Unfit(`It is not of version ${WIRE} of the wire format.`)
  const { type, status, error } = json
  if (typeof type !== "string" || !Object.hasOwn(FIELDS, type)) throw new Unfit('Its "type" is unknown.')
  for (const [field, holds] of Object.entries(FIELDS[type as WireMessage["type"]])) {
    if (!holds(json[field])) throw new Unfit(`Its "${field}" is missing or wrong.`)
  }
  const isError = isValues(error) && typeof error.name === "string" && typeof error.message === "string"
  if (type === "reply" && status === "failed" && !isError) throw new Unfit('Its "error" lacks a "name" or a "message".')
  return json as unknown as WireMessage
}

/** JSON would drop or change these with no word. A `Date` becomes its ISO string. */
function onlyJson(this: Values, key: string, value: unknown): unknown {
  const given = this[key]
  const prototype: unknown = typeof given === "object" && given !== null ? Object.getPrototypeOf(given) : null
  const isFit =
    prototype === null
      ? typeof given === "number"
        ? Number.isFinite(given)
        : given === null || ["string", "boolean", "undefined"].includes(typeof given)
      : prototype === Object.prototype || Array.isArray(given) || (given instanceof Date && value !== null)
  if (isFit) return value
  const kind =
    prototype === null ? (typeof given === "number" ? String(given) : kindOf(given)) : "an instance of a class"
  throw new Unfit(`"${key}" is ${kind}, which JSON cannot carry.`)
}

/** Throws `Unfit`. */
export function jsonOf(value: unknown): string {
  let text: string
  try {
    text = JSON.stringify(value, onlyJson)
  } catch (error) {
    throw error instanceof Unfit
      ? error
      : new Unfit(`It cannot be written as JSON: ${messageOf(error).split("\n")[0]}.`)
  }
  // No character takes more than three bytes.
  const bytes = text.length * 3 <= MAX_MESSAGE ? 0 : Buffer.byteLength(text)
  if (bytes > MAX_MESSAGE) throw new Unfit(`It takes ${bytes} bytes, and the limit is ${MAX_MESSAGE}.`)
  return text
}

/** Throws `Unfit`. */
export const writeMessage = (message: WireMessage): string => jsonOf(Object.assign({ txgen: WIRE }, message))

export const replyTo = ({ type, runId, key, attempt, replyTo }: Request, answer: Answer): Reply =>
  Object.assign({}, answer, { type: "reply", to: type, runId, key, attempt, replyTo } as const)

/** Who reads the requests to start one transaction. */
export const readerOfStarts = (transaction: string): string => `starts.${transaction}`

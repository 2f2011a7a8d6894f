import type { Json } from "../engine/json.js"
import type { Excerpt } from "./types.js"

const MAX_VALUE = 20_000
const MAX_MESSAGE = 500

const inWords = (_key: string, value: Json): Json =>
  (value as { $redacted?: unknown } | null)?.$redacted === true ? "<redacted>" : value

/** As much of a value as a page can show without slowing down. */
export function excerptOf(json: Json | undefined): Excerpt | undefined {
  if (json === undefined) return undefined
  const text = JSON.stringify(json, inWords, 2)
  return { text: text.slice(0, MAX_VALUE), cut: Math.max(0, text.length - MAX_VALUE) }
}

export const shortened = (message: string): string =>
  message.length > MAX_MESSAGE ? `${message.slice(0, MAX_MESSAGE)}…` : message

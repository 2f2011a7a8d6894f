import { createRequire } from "node:module"
import { relative, sep } from "node:path"
import type { Location, Notice } from "../codegen/results.js"
import { withoutPasswords } from "../src/runtime/passwords.js"

const require = createRequire(import.meta.url)

export const FOUND_A_PROBLEM = 1
export const WRONG_USE = 2

/** The command was used rightly, and found that it cannot go on. */
export class Failed extends Error {}

/** Names come from source files, and must not be able to drive the terminal. */
const asText = (text: string): string =>
  text.replace(/[^\n\t -~\xa0-\uffff]/g, (control) =>
    JSON.stringify(control)
      .slice(1, -1)
      .replace(/[\x7f-\x9f]/, "?"),
  )

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`

/** For stored text, which must not start a line, reorder one or drive the terminal. JSON stays JSON. */
export const oneLine = (text: string): string => text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, escaped)

export const sayJson = (value: unknown): void =>
  console.log(JSON.stringify(value, undefined, 2).split("\n").map(oneLine).join("\n"))

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`

/** A path from the working folder, if it lies there. */
export const shortPath = (path: string): string => (path.startsWith(process.cwd() + sep) ? relative(".", path) : path)

export const where = ({ file, line, column }: Location): string => `${shortPath(file)}:${line}:${column}`

// `console.log` also ignores a closed pipe, as after `| head`.
export const say = (text: string): void => console.log(asText(text))

/** Says a short line ahead of any other output, without the stream that `console` would have to set up. */
export function sayFirst(text: string): void {
  // A Windows console needs the stream to show anything but ASCII.
  if (process.platform === "win32") return say(text)
  const { writeSync } = require("node:fs") as typeof import("node:fs")
  try {
    writeSync(1, `${asText(text)}\n`)
  } catch {
    // The stream waits for a full pipe, and ignores a closed one.
    say(text)
  }
}

export function complain(kind: "error" | "warning", message: string, location?: Location): void {
  const { styleText } = require("node:util") as typeof import("node:util")
  const label = styleText(kind === "error" ? "red" : "yellow", `${kind}:`, { stream: process.stderr })
  const text = asText(withoutPasswords(message).replaceAll(process.cwd() + sep, ""))
  console.error(location === undefined ? `${label} ${text}` : `${asText(where(location))}: ${label} ${text}`)
}

export function warn(warnings: readonly (Notice | string)[]): void {
  for (const warning of warnings) {
    if (typeof warning === "string") complain("warning", warning)
    else complain("warning", warning.message, warning)
  }
}

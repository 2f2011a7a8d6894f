import type { RunOptions } from "../types/events.js"
import { type InputIssue, InvalidInput } from "./errors.js"
import { isValues, kindOf } from "./model.js"

const CHECKS: Record<keyof RunOptions, readonly [expected: string, holds: (value: unknown) => boolean]> = {
  id: ["a string that is not empty", (value) => typeof value === "string" && value !== ""],
  signal: ["an AbortSignal", (value) => typeof (value as AbortSignal | null)?.addEventListener === "function"],
  onEvent: ["a function", (value) => typeof value === "function"],
}

function issuesOf(options: unknown): InputIssue[] {
  if (!isValues(options)) return [{ path: [], message: `expected an object, got ${kindOf(options)}` }]
  const issues: InputIssue[] = []
  for (const name of Object.keys(options)) {
    const value = options[name]
    const check = Object.hasOwn(CHECKS, name) ? CHECKS[name as keyof RunOptions] : undefined
    if (check === undefined)
      issues.push({ path: [name], message: `no such option; there are ${Object.keys(CHECKS).join(", ")}` })
    else if (value !== undefined && !check[1](value))
      issues.push({ path: [name], message: `expected ${check[0]}, got ${kindOf(value)}` })
  }
  return issues
}

export function refusalOf(flow: string, options: unknown): InvalidInput | undefined {
  const issues = issuesOf(options)
  return issues.length === 0 ? undefined : new InvalidInput(`Invalid options for a run of flow "${flow}"`, issues)
}

import { importLine } from "../write/imports.js"
import type { Runner } from "../write/runners.js"
import type { Style } from "../write/style.js"

/** How a test is written for one runner. */
export interface Dialect {
  readonly imports: readonly string[]
  readonly assertEqual: (actual: string, expected: string) => string
}

export function dialectOf(runner: Runner, style: Style): Dialect {
  const from = (module: string, ...names: string[]): string => importLine(names, "", module, style)
  if (runner === "vitest") {
    return {
      imports: [from("vitest", "expect", "test")],
      assertEqual: (actual, expected) => `expect(${actual}).toBe(${expected})`,
    }
  }
  return {
    imports: [from("node:assert/strict", "equal"), from("node:test", "test")],
    assertEqual: (actual, expected) => `equal(${actual}, ${expected})`,
  }
}

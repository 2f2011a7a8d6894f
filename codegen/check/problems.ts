import type { ts } from "ts-morph"

export interface Problem {
  readonly rule: string
  readonly message: string
  readonly fix: string
  /** Where it is reported, then the other places where a comment can silence it. */
  readonly sites: readonly [ts.Node, ...ts.Node[]]
}

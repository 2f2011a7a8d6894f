/** An option that `toMermaid` cannot follow. The message lists what would do. */
export class DiagramError extends Error {
  readonly _tag = "DiagramError"
  override readonly name = "DiagramError"
}

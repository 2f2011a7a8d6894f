/** What `toMermaid` throws for an argument that it cannot follow. The message says why, or what would do. */
export class DiagramError extends Error {
  readonly _tag = "DiagramError"
  override readonly name = "DiagramError"
}

/** A place in a source file. Lines and columns count from 1, and `file` is absolute. */
export interface Location {
  readonly file: string
  readonly line: number
  readonly column: number
}

/** Something to tell the user about a place in their code. */
export interface Notice extends Location {
  readonly message: string
}

/** A file's whole new content. `codegen` returns these and writes nothing. */
export interface FileChange {
  readonly path: string
  readonly content: string
  /** `create` must not replace a file unless the user forces it; `update` edits one that was read. */
  readonly kind: "create" | "update"
}

/** A request that cannot be met, for a reason that the user can fix. It is printed without a stack. */
export class Refusal extends Error {}

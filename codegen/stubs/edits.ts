import { ts } from "ts-morph"

/** Text to put in at an offset. Nothing is ever taken out of a sketch. */
export interface Insertion {
  readonly at: number
  readonly text: string
}

export function inserted(text: string, insertions: readonly Insertion[]): string {
  let [result, done] = ["", 0]
  for (const insertion of insertions.toSorted((a, b) => a.at - b.at)) {
    result += text.slice(done, insertion.at) + insertion.text
    done = insertion.at
  }
  return result + text.slice(done)
}

/** Where the character at `offset` stands after the insertions. */
export const moved = (offset: number, insertions: readonly Insertion[]): number =>
  insertions.reduce((total, { at, text }) => (at <= offset ? total + text.length : total), offset)

/** The same node in the edited file. */
export function counterpart<Node extends ts.Node>(
  node: Node,
  edited: ts.SourceFile,
  insertions: readonly Insertion[],
): Node {
  const start = moved(node.getStart(), insertions)
  const end = moved(node.end - 1, insertions) + 1
  const search = (candidate: ts.Node): ts.Node | undefined => {
    if (candidate.pos > start || candidate.end < end) return undefined
    const same = candidate.kind === node.kind && candidate.end === end && candidate.getStart() === start
    return same ? candidate : ts.forEachChild(candidate, search)
  }
  const found = search(edited)
  if (found === undefined) throw new Error(`An edit of ${edited.fileName} lost ${node.getText()}.`)
  return found as Node
}

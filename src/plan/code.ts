import type { CodeFacts, JumpFacts, NodeFacts } from "./nodes.js"

const CODE_KINDS = new Set<string>(["if", "switch", "iterate", "try", "helper", "labelled", "jump"])

export const isCode = (facts: NodeFacts): facts is CodeFacts => CODE_KINDS.has(facts.kind)

/** Where a jump leads, such as `return` or `break outer`. */
export const wayOf = ({ how, label }: JumpFacts): string => (label === undefined ? how : `${how} ${label}`)

export const isContinue = (way: string): boolean => way.startsWith("continue")

/** The jumps inside a node that go no further than that node. */
export function waysEndingAt(facts: NodeFacts): string[] {
  if (facts.kind === "gen" || facts.kind === "helper") return ["return"]
  if (facts.kind === "switch") return ["break"]
  if (facts.kind === "labelled") return [`break ${facts.label}`]
  if (facts.kind !== "iterate") return []
  return ["break", "continue"].flatMap((how) => [how, ...facts.labels.map((label) => `${how} ${label}`)])
}

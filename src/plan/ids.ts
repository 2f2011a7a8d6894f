import { isCode } from "./code.js"
import type { Branch, Draft, NodeFacts, PlanNode } from "./nodes.js"

/** Where a node stands in its flow (rule 4). */
export interface Place {
  /** The id in the plan, which has no loop turns. */
  readonly id: string
  /** The part of the id after the nearest loop turn. A run puts the turns in front of it. */
  readonly idInTurn: string
  readonly name: string
}

/** Hands out the ids of one block: the second use of a name gets `#2`. */
export class Names {
  readonly #uses = new Map<string, number>()

  next(segment: string): string {
    const use = (this.#uses.get(segment) ?? 0) + 1
    this.#uses.set(segment, use)
    return use === 1 ? segment : `${segment}#${use}`
  }
}

interface Block {
  readonly path: string
  readonly pathInTurn: string
  readonly names: Names
  readonly isGenerator?: boolean
}

/** Escapes the characters that ids are built with, so that no name can pose as another step's id, and lone surrogates. */
export const escapeName = (name: string): string =>
  name.replace(/[%/#[\]]|^\(|\p{Surrogate}/gu, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`)

/** The id that a step of a run has in the plan. */
export const planIdOf = (stepId: string): string => stepId.replace(/\[\d+\]/g, "")

function nameOf(facts: NodeFacts): string {
  if (facts.kind === "wait") return facts.event
  if (facts.kind === "jump") return facts.how
  if (facts.kind === "helper") return facts.kind
  return "name" in facts ? facts.name : facts.kind
}

/** Wrapping steps in such a block keeps their ids. Each call in a generator has a segment, even an unnamed flow. */
const isTransparent = (facts: NodeFacts, { isGenerator }: Block): boolean =>
  isCode(facts) ||
  facts.kind === "retry" ||
  facts.kind === "timeout" ||
  (facts.kind === "flow" && facts.name === undefined && !isGenerator)

/** Gives every node its place, and builds a tree of the same shape from the leaves up. */
export function layOut<From extends Draft, To>(
  drafts: readonly From[],
  make: (draft: From, place: Place, branches: Branch<To>[]) => To,
  block: Block = { path: "", pathInTurn: "", names: new Names() },
): To[] {
  return drafts.map((draft) => {
    const { facts } = draft
    const name = nameOf(facts)
    const transparent = isTransparent(facts, block)
    const segment = block.names.next(transparent ? `(${name})` : escapeName(name))
    const place = { id: block.path + segment, idInTurn: block.pathInTurn + segment, name }
    if (draft.branches.length === 0) return make(draft, place, [])

    const hasTurns = facts.kind === "loop" || facts.kind === "repeat"
    const inner = transparent
      ? block
      : {
          path: `${place.id}/`,
          pathInTurn: hasTurns ? "" : `${place.idInTurn}/`,
          names: new Names(),
          isGenerator: facts.kind === "gen",
        }
    const branches = draft.branches.map(({ label, steps }) => ({ label, steps: layOut(steps, make, inner) }))
    return make(draft, place, branches)
  })
}

export const planNodesOf = (drafts: readonly Draft[]): PlanNode[] =>
  layOut<Draft, PlanNode>(drafts, ({ facts }, { id }, branches) => ({ ...facts, id, branches }))

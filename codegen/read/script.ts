import type { ts } from "ts-morph"
import { wayOf, waysEndingAt } from "../../src/plan/code.js"
import type { CodeFacts } from "../../src/plan/nodes.js"
import { Arguments } from "./arguments.js"
import { append, branchOf, emptyBody, type LinkBranch, type Part, readStep } from "./chains.js"
import { excerpt } from "./syntax.js"
import { type Flow, type Link, type Machine, MAX_SIZE, Unknown, type Value } from "./values.js"

/** Whether there is more in them than jumps that end at one of `inner`. */
const matter = (links: readonly Link[], inner: readonly string[]): boolean =>
  links.some(({ facts, branches }) => {
    if (facts.kind === "jump") return !inner.includes(wayOf(facts))
    if (facts.kind === "flow" || branches.length === 0) return true
    return branches.some(({ steps }) => matter(steps, [...inner, ...waysEndingAt(facts)]))
  })

export const alwaysJumps = (links: readonly Link[]): boolean =>
  links.some(
    ({ facts, branches }) =>
      facts.kind === "jump" ||
      ((facts.kind === "if" || facts.kind === "try") &&
        branches.length > 1 &&
        branches.every(({ label, steps }) => label === "finally" || alwaysJumps(steps))),
  )

const continues = (links: readonly Link[], labels: readonly string[], isInner = false): boolean =>
  links.some(({ facts, branches }) => {
    if (facts.kind === "jump")
      return facts.how === "continue" && (facts.label ? labels.includes(facts.label) : !isInner)
    return branches.some(({ steps }) => continues(steps, labels, isInner || facts.kind === "iterate"))
  })

/** Collects what a generator does, as links. */
export class Script {
  nesting = 0
  #flow: Flow
  #expansions = 0

  constructor(
    readonly machine: Machine,
    /** The call of `.gen()`, which keeps the remarks that have no link of their own. */
    private readonly gen: Arguments,
  ) {
    this.#flow = emptyBody(gen.site)
  }

  get links(): Link[] {
    return this.#flow.links
  }

  /** Counts a stretch of code that may be read more than once, and tells when there have been too many. */
  isSpent(): boolean {
    return ++this.#expansions > MAX_SIZE
  }

  add(args: Arguments, part: Part | Unknown): void {
    this.#flow = append(this.machine, this.#flow, args, part)
  }

  box(node: ts.Node, reason?: string): void {
    const args = new Arguments(node)
    this.add(args, args.miss(new Unknown(node, reason), "a step"))
  }

  refuse(node: ts.Node, problem: string): void {
    const args = new Arguments(node)
    args.refuse(problem, "A run")
    this.gen.remarks.push(...args.remarks)
  }

  neverYielded(call: ts.CallExpression): void {
    this.refuse(call, `\`${excerpt(call)}\` is never yielded, so it does not run. Put \`yield*\` before it`)
  }

  step(call: ts.CallExpression, what: Value): void {
    const args = new Arguments(call)
    const part = readStep(args, what, undefined, false)
    if (part instanceof Unknown || part.branches === undefined) return this.add(args, part)
    const [body] = part.branches as [LinkBranch]
    const { pivot } = body.traits
    if (pivot !== undefined)
      this.refuse(call, `the pivot "${pivot}" is inside a generator. Move it to the top level of the flow`)
    // The builder does not see into a generator, so its rules about the chain do not either.
    this.add(args, { ...part, branches: [{ ...body, traits: { ...body.traits, pivot: undefined, hasFail: false } }] })
  }

  /** What `read` adds, less a last jump that only leads to where the branch ends anyway. */
  branch(label: string, read: () => void, needless?: string): LinkBranch {
    const outer = this.#flow
    this.#flow = emptyBody(this.gen.site)
    read()
    const [inner, facts] = [this.#flow, this.#flow.last?.facts]
    this.#flow = outer
    return branchOf(label, facts?.kind === "jump" && wayOf(facts) === needless ? inner.before! : inner)
  }

  /** Adds control flow, unless it has no bearing on which steps run. */
  block(node: ts.Node, facts: CodeFacts, branches: readonly LinkBranch[]): void {
    if (branches.some(({ steps }) => matter(steps, waysEndingAt(facts))))
      this.add(new Arguments(node), { facts, branches })
  }

  /** Adds the body of a loop whose head runs steps after each turn, which a `continue` would seem to skip. */
  turn(loop: ts.Node, { steps }: LinkBranch, labels: readonly string[]): void {
    if (continues(steps, labels)) this.box(loop, "has `continue`, and steps in its head that cannot be placed after it")
    for (const link of steps) {
      const args = new Arguments(link.site)
      args.remarks.push(...link.remarks)
      this.add(args, link)
    }
  }
}

import { createHash } from "node:crypto"
import type { Link } from "../builder/chain.js"
import { FlowValue } from "../builder/flow.js"
import type { PlanNode } from "../plan/nodes.js"
import { InvalidFlow } from "../runtime/errors.js"
import { type ActionCode, type CommandRef, type ErrorClass, kindOf } from "../runtime/model.js"
import type { Program } from "../runtime/run.js"
import { problemWithId } from "./ids.js"
import type { FlowRef } from "./store.js"

/** A flow that an engine runs. */
export interface Registered extends FlowRef {
  readonly program: Program
  readonly classes: readonly ErrorClass[]
  /** Those of its remote steps that are not in a generator. */
  readonly commands: readonly CommandRef[]
  /** The id of its pivot. */
  readonly pivot: string | undefined
  readonly steps: readonly PlanNode[]
  readonly planText: string
  /** The hash of `planText`. */
  readonly plan: string
}

const keyOf = ({ flow, version }: FlowRef): string => `${flow}\n${version}`

const titleOf = ({ flow, version }: FlowRef): string => `"${flow}"${version === "" ? "" : ` (version ${version})`}`

const actionsOf = (links: readonly Link[]): ActionCode[] =>
  links.flatMap(({ action, branches }) => [action ?? [], ...branches.map(({ steps }) => actionsOf(steps))].flat())

const pivotOf = (nodes: readonly PlanNode[]): string | undefined =>
  nodes
    .map((node) => (node.kind === "step" && node.pivot ? node.id : pivotOf(node.branches[0]?.steps ?? [])))
    .find(Boolean)

function read(value: unknown): Registered {
  if (!(value instanceof FlowValue))
    throw new InvalidFlow(`A durable run needs a flow made by tx(), not ${kindOf(value)}.`)
  const { name, version = "", chain } = FlowValue.definitionOf(value)
  if (name === undefined) throw new InvalidFlow('A flow needs a name to run durably, as in tx("placeOrder").')
  const problem = problemWithId(name) ?? (version === "" ? undefined : problemWithId(String(version)))
  if (problem !== undefined) throw new InvalidFlow(`The name and version of a durable flow ${problem}.`)
  const actions = actionsOf(chain.links)
  const planText = JSON.stringify(value.plan)
  return {
    flow: name,
    version: String(version),
    program: FlowValue.programOf(value),
    classes: [...new Set(actions.flatMap(({ errors }) => errors))],
    commands: [...new Set(actions.flatMap(({ command }) => command ?? []))],
    pivot: pivotOf(value.plan.steps),
    steps: value.plan.steps,
    planText,
    plan: createHash("sha256").update(planText).digest("base64url").slice(0, 22),
  }
}

/** The flows of an engine, by name and version. */
export class Registry {
  readonly #byKey = new Map<string, Registered>()
  readonly #byValue = new WeakMap<object, Registered>()

  constructor(flows: readonly unknown[]) {
    for (const value of new Set(flows)) {
      const flow = read(value)
      if (this.find(flow) !== undefined) {
        throw new InvalidFlow(`Two flows are named ${titleOf(flow)}. Give one another name or \`version\`.`)
      }
      this.#byKey.set(keyOf(flow), flow)
    }
  }

  get all(): Registered[] {
    return [...this.#byKey.values()]
  }

  find(ref: FlowRef): Registered | undefined {
    return this.#byKey.get(keyOf(ref))
  }

  /** Of the flows with this name, the last in `flows`. */
  newest(name: string): Registered | undefined {
    return this.all.findLast(({ flow }) => flow === name)
  }

  /** The registered flow, with its services, that `value` stands for. Recovery could run no other. */
  of(value: unknown): Registered {
    let known = this.#byValue.get(value as object)
    if (known !== undefined) return known
    const given = read(value)
    known = this.find(given)
    if (known === undefined) throw new InvalidFlow(`The engine lacks the flow ${titleOf(given)}. Add it to \`flows\`.`)
    if (known.plan !== given.plan) throw new InvalidFlow(`The engine has another flow that is named ${titleOf(given)}.`)
    this.#byValue.set(value as object, known)
    return known
  }
}

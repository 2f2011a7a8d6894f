import { hasUnknown } from "../../src/diagram/words.js"
import { escapeName, layOut, type Place } from "../../src/plan/ids.js"
import type { Amount, Draft, PlanNode, SpecPlan, StepFacts } from "../../src/plan/nodes.js"
import { nameOfSpec } from "../../src/plan/specs.js"
import { optionalOp, type SpecCode } from "../../src/runtime/blocks/choice.js"
import { concurrentOp } from "../../src/runtime/blocks/concurrent.js"
import { generatorOp, type Target } from "../../src/runtime/blocks/generator.js"
import { loopOp, repeatOp } from "../../src/runtime/blocks/loops.js"
import { sleepOp, timeoutOp, waitOp } from "../../src/runtime/blocks/pauses.js"
import { recoverOp, retryOp } from "../../src/runtime/blocks/recovery.js"
import { failOp, flowOp, procedureOp, succOp } from "../../src/runtime/blocks/scopes.js"
import { Entry, type FlowSettings } from "../../src/runtime/entry.js"
import type { Body, Callable, Op, Wiring } from "../../src/runtime/model.js"
import { type Policy, RUN_DEFAULTS, UNDO_TIMEOUT } from "../../src/runtime/policy.js"
import type { Program } from "../../src/runtime/run.js"
import { StepOp } from "../../src/runtime/step.js"
import { ignore } from "../../src/runtime/values.js"
import { walk } from "../../src/runtime/walk.js"

/** Answers in place of the user's code, where the log has no answer. `what` names that code. */
export interface Oracle {
  /** A number from 0 to below `count`. */
  choose(count: number, what: string): number
  /** The run has reached code that may do anything. */
  hide(what: string): void
  /** The labels that the key of this `match` may have had. */
  casesOf(id: string, key: string, labels: readonly string[]): readonly string[]
}

export type Settings = Pick<FlowSettings, "grace" | "onUndoFailure">

/** A plan says nothing of `with` and `into`. These take any stored result, and a stored failure of a `with`. */
const WIRING = { with: () => ({}), into: "result" } satisfies Wiring

const NO_EVENTS: Program["events"] = new Map()

const entryWith = (settings: Settings): Entry =>
  new Entry("", { input: undefined, exclusive: undefined, ...settings }, [], new Map())

const INHERITING = entryWith({ grace: undefined, onUndoFailure: undefined })

const countOf = (amount: Amount): number => (typeof amount === "number" ? amount : Infinity)

/** No timer runs in a replay, so one length that ends is as good as another. */
const lengthOf = (amount: Amount): number =>
  amount === "unlimited" || typeof amount === "number" ? countOf(amount) : 1

const draftOf = (facts: PlanNode): Draft => ({
  facts,
  branches: facts.branches.map(({ label, steps }) => ({ label, steps: steps.map(draftOf) })),
})

type Step = (what: unknown) => Iterable<unknown>

/** Compiles a plan to the interpreter's own nodes, with an oracle wherever the user's code would be. */
export class StandIn {
  readonly #body: Body

  constructor(
    steps: readonly PlanNode[],
    private readonly oracle: Oracle,
  ) {
    this.#body = this.#compile(steps)
  }

  program(settings: Settings): Program {
    return { entry: entryWith(settings), body: this.#body, events: NO_EVENTS }
  }

  #compile(steps: readonly PlanNode[]): Body {
    return layOut<Draft, Op>(steps.map(draftOf), ({ facts }, place, branches) =>
      this.#op(
        facts as PlanNode,
        place,
        branches.map((branch) => branch.steps),
      ),
    )
  }

  #asking(what: string): () => boolean {
    return () => this.oracle.choose(2, what) === 1
  }

  /** It never ends, so any later entry of the log is left unexplained. */
  #hidden(place: Place, what = `the code at "${place.id}", which could not be read`): Op {
    return { place, start: () => this.oracle.hide(what) }
  }

  #spec(spec: SpecPlan, id: string): SpecCode {
    if (spec.kind === "not") return { kind: "not", spec: this.#spec(spec.spec, id) }
    if ("specs" in spec) return { kind: spec.kind, specs: spec.specs.map((part) => this.#spec(part, id)) }
    const topic = spec.kind === "inline" ? "spec" : (`spec ${nameOfSpec(spec)}` as const)
    return { kind: "test", topic, test: this.#asking(`the condition of "${id}"`) }
  }

  #policy(attempts: Amount, isFiltered: boolean, id: string): Policy {
    const on = isFiltered || attempts === "unknown" ? this.#asking(`the retry policy of "${id}"`) : undefined
    return { ...RUN_DEFAULTS, attempts: countOf(attempts), on }
  }

  #step({ name, pivot, attempts, timeout, undo, cleanup }: StepFacts, place: Place): Op {
    const run: Callable = {
      name,
      fn: ignore,
      uses: [],
      retry: attempts === undefined ? undefined : this.#policy(attempts, true, place.id),
      timeout: timeout === undefined ? undefined : lengthOf(timeout),
    }
    const reversal = { ...run, retry: this.#policy("unknown", true, place.id), timeout: UNDO_TIMEOUT }
    const ifHas = (label: string | undefined): Callable | undefined => (label === undefined ? undefined : reversal)
    return new StepOp(
      place,
      { command: undefined, run, undo: ifHas(undo), cleanup: ifHas(cleanup), errors: [] },
      WIRING,
      pivot,
    )
  }

  #match(key: string, labels: readonly string[], place: Place, bodies: readonly Body[]): Op {
    const noCase = failOp(place, () => new TypeError(`match("${key}") has no case for this run`))
    return {
      place,
      start: (frame, next) => {
        const cases = this.oracle.casesOf(frame.idOf(place), key, labels)
        const label = cases[this.oracle.choose(cases.length, `the value of "${key}" at "${place.id}"`)]!
        walk(bodies[labels.indexOf(label)] ?? [noCase], frame, next)
      },
    }
  }

  #op(node: PlanNode, place: Place, bodies: readonly Body[]): Op {
    const [body = [], other = []] = bodies
    const { id } = place
    const matcher = this.#asking(`which errors "${id}" takes`)
    switch (node.kind) {
      case "step":
        return this.#step(node, place)
      case "flow":
        return flowOp(place, INHERITING, body, WIRING)
      case "optional":
        return hasUnknown(node.spec) ? this.#hidden(place) : optionalOp(place, this.#spec(node.spec, id), body, other)
      case "match":
        return this.#match(
          node.key,
          node.branches.map(({ label }) => label),
          place,
          bodies,
        )
      case "loop": {
        if (node.concurrency === "unknown") return this.#hidden(place)
        const turns = `the number of turns of "${id}"`
        const someTurns = (): number => (this.oracle.hide(turns), this.oracle.choose(2, turns))
        return loopOp(place, body, {
          over: () => (typeof node.over === "number" ? node.over : someTurns()),
          as: "item",
          indexAs: "index",
          into: undefined,
          carry: [],
          concurrency: countOf(node.concurrency ?? 1),
          breakOn: node.breakOn && matcher,
          continueOn: node.continueOn && matcher,
        })
      }
      case "repeat":
        if (node.times === "unknown" || (node.until && hasUnknown(node.until))) return this.#hidden(place)
        return repeatOp(place, body, {
          times: countOf(node.times),
          every: lengthOf(node.every ?? 0),
          until: node.until && this.#spec(node.until, id),
        })
      case "retry":
        return retryOp(place, body, this.#policy(node.attempts, (node.on ?? node.except) !== undefined, id))
      case "timeout":
        return timeoutOp(place, body, lengthOf(node.duration))
      case "wait":
        return waitOp(place, node.event, node.timeout === undefined ? undefined : lengthOf(node.timeout), WIRING.into)
      case "sleep":
        return sleepOp(place, () => lengthOf(node.duration))
      case "recover":
        return recoverOp(place, body, matcher, other)
      case "concurrent":
        return concurrentOp(place, bodies)
      case "procedure":
        return procedureOp(place, body)
      case "succ":
        return succOp(place)
      case "fail":
        return failOp(place, () => new Error("its `fail`"))
      case "gen":
        return this.#generator(node, place)
      default:
        return this.#hidden(place)
    }
  }

  #generator({ branches: [body] }: PlanNode, place: Place): Op {
    const what = `the generator "${place.id}"`
    if (body === undefined) return this.#hidden(place, what)
    const targets = new Map<unknown, Target>()
    const targetOf = (node: PlanNode): Target => {
      const inner = node.kind === "flow" ? this.#compile(node.branches[0]!.steps) : undefined
      const name = ("name" in node ? node.name : undefined) ?? "flow"
      return {
        name,
        segment: escapeName(name),
        entry: INHERITING,
        nests: inner !== undefined,
        events: NO_EVENTS,
        bodyAt: (at) => inner ?? [node.kind === "step" ? this.#step(node, at) : this.#hidden(at, what)],
      }
    }
    const script = (step: Step): Generator => this.#script(body.steps, step, what)
    return generatorOp(place, {
      *start(_context, { step }) {
        yield* script(step as Step)
      },
      targetOf: (node) => targets.get(node) ?? targets.set(node, targetOf(node as PlanNode)).get(node)!,
    })
  }

  /** Gives whether it met a `return`. Loops, `switch` and `try` are not followed. */
  *#script(nodes: readonly PlanNode[], step: Step, what: string): Generator<unknown, boolean> {
    for (const node of nodes) {
      if (node.kind === "if") {
        const label = this.#asking(what)() ? "then" : "else"
        const taken = node.branches.find((branch) => branch.label === label)
        if (yield* this.#script(taken?.steps ?? [], step, what)) return true
      } else if (node.kind === "helper") yield* this.#script(node.branches[0]?.steps ?? [], step, what)
      else if (node.kind === "jump" && node.how === "return") return true
      else if (node.kind === "jump" && node.how === "throw") throw new Error(node.source)
      else yield* step(node)
    }
    return false
  }
}

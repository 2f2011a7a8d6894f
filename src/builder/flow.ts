import type * as Effect from "effect/Effect"
import type { Plan } from "../plan/nodes.js"
import type { RolledBack, Stuck } from "../runtime/errors.js"
import { type Handle, startWithHandle } from "../runtime/handle.js"
import { runAsEffect, runToContext, runToOutcome } from "../runtime/launch.js"
import { isValues, type Values } from "../runtime/model.js"
import type { Program } from "../runtime/run.js"
import type { RunOptions } from "../types/events.js"
import type { Outcome } from "../types/outcome.js"
import { ActionValue } from "./action.js"
import { Arguments, ifSet } from "./arguments.js"
import { Chain, type Link } from "./chain.js"
import { compile, type Definition, planOf, titleOf } from "./definition.js"
import { generatorLink } from "./generator.js"
import * as keywords from "./keywords.js"
import { readProvider } from "./services.js"
import { actionLink, flowLink, inlineLink, PLAIN, readStepOptions } from "./steps.js"

/** A flow as JavaScript sees it. Its compile-time model is in `src/types`. */
export class FlowValue {
  readonly #definition: Definition
  #program: Program | undefined = undefined
  #plan: Plan | undefined = undefined

  constructor(definition: Definition) {
    this.#definition = definition
  }

  /** The compiled flow, for the hosts that run it. */
  static programOf(flow: FlowValue): Program {
    return (flow.#program ??= compile(flow.#definition))
  }

  static definitionOf(flow: FlowValue): Definition {
    return flow.#definition
  }

  get plan(): Plan {
    return (this.#plan ??= planOf(this.#definition))
  }

  step(what: unknown, second?: unknown, third?: unknown): FlowValue {
    return this.#add("step", (args) =>
      what instanceof FlowValue ? what.#asLink(args, second) : this.#stepLink(args, what, second, third, false),
    )
  }

  pivot(what: unknown, second?: unknown, third?: unknown): FlowValue {
    return this.#add("pivot", (args) => this.#stepLink(args, what, second, third, true))
  }

  optional(condition: unknown, body: unknown, otherwise?: unknown): FlowValue {
    return this.#add("optional", (args) => {
      const chain = this.#body(args, "body", body)
      const elseChain = ifSet(otherwise, (given) => this.#body(args, "elseBody", given))
      return keywords.optional(args, condition, chain, elseChain)
    })
  }

  match(key: unknown, cases: unknown): FlowValue {
    return this.#add("match", (args) => {
      if (!isValues(cases)) return args.expected("cases", "an object", cases)
      const chains = Object.entries(cases).map(([label, body]) => [label, this.#body(args, label, body)] as const)
      return keywords.match(args, key, chains)
    })
  }

  loop(over: unknown, body: unknown, options?: unknown): FlowValue {
    return this.#add("loop", (args) => keywords.loop(args, over, this.#body(args, "body", body), options))
  }

  repeat(body: unknown, options: unknown): FlowValue {
    return this.#add("repeat", (args) => keywords.repeat(args, this.#body(args, "body", body), options))
  }

  retry(body: unknown, policy: unknown): FlowValue {
    return this.#add("retry", (args) => keywords.retry(args, this.#body(args, "body", body), policy))
  }

  timeout(body: unknown, duration: unknown): FlowValue {
    return this.#add("timeout", (args) => keywords.timeout(args, this.#body(args, "body", body), duration))
  }

  wait(event: unknown, options?: unknown): FlowValue {
    return this.#add("wait", (args) => keywords.wait(args, event, options))
  }

  sleep(length: unknown): FlowValue {
    return this.#add("sleep", (args) => keywords.sleep(args, length))
  }

  concurrent(...bodies: unknown[]): FlowValue {
    return this.#add("concurrent", (args) =>
      keywords.concurrent(bodies.map((body, index) => this.#body(args, `bodies[${index}]`, body))),
    )
  }

  recover(body: unknown, matcher: unknown, handler: unknown): FlowValue {
    return this.#add("recover", (args) =>
      keywords.recover(args, this.#body(args, "body", body), matcher, this.#body(args, "handler", handler)),
    )
  }

  gen(code: unknown): FlowValue {
    return this.#add("gen", (args) =>
      generatorLink(args, this.#definition, code, (value) =>
        value instanceof FlowValue
          ? { definition: value.#asStep(args), program: FlowValue.programOf(value) }
          : undefined,
      ),
    )
  }

  procedure(body: unknown): FlowValue {
    return this.#add("procedure", (args) => keywords.procedure(this.#body(args, "body", body)))
  }

  succ(): FlowValue {
    const { chain, isBody } = this.#definition
    return this.#add("succ", (args) =>
      chain === Chain.EMPTY && !isBody
        ? args.refuse("this flow would only end itself. Write an early exit as (t) => t.succ()")
        : keywords.succ(),
    )
  }

  fail(error: unknown): FlowValue {
    return this.#add("fail", (args) => keywords.fail(args, error))
  }

  provide(keyOrLayer: unknown, value?: unknown): FlowValue {
    const args = this.#arguments("provide")
    const definition = this.#definition
    if (definition.isBody) args.refuse("a callback's `t` has no services of its own. Provide them to the flow")
    return new FlowValue({ ...definition, providers: [...definition.providers, readProvider(args, keyOrLayer, value)] })
  }

  run(input?: unknown, options?: RunOptions): Promise<Values> {
    return runToContext(FlowValue.programOf(this), input, options)
  }

  safeRun(input?: unknown, options?: RunOptions): Promise<Outcome<Values>> {
    return runToOutcome(FlowValue.programOf(this), input, options)
  }

  start(input?: unknown, options?: RunOptions): Handle {
    return startWithHandle(FlowValue.programOf(this), input, options)
  }

  effect(input?: unknown, options?: RunOptions): Effect.Effect<Values, RolledBack | Stuck> {
    return runAsEffect(FlowValue.programOf(this), input, options)
  }

  #arguments(keyword: string): Arguments {
    return new Arguments(`Flow "${titleOf(this.#definition)}", .${keyword}()`)
  }

  #add(keyword: string, make: (args: Arguments) => Link): FlowValue {
    const args = this.#arguments(keyword)
    return new FlowValue({ ...this.#definition, chain: this.#definition.chain.add(args, make(args)) })
  }

  #stepLink(args: Arguments, what: unknown, second: unknown, third: unknown, pivot: boolean): Link {
    if (what instanceof ActionValue)
      return actionLink(pivot ? what.asPivot : what, readStepOptions(args, second), pivot)
    if (typeof what === "string") return inlineLink(args, what, second, third, pivot)
    return args.expected("the step", pivot ? "an action" : "an action, a flow, or a name and a function", what)
  }

  #asStep(args: Arguments): Definition {
    const definition = this.#definition
    if (definition.isBody) args.refuse("a callback's `t` is no flow. Return it from its own callback")
    if (definition.settings.exclusive !== undefined) {
      args.refuse(
        `the flow "${titleOf(definition)}" has \`exclusive\`, so it cannot be a step. Move \`exclusive\` to the outer flow`,
      )
    }
    return definition
  }

  #asLink(args: Arguments, options: unknown): Link {
    return flowLink(this.#asStep(args), readStepOptions(args, options))
  }

  #body(args: Arguments, option: string, body: unknown): Chain {
    if (body instanceof ActionValue) return Chain.EMPTY.add(args, actionLink(body, PLAIN, false))
    if (body instanceof FlowValue) return Chain.EMPTY.add(args, body.#asLink(args, undefined))
    if (typeof body !== "function") return args.expected(option, "an action, a flow or (t) => t.step(...)", body)
    const built: unknown = body(new FlowValue({ ...this.#definition, chain: Chain.EMPTY, isBody: true }))
    if (!(built instanceof FlowValue))
      return args.refuse(`the callback \`${option}\` must return its chain, as in (t) => t.step(...)`)
    return built.#definition.isBody ? built.#definition.chain : this.#body(args, option, built)
  }
}

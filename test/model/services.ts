import * as Effect from "effect/Effect"
import { action, spec } from "txgen"
import { Declined, declared, Skip, Stop } from "../support/errors.js"
import { asEffect } from "../support/fakes.js"
import { buildFlow, defined, errorOf, policyOf } from "./build.js"
import { answerOf, durationOf, outputOf } from "./scenarios.js"

/** An error that was stored keeps its tag, if not its class. */
export const comparable = (value) =>
  JSON.parse(JSON.stringify(value ?? null, (_, part) => (part instanceof Error ? tagOf(part) : part)))

const tagOf = (error) => (error._tag === "Unexpected" ? `Unexpected ${tagOf(error.cause)}` : (error._tag ?? error.name))

const sumOf = (text) => (text.match(/\d+/g) ?? []).reduce((sum, digits) => sum + Number(digits), 0)

function after(ms, signal) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, ms)
    const abort = () => {
      clearTimeout(timer)
      reject(new DOMException("aborted", "AbortError"))
    }
    if (signal?.aborted) abort()
    else signal?.addEventListener("abort", abort)
  })
}

const styles = {
  plain: (finish) => finish(),
  async: async (finish, ms, signal) => {
    if (ms > 0) await after(ms, signal)
    return finish()
  },
  effect: (finish, ms) => Effect.andThen(ms > 0 ? Effect.sleep(ms) : Effect.void, asEffect(finish)),
}

/** Services that deduplicate by key. What a call does depends on its step, key and attempt, and on no count of calls. */
export class Services {
  calls = []
  /** The names of the specs that were asked. */
  asked = []
  /** By phase and key. */
  effects = new Map()
  /** When the calls that began before a crash will answer. */
  dues = new Map()

  /** `stored` gives how many entries of the log are in the store. */
  constructor(readonly stored: () => number) {}

  /** The calls whose effect is there, and was not taken back. */
  get held() {
    const isTakenBack = (key) => this.effects.has(`undo ${key}`) || this.effects.has(`cleanup ${key}`)
    return [...this.effects.values()].filter(({ phase, key }) => phase === "run" && !isTakenBack(key))
  }

  flowOf(scenario) {
    return buildFlow(scenario, {
      actionOf: (node) => this.#actionOf(node),
      askedOf: (node) => this.#specOf(node),
      // Rule 27: an error that is not declared loses its class in the log, so it is matched by its tag.
      byClass: { Declined, Skip, Stop },
    })
  }

  #actionOf(node) {
    const compensation = (phase) =>
      node[phase] &&
      this.#endpoint(node, phase, (_index, attempt) => ({
        takes: node[phase].takes,
        fails: attempt <= node[phase].failures && "Bug",
      }))
    const run = this.#endpoint(node, "run", (index) => ({ takes: durationOf(node, index), fails: node.fails[index] }))
    const parts = { run, undo: compensation("undo"), cleanup: compensation("cleanup") }
    return action(
      node.name,
      defined({ ...parts, errors: declared, retry: policyOf(node.retry), timeout: node.timeout }),
    )
  }

  #endpoint(node, phase, script) {
    return (ctx, { key, attempt, signal }) => {
      const [, path, generation] = key.split(".")
      const step = decodeURIComponent(path)
      const index = attempt - 1 + Number(generation) + sumOf(step.match(/\[\d+\]/g)?.join() ?? "")
      const { takes, fails } = script(index, attempt)
      const id = `${phase} ${key} ${attempt}`
      const due = this.dues.get(id) ?? Date.now() + takes
      const call = {
        id,
        phase,
        step,
        key,
        attempt,
        node,
        due,
        at: Date.now(),
        stored: this.stored(),
        effect: undefined,
      }
      this.calls.push(call)
      const finish = () => {
        const earlier = this.effects.get(`${phase} ${key}`)
        if (fails && fails !== "Reset" && !earlier) throw errorOf(fails)
        const output = phase === "run" ? outputOf(node, index, ctx) : undefined
        call.effect = earlier ?? { phase, step, key, name: node.name, ctx: comparable(ctx), output }
        this.effects.set(`${phase} ${key}`, call.effect)
        // A reset loses the reply, and not the effect.
        if (fails === "Reset") throw errorOf(fails)
        return call.effect.output
      }
      return styles[node.style](finish, due - Date.now(), phase === "run" && node.obeys ? signal : undefined)
    }
  }

  #specOf(node) {
    return spec(node.name, (ctx) =>
      styles[node.style](() => {
        this.asked.push(node.name)
        const answer = answerOf(node, sumOf(JSON.stringify(Object.values(comparable(ctx)))))
        if (answer === "Bug") throw errorOf("Bug")
        return answer
      }, 0),
    )
  }
}

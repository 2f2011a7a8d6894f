import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import type { Environment } from "./environment.js"
import type { ServiceKey } from "./model.js"

type Services = Context.Context<never>

/** What one call of `provide` gave. */
export type Provider = Services | Layer.Layer<never, unknown>

const classKeys = new WeakMap<object, ServiceKey>()
let classCount = 0

/** The Effect key for a class, which has no name that is sure to be unique. */
export function keyOfClass(serviceClass: { readonly name: string }): ServiceKey {
  let key = classKeys.get(serviceClass)
  if (key === undefined) {
    key = Context.Service<unknown>(`txgen/class/${++classCount}/${serviceClass.name}`)
    classKeys.set(serviceClass, key)
  }
  return key
}

export const nameOfService = (key: ServiceKey): string => key.key.replace(/^txgen\/class\/\d+\//, "")

/** The layers of one flow, as built from one environment. */
class FlowLayers {
  /** What came of them, once they are built. */
  environment: Environment | undefined = undefined
  readonly #built = Layer.makeMemoMapUnsafe()

  constructor(private readonly scope: Scope.Scope) {}

  /** A later provider feeds the layers before it, and wins where two give the same service. */
  build(providers: readonly Provider[], outer: Services): Effect.Effect<Services, unknown> {
    const [built, scope] = [this.#built, this.scope]
    return Effect.gen(function* () {
      let own: Services = Context.empty()
      for (const provider of providers.toReversed()) {
        const given = Context.isContext(provider)
          ? provider
          : yield* Effect.provideContext(Layer.buildWithMemoMap(provider, built, scope), Context.merge(outer, own))
        own = Context.merge(given, own)
      }
      return Context.merge(outer, own)
    })
  }
}

/** The layers of one run. They last until it has ended, so a flow that is entered again must find its own. */
export class Layers {
  readonly #scope = Scope.makeUnsafe()
  // By environment too, because one layer can be given different services at two places.
  readonly #flows = new Map<Environment, Map<object, FlowLayers>>()

  of(flow: object, outer: Environment): FlowLayers {
    const flows = this.#flows.get(outer) ?? new Map<object, FlowLayers>()
    const layers = flows.get(flow) ?? new FlowLayers(this.#scope)
    this.#flows.set(outer, flows.set(flow, layers))
    return layers
  }

  /** A finalizer that dies cannot change what the steps did, so it is logged and the outcome stands. */
  release(context: Services, exit: Exit.Exit<unknown, unknown>, done: () => void): void {
    const close = Effect.catchCause(Scope.close(this.#scope, exit), (cause) =>
      Effect.logError("txgen could not release a layer", cause),
    )
    Effect.runForkWith(context)(close).addObserver(done)
  }
}

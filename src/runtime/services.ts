import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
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

/** The layers of one run. Each is built once for its place in the flow, and lasts until the run has ended. */
export class Layers {
  readonly #scope = Scope.makeUnsafe()
  // By place, because one layer can be given different services at two places.
  readonly #built = new Map<string, Layer.MemoMap>()

  /** A later provider feeds the layers before it, and wins where two give the same service. */
  build(place: string, providers: readonly Provider[], outer: Services): Effect.Effect<Services, unknown> {
    const built = this.#built.get(place) ?? Layer.makeMemoMapUnsafe()
    this.#built.set(place, built)
    return Effect.gen({ self: this }, function* () {
      let own: Services = Context.empty()
      for (const provider of providers.toReversed()) {
        const given = Context.isContext(provider)
          ? provider
          : yield* Effect.provideContext(
              Layer.buildWithMemoMap(provider, built, this.#scope),
              Context.merge(outer, own),
            )
        own = Context.merge(given, own)
      }
      return Context.merge(outer, own)
    })
  }

  /** A finalizer that dies cannot change what the steps did, so it is logged and the outcome stands. */
  release(context: Services, exit: Exit.Exit<unknown, unknown>, done: () => void): void {
    const close = Effect.catchCause(Scope.close(this.#scope, exit), (cause) =>
      Effect.logError("txgen could not release a layer", cause),
    )
    Effect.runForkWith(context)(close).addObserver(done)
  }
}

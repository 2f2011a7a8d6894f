import type { Key } from "effect/Context"
import type { Get, Or, SameDeclaration } from "./helpers.js"
import type { Quoted, Text } from "./problems.js"

/** What stands for a service in `uses` and `provide`: a class, whose instance is the service, or an Effect key. */
export type ServiceKey = Key<unknown, unknown> | (Function & { readonly prototype: unknown })

/** The `uses` of an action. */
export type ServiceKeys = { readonly [name: string]: ServiceKey }

/** The service that a class or an Effect key stands for. */
export type ServiceOf<K> = K extends Key<unknown, infer Shape> ? Shape : InstanceOf<K>

/** What a class or an Effect key adds to a flow's requirements. */
export type IdentifierOf<K> = K extends Key<infer Identifier, unknown> ? Identifier : InstanceOf<K>

// A private constructor fits no construct signature, but its class has a prototype.
type InstanceOf<K> = K extends abstract new (...args: never) => infer Instance ? Instance : Get<K, "prototype">
type KindOf<K> = K extends Key<unknown, unknown> ? "key" : "class"

/** Who has a requirement, and by which name. Exported so that declarations can name it; not for use. */
export interface Requirement<Who = unknown, Name = unknown, Identifier = unknown, Kind = unknown> {
  readonly who: Who
  readonly name: Name
  readonly identifier: Identifier
  readonly kind: Kind
}

type NewRequirement<Who, Name, Identifier, Kind> = [Identifier] extends [never]
  ? never
  : Requirement<Who, Name, Identifier, Kind>

export type DeclaredUses<Who, Uses, Name extends keyof Uses = keyof Uses> = Name extends unknown
  ? NewRequirement<Who, Name, IdentifierOf<Uses[Name]>, KindOf<Uses[Name]>>
  : never

/** The requirements `R` of an Effect or a layer. Those of an annotated type may be of `"either"` kind. */
export type EffectUses<Who, R, Kind = "key"> = R extends unknown
  ? NewRequirement<Who, R extends { readonly key: infer Name } ? Name : string, R, Kind>
  : never

type IsAlike<A, B> = [A, B] extends [B, A] ? true : false

/** The entries of `Uses` that providing `K` leaves. A class meets only itself: no subclass, no look-alike. */
export type UsesAfterKey<Uses, K> =
  Uses extends Requirement<unknown, unknown, infer Identifier, infer Kind extends KindOf<K> | "either">
    ? (
        Kind extends "class" ? SameDeclaration<Identifier, IdentifierOf<K>> : IsAlike<Identifier, IdentifierOf<K>>
      ) extends true
      ? never
      : Uses
    : Uses

export type UsesAfterLayer<Uses, Provided> =
  Uses extends Requirement<unknown, unknown, Provided, "key" | "either"> ? never : Uses

type UsesOf<Uses, R> =
  Uses extends Requirement<unknown, unknown, infer Identifier>
    ? SameDeclaration<Identifier, R> extends true
      ? Uses
      : never
    : never

/** `R` less what `Before` has and `After` has not. What no step is known to need is met by its type alone. */
export type Remaining<R, Before, After, Provided> = R extends unknown
  ? [UsesOf<Before, R>] extends [never]
    ? true extends (Provided extends unknown ? IsAlike<R, Provided> : never)
      ? never
      : R
    : [UsesOf<After, R>] extends [never]
      ? never
      : R
  : never

type Unprovided<Uses> =
  Uses extends Requirement<infer Who, infer Name>
    ? `${Text<Who>} needs ${string extends Name ? "a service" : `the service ${Quoted<Name>}`}, which is not provided. Call provide at the end of the chain.`
    : never

/** What keeps a flow from running, if anything. */
export type RequirementsProblem<R, Uses> = R extends unknown
  ? Unprovided<Or<UsesOf<Uses, R>, EffectUses<"This flow", R>>>
  : never

/** What keeps a flow from being an Effect, if anything: its environment cannot hold a plain class. */
export type ClassesProblem<Uses> = Unprovided<Extract<Uses, { readonly kind: "class" }>>

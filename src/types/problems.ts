import type { IsMarked } from "./state.js"

/**
 * The type of an argument: what was given, or else a sentence that says what is wrong with it, which the compiler
 * then prints at that argument.
 *
 * `Given` must default to `never`. A call is checked once before its callbacks have types, and has to pass then.
 * `Shape` gives those callbacks their types.
 */
export type Checked<Given, Shape, Problem, Proof = Shape> = [Given] extends [never]
  ? Given | NoInfer<Shape>
  : [Problem] extends [never]
    ? Given | NoInfer<Shape>
    : NoInfer<Blame<Problem, Proof>>

/**
 * `Problem` itself. In a generic helper, where it cannot be worked out, the compiler indexes by `string` instead, and
 * so takes an argument that is a `Proof` by plain assignability.
 */
export type Blame<Problem, Proof> = ({ [undecided: string]: Proof } & { told: Problem })[[Problem] extends [never]
  ? string
  : "told"]

/** As `Checked`, in a chain, where nothing is checked once the context is unknown. */
export type CheckedIn<S, Given, Shape, Problem, Proof = Shape> = Checked<Given, Shape, Reported<S, Problem>, Proof>
export type Reported<S, Problem> = [Problem] extends [never]
  ? never
  : IsMarked<S, "broken"> extends true
    ? never
    : Problem

/** For a fault that is not in the argument it is reported at, which keeps its own type. */
export type Unless<Problem, T> = [Problem] extends [never] ? T : NoInfer<Problem>

export type Quoted<Key> = Key extends string | number ? `'${Key}'` : "a symbol key"

/** How a sentence starts: `Step 'reserve'`, or `This step` if the name is not a literal. */
export type Subject<Kind extends string, Name> = string extends Name
  ? `This ${Lowercase<Kind>}`
  : `${Kind} ${Quoted<Name>}`

export type Text<T> = T & string

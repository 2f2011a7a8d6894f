import type { Fixed, FlowContext, FlowInput, NewFlow } from "./flow.js"
import type { IsAny } from "./helpers.js"
import type { Ask } from "./needs.js"
import type { Blame } from "./problems.js"
import type { Primitive } from "./slots.js"
import type { Mark, OpenState } from "./state.js"
import type { Duration, Schema, SchemaInput, SchemaOutput } from "./values.js"

type ExclusiveKeys<Context> = (input: Context) => string | readonly string[]

/** The options of `tx`. */
export interface FlowOptions<Input = Schema, Context = never> {
  /**
   * Checks the input and gives the first context. Input that fails ends the run with `InvalidInput`, before any step.
   */
  readonly input?: Input | undefined
  /** A durable run is resumed only by the version that started it. */
  readonly version?: string | number | undefined
  /**
   * Names the keys that a run holds. Runs that share a key, of any flow, go one at a time in order of arrival. A run
   * that fails keeps its keys until it has rolled back or is stuck. If this function throws, the run fails before any
   * step. Such a flow cannot be a step of another.
   */
  readonly exclusive?: ExclusiveKeys<Context> | undefined
  /** Whether a rollback goes on after an undo has failed for good. Either way the run is stuck. Default: `"continue"`. */
  readonly onUndoFailure?: "continue" | "halt" | undefined
  /** How long to wait for a step that was aborted, before it counts as in doubt. Default: 5 seconds. */
  readonly grace?: Duration | undefined
}

/** What `exclusive` sees. In a flow that infers its input, that is whatever its own annotation asks for. */
type FirstContext<Input, Given, Asked> = NoInfer<Input> &
  (unknown extends Input ? ([Given] extends [never] ? Asked : NoInfer<SchemaOutput<Given>>) : unknown)

type DefaultSchema<Input> = unknown extends Input ? never : Schema<unknown, Input & object>

type Begin<Name, Input, Given> =
  IsAny<Input> extends true
    ? Fixed<Name, Input, Input>
    : unknown extends Input
      ? [Given] extends [never]
        ? OpenState<Name>
        : Fixed<Name, SchemaInput<Given>, SchemaOutput<Given>>
      : Fixed<Name, Input, Input>

// `Input` stands outside the conditional so that a generic helper knows the context to be one.
type Begun<Input, S> = NewFlow<
  Input & (unknown extends Input ? FlowInput<S> : unknown),
  Input & (unknown extends Input ? FlowContext<S> : unknown),
  never,
  never,
  S
>

type InputTypeProblem<Input> = unknown extends Input
  ? never
  : Input extends Primitive | readonly unknown[]
    ? "The input of a flow must be an object with named keys."
    : never

/** The type of `tx`. */
export interface Tx {
  /**
   * Starts a flow whose runs wait for each other when they share an `exclusive` key. A run that fails keeps its keys
   * until it has rolled back or is stuck. A wrong option throws `InvalidFlow`.
   */
  // A signature of its own, since with `tx<Input>` nothing is inferred that could tell whether the option is there.
  <
    Input = unknown,
    Name extends string = string,
    Given extends Schema<unknown, object> = DefaultSchema<Input>,
    Asked extends object = {},
  >(
    this: Blame<InputTypeProblem<Input>, unknown>,
    name: Name | undefined,
    options: Omit<FlowOptions<Given>, "exclusive"> & {
      readonly exclusive: ExclusiveKeys<FirstContext<Input, Given, Asked>>
    },
  ): Begun<Input, Mark<Ask<Begin<Name, Input, Given>, Asked>, "exclusive">>

  /**
   * Starts a flow. `tx()` infers its input from what its steps need. `tx<Input>()` and `tx(name, { input: schema })`
   * fix it, and a step that needs anything else is a compile error. A wrong option throws `InvalidFlow`.
   */
  <
    Input = unknown,
    Name extends string = string,
    Given extends Schema<unknown, object> = DefaultSchema<Input>,
    Asked extends object = {},
  >(
    this: Blame<InputTypeProblem<Input>, unknown>,
    name?: Name,
    options?: FlowOptions<Given, FirstContext<Input, Given, Asked>>,
  ): Begun<Input, Ask<Begin<Name, Input, Given>, Asked>>
}

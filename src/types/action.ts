import type { Flat, Get, IsAny, Or, Result, Unchecked } from "./helpers.js"
import type { NeedsProblem } from "./needs.js"
import type { Checked, Subject, Text } from "./problems.js"
import type { DeclaredUses, EffectUses, ServiceKeys, ServiceOf } from "./services.js"
import type { Cross, InputVariants, ObjectOf, OutputVariants, Primitive } from "./slots.js"
import type { FixedState } from "./state.js"
import type {
  Callable,
  Duration,
  EnvironmentOf,
  ErrorClass,
  FailureOf,
  Policy,
  Returned,
  Taken,
  ValueOf,
} from "./values.js"

/** What every call of an action is told. */
export interface StepInfo {
  /** The idempotency key: the same across the action's own retries, and new when a block tries the step again. */
  readonly key: string
  readonly runId: string
  /** Counts from 1. */
  readonly attempt: number
  /** Aborted by a time-out or a cancellation. */
  readonly signal: AbortSignal
}

/** What `undo` and `cleanup` are told. `key` is the one that `run` had. */
export interface UndoInfo extends StepInfo {
  /** The idempotency key of this call itself. */
  readonly undoKey: string
}

/** The second argument of `run`, with the services of `uses`. */
export type Step<Services = {}> = StepInfo & Services

/** The second argument of `undo` and `cleanup`, with the services of `uses`. */
export type UndoStep<Services = {}> = UndoInfo & Services

/** A unit of work that needs `Needs`, gives `Gives`, fails on purpose with `E` and requires the services `R`. */
export interface Action<
  in Needs = never,
  out Gives = unknown,
  out E = unknown,
  out R = never,
  out Name extends string = string,
  out Reversible = boolean,
  out Uses = unknown,
> {
  readonly name: Name
  /** For the compiler only: there is no such property at run time. */
  readonly "~action": {
    readonly needs: (needs: Needs) => void
    readonly gives: Gives
    readonly errors: E
    readonly requirements: R
    readonly reversible: Reversible
    readonly uses: Uses
  }
}

/** Fits every action. */
export type AnyAction = Action<never, unknown, unknown, unknown>

export type ServicesOf<Uses> = Flat<{ readonly [Name in keyof Uses]: ServiceOf<Uses[Name]> }>

type RunNeeds<Run> = unknown extends Taken<Run> ? (IsAny<Taken<Run>> extends true ? Taken<Run> : {}) : Taken<Run>

/** What `run` gives. If that is a mistake, or is unknown because of one, nothing that follows is checked. */
export type RunGives<Run> = [Run] extends [never]
  ? Unchecked
  : [OutputProblem<string, ValueOf<Returned<Run>>>] extends [never]
    ? Or<ValueOf<Returned<Run>>, void>
    : Unchecked

/** What `cleanup` sees. */
type BeforeRun<Run> = [Run] extends [never] ? Unchecked : RunNeeds<Run>

/** What `undo` sees. */
export type AfterRun<Needs, Gives> =
  IsAny<Needs | Gives> extends true ? Unchecked : ObjectOf<Cross<InputVariants<Needs>, OutputVariants<Gives>>>

export type OutputProblem<Who, Output> = unknown extends Output
  ? `${Text<Who>} returns ${IsAny<Output> extends true ? "any" : "unknown"}. Give the result a type, or return nothing.`
  : [Extract<Output, readonly unknown[]>] extends [never]
    ? [
        Extract<
          Output,
          Exclude<Primitive, undefined> | Callable | Date | ReadonlyMap<unknown, unknown> | ReadonlySet<unknown>
        >,
      ] extends [never]
      ? never
      : `${Text<Who>} returns a value that has no named keys. Name it, as in { result: value }, or return nothing.`
    : `${Text<Who>} returns an array. Name it, as in { items: array }, or return nothing.`

export type RunProblem<Who, Run, Uses> = [Run] extends [(ctx: never, step: Step<ServicesOf<Uses>>) => unknown]
  ? OutputProblem<Who, ValueOf<Returned<Run>>>
  : `${Text<Who>} must run a function (ctx, step), whose step has only the services in 'uses'.`

type ReverseProblem<Who extends string, Reverse, Seen, Uses> =
  IsAny<Seen> extends true
    ? never
    : Reverse extends Action<infer Needs, unknown, unknown, unknown>
      ? SeenProblem<Who, Seen, Needs>
      : Reverse extends ((ctx: never, step: UndoStep<ServicesOf<Uses>>) => unknown) | undefined
        ? SeenProblem<Who, Seen, Taken<Reverse>>
        : `${Who} must be an action, or a function (ctx, step) whose step has only the services in 'uses'.`

type SeenProblem<Who, Seen, Needs> = Reworded<NeedsProblem<FixedState<string, Seen, InputVariants<Seen>>, Who, Needs>>
type Reworded<Sentence> = Sentence extends `${infer Start}, which no earlier step gives.`
  ? `${Start}, which it does not see: undo sees what run needs and gives, and cleanup only what run needs.`
  : Sentence

/**
 * An `undo` or `cleanup`. Its function stands outside `Checked`, where the compiler first works out what an earlier
 * `run` of the same object returns. The conditional keeps this alias from hiding the sentence in an error.
 */
type ReverseOf<Phase extends string, Name, Given, Seen, Uses> = 0 extends 0
  ? | ((ctx: Result<Seen>, step: UndoStep<ServicesOf<NoInfer<Uses>>>) => unknown)
    | Checked<Given, never, ReverseProblem<`The ${Phase} of ${Uncapitalize<Subject<"Step", Name>>}`, Given, Seen, Uses>>
  : never

/** All of an action's options but `run`. */
export interface ActionOptions<Name, Needs, Gives, Errors, Uses, Undo, Cleanup> {
  /** Reverses a run that succeeded, and sees what it needed and gave. If it keeps failing, the run is stuck. */
  readonly undo?: ReverseOf<"undo", Name, Undo, AfterRun<Needs, Gives>, Uses> | undefined
  /** Removes what a run that gave no result may have left. Without it, a step in doubt that has `undo` is stuck. */
  readonly cleanup?: ReverseOf<"cleanup", Name, Cleanup, Needs, Uses> | undefined
  /** The errors that `run` throws on purpose. Any other arrives as `Unexpected`. */
  readonly errors?: Errors | undefined
  /** Tries `run` again, with the same `step.key`. When the tries run out, the last error stands. */
  readonly retry?: Policy | undefined
  /** For `undo` and `cleanup`: by default 3 attempts, with backoff. */
  readonly undoRetry?: Policy | undefined
  /** For each attempt. When it runs out, `step.signal` is aborted and the attempt fails with `TimedOut`. */
  readonly timeout?: Duration | undefined
  /** Classes or Effect service keys. Their services arrive on `step`, and the flow requires them. */
  readonly uses?: Uses | undefined
  /** Who does the work, for diagrams. */
  readonly service?: string | undefined
}

/** The second argument of `action`. */
interface ActionDefinition<Name, Run, Errors, Uses, Undo, Cleanup> extends ActionOptions<
  Name,
  BeforeRun<Run>,
  RunGives<Run>,
  Errors,
  Uses,
  Undo,
  Cleanup
> {
  /** Does the work, and returns an object or nothing. To throw is to say that nothing changed. Write it before `undo`. */
  readonly run: Checked<
    Run,
    (ctx: {}, step: Step<ServicesOf<Uses>>) => unknown,
    RunProblem<Subject<"Action", Name>, Run, Uses>
  >
}

/** Which step has which of an action's requirements. */
export type ActionUses<A> =
  A extends Action<never, unknown, unknown, infer R, infer Name, unknown, infer Uses>
    ? unknown extends Uses
      ? EffectUses<Subject<"Step", Name>, R, "either">
      : Uses
    : never

type AllUses<Who, Run, Uses, Reverse> = 0 extends 0
  ? DeclaredUses<Who, Uses> | EffectUses<Who, EnvironmentOf<Returned<Run | Reverse>>> | ActionUses<Reverse>
  : never

export type Instances<Errors> = Errors extends readonly (infer Class)[]
  ? Class extends ErrorClass<infer E>
    ? E
    : never
  : never

type NewAction<Needs, Gives, E, R, Name, Reversible, Uses> = Name extends string
  ? Action<Needs, Gives, E, R, Name, Reversible, Uses>
  : never

/** The action that `run` and its options make. */
export type ActionOf<Name, Needs, Run, Errors, Uses, Reverse> = NewAction<
  Needs,
  RunGives<Run>,
  Instances<Errors> | FailureOf<Returned<Run>>,
  Get<AllUses<Subject<"Step", Name>, Run, Uses, Reverse>, "identifier">,
  Name,
  [Reverse] extends [undefined] ? false : true,
  AllUses<Subject<"Step", Name>, Run, Uses, Reverse>
>

/** The type of `action`. */
export interface DefineAction {
  /**
   * Defines a unit of work. What it needs is the type of `ctx`, and what it gives is the type that `run` returns. If
   * `run` throws, its `cleanup` is called and the steps before it are undone. A wrong option throws `InvalidFlow`.
   */
  <
    Name extends string,
    Run = never,
    const Errors extends readonly ErrorClass[] = [],
    Uses extends ServiceKeys = {},
    Undo = never,
    Cleanup = never,
  >(
    name: Name,
    definition: ActionDefinition<Name, Run, Errors, Uses, Undo, Cleanup>,
  ): Result<ActionOf<Name, RunNeeds<Run>, Run, Errors, Uses, Undo | Cleanup>>
}

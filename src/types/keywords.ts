import type {
  Action,
  ActionOf,
  ActionOptions,
  AfterRun,
  RunGives,
  RunProblem,
  ServicesOf,
  Step,
  UndoStep,
} from "./action.js"
import type { CheckedBody, End, Join, ProcedureEnd, SiblingsProblem } from "./bodies.js"
import type {
  AfterConcurrent,
  AfterMatch,
  AfterOptional,
  BothEnds,
  Branches,
  CheckedBranches,
  CheckedCases,
  Handling,
  IfFalse,
  IfTrue,
  Matching,
  MatchProblem,
  RecoverEnds,
} from "./branches.js"
import type { FlowEvent } from "./event.js"
import type { Next, StateOf } from "./flow.js"
import type { AfterGenerator, CheckedGenerator } from "./generators.js"
import type { Or, Result } from "./helpers.js"
import type { AfterLoop, InTurn, LoopOptions, OverProblem, RepeatOptions, TurnProblem, Turns } from "./loops.js"
import type { NeedsProblem } from "./needs.js"
import type { CheckedIn, Reported, Subject, Unless } from "./problems.js"
import type { ServiceKeys } from "./services.js"
import type { ConditionProblem, ConditionShape, Test } from "./spec.js"
import type { ContextIn, Mark } from "./state.js"
import type {
  AfterFail,
  AfterPivot,
  AfterStep,
  AfterSucc,
  AfterWait,
  FailProblem,
  Fitting,
  NeedsOf,
  OptionsProblem,
  OwnNeeds,
  PayloadProblem,
  PivotProblem,
  Read,
  ReaderProblem,
  StepOptions,
  StepProblem,
  SuccProblem,
} from "./steps.js"
import type { Duration, ErrorClass, Matcher, Policy } from "./values.js"

type CheckedRun<S, Name, Run, Uses> = CheckedIn<
  S,
  Run,
  (ctx: ContextIn<S>, step: Step<ServicesOf<Uses>>) => unknown,
  Or<RunProblem<Subject<"Step", Name>, Run, Uses>, NeedsProblem<S, Subject<"Step", Name>, OwnNeeds<S, Run>>>
>

type CheckedOptions<S, X, Options> = CheckedIn<
  S,
  Options,
  StepOptions<ContextIn<S>, NeedsOf<X>>,
  OptionsProblem<S, X, Options>,
  StepOptions & { readonly with?: never }
>

type CheckedCondition<S, Condition> = CheckedIn<S, Condition, ConditionShape<S>, ConditionProblem<S, Condition>>

/** An inline step's `undo` sees the whole context, and whatever more an annotation on `run` asks of the input. */
type Seen<S, Run> = ContextIn<Read<S, Run>>

type Repeated<S, Body> = Join<S, ProcedureEnd<S, Body>>

/**
 * The keywords of a flow and of a body's `t`. Each throws `InvalidFlow` for a wrong argument. They learn the state from
 * `this`: were it a type parameter of this interface, no flow could be assigned to a `Flow` with a wider type.
 */
export interface Keywords {
  /** Runs an action or a flow, and adds what it gives. If it fails, the steps before it are undone, newest first. */
  step<Self, X = never>(
    this: Self,
    actionOrFlow: CheckedIn<StateOf<Self>, X, never, StepProblem<StateOf<Self>, X>, Fitting<Self>>,
  ): Next<Self, AfterStep<StateOf<Self>, X>>

  /**
   * Runs an action or a flow with options, or a function `(ctx, step)` under a name, and adds what it gives. If it
   * fails, the steps before it are undone, newest first.
   */
  // One signature for both, since two of one arity would turn every mistake into "No overload matches".
  step<Self, const X = never, const Second = never>(
    this: Self,
    actionOrName: CheckedIn<
      StateOf<Self>,
      X,
      never,
      X extends string ? never : StepProblem<StateOf<Self>, X, Second>,
      Fitting<Self>
    >,
    optionsOrRun: [X] extends [string]
      ? CheckedRun<StateOf<Self>, X, Second, {}>
      : CheckedOptions<StateOf<Self>, X, Second>,
  ): Next<
    Self,
    [X] extends [string]
      ? AfterStep<StateOf<Self>, ActionOf<X, OwnNeeds<StateOf<Self>, Second>, Second, [], {}, never>>
      : AfterStep<StateOf<Self>, X, Second>
  >

  /**
   * Runs a function under a name, with an undo or with the options of an action, and adds what it gives. If a later
   * step fails, the undo is called with the context that `run` had, plus what it gave.
   */
  step<
    Self,
    Name extends string,
    Run = never,
    const Errors extends readonly ErrorClass[] = [],
    Uses extends ServiceKeys = {},
    Undo = never,
    Cleanup = never,
    Into extends string = never,
    Undone = never,
    UndoRequires = never,
  >(
    this: Self,
    name: Name,
    run: CheckedRun<StateOf<Self>, Name, Run, Uses>,
    undoOrOptions:
      | ((ctx: Result<AfterRun<Seen<StateOf<Self>, Run>, RunGives<Run>>>, step: UndoStep) => Undone)
      | Action<Result<AfterRun<Seen<StateOf<Self>, Run>, RunGives<Run>>>, unknown, unknown, UndoRequires>
      | InlineOptions<Name, Result<Seen<StateOf<Self>, Run>>, RunGives<Run>, Errors, Uses, Undo, Cleanup, Into>
      | undefined,
  ): Next<
    Self,
    AfterStep<
      StateOf<Self>,
      ActionOf<
        Name,
        OwnNeeds<StateOf<Self>, Run>,
        Run,
        Errors,
        Uses,
        Undo | Cleanup | (() => Undone) | Action<never, unknown, unknown, UndoRequires>
      >,
      { into: Into }
    >
  >

  /** Runs `body` if the condition holds; the keys that it gives are optional. If the condition throws, the run rolls back. */
  optional<Self, Condition = never, Body = never>(
    this: Self,
    condition: CheckedCondition<StateOf<Self>, Condition>,
    body: CheckedBody<Self, IfTrue<StateOf<Self>, Condition>, Body>,
  ): Next<Self, AfterOptional<StateOf<Self>, Condition, Body>>

  /** Runs one of two bodies; a key that only one gives is optional. A rollback undoes only the one that ran. */
  optional<Self, Condition = never, Body = never, Else = never>(
    this: Self,
    condition: CheckedCondition<StateOf<Self>, Condition>,
    body: CheckedBody<Self, IfTrue<StateOf<Self>, Condition>, Body>,
    elseBody: CheckedBody<
      Self,
      IfFalse<StateOf<Self>, Condition>,
      Else,
      SiblingsProblem<StateOf<Self>, BothEnds<StateOf<Self>, Condition, Body, Else>>
    >,
  ): Next<Self, Join<Test<StateOf<Self>, Condition>, BothEnds<StateOf<Self>, Condition, Body, Else>>>

  /**
   * Runs the body for the value of `key`, narrowed to that case. Every case needs one: any other value fails the run
   * with `Unexpected`. A rollback undoes only the body that ran.
   */
  match<Self, Key extends string, Cases extends PropertyKey, Bodies>(
    this: Self,
    key: CheckedIn<StateOf<Self>, Key, never, MatchProblem<Matching<StateOf<Self>, Key, Cases>, Key, Cases, Bodies>>,
    cases: Bodies & CheckedCases<StateOf<Self>, Key, Cases, Bodies>,
  ): Next<Self, AfterMatch<Matching<StateOf<Self>, Key, Cases>, Key, Bodies>>

  /**
   * Runs `body` for each element, or a number of times; a turn sees `item` and `index`. Only `into` and `carry` leave
   * the loop. A failure undoes every turn, unless `breakOn` or `continueOn` absorbs it.
   */
  loop<
    Self,
    Over = never,
    Body = never,
    As extends string = "item",
    IndexAs extends string = "index",
    Into extends string = never,
    Carry extends string = never,
  >(
    this: Self,
    over: CheckedIn<StateOf<Self>, Over, (ctx: ContextIn<StateOf<Self>>) => Turns, OverProblem<StateOf<Self>, Over>>,
    body: CheckedBody<
      Self,
      InTurn<StateOf<Self>, Over, As, IndexAs>,
      Body,
      TurnProblem<StateOf<Self>, ProcedureEnd<InTurn<StateOf<Self>, Over, As, IndexAs>, Body>, Body, Into, Carry>
    >,
    options?: LoopOptions<As, IndexAs, Into, Carry>,
  ): Next<Self, AfterLoop<StateOf<Self>, ProcedureEnd<InTurn<StateOf<Self>, Over, As, IndexAs>, Body>, Into, Carry>>

  /**
   * Runs `body` up to `times`, until the condition holds after a turn; each turn adds its keys. If it never holds, the
   * run fails with `Exhausted`. A failure undoes every turn.
   */
  repeat<Self, Body = never, Until = never>(
    this: Self,
    body: CheckedBody<Self, StateOf<Self>, Body>,
    options: RepeatOptions<CheckedCondition<Repeated<StateOf<Self>, Body>, Until>>,
  ): Next<Self, IfTrue<Repeated<StateOf<Self>, Body>, Until>>

  /**
   * If `body` fails, rolls it back and tries it again. When the tries run out, or the rollback leaves something over,
   * the last error stands.
   */
  retry<Self, Body = never>(
    this: Self,
    body: CheckedBody<Self, StateOf<Self>, Body>,
    policy: Policy,
  ): Next<Self, Join<StateOf<Self>, End<StateOf<Self>, Body>>>

  /**
   * If `body` takes longer than `duration`, aborts its steps in flight and fails with `TimedOut`, which rolls back.
   * Only a block around it can absorb that.
   */
  timeout<Self, Body = never>(
    this: Self,
    body: CheckedBody<Self, StateOf<Self>, Body>,
    duration: Duration,
  ): Next<Self, Join<StateOf<Self>, End<StateOf<Self>, Body>>>

  /** Pauses until the event is sent, and adds its payload. Fails with `TimedOut` if `timeout` passes first. */
  wait<Self, Payload, Into extends string = never>(
    this: Self,
    event: Unless<Reported<StateOf<Self>, PayloadProblem<Payload, Into>>, FlowEvent<Payload, never>>,
    options?: WaitOptions<Into>,
  ): Next<Self, AfterWait<StateOf<Self>, Payload, Into>>

  /**
   * Pauses for a duration or until a `Date`. A cancellation ends the pause at once, and rolls back; so does a function
   * that throws or gives neither.
   */
  sleep<Self, const Until = never>(
    this: Self,
    duration: CheckedIn<
      StateOf<Self>,
      Until,
      Duration | Date | ((ctx: ContextIn<StateOf<Self>>) => Duration | Date),
      ReaderProblem<
        StateOf<Self>,
        "This sleep",
        Until,
        Duration | Date,
        "needs milliseconds, a duration such as '5 seconds', or a Date."
      >
    >,
  ): Next<Self, Mark<Read<StateOf<Self>, Until>, "started">>

  /**
   * Runs bodies side by side, and adds all their keys; no two may give the same. When one fails, the others start
   * nothing new, their steps in flight finish, and then all is rolled back.
   */
  concurrent<Self, Bodies extends Branches<StateOf<Self>>>(
    this: Self,
    ...bodies: CheckedBranches<StateOf<Self>, Bodies>
  ): Next<Self, AfterConcurrent<StateOf<Self>, Bodies>>

  /**
   * If `body` fails with an error that matches, rolls it back and runs `handler`, which sees `error`. Handled errors
   * with a literal `_tag` leave the error type. If the rollback leaves something over, the failure stands.
   */
  recover<Self, Body = never, const Matched extends Matcher = Matcher, Handler = never>(
    this: Self,
    body: CheckedBody<Self, StateOf<Self>, Body>,
    matcher: Matched,
    handler: CheckedBody<
      Self,
      Handling<StateOf<Self>, Body, Matched>,
      Handler,
      SiblingsProblem<StateOf<Self>, RecoverEnds<StateOf<Self>, Body, Matched, Handler>>
    >,
  ): Next<Self, Join<StateOf<Self>, RecoverEnds<StateOf<Self>, Body, Matched, Handler>, false>>

  /**
   * Runs control flow written as `function* (ctx, { step })`, and adds what it returns. A step that fails throws at its
   * `yield*`; unless the generator catches that, every step so far is undone, newest first. What the generator throws
   * itself arrives as `Unexpected`. Between its steps it must be deterministic.
   */
  gen<Self, Body = never>(
    this: Self,
    generator: CheckedGenerator<StateOf<Self>, Body>,
  ): Next<Self, AfterGenerator<StateOf<Self>, Body>>

  /** A scope that `succ` ends. Its work is kept, and undone like any other if a later step fails. */
  procedure<Self, Body = never>(
    this: Self,
    body: CheckedBody<Self, StateOf<Self>, Body>,
  ): Next<Self, Join<StateOf<Self>, ProcedureEnd<StateOf<Self>, Body>>>

  /**
   * Ends the nearest procedure with success: a `procedure`, a turn, a `concurrent` branch, a nested flow or the whole
   * flow. Its later keys become optional. As the first link of a flow it throws `InvalidFlow`.
   */
  succ<Self>(this: Unless<SuccProblem<StateOf<Self>>, Self>): Next<Self, AfterSucc<StateOf<Self>>>

  /**
   * Fails on purpose, with an error or a function `(ctx) => error`, and so rolls back. The error is declared. After a
   * pivot, or for a class in place of an error, it throws `InvalidFlow`.
   */
  fail<Self, const Failure = never>(
    this: Self,
    error: CheckedIn<
      StateOf<Self>,
      Failure,
      (ctx: ContextIn<StateOf<Self>>) => unknown,
      FailProblem<StateOf<Self>, Failure>
    >,
  ): Next<Self, AfterFail<StateOf<Self>, Failure>>

  /**
   * The point of no return. A declared error of the pivot rolls back; any other leaves the run stuck, in doubt. Once
   * it is done nothing before it is undone: later steps are retried, and if they keep failing the run is stuck.
   */
  pivot<Self, A = never>(
    this: Self,
    action: CheckedIn<StateOf<Self>, A, never, Or<PivotProblem<StateOf<Self>, A>, StepProblem<StateOf<Self>, A>>>,
  ): Next<Self, AfterPivot<StateOf<Self>, A>>

  /**
   * The point of no return, with the options of a step. A declared error of the pivot rolls back; any other leaves the
   * run stuck, in doubt.
   */
  pivot<Self, A = never, const Options = never>(
    this: Self,
    action: CheckedIn<
      StateOf<Self>,
      A,
      never,
      Or<PivotProblem<StateOf<Self>, A>, StepProblem<StateOf<Self>, A, Options>>
    >,
    options: CheckedOptions<StateOf<Self>, A, Options>,
  ): Next<Self, AfterPivot<StateOf<Self>, A, Options>>
}

/** The options of an inline step: those of an action, and `into`. */
interface InlineOptions<Name, Needs, Gives, Errors, Uses, Undo, Cleanup, Into> extends ActionOptions<
  Name,
  Needs,
  Gives,
  Errors,
  Uses,
  Undo,
  Cleanup
> {
  /** Puts what the step gives under this key. */
  readonly into?: Into | undefined
}

/** The options of `wait`. */
export interface WaitOptions<Into = string> {
  /** How long to wait before failing with `TimedOut`. By default, without end. */
  readonly timeout?: Duration | undefined
  /** Puts the payload under this key. */
  readonly into?: Into | undefined
}

export { action, allOf, anyOf, event, has, not, spec, tx } from "./builder/index.js"
export type { Amount, Branch, MatcherPlan, NodeFacts, Plan, PlanNode, SpecPlan, StepFacts } from "./plan/nodes.js"
export {
  Cancelled,
  Closed,
  Conflict,
  Exhausted,
  FlowChanged,
  InDoubt,
  InvalidFlow,
  InvalidInput,
  RolledBack,
  RunEnded,
  Stuck,
  TimedOut,
  Unexpected,
  UnknownRun,
} from "./runtime/errors.js"
export type { InputIssue } from "./runtime/errors.js"
export type * from "./types/index.js"

export {
  Cancelled,
  Conflict,
  Exhausted,
  InDoubt,
  InvalidFlow,
  InvalidInput,
  RolledBack,
  RunEnded,
  Stuck,
  TimedOut,
  Unexpected,
} from "./runtime/errors.js"

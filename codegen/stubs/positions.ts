/** What an expression is, going by where it stands. A `reader` is a function of the context. */
export type Role = "step" | "pivot" | "body" | "condition" | "event" | "reverse" | "matcher" | "failure" | "reader"

/** The index of an argument, then keys of object literals. `"*"` stands for every argument, or every key. */
export type Path = readonly [number | "*", ...string[]]

export type Position = readonly [Role, ...Path]

const policy = (...at: Path): Position[] => [
  ["matcher", ...at, "on"],
  ["matcher", ...at, "except"],
]

const actionOptions = (argument: number): Position[] => [
  ["reverse", argument, "undo"],
  ["reverse", argument, "cleanup"],
  ["matcher", argument, "errors"],
  ...policy(argument, "retry"),
  ...policy(argument, "undoRetry"),
]

/** `.step(name, run, undoOrOptions)`. */
export const INLINE_STEP: readonly Position[] = [["reader", 1], ["reverse", 2], ...actionOptions(2)]

/** The methods of a chain. */
export const KEYWORDS = new Map<string, readonly Position[]>([
  [
    "step",
    [
      ["step", 0],
      ["reader", 1, "with"],
    ],
  ],
  [
    "pivot",
    [
      ["pivot", 0],
      ["reader", 1, "with"],
    ],
  ],
  [
    "optional",
    [
      ["condition", 0],
      ["body", 1],
      ["body", 2],
    ],
  ],
  ["match", [["body", 1, "*"]]],
  [
    "loop",
    [
      ["reader", 0],
      ["body", 1],
      ["matcher", 2, "breakOn"],
      ["matcher", 2, "continueOn"],
    ],
  ],
  [
    "repeat",
    [
      ["body", 0],
      ["condition", 1, "until"],
    ],
  ],
  ["retry", [["body", 0], ...policy(1)]],
  ["timeout", [["body", 0]]],
  ["wait", [["event", 0]]],
  ["sleep", [["reader", 0]]],
  ["concurrent", [["body", "*"]]],
  [
    "recover",
    [
      ["body", 0],
      ["matcher", 1],
      ["body", 2],
    ],
  ],
  ["procedure", [["body", 0]]],
  [
    "fail",
    [
      ["failure", 0],
      ["reader", 0],
    ],
  ],
  ["gen", [["reader", 0]]],
  ["succ", []],
  ["provide", []],
])

/** The functions of txgen that make one spec of others. */
export const COMBINATORS = new Set(["not", "allOf", "anyOf"])

/** The functions that txgen exports. */
export const FUNCTIONS = new Map<string, readonly Position[]>([
  ["action", actionOptions(1)],
  ...[...COMBINATORS].map((name): [string, Position[]] => [name, [["condition", "*"]]]),
])

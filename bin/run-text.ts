import { shellWord } from "../codegen/write/shell.js"
import type { Moment, RunRow, RunView, UnresolvedView } from "../src/engine/inspect.js"
import type { Json } from "../src/engine/json.js"
import { notesOf, titleOf } from "../src/engine/operator.js"
import { oneLine } from "./output.js"

type Cells = readonly (string | undefined)[]

/** Characters of a value in a table. `--json` has it whole. */
const MAX_VALUE = 200

function table(rows: readonly Cells[], indent = ""): string {
  const texts = rows.map((row) => row.map((cell = "") => oneLine(cell)))
  const widths = texts[0]!.map((_, column) => texts.reduce((most, row) => Math.max(most, row[column]!.length), 0))
  widths[widths.length - 1] = 0
  return texts
    .map(
      (row) =>
        indent +
        row
          .map((cell, column) => cell.padEnd(widths[column]!))
          .join("  ")
          .trimEnd(),
    )
    .join("\n")
}

function valueText(value: Json | undefined): string | undefined {
  const text = value === undefined ? undefined : JSON.stringify(value)
  return text !== undefined && text.length > MAX_VALUE ? `${text.slice(0, MAX_VALUE)}…` : text
}

function errorText(error: Json | undefined): string | undefined {
  const { $error, message } = Object(error) as Record<string, unknown>
  return typeof $error === "string" && typeof message === "string" ? `${$error}: ${message}` : valueText(error)
}

const joined = (separator: string, ...parts: (string | false | undefined)[]): string =>
  parts.filter(Boolean).join(separator)

const toSecond = (time: string): string => time.replace(/\.\d+Z$/, "Z")

const noteOf = (run: RunRow): string => notesOf(run).join("; ")

export const listText = (rows: readonly RunRow[]): string =>
  rows.length === 0
    ? "No runs."
    : table([
        ["ID", "FLOW", "STATUS", "STARTED", "NOTE"],
        ...rows.map((row) => [row.id, titleOf(row), row.status, toSecond(row.createdAt), noteOf(row)]),
      ])

const momentCells = ({ at, type, step, phase, attempt = 1, event, payload, detail }: Moment): Cells => [
  at,
  type,
  joined(
    ": ",
    joined(" ", phase !== undefined && phase !== "run" && `${phase} of`, step ?? event),
    attempt > 1 && `attempt ${attempt}`,
    valueText(payload),
    detail,
  ),
]

function commandFor(verb: string, words: readonly string[], options: readonly string[]): string {
  const given = words.map(shellWord)
  const parts = words.some((word) => word.startsWith("-")) ? [...options, "--", ...given] : [...given, ...options]
  return `    txgen runs ${verb} ${oneLine(parts.join(" "))}`
}

function remedies(
  id: string,
  { step, reason, message, resolvable }: UnresolvedView,
  store: string | undefined,
): string {
  // A URL may hold a password.
  const at = store === undefined ? [] : ["--store", store.includes("://") ? "<url>" : shellWord(store)]
  const resolve = (as: string): string => commandFor("resolve", [id, step], ["--as", as, ...at])
  return [
    `  ${oneLine(`${step} (${reason}): ${message}`)}`,
    reason === "flowChanged" ? "  Deploy code that it fits, then:" : "  To try again:",
    commandFor("retry", [id], at),
    ...(!resolvable
      ? []
      : reason === "undoFailed"
        ? ["  If you have undone it yourself:", resolve("undone")]
        : ["  If it happened:", resolve("done"), "  If it did not:", resolve("absent")]),
  ].join("\n")
}

/** `store` is what `--store` was given, for the commands that it suggests. */
export function runText(run: RunView, store: string | undefined): string {
  const { outcome } = run
  const section = (title: string, rows: readonly Cells[]): string | false =>
    rows.length > 0 && `${title}\n${table(rows, "  ")}`
  const head = [
    ["run", run.id],
    ["flow", titleOf(run)],
    ["status", joined(": ", run.status, noteOf(run))],
    ["started", toSecond(run.createdAt)],
    ["input", valueText(run.input)],
    outcome?.status === "committed" ? ["context", valueText(outcome.context)] : ["error", errorText(outcome?.error)],
  ]
  const steps = run.steps.map(({ id, status, attempts, output, error }) => [
    id,
    status,
    `${attempts} ${attempts === 1 ? "try" : "tries"}`,
    errorText(error) ?? valueText(output),
  ])
  return joined(
    "\n\n",
    table(head.filter(([, text]) => text !== undefined)),
    section("Steps", steps),
    section("Timeline", run.timeline.map(momentCells)),
    section("Unread mail", run.mail.map(momentCells)),
    section(
      "Refused",
      run.refused.map(({ at, detail }) => [at, detail]),
    ),
    run.unresolved.length > 0 &&
      `Unresolved\n${run.unresolved.map((left) => remedies(run.id, left, store)).join("\n\n")}`,
  )
}

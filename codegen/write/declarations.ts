import { Refusal } from "../results.js"
import { typeDeclaration, type Field } from "./fields.js"
import { importLine } from "./imports.js"
import { either, group, hardLine, indent, join, line, oneLine, softLine, type Doc } from "./layout.js"
import { isIdentifier, isReserved, typeNameOf } from "./names.js"
import type { Style } from "./style.js"
import { assignment, assignmentOfWhole, block, call, callEndingIn, docComment, fileOf, listOf } from "./syntax.js"
import { objectOf, quoted, statement } from "./syntax.js"

export interface Declaration {
  readonly kind: "action" | "pivot" | "spec" | "event" | "flow"
  /** The exported variable, exactly as it is to be written. */
  readonly name: string
  readonly needs: readonly Field[]
  /** For an event, its payload. */
  readonly gives: readonly Field[]
  readonly effect?: boolean | undefined
}

/** A declaration, with the names of its types. A type with no fields has none. */
interface Parts {
  readonly name: string
  readonly needs: string | undefined
  readonly gives: string | undefined
  readonly effect: boolean
  readonly style: Style
}

export function notImplemented(what: string, style: Style): Doc {
  return call("new Error", [quoted(`${what} is not implemented`, style)], style)
}

interface Unfilled {
  readonly comment: Doc
  readonly code: Doc
  /** The same, as the last argument of a call that opens on its line. */
  readonly hugged: Doc
}

/** A function that throws. Without a `result`, its types come from where it stands. */
function unfilled(what: string, { needs, effect, style }: Parts, result?: string, error?: string): Unfilled {
  const typed = style.typescript && result !== undefined
  const results = [result ?? "void", ...(error ? [error] : [])]
  const returned = effect
    ? ["Effect.Effect", results.length > 1 ? group(listOf("<>", results, style, "never")) : `<${result}>`]
    : `Promise<${result}>`
  const parameters = result === undefined ? ["_ctx", "_step"] : needs ? [typed ? `_ctx: ${needs}` : "_ctx"] : []
  const bare = parameters[0] === "_ctx" && parameters.length === 1 && !style.arrowParens
  const list = bare ? "_ctx" : listOf("()", parameters, style, "all")
  const signature = group([effect ? "" : "async ", list, typed ? [": ", returned] : ""])
  const failure = notImplemented(what, style)
  const dies = indent([line, call("Effect.die", [failure], style)])
  const body = effect ? group(dies) : [" ", block([statement(["throw ", failure], style)])]
  const closing = group([dies, style.trailingCommas === "all" ? "," : "", softLine], true)
  const tags = [...(needs ? [`@param {${needs}} _ctx`] : []), `@returns {${oneLine(returned, style)}}`]
  return {
    comment: style.typescript || result === undefined ? "" : [docComment(tags), hardLine],
    code: [signature, " =>", body],
    hugged: [oneLine(signature, style), " =>", effect ? closing : body],
  }
}

function actionOf(parts: Parts, error?: string): Doc {
  const { name, gives = "void", style } = parts
  const property = (key: string, { comment, code }: Unfilled, advice: string): Doc => [
    `// ${advice}`,
    hardLine,
    comment,
    `${key}: `,
    code,
  ]
  const reverse = (key: string, advice: string): Doc => property(key, unfilled(`${key} of ${name}`, parts), advice)
  const run = property(
    "run",
    unfilled(name, parts, gives, error),
    "The second argument has `key`, the idempotency key.",
  )
  const others = error
    ? [
        [
          "// Only a declared error says that a pivot did not happen.",
          hardLine,
          "errors: ",
          group(listOf("[]", [error], style, "es5")),
        ],
      ]
    : [
        reverse("undo", "Reverses a run that succeeded."),
        reverse("cleanup", "Removes what a run with no result may have left, found by `step.key`."),
      ]
  return callEndingIn("action", quoted(name, style), objectOf([run, ...others], style), style)
}

function exported(name: string, value: Doc, style: Style): Doc {
  return assignment(`export const ${name}`, value, style)
}

function pivotOf(parts: Parts): Doc[] {
  const { name, style } = parts
  const error = `${typeNameOf(name)}Refused`
  const tag = style.typescript ? "readonly _tag" : ["/** @readonly */", hardLine, "_tag"]
  const field = assignmentOfWhole(tag, quoted(error, style), style)
  return [[`export class ${error} extends Error `, block([field])], exported(name, actionOf(parts, error), style)]
}

function specOf(parts: Parts): Doc[] {
  const { name, effect, style } = parts
  const { comment, code, hugged } = unfilled(name, parts, "boolean")
  const label = quoted(name, style)
  const spread = group(listOf("()", [label, [comment, code]], style, "all"), true)
  const broken = comment === "" ? either(["(", label, ", ", hugged, ")"], spread) : spread
  const values = effect && comment === "" ? either(`(${label}, ${oneLine(code, style)})`, broken) : broken
  return [exported(name, ["spec", values], style)]
}

/** A chain of calls whose only argument is short moves to the next line whole, sooner than break inside. */
function exportedChain(name: string, chain: Doc, style: Style): Doc {
  const short = quoted(name, style).length <= style.printWidth / 4
  return short ? assignmentOfWhole(`export const ${name}`, chain, style) : exported(name, chain, style)
}

function eventOf({ name, gives, style }: Parts): Doc[] {
  const made = (callee: string): Doc => exportedChain(name, call(callee, [quoted(name, style)], style), style)
  if (gives === undefined || style.typescript) return [made(gives ? `event<${gives}>` : "event")]
  // JavaScript has no type arguments.
  const type = docComment([`@type {(name: string) => import("txgen").FlowEvent<${gives}>}`])
  return [[type, hardLine, assignment("const typedEvent", "event", style)], made("typedEvent")]
}

/** A flow starts with one unfilled step, because an empty one would commit. */
function flowOf(parts: Parts): Doc[] {
  const { name, needs, style } = parts
  const start = call(needs && style.typescript ? `tx<${needs}>` : "tx", [quoted(name, style)], style)
  return [
    assignment("const firstStep", actionOf({ ...parts, name: "firstStep" }), style),
    exportedChain(name, [start, call(".step", ["firstStep"], style)], style),
  ]
}

const kinds = {
  action: { uses: ["action"], write: (parts: Parts) => [exported(parts.name, actionOf(parts), parts.style)] },
  pivot: { uses: ["action"], write: pivotOf },
  spec: { uses: ["spec"], write: specOf },
  event: { uses: ["event"], write: eventOf },
  flow: { uses: ["action", "tx"], write: flowOf },
}

const locals: Partial<Record<Declaration["kind"], string[]>> = { flow: ["firstStep"], event: ["typedEvent"] }

/** Refuses a name that the new file needs for something else. */
export function assertFree(name: string, taken: readonly string[]): void {
  if (taken.includes(name)) throw new Refusal(`"${name}" cannot be the name: the new file itself uses "${name}".`)
}

/** A whole file that exports one declaration. `imports` are statements from `importLine`, for the types of its fields. */
export function renderFile(declaration: Declaration, style: Style, imports: readonly string[] = []): string {
  const { kind, name } = declaration
  if (!isIdentifier(name) || isReserved(name)) throw new Refusal(`${JSON.stringify(name)} is not an identifier.`)
  const { uses, write } = kinds[kind]
  assertFree(name, [...uses, "Error", "Promise", "Effect", ...(locals[kind] ?? [])])
  const effect = declaration.effect === true && kind !== "event"

  const fields = [...declaration.needs, ...declaration.gives]
  const words = new Set([name, ...imports, ...fields.map(({ type }) => type)].join(" ").split(/\W+/))
  const types: Doc[] = []
  const declare = (wanted: string, members: readonly Field[]): string | undefined => {
    if (members.length === 0) return undefined
    if (words.has(wanted)) return declare(`Own${wanted}`, members)
    types.push(typeDeclaration(wanted, members, style))
    return wanted
  }
  const needs = kind === "event" ? undefined : declare(kind === "flow" ? "Input" : "Needs", declaration.needs)
  const gives = kind === "spec" ? undefined : declare(kind === "event" ? "Payload" : "Gives", declaration.gives)

  const own = [...(effect ? [importLine(["Effect"], "", "effect", style)] : []), importLine(uses, "", "txgen", style)]
  return fileOf([importBlock([...own, ...imports]), ...types, ...write({ name, needs, gives, effect, style })], style)
}

export function importBlock(imports: readonly string[]): Doc {
  return join(hardLine, imports)
}

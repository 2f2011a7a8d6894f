import { createReadStream } from "node:fs"
import { buffer } from "node:stream/consumers"
import { type Alias, isAlias, LineCounter, type Node, parseDocument, visit, type YAMLError } from "yaml"
import { type Notice, Refusal } from "../../codegen/results.js"

const MAX_BYTES = 256 * 2 ** 10
const MAX_VALUES = 100_000

/** Stand-ins for the braces of `${NAME}`, which YAML would take for its own inside `{ }` and `[ ]`. */
export const OPEN = "\ue000"
export const CLOSE = "\ue001"

/** Everything that is wrong with a file. */
export class Mistakes extends Error {
  constructor(readonly notices: readonly Notice[]) {
    super("The file has mistakes.")
  }
}

async function readText(file: string): Promise<string> {
  const bytes = await buffer(createReadStream(file, { end: MAX_BYTES })).catch(({ code }: NodeJS.ErrnoException) => {
    const cause = code === "ENOENT" ? "there is no such file" : code === "EISDIR" ? "it is a folder" : code
    throw new Refusal(`Cannot read ${file}: ${cause}.`)
  })
  if (bytes.length > MAX_BYTES) {
    throw new Mistakes([{ file, line: 1, column: 1, message: `the file is larger than ${MAX_BYTES / 2 ** 10} KiB` }])
  }
  return new TextDecoder().decode(bytes)
}

/** Some of the parser's messages end by quoting the file, which may hold a password. */
function causeOf({ code, message }: YAMLError): string {
  if (code === "MULTIPLE_DOCS") return "the file has a second YAML document"
  if (code === "RESOURCE_EXHAUSTION") return "this is nested too deeply"
  if (code === "TAG_RESOLVE_FAILED") return "YAML tags have no meaning here; quote a value that starts with !"
  if (code === "BAD_DQ_ESCAPE") return "a backslash in double quotes starts an escape; use single quotes"
  return `this is not YAML: ${message.replace(/(?<=\w): .*/s, "")}`
}

/** A YAML file, and the mistakes found in it so far. */
export class Source {
  readonly root: Node | undefined
  readonly #lines = new LineCounter()
  readonly #mistakes = new Map<string, { readonly offset: number; readonly message: string }>()
  readonly #targets = new Map<Alias, Node | undefined>()
  #valuesRead = 0

  /** Throws `Mistakes` if it is not YAML. */
  static async read(file: string): Promise<Source> {
    return new Source(file, await readText(file))
  }

  private constructor(
    readonly file: string,
    given: string,
  ) {
    const text = given.replace(/\r\n?/g, "\n").replace(/\$\{([^{}\n]*)\}/g, `$$${OPEN}$1${CLOSE}`)
    // Every value is text until its key says otherwise, so that a token 007 or a service "no" stays as it is.
    const options = { schema: "failsafe", lineCounter: this.#lines, prettyErrors: false, uniqueKeys: false }
    const { contents, errors, warnings } = parseDocument(text, options)
    const errorsOfYaml = [...errors, ...warnings]
    const undecoded = text.search(/[\ufffd]|\0/)
    // Text that is copied from a web page has these. YAML would take them for part of a key.
    const falseSpace = text.search(/^ *(?:-|[\w.-]+:)?\u00a0/m)
    // Only once the parser has failed, since a tab may lead a line of a long text. Its own errors would bury the cause.
    const tabs = errorsOfYaml.length > 0 ? [...text.matchAll(/^ *\t[ \t]*[^\s#]/gm)] : []
    if (undecoded >= 0) this.#note(undecoded, "the file is not in UTF-8; save it as UTF-8")
    else if (falseSpace >= 0) this.#note(falseSpace, "this line has a no-break space where YAML needs a plain one")
    else if (tabs.length > 0) for (const { index } of tabs) this.#note(index, "a tab cannot indent YAML; use spaces")
    else for (const error of errorsOfYaml) this.#note(error.pos[0], causeOf(error))
    this.check()
    this.root = contents ?? undefined
    const anchors = new Map<string, Node>()
    visit(contents, {
      Node: (_, node) => {
        if (isAlias(node)) this.#targets.set(node, anchors.get(node.source))
        else if (node.anchor !== undefined) anchors.set(node.anchor, node)
      },
    })
    for (const [alias, target] of this.#targets) {
      if (target === undefined) this.mistake(alias, "this alias has no anchor; quote a value that starts with *")
    }
    this.check()
  }

  /** The node itself, or the one that an alias stands for. */
  resolve(node: Node): Node {
    if (++this.#valuesRead > MAX_VALUES) this.fail(node, `the file has over ${MAX_VALUES} values, counting its aliases`)
    return isAlias(node) ? this.#targets.get(node)! : node
  }

  #note(offset: number, message: string): void {
    this.#mistakes.set(`${offset} ${message}`, { offset, message })
  }

  mistake(at: Node | undefined, message: string): undefined {
    this.#note(at?.range?.[0] ?? 0, message)
  }

  fail(at: Node | undefined, message: string): never {
    this.mistake(at, message)
    throw this.#all()
  }

  get mistakeCount(): number {
    return this.#mistakes.size
  }

  /** Throws `Mistakes` if there are any. */
  check(): void {
    if (this.#mistakes.size > 0) throw this.#all()
  }

  #all(): Mistakes {
    const sorted = [...this.#mistakes.values()].toSorted((a, b) => a.offset - b.offset)
    return new Mistakes(
      sorted.map(({ offset, message }) => {
        const { line, col } = this.#lines.linePos(offset)
        return { file: this.file, line, column: col, message }
      }),
    )
  }
}

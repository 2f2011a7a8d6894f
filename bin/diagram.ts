import { existsSync, readFileSync } from "node:fs"
import { extname, resolve } from "node:path"
import { refreshBlocks } from "../codegen/markdown.js"
import { type FoundFlow, readFlows } from "../codegen/read/index.js"
import { Refusal } from "../codegen/results.js"
import { DiagramError, toMermaid } from "../src/diagram/index.js"
import { apply } from "./changes.js"
import { Failed, say, warn, where } from "./output.js"
import { sourcesOf } from "./sources.js"

export interface DiagramOptions {
  readonly format: "flowchart" | "sequence" | "table"
  readonly flow?: string
  readonly failAt?: string
  readonly out?: string
  readonly check?: boolean
}

const listed = (flows: readonly FoundFlow[]): string =>
  flows.map((flow) => `\n  ${flow.name} (${where(flow.location)})`).join("")

function choose(flows: readonly FoundFlow[], name: string | undefined): readonly FoundFlow[] {
  if (flows.length === 0) throw new Refusal('Found no flow. A flow starts with tx(), imported from "txgen".')
  if (name === undefined) return flows
  const held = flows.filter((flow) => flow.variable === name)
  const chosen = held.length > 0 ? held : flows.filter((flow) => flow.name === name)
  if (chosen.length === 0) throw new Refusal(`There is no flow "${name}". There are:${listed(flows)}`)
  return chosen
}

function draw(flow: FoundFlow, { format, failAt }: DiagramOptions): string {
  try {
    return toMermaid(flow.plan, failAt === undefined ? { format } : { format, failAt }).trimEnd()
  } catch (error) {
    throw error instanceof DiagramError ? new Refusal(error.message) : error
  }
}

function drawInMarkdown(flow: FoundFlow, options: DiagramOptions): string {
  return options.format === "table" ? draw(flow, options) : `\`\`\`mermaid\n${draw(flow, options)}\n\`\`\``
}

function only(flows: readonly FoundFlow[], option: string): FoundFlow {
  if (flows.length > 1)
    throw new Refusal(`${option} takes one flow. Choose it with --flow, or name fewer files:${listed(flows)}`)
  return flows[0]!
}

function contentFor(out: string, current: string, flows: readonly FoundFlow[], options: DiagramOptions): string {
  const { format, failAt } = options
  const extension = extname(out).toLowerCase()
  if (extension === ".mmd" && format !== "table") return `${draw(only(flows, "A .mmd file"), options)}\n`
  if (extension !== ".md" && extension !== ".markdown") {
    throw new Refusal(`--out must end in ${format === "table" ? ".md for a table" : ".mmd or .md"}: ${out}`)
  }
  const blocks = flows.map((flow) => {
    const namesakes = flows.filter(({ name }) => name === flow.name)
    const words = [only(namesakes, "A block").name, ...(format === "flowchart" ? [] : [format])]
    return { words: failAt === undefined ? words : [...words, "fail-at", failAt], text: drawInMarkdown(flow, options) }
  })
  return refreshBlocks(out, current, blocks)
}

/** An editor or git may have changed these, and the drawing is the same. */
const plain = (text: string): string => text.replaceAll("\r\n", "\n").trim()

/** Rejects with `Refusal` for bad input, and with `Failed` if `--check` finds a stale file or a write fails. */
export async function runDiagram(files: readonly string[], options: DiagramOptions): Promise<void> {
  const { out, check } = options
  if (check && out === undefined) throw new Refusal("--check needs --out, the file to check.")
  const found = readFlows(await sourcesOf(files))
  warn(found.warnings)
  const flows = choose(found.flows, options.flow)
  if (options.failAt !== undefined) only(flows, "--fail-at")
  if (out === undefined) {
    if (flows.length === 1) return say(draw(flows[0]!, options))
    return say(flows.map((flow) => `## ${JSON.stringify(flow.name)}\n\n${drawInMarkdown(flow, options)}`).join("\n\n"))
  }

  const current = existsSync(out) ? readFileSync(out, "utf8") : ""
  const content = contentFor(out, current, flows, options)
  if (plain(content) === plain(current)) return say(`${out} is up to date.`)
  if (check) throw new Failed(`${out} is stale. Run the same command without --check.`)
  apply([{ path: resolve(out), content, kind: "update" }])
}

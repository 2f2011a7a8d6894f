import { Refusal } from "./results.js"

/** A generated part of a Markdown file. `words` name it in its opening marker. */
export interface Block {
  readonly words: readonly string[]
  readonly text: string
}

const MARKER = /^\s*<!--\s*(\/?)\s*txgen(?:\s+(.*?))?\s*-->\s*$/i
const FENCE = /^\s*(`{3,}(?!.*`)|~{3,})(.*)/

/** Encoded, so that no name can end the comment. */
const keyOf = ({ words }: Block): string => words.map(encodeURIComponent).join(" ")

interface Marked {
  readonly key: string
  readonly open: number
  readonly close: number
}

/** The marked ranges of a page, by line. A marker inside a code fence is only an example of one. */
function markedIn(file: string, lines: readonly string[]): Marked[] {
  const marked: Marked[] = []
  let opened: Omit<Marked, "close"> | undefined
  let fence: string | undefined
  for (const [index, line] of lines.entries()) {
    const [, ticks, info] = FENCE.exec(line) ?? []
    if (fence === undefined) fence = ticks
    else if (ticks?.startsWith(fence) && info?.trim() === "") fence = undefined
    const marker = fence === undefined ? MARKER.exec(line) : null
    if (marker === null) continue
    if (marker[1] === "") {
      if (opened !== undefined) break
      opened = { key: (marker[2] ?? "").replace(/\s+/g, " "), open: index }
    } else if (opened === undefined) throw new Refusal(`${file}:${index + 1}: this <!-- /txgen --> closes no block.`)
    else {
      marked.push({ ...opened, close: index })
      opened = undefined
    }
  }
  if (opened !== undefined) throw new Refusal(`${file}:${opened.open + 1}: this block has no <!-- /txgen --> after it.`)
  if (fence !== undefined) throw new Refusal(`${file}: a code fence is never closed.`)
  return marked
}

/** A formatter may pad a table or move blank lines, which does not make it stale. */
const essence = (text: string): string =>
  text
    .replace(/ *\| */g, "|")
    .replace(/-{3,}(?=:?\|)/g, "-")
    .replace(/\s*\n\s*/g, "\n")
    .trim()

/** The page with these blocks refreshed, or added at its end. Every other byte stays. Throws `Refusal` for a stray marker. */
export function refreshBlocks(file: string, page: string, blocks: readonly Block[]): string {
  const newline = page.includes("\r\n") ? "\r\n" : "\n"
  const lines = page.split(/(?<=\n)/)
  const marked = markedIn(file, lines)
  const added: string[] = []
  for (const block of blocks) {
    const key = keyOf(block)
    const inside = `\n${block.text}\n\n`.replaceAll("\n", newline)
    const exact = marked.filter((range) => range.key === key)
    const ranges =
      exact.length > 0
        ? exact
        : marked.filter(
            (range) =>
              range.key.toLowerCase() === key.toLowerCase() && !blocks.some((other) => keyOf(other) === range.key),
          )
    if (ranges.length === 0) added.push(`<!-- txgen ${key} -->${newline}${inside}<!-- /txgen -->${newline}`)
    for (const { open, close } of ranges) {
      if (essence(lines.slice(open + 1, close).join("")) === essence(inside)) continue
      lines.fill("", open + 1, close)
      lines[open] += inside
    }
  }
  const kept = lines.join("")
  if (added.length === 0) return kept
  return [...(kept === "" ? [] : [kept.endsWith("\n") ? kept : kept + newline]), ...added].join(newline)
}

import { existsSync, readFileSync } from "node:fs"
import { createRequire } from "node:module"
import { arch, availableParallelism, cpus, loadavg, totalmem, type } from "node:os"
import { join } from "node:path"
import { ratioOf, summarize, type Summary } from "./measure.js"

export function machine(): string {
  const memory = Math.round(totalmem() / 2 ** 30)
  return [
    `${cpus()[0]?.model ?? "Unknown processor"}, ${availableParallelism()} cores, ${memory} GiB`,
    `${type()} ${arch()}, load ${loadavg()[0]?.toFixed(2)}, Node ${process.version}`,
  ].join("\n")
}

/** Looks the manifest up by hand, because not every package exports it. */
function versionOf(name: string): string {
  const folders = createRequire(import.meta.url).resolve.paths(name) ?? []
  const manifest = folders.map((folder) => join(folder, name, "package.json")).find(existsSync)
  if (manifest === undefined) throw new Error(`${name} is not installed`)
  return JSON.parse(readFileSync(manifest, "utf8")).version
}

export function versions(packages: readonly string[]): string {
  return packages.map((name) => `${name} ${versionOf(name)}`).join(", ")
}

export function figure({ median, low, high }: Summary): string {
  return `${median.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`
}

export const verdict = (shown: string | number, isMet: boolean): string => `${shown} ${isMet ? "met" : "MISSED"}`

/** The cell for a ratio of speeds, and whether it reaches its target. */
export const speedAgainst = (ratio: Summary, target: number): string => verdict(figure(ratio), ratio.median >= target)

export const within = (value: number, limit: number): string => verdict(value.toFixed(2), value <= limit)

/** A Markdown table, which reads well in a terminal and can be pasted into the docs. */
export function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const widths = head.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)))
  return [head, widths.map((width) => "-".repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(" | ")} |`)
    .join("\n")
}

/** The cells of a row: both costs, their ratio round by round, and whether that keeps to the limit. */
export function costAgainst(ours: readonly number[], baseline: readonly number[], limit: number): string[] {
  const ratio = ratioOf(ours, baseline)
  return [figure(summarize(ours)), figure(summarize(baseline)), figure(ratio), verdict(limit, ratio.median <= limit)]
}

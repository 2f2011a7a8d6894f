import { basename, join } from "node:path"
import { known, type Format } from "./format.js"
import type { FileCase } from "./names.js"
import { ancestorsOf, fs, kindOf, readText } from "./project.js"

export interface Source {
  readonly path: string
  readonly text: string
}

const sampleSize = 12
const mostFolders = 30
/** A longer file was more likely generated than written. */
const mostBytes = 200_000
const skipped = /^(\..*|node_modules|dist|build|out|coverage|vendor)$|\.(d|min|config)\.\w+$/

/** A few source files: those of `directory`, or else the nearest ones in the package at `root`. */
export function neighboursOf(directory: string, root: string): Source[] {
  const above = ancestorsOf(directory).filter((folder) => folder.startsWith(root))
  const folders = new Set([...above.slice(0, -1), join(root, "src"), root])
  const paths: string[] = []
  let visited = 0
  for (const folder of folders) {
    if (paths.length >= 3 || ++visited > mostFolders) break
    if (kindOf(folder) !== "folder") continue
    for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
      if (skipped.test(entry.name)) continue
      if (entry.isFile() && /\.[cm]?[jt]sx?$/.test(entry.name)) paths.push(join(folder, entry.name))
      // A folder that is no package may be /tmp or a home, whose subfolders are other projects.
      else if (entry.isDirectory() && kindOf(join(root, "package.json"))) folders.add(join(folder, entry.name))
    }
  }
  const sample = paths.slice(0, sampleSize).filter((path) => fs.statSync(path).size <= mostBytes)
  return sample.map((path) => ({ path, text: readText(path) }))
}

/** The choice with the most votes, if any has one. */
function winner<const Choice>(...votes: (readonly [Choice, number])[]): Choice | undefined {
  return votes.filter(([, count]) => count > 0).toSorted((a, b) => b[1] - a[1])[0]?.[0]
}

function counter(texts: readonly string[]): (pattern: RegExp) => number {
  return (pattern) => texts.reduce((sum, text) => sum + (text.match(pattern)?.length ?? 0), 0)
}

export function formatIn(sources: readonly Source[]): Partial<Format> {
  const code = sources.map(({ text }) => text.replaceAll(/^[ \t]*(?:\/\/|\/?\*).*\r?\n/gm, ""))
  const count = counter(code)
  const indented = (margin: string): number => count(new RegExp(String.raw`^\S.*[{([]\r?\n${margin}\S`, "gm"))
  const widest = Math.max(0, ...code.map((text) => text.split(/\r?\n/).reduce((n, row) => Math.max(n, row.length), 0)))
  const lastComma = winner([true, count(/,\r?\n[ \t]*[}\]]/g)], [false, count(/^.*\w: .*[^,;{\s]\r?\n[ \t]*\}[),]/gm)])
  return known<Format>({
    quote: winner(['"', count(/[\s([]"[^"\n]*"/g)], ["'", count(/[\s([]'[^'\n]*'/g)]),
    semicolons: winner(
      [true, count(/^[ \t]*(?:import|export|const|let|return|throw)\b.*;$/gm)],
      [false, count(/^[ \t]*(?:import|export|const|let|return|throw)\b.*[\w"'`)\]]$(?!\r?\n\s*[.?:])/gm)],
    ),
    useTabs: winner([false, indented(" +")], [true, indented("\t")]),
    indentWidth: winner(...[2, 4, 3, 8].map((width) => [width, indented(" ".repeat(width))] as const)),
    lineEnding: winner(["\n", count(/(?<!\r)\n/g)], ["\r\n", count(/\r\n/g)]),
    trailingCommas: lastComma === false ? "none" : undefined,
    printWidth: widest > 100 ? 120 : widest > 80 ? 100 : undefined,
    bracketSpacing: winner([true, count(/^import \{ /gm)], [false, count(/^import \{\w/gm)]),
  })
}

export function importExtensionIn(sources: readonly Source[]): ".js" | ".ts" | "" | undefined {
  const relative = /\b(?:from|import)\s*["'](\.\.?\/[^"'\n]*)["']/g
  const count = counter(sources.flatMap(({ text }) => [...text.matchAll(relative)].map((match) => match[1] ?? "")))
  const bare = count(/^(?!.*\.(?:[cm]?[jt]sx?|json|s?css|svg|png|vue|svelte)$)./g)
  return winner([".js", count(/\.[cm]?jsx?$/g)], [".ts", count(/\.[cm]?tsx?$/g)], ["", bare])
}

export function fileCaseIn(sources: readonly Source[]): FileCase | undefined {
  // Components are capitalised whatever the other files do.
  const names = sources.filter(({ path }) => !path.endsWith("x")).map(({ path }) => basename(path).replace(/\..*/, ""))
  const count = counter(names)
  return winner(
    ["kebab", count(/^[a-z\d]+-/g)],
    ["camel", count(/^[a-z\d]+[A-Z]/g)],
    ["snake", count(/^[a-z\d]+_/g)],
    ["pascal", count(/^[A-Z]/g)],
  )
}

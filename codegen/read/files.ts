import { existsSync, readFileSync, realpathSync, statSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { ts } from "ts-morph"
import { Refusal } from "../results.js"
import { locationAt } from "./syntax.js"

const decoder = new TextDecoder()

const host = {
  useCaseSensitiveFileNames: true,
  fileExists: (path: string): boolean => existsSync(path) && statSync(path).isFile(),
  readFile: (path: string): string | undefined => (existsSync(path) ? decoder.decode(readFileSync(path)) : undefined),
  realpath: (path: string): string => realpathSync(path),
  // Only the options of a tsconfig matter. Listing its files would walk the whole project.
  readDirectory: (): string[] => [],
}

/** Finds, reads and parses source files, each at most once. */
export class Files {
  readonly #texts = new Map<string, string>()
  readonly #sources = new Map<string, ts.SourceFile>()
  readonly #options = new Map<string, ts.CompilerOptions>()

  text(path: string): string {
    let text = this.#texts.get(path)
    if (text === undefined) {
      try {
        text = readFileSync(path, "utf8").replace(/^\uFEFF/, "")
      } catch (cause) {
        throw new Refusal(`Cannot read ${path}: ${(cause as Error).message}`, { cause })
      }
      this.#texts.set(path, text)
    }
    return text
  }

  source(path: string): ts.SourceFile {
    // One file under two names must give the same flows, and not copies of them.
    const real = existsSync(path) ? realpathSync.native(path) : path
    let source = this.#sources.get(real)
    if (source === undefined) {
      const options = { languageVersion: ts.ScriptTarget.Latest, jsDocParsingMode: ts.JSDocParsingMode.ParseNone }
      try {
        source = ts.createSourceFile(path, this.text(path), options, true)
      } catch (cause) {
        throw cause instanceof RangeError ? new Refusal(`${path}: the code nests too deep to parse.`, { cause }) : cause
      }
      // The public way to these is a Program, which takes longer to make than all the rest.
      const [problem] = (source as unknown as { parseDiagnostics: ts.DiagnosticWithLocation[] }).parseDiagnostics
      if (problem !== undefined) {
        const { line, column } = locationAt(source, problem.start)
        throw new Refusal(`${path}:${line}:${column}: ${ts.flattenDiagnosticMessageText(problem.messageText, " ")}`)
      }
      this.#sources.set(real, source)
    }
    return source
  }

  /** The file of the user's own that an import names. */
  resolve(specifier: string, from: string): string | undefined {
    if (/^\.\.?\//.test(specifier)) {
      // The compiler's first guess, without its cost: a barrel may name thousands of files.
      const plain = `${resolve(dirname(from), specifier).replace(/\.[jt]s$/, "")}.ts`
      if (existsSync(plain)) return plain
    }
    const found = ts.resolveModuleName(specifier, from, this.#optionsIn(dirname(from)), host).resolvedModule
    return found === undefined || found.resolvedFileName.includes("/node_modules/")
      ? undefined
      : resolve(found.resolvedFileName)
  }

  #optionsIn(folder: string): ts.CompilerOptions {
    let options = this.#options.get(folder)
    if (options === undefined) {
      const config = ["tsconfig.json", "jsconfig.json"].map((name) => join(folder, name)).find(host.fileExists)
      const inherited =
        config !== undefined
          ? ts.parseJsonConfigFileContent(ts.readConfigFile(config, host.readFile).config, host, folder).options
          : dirname(folder) === folder
            ? {}
            : this.#optionsIn(dirname(folder))
      // The most lenient resolution, and to code instead of declarations.
      const lenient = { module: ts.ModuleKind.Preserve, moduleResolution: ts.ModuleResolutionKind.Bundler }
      options = { ...inherited, ...lenient, allowJs: true, resolveJsonModule: true, noDtsResolution: true }
      this.#options.set(folder, options)
    }
    return options
  }
}

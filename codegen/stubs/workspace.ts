import { dirname, join, resolve } from "node:path"
import { Project, ts } from "ts-morph"
import { Refusal } from "../results.js"

/** Where ts-morph serves the compiler's own declarations from memory. */
const LIBS = "/node_modules/typescript/lib"
const SEEKER = "txgen.in-memory.ts"

export const configOf = (file: string): string | undefined =>
  ts.findConfigFile(dirname(file), (path) => ts.sys.fileExists(path)) ??
  ts.findConfigFile(dirname(file), (path) => ts.sys.fileExists(path), "jsconfig.json")

export const messageOf = (diagnostic: ts.Diagnostic): string =>
  ts.flattenDiagnosticMessageText(diagnostic.messageText, "\n").split("\n", 1).join()

function readConfig(path: string): ts.ParsedCommandLine | undefined {
  return ts.getParsedCommandLineOfConfigFile(path, undefined, {
    ...ts.sys,
    onUnRecoverableConfigFileDiagnostic(diagnostic) {
      throw new Refusal(`${path}: ${messageOf(diagnostic)}`)
    },
  })
}

const OPTIONS: ts.CompilerOptions = {
  // The most lenient resolution: a wrong import is for the user's own compiler to report.
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  allowImportingTsExtensions: true,
  allowJs: true,
  checkJs: true,
  strict: true,
  strictNullChecks: true,
  noEmit: true,
  noErrorTruncation: true,
  noUnusedLocals: false,
  noUnusedParameters: false,
}

/** Some files in memory, and what they import. Of the rest of a project it loads only the declaration files. */
export class Workspace {
  readonly #options: ts.CompilerOptions
  readonly #declarations: readonly string[]
  readonly #host: ts.CompilerHost
  readonly #texts = new Map<string, string>()
  readonly #parsed = new Map<string, ts.SourceFile>()
  #program: ts.Program | undefined

  /** Throws `Refusal` if the configuration cannot be read. */
  constructor(configPath: string | undefined) {
    const config = configPath === undefined ? undefined : readConfig(configPath)
    this.#options = { target: ts.ScriptTarget.ESNext, ...config?.options, ...OPTIONS }
    this.#declarations = config?.fileNames.filter((file) => file.endsWith(".d.ts")) ?? []
    const libs = new Project().getModuleResolutionHost()
    const disk = ts.createCompilerHost(this.#options)
    this.#host = {
      ...disk,
      getDefaultLibLocation: () => LIBS,
      getDefaultLibFileName: (options) => `${LIBS}/${ts.getDefaultLibFileName(options)}`,
      fileExists: (path) => this.#texts.has(resolve(path)) || disk.fileExists(path),
      readFile: (path) => this.#texts.get(resolve(path)) ?? (path.startsWith(LIBS) ? libs : disk).readFile(path),
      getSourceFile: (path, options) => this.#parse(path, options as ts.CreateSourceFileOptions),
    }
  }

  /** A `Project` would parse the JSDoc of every declaration file, which is most of Effect's text. */
  #parse(path: string, options: ts.CreateSourceFileOptions): ts.SourceFile | undefined {
    const key = resolve(path)
    const text = this.#parsed.has(key) ? undefined : this.#host.readFile(path)
    if (text !== undefined) {
      const jsDocParsingMode = path.endsWith(".d.ts") ? ts.JSDocParsingMode.ParseNone : ts.JSDocParsingMode.ParseAll
      this.#parsed.set(key, ts.createSourceFile(path, text, { ...options, jsDocParsingMode }, true))
    }
    return this.#parsed.get(key)
  }

  get program(): ts.Program {
    return (this.#program ??= ts.createProgram(
      [...this.#declarations, ...this.#texts.keys()],
      this.#options,
      this.#host,
    ))
  }

  /** `path` is absolute. */
  put(path: string, text: string): void {
    if (this.#texts.get(path) === text) return
    this.#texts.set(path, text)
    this.#parsed.delete(path)
    this.#program = undefined
  }

  source(path: string): ts.SourceFile {
    const source = this.program.getSourceFile(path)
    if (source === undefined) throw new Refusal(`${path} is neither TypeScript nor JavaScript.`)
    return source
  }

  /** Makes `txgen` part of the program, as a file in this folder would find it. */
  seekTxgen(directory: string): void {
    this.put(join(directory, SEEKER), `import type {} from "txgen"`)
  }

  /** The module that `seekTxgen` found. */
  txgen(directory: string): ts.Symbol | undefined {
    const [declaration] = this.source(join(directory, SEEKER)).statements
    const { moduleSpecifier } = declaration as ts.ImportDeclaration
    return this.program.getTypeChecker().getSymbolAtLocation(moduleSpecifier)
  }
}

import { dirname, join } from "node:path"
import { Project, ts } from "ts-morph"
import { Refusal } from "../results.js"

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

/** Some files in memory, and what they import. Of the rest of a project it loads only the declaration files. */
export class Workspace {
  readonly #project: Project

  constructor(configPath: string | undefined) {
    const config = configPath === undefined ? undefined : readConfig(configPath)
    this.#project = new Project({
      compilerOptions: {
        target: ts.ScriptTarget.ESNext,
        ...config?.options,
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
      },
    })
    for (const file of config?.fileNames ?? []) if (file.endsWith(".d.ts")) this.#project.addSourceFileAtPath(file)
  }

  get program(): ts.Program {
    return this.#project.getProgram().compilerObject
  }

  put(path: string, text: string): void {
    if (this.#project.getSourceFile(path)?.getFullText() === text) return
    // A new file, where an overwrite would be merged into the old syntax tree.
    this.#project.getSourceFile(path)?.forget()
    this.#project.createSourceFile(path, text, { overwrite: true })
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

const SEEKER = "txgen.in-memory.ts"

#!/usr/bin/env node
import { createRequire } from "node:module"
import { Refusal } from "../codegen/results.js"
import type { DiagramOptions } from "./diagram.js"
import { complain, Failed, FOUND_A_PROBLEM, say, WRONG_USE } from "./output.js"
import type { ScaffoldOptions } from "./scaffold.js"

// `require` spares commander a pass through the ES module loader, a fifth of the time that `--help` takes.
const require = createRequire(import.meta.url)
const { Argument, Command, CommanderError, Option } = require("commander") as typeof import("commander")

/** `require` reads compiled modules without a turn of the event loop for each. A TypeScript loader would load them twice. */
async function loadScaffold(): Promise<typeof import("./scaffold.js")> {
  const direct = process.features.require_module && import.meta.url.endsWith(".js")
  return direct ? require("./scaffold.js") : import("./scaffold.js")
}

const FILES = "source files, folders or globs"

const examples = (...lines: string[]): string => `\nExamples:\n${lines.map((line) => `  txgen ${line}`).join("\n")}`

const program = new Command("txgen")
  .description("Writes stubs for txgen flows, draws them and checks them.")
  .option("-V, --version", "output the version number")
  .on("option:version", () => {
    say((require("txgen/package.json") as { version: string }).version)
    throw new CommanderError(0, "commander.version", "")
  })
  .exitOverride()
  .showHelpAfterError("(add --help for the usage)")
  .addHelpText("after", examples("init shop", "stubs src/flows", "diagram src/flows/order.ts", "check src"))
  .addHelpText("after", "\nExit codes: 0 done, 1 found a problem, 2 wrong use or bad input.")

// Each command loads its own code, so that none pays for another's imports.
program
  .command("init")
  .description("make a project with a flow and its test, or add them to one")
  .argument("[dir]", "the project's folder", ".")
  .addHelpText("after", examples("init", "init shop"))
  .action(async (dir: string) => (await import("./init.js")).runInit(dir))

program
  .command("scaffold")
  .description("write a typed file to fill in")
  .addArgument(new Argument("<kind>", "what to write").choices(["action", "spec", "flow", "test"]))
  .argument("<name>", "its name, in any case style")
  .option("--needs <fields>", "the keys that it reads, with their types")
  .option("--gives <fields>", "the keys that an action adds, with their types")
  .option("--dir <dir>", "the folder to write into")
  .option("--effect", "use Effect in place of async functions")
  .option("--force", "replace a file that exists")
  .addHelpText(
    "after",
    examples(
      'scaffold action reserve-stock --needs "sku:string,qty:number" --gives "holdId:string"',
      'scaffold spec isTrusted --needs "orders:number" --effect',
      "scaffold test placeOrder",
    ),
  )
  .action(async (kind: ScaffoldOptions["kind"], name: string, options: Omit<ScaffoldOptions, "kind" | "name">) =>
    (await loadScaffold()).runScaffold({ ...options, kind, name }),
  )

program
  .command("stubs")
  .description("write and import the actions, specs and events that a sketched flow names")
  .argument("<files...>", FILES)
  .option("--dry-run", "show what would be written, and write nothing")
  .addHelpText("after", examples("stubs src/order.ts", 'stubs "src/**/*.flow.ts" --dry-run'))
  .action(async (files: string[], options: { dryRun?: boolean }) =>
    (await import("./stubs.js")).runStubs(files, options.dryRun ?? false),
  )

program
  .command("diagram")
  .description("draw flows as Mermaid, without running them")
  .argument("<files...>", FILES)
  .option("--flow <name>", "draw only this flow")
  .addOption(
    new Option("--format <format>", "what to draw").choices(["flowchart", "sequence", "table"]).default("flowchart"),
  )
  .option("--fail-at <step>", "show what runs and what is undone when this step fails")
  .option("--out <file>", "write a .mmd file, or refresh the flow's block in a .md file")
  .option("--check", "write nothing, and fail if --out is stale")
  .addHelpText(
    "after",
    examples(
      "diagram src/order.ts --format sequence --fail-at chargeCard",
      "diagram src --flow placeOrder --out README.md --check",
    ),
  )
  .action(async (files: string[], options: DiagramOptions) => (await import("./diagram.js")).runDiagram(files, options))

program
  .command("check")
  .description("find the mistakes in flows that types cannot")
  .argument("<files...>", FILES)
  .option("--json", "print the findings as JSON")
  .addHelpText("after", examples("check src", "check src --json"))
  .addHelpText("after", "\nA comment `// txgen-ignore <rule>` on a line, or above it, silences a finding.")
  .action(async (files: string[], options: { json?: boolean }) =>
    (await import("./check.js")).runCheck(files, options.json ?? false),
  )

try {
  await program.parseAsync()
} catch (error) {
  const { code, exitCode, message } = error as Error & { code?: unknown; exitCode?: number }
  // Commander has printed its own errors, and ends `--help` with one too.
  if (String(code).startsWith("commander.")) process.exitCode = exitCode === 0 ? 0 : WRONG_USE
  else {
    const foreseen = error instanceof Refusal || error instanceof Failed || code !== undefined
    complain("error", foreseen ? message : `txgen failed unexpectedly: ${String(error)}`)
    process.exitCode = error instanceof Refusal ? WRONG_USE : FOUND_A_PROBLEM
  }
}

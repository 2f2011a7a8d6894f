#!/usr/bin/env node
import { createRequire } from "node:module"
import { Refusal } from "../codegen/results.js"
import { withoutPasswords } from "../src/runtime/passwords.js"
import type { CheckOptions } from "./check.js"
import type { DiagramOptions } from "./diagram.js"
import { complain, Failed, FOUND_A_PROBLEM, say, WRONG_USE } from "./output.js"
import type { ScaffoldOptions } from "./scaffold.js"
import type { UiOptions } from "./ui.js"

// `require` spares commander a pass through the ES module loader, a fifth of the time that `--help` takes.
const require = createRequire(import.meta.url)
const { Argument, Command, CommanderError, Option } = require("commander") as typeof import("commander")

/** `require` reads compiled modules without a turn of the event loop for each. A TypeScript loader would load them twice. */
async function loadScaffold(): Promise<typeof import("./scaffold.js")> {
  const direct = process.features.require_module && import.meta.url.endsWith(".js")
  return direct ? require("./scaffold.js") : import("./scaffold.js")
}

const FILES = "source files, folders or globs"

const STORE = "a SQLite file, a postgres:// URL or a mongodb:// URL"
const TIME = 'a date such as 2027-01-31, or an age such as "30 days"'

const examples = (...lines: string[]): string => `\nExamples:\n${lines.map((line) => `  txgen ${line}`).join("\n")}`

const program = new Command("txgen")
  .description("Writes stubs for txgen flows, draws and checks them, and looks after their durable runs.")
  .option("-V, --version", "output the version number")
  .on("option:version", () => {
    say((require("txgen/package.json") as { version: string }).version)
    throw new CommanderError(0, "commander.version", "")
  })
  .exitOverride()
  .configureOutput({ outputError: (text, write) => write(withoutPasswords(text)) })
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
  .option("--store [store]", `also find the unfinished runs that would not fit: ${STORE}, or else TXGEN_STORE`)
  .option("--json", "print the findings as JSON")
  .addHelpText("after", examples("check src", "check src --json", "check src --store txgen.db"))
  .addHelpText("after", "\nA comment `// txgen-ignore <rule>` on a line, or above it, silences a finding.")
  .action(async (files: string[], options: CheckOptions) => (await import("./check.js")).runCheck(files, options))

program
  .command("serve")
  .description("run an orchestrator from a YAML file, until SIGTERM or SIGINT")
  .argument("<config>", "the file, with its store, transport, services and transactions")
  .option("--check", "look for mistakes in the file, and connect to nothing")
  .addHelpText("after", examples("serve txgen.yaml", "serve txgen.yaml --check"))
  .action(async (file: string, options: { check?: boolean }) =>
    (await import("./serve.js")).runServe(file, options.check ?? false),
  )

program
  .command("ui")
  .description("serve a dashboard of durable runs, from the store alone")
  .option("--store <store>", `${STORE} (default: TXGEN_STORE)`)
  .option("--port <port>", "the port, or 0 for a free one", "4949")
  .option("--host <host>", "the address to listen on; any but loopback needs TXGEN_UI_TOKEN", "127.0.0.1")
  .addHelpText("after", examples("ui --store txgen.db", "ui --store postgres://localhost/shop --port 8080"))
  .action(async (options: UiOptions) => (await import("./ui.js")).runUi(options))

const runs = program
  .command("runs")
  .description("look at durable runs and act on them, from the store alone")
  .addHelpText("after", examples("runs list --store txgen.db", "runs show order-42 --store txgen.db"))

function runsCommand(
  name: keyof typeof import("./runs.js"),
  description: string,
  ...uses: string[]
): InstanceType<typeof Command> {
  const command = runs.command(name)
  return command
    .description(description)
    .option("--store <store>", `${STORE} (default: TXGEN_STORE)`)
    .option("--json", "print JSON")
    .addHelpText("after", examples(...uses.map((use) => `runs ${name} ${use} --store txgen.db`)))
    .action(async () =>
      (await import("./runs.js"))[name](command.opts(), ...(command.processedArgs as [string, string])),
    )
}

runsCommand("list", "list runs, newest first", "--status stuck,retrying", '--flow placeOrder --since "2 hours"')
  .option("--flow <name>", "only runs of this flow")
  .option("--status <statuses>", "any of running, waiting, retrying, stuck, committed, rolledBack, with commas")
  .option("--since <time>", `only runs that started since ${TIME}`)
  .option("--limit <count>", "how many, up to 10000", "100")
  .option("--after <id>", "the last run of the page before")

runsCommand("show", "show a run's input, steps, timeline and outcome", "order-42").argument("<id>", "the run")

runsCommand("send", "send an event to a run", `order-42 approved '{"by":"ana"}'`)
  .argument("<id>", "the run")
  .argument("<event>", "the event's name")
  .argument("[payload]", "its payload, as JSON")
  .option("--payload <json>", "the same, as an option")
  .option("--id <sendId>", "a second send with this id does nothing")

runsCommand("cancel", "roll a run back", "order-42").argument("<id>", "the run")

runsCommand("retry", "try again what a stuck run left unresolved", "order-42").argument("<id>", "the run")

runsCommand("resolve", "record what became of a stuck run's step", "order-42 chargeCard --as undone")
  .argument("<id>", "the run")
  .argument("<step>", "the step's id")
  .addOption(
    new Option("--as <state>", "what you found or did").choices(["undone", "absent", "done"]).makeOptionMandatory(),
  )
  .option("--output <json>", "what the step gave, with --as done")

runsCommand("prune", "delete runs that committed or rolled back", '--before "30 days"').requiredOption(
  "--before <time>",
  `only runs that ended before ${TIME}`,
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

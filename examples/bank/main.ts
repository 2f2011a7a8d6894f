import { resolve } from "node:path"
import { Command, InvalidArgumentError, Option } from "commander"
import { type ModeName, modes } from "./modes.js"
import { openingCents } from "./rules.js"
import { serve } from "./serve.js"

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("A port is from 0 to 65535.")
  return Number(text)
}

const command = new Command("bank")
  .description("Accounts 1 to 100 start with $1,000. POST /accounts/1/withdrawals takes $50; GET /accounts/1 shows it.")
  .addOption(new Option("--mode <mode>", "how runs are kept apart").choices(Object.keys(modes)).default("per-account"))
  .option("--db <file>", "the SQLite file (default: a temporary one)", (file: string) => resolve(file))
  .option("--port <number>", "the port on 127.0.0.1 (default: a free one)", parsePort)
  .parse()

const { mode, db, port = 0 } = command.opts<{ mode: ModeName; db?: string; port?: number }>()
await serve(modes[mode], { db, port, openingCents }).catch((error: Error) =>
  command.error(`The bank cannot start: ${error.message}`),
)

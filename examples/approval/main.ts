// Run it with `npx tsx examples/approval/main.ts [expense id] [folder]`. Stop it while it waits, and run it again.
import { mkdirSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createEngine } from "txgen/engine"
import { sqlite } from "txgen/sqlite"
import { print, printEvent, printOutcome } from "../print.js"
import { approvalWithin, approveExpense } from "./flow.js"
import { Books } from "./services.js"

const [expenseId = "expense-1", folder = join(tmpdir(), "txgen-approval")] = process.argv.slice(2)
mkdirSync(folder, { recursive: true })

const file = join(folder, "txgen.db")
const books = new Books(join(folder, "books"))
const { APPROVAL_SECONDS: seconds } = process.env
const flow = (seconds === undefined ? approveExpense : approvalWithin(Number(seconds) * 1000)).provide(Books, books)
const engine = await createEngine({ flows: [flow], store: sqlite(file), onEvent: printEvent })

console.log(`Expense ${expenseId}`)
// After a restart, the same id gives the run that is already under way.
const run = await engine.start(flow, { expenseId, cents: 4200 }, { id: expenseId })
if ((await run.untilPaused()).status === "waiting") {
  print("waiting", "to approve it, run this in another terminal:")
  print("", `npx tsx bin/txgen.ts runs send ${expenseId} approved '{"by":"ana"}' --store "${file}"`)
}

printOutcome(await run.outcome, ({ by }) => `approved by ${by}`)
const lines = (await books.list()).filter((line) => line.expenseId === expenseId)
print(
  "books",
  lines
    .map(({ kind, cents }) => `${kind} ${cents}`)
    .toSorted()
    .join(", ") || "nothing",
)
await engine.close()

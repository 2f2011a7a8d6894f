import { spawnSync } from "node:child_process"
import { readdirSync } from "node:fs"
import { basename, join } from "node:path"
import { options } from "./harness/options.js"
import { machine } from "./harness/report.js"

const folder = join(import.meta.dirname, "suites")
const known = readdirSync(folder).map((file) => basename(file, ".js"))
const unknown = options.suites.find((suite) => !known.includes(suite))
if (unknown !== undefined) {
  console.error(`There is no suite "${unknown}". The suites are: ${known.join(", ")}.`)
  process.exit(2)
}

console.log(machine())
if (options.quick) console.log("This is a quick run: it shows that the suites work, and its figures mean little.")

// Each suite has a process of its own, so that the peers it loads cannot slow another.
for (const suite of options.suites.length > 0 ? options.suites : known) {
  console.log(`\n# ${suite}\n`)
  const args = ["--expose-gc", join(folder, `${suite}.js`), ...process.argv.slice(2)]
  if (spawnSync(process.execPath, args, { stdio: "inherit" }).status !== 0) process.exitCode = 1
}

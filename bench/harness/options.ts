import { parseArgs } from "node:util"

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { quick: { type: "boolean", default: false }, seconds: { type: "string" } },
})

const seconds = values.seconds === undefined ? undefined : Number(values.seconds)
if (seconds !== undefined && !(seconds > 0 && Number.isFinite(seconds))) {
  console.error(`--seconds takes a number above 0, not "${values.seconds}".`)
  process.exit(2)
}

/** From `npm run bench -- [suites...] [--quick] [--seconds n]`. `seconds` is the length of a steady load. */
export const options = { suites: positionals, quick: values.quick, seconds }

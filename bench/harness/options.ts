import { parseArgs } from "node:util"

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { quick: { type: "boolean", default: false } },
})

/** From `npm run bench -- [suites...] [--quick]`. */
export const options = { suites: positionals, quick: values.quick }

import { parseArgs } from "node:util"

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    quick: { type: "boolean", default: false },
    seconds: { type: "string" },
    only: { type: "string" },
    charts: { type: "string" },
  },
})

const seconds = values.seconds === undefined ? undefined : Number(values.seconds)
if (seconds !== undefined && !(seconds > 0 && Number.isFinite(seconds))) {
  console.error(`--seconds takes a number above 0, not "${values.seconds}".`)
  process.exit(2)
}

/** From `npm run bench -- [suites...] [--quick] [--seconds n] [--charts folder]`. `seconds` is the length of a steady load. */
export const options = { suites: positionals, quick: values.quick, seconds, charts: values.charts }

/** The contenders that `--only a,b` names, or all of them. */
export function chosen<Name extends string>(known: readonly Name[]): Name[] {
  const only = values.only?.split(",") ?? known
  const unknown = only.find((name) => !known.includes(name as Name))
  if (unknown !== undefined) {
    console.error(`There is no contender "${unknown}". The contenders are: ${known.join(", ")}.`)
    process.exit(2)
  }
  return known.filter((name) => only.includes(name))
}

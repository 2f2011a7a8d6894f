import type { ModeName } from "../../../examples/bank/modes.js"
import { serve } from "../../../examples/bank/serve.js"

const [contender, mode, openingCents] = process.argv.slice(2)
// Loaded on demand, so that the hand-written server holds nothing of txgen.
const { modes } = await (contender === "txgen" ? import("../../../examples/bank/modes.js") : import("./by-hand.js"))
await serve(modes[mode as ModeName], { port: 0, openingCents: Number(openingCents) })

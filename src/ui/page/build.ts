import { writeFileSync } from "node:fs"
import * as assets from "../assets.js"

const lines = Object.entries(assets).map(([name, text]) => `export const ${name} = ${JSON.stringify(text)}\n`)
writeFileSync(new URL("../../../dist/src/ui/assets.js", import.meta.url), lines.join(""))

import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { options } from "./options.js"

export interface Bar {
  readonly label: string
  readonly value: number
}

const [WIDTH, LABELS, LONGEST, ROW, TOP] = [720, 190, 450, 28, 44]

/** With `--charts folder`, draws bars into `name.svg` there, the longest first. Its grey reads on light and on dark. */
export function chart(name: string, title: string, bars: readonly Bar[]): void {
  if (options.charts === undefined) return
  const most = Math.max(...bars.map(({ value }) => value))
  const rows = bars
    .toSorted((a, b) => b.value - a.value)
    .map(({ label, value }, row) => {
      const [y, length] = [TOP + row * ROW, Math.max(Math.round((value / most) * LONGEST), 1)]
      const shown = value.toLocaleString("en", { maximumSignificantDigits: 3 })
      const fill = label.startsWith("txgen") ? "#4c8dda" : "#8a919c"
      return `  <text x="${LABELS - 10}" y="${y + 15}" text-anchor="end">${label}</text>
  <rect x="${LABELS}" y="${y}" width="${length}" height="20" rx="2" fill="${fill}"/>
  <text x="${LABELS + length + 8}" y="${y + 15}">${shown}</text>`
    })
  const size = `width="${WIDTH}" height="${TOP + bars.length * ROW + 8}"`
  writeFileSync(
    join(options.charts, `${name}.svg`),
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="14" fill="#767d88">
  <text x="${LABELS}" y="24" font-weight="bold">${title}</text>
${rows.join("\n")}
</svg>
`,
  )
}

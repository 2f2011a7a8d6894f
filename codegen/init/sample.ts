import { join } from "node:path"
import type { FileChange } from "../results.js"
import { importLine } from "../write/imports.js"
import { fileNameOf } from "../write/names.js"
import type { Style } from "../write/style.js"
import type { Runner } from "../write/runners.js"
import { quoted } from "../write/syntax.js"
import { dialectOf } from "./dialect.js"

/** Puts a template into the project's style. Templates keep to code that formatters lay out alike at any usual width. */
function styled(imports: readonly string[], template: string, style: Style): string {
  let code = template.replaceAll('"', style.quote)
  if (!style.semicolons) code = code.replaceAll(/;$/gm, "")
  if (!style.bracketSpacing) code = code.replaceAll(/\{ (.*?) \}/g, "{$1}")
  if (!style.arrowParens) code = code.replaceAll(/\((\w+)\) =>/g, "$1 =>")
  if (style.trailingCommas === "none") code = code.replaceAll(/,(?=\n *\})/g, "")
  const level = style.useTabs ? "\t" : " ".repeat(style.indentWidth)
  code = code.replaceAll(/^(?:  )+/gm, (margin) => level.repeat(margin.length / 2))
  return [...imports, code].join("\n").replaceAll(/\r?\n/g, style.lineEnding)
}

function flowTemplate(typescript: boolean): string {
  const ts = (code: string): string => (typescript ? code : "")
  const js = (comment: string): string => (typescript ? "" : `/** ${comment} */\n  `)
  return `
${ts(`export interface Order {
  sku: string;
  cents: number;
}

`)}export class CardDeclined extends Error {
  ${js("@readonly")}${ts("readonly ")}_tag = "CardDeclined";
}

/** Stands in for a warehouse: what is held, by idempotency key. */
export const holds = new Map${ts("<string, string>")}();

const reserve = action("reserve", {
  ${js("@param {{sku: string}} ctx @param {{key: string}} step")}run: async (ctx${ts(": { sku: string }")}, step) => {
    holds.set(step.key, ctx.sku);
    return { holdId: step.key };
  },
  undo: async (ctx) => {
    holds.delete(ctx.holdId);
  },
  // A run that gave no result has no holdId, but its key finds the hold.
  cleanup: async (_ctx, step) => {
    holds.delete(step.key);
  },
});

const charge = action("charge", {
  ${js("@param {{cents: number}} ctx")}run: async (ctx${ts(": { cents: number }")}) => {
    if (ctx.cents > 5000) {
      throw new CardDeclined("Over the limit");
    }
    return { paid: ctx.cents };
  },
  errors: [CardDeclined],
});

export const placeOrder = tx${ts("<Order>")}("placeOrder")
  .step(reserve)
  // Once the pivot is done, nothing before it is undone.
  .pivot(charge);
`
}

const mainTemplate = `
async function main() {
  for (const cents of [1200, 9900]) {
    const order = { sku: "tea", cents };
    const outcome = await placeOrder.safeRun(order);
    console.log(cents, "cents:", outcome.status);
    for (const step of outcome.steps) {
      console.log("  ", step.name, step.status);
    }
  }
}

void main();
`

const checkTemplate = `
test("every failure releases the stock", async () => {
  await checkFlow({
    input: fc.record({
      sku: fc.string(),
      cents: fc.nat(9999),
    }),
    setup: () => {
      holds.clear();
      return { flow: placeOrder, snapshot: () => holds };
    },
  });
});
`

function testTemplate(assertEqual: (actual: string, expected: string) => string): string {
  const test = (title: string, cents: number, status: string, held: number): string => `
test("${title}", async () => {
  holds.clear();
  const order = { sku: "tea", cents: ${cents} };
  const outcome = await placeOrder.safeRun(order);
  ${assertEqual("outcome.status", `"${status}"`)};
  ${assertEqual("holds.size", String(held))};
});
`
  return (
    test("a paid order keeps its stock", 1200, "committed", 1) +
    test("a declined card releases the stock", 9900, "rolledBack", 0) +
    checkTemplate
  )
}

export function mainFileIn(folder: string, style: Style): string {
  return join(folder, fileNameOf("main", style))
}

/** A flow that works, a program that runs it and, if there is a runner, its test. */
export function sampleIn(folder: string, style: Style, runner: Runner | undefined): FileChange[] {
  const flow = join(folder, fileNameOf("placeOrder", style))
  const main = mainFileIn(folder, style)
  const file = (path: string, imports: readonly string[], template: string): FileChange => ({
    path,
    kind: "create",
    content: styled(imports, template, style),
  })
  const files = [
    file(flow, [importLine(["action", "tx"], flow, "txgen", style)], flowTemplate(style.typescript)),
    file(main, [importLine(["placeOrder"], main, flow, style)], mainTemplate),
  ]
  if (runner === undefined) return files
  const test = flow.replace(/\.\w+$/, ".test$&")
  const { imports: runnerImports, assertEqual } = dialectOf(runner, style)
  const imports = [
    `import fc from ${quoted("fast-check", style)}${style.semicolons ? ";" : ""}`,
    importLine(["checkFlow"], test, "txgen/testing", style),
    ...runnerImports,
  ]
  return [
    ...files,
    file(test, [...imports, importLine(["holds", "placeOrder"], test, flow, style)], testTemplate(assertEqual)),
  ]
}

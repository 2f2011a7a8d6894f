import { join } from "node:path"
import { expect, test } from "vitest"
import { Refusal } from "../../codegen/results.js"
import { importLine } from "../../codegen/write/imports.js"
import { fileNameOf } from "../../codegen/write/names.js"
import { styleOf } from "../../codegen/write/style.js"
import { folderWith } from "./scaffold-support.js"

const styleWith = (files: Record<string, string | object>) =>
  styleOf(join(folderWith({ "package.json": {}, ...files }), "src"))
const asSaved = (text: string) => `\uFEFF${text.replaceAll("\n", "\r\n")}`
const json = '{\n// ours\n"semi": false, "singleQuote": true,\n"tabWidth": 4,\n}'
const script = "{\n// semi: true\nsemi: false, singleQuote: true, tabWidth: 4,\n}"

test.each([
  [".prettierrc", json],
  [".prettierrc", "# ours\nsemi: false\nsingleQuote: true\ntabWidth: 4\n"],
  [".prettierrc.yml", "semi: false\nsingleQuote: true\ntabWidth: 4\n"],
  [".prettierrc.json5", script],
  [".prettierrc.toml", "semi = false\nsingleQuote = true\ntabWidth = 4\n"],
  [".prettierrc.cjs", `process.exit(1)\nmodule.exports = ${script}`],
  [
    "prettier.config.ts",
    `import type { Config } from "prettier"\nconst config: Config = ${script}\nexport default config`,
  ],
  ["prettier.config.mjs", `export default { ...base, ${script.slice(1)}`],
  ["package.json", `{ "prettier": ${json} }`],
  [
    ".prettierrc",
    `{ "overrides": [{ "files": "*.{ts,tsx}", "options": ${json} }, { "files": "*.md", "options": { "semi": true } }] }`,
  ],
  [
    "biome.jsonc",
    `{\n// ours\n"formatter": { "indentStyle": "space", "indentWidth": 4 },
    "javascript": { "formatter": { "quoteStyle": "single", "semicolons": "asNeeded" } } }`,
  ],
])("settings are read from %s (%#), also with a BOM and CRLF", (name, text) => {
  const style = styleWith({ [name]: text })
  expect(style).toMatchObject({ semicolons: false, quote: "'", indentWidth: 4, useTabs: false, lineEnding: "\n" })
  expect(styleWith({ [name]: asSaved(text) })).toEqual(style)
})

test("Prettier's settings win over .editorconfig, and both over the neighbours", () => {
  const style = styleWith({
    ".prettierrc": { printWidth: 90 },
    ".editorconfig": asSaved(
      "root = true\n[*]\nmax_line_length = 70\n[*.{js,ts}]\nIndent_Style = Tab\n[*.md]\nend_of_line = crlf\n",
    ),
    "src/a.ts": "import a from 'a'\n",
  })
  expect(style).toMatchObject({ printWidth: 90, useTabs: true, lineEnding: "\n", quote: '"', semicolons: true })
})

test("without settings, the neighbours decide", () => {
  const style = styleWith({
    "src/orders/placeOrder.ts": asSaved("import {a} from './a'\nexport const b = a({\n    c: 1\n})\n"),
  })
  expect(style).toMatchObject({ quote: "'", semicolons: false, indentWidth: 4, lineEnding: "\r\n" })
  expect(style).toMatchObject({ trailingCommas: "none", bracketSpacing: false })
  expect(fileNameOf("reserveStock", style)).toBe("reserveStock.ts")
})

test.each([
  [{}, "./b.js"],
  [{ "tsconfig.json": asSaved('{ // ours\n"compilerOptions": { "moduleResolution": "Bundler" } }') }, "./b"],
  [
    {
      "tsconfig.json": { extends: "./base.json" },
      "base.json": asSaved('{"compilerOptions":{"allowImportingTsExtensions":true}}'),
    },
    "./b.ts",
  ],
  [{ "tsconfig.json": { compilerOptions: { moduleResolution: "bundler" } }, "src/c.ts": 'import "./d.js";' }, "./b.js"],
])("imports end as the project's do (%#)", (files, specifier) => {
  expect(importLine(["b"], "/p/a.ts", "/p/b.ts", styleWith(files))).toBe(`import { b } from "${specifier}";`)
})

test("a JavaScript project gets files that are ES modules", () => {
  expect(styleWith({ "src/a.js": "module.exports = 1" }).extension).toBe(".mjs")
  expect(styleWith({ "src/a.js": "", "package.json": { type: "module" } }).extension).toBe(".js")
})

test("settings that cannot be read are refused by name", () => {
  expect(() => styleWith({ ".prettierrc": '{ "semi": ' })).toThrow(Refusal)
  expect(() => styleWith({ "biome.json": "{" })).toThrow(/Cannot read .*biome\.json/)
})

/** What a formatter decides. */
export interface Format {
  readonly quote: '"' | "'"
  readonly semicolons: boolean
  readonly useTabs: boolean
  readonly indentWidth: number
  readonly lineEnding: "\n" | "\r\n"
  readonly trailingCommas: "all" | "es5" | "none"
  readonly printWidth: number
  readonly bracketSpacing: boolean
  readonly arrowParens: boolean
  readonly quoteKeys: "as-needed" | "consistent" | "preserve"
}

/** Prettier's defaults, which are also those of a project that says nothing. */
export const defaultFormat: Format = {
  quote: '"',
  semicolons: true,
  useTabs: false,
  indentWidth: 2,
  lineEnding: "\n",
  trailingCommas: "all",
  printWidth: 80,
  bracketSpacing: true,
  arrowParens: true,
  quoteKeys: "as-needed",
}

/** The settings that have a value, so that spreading them hides no other. */
export function known<T>(settings: { readonly [Key in keyof T]?: T[Key] | undefined }): Partial<T> {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined)) as Partial<T>
}

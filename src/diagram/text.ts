/** Spells out what cannot be seen, so that a name stays on one line and differs from its look-alikes. */
export const visible = (text: string): string =>
  text.replace(/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}\p{Noncharacter_Code_Point}\uFEFF]/gu, (character) => {
    const code = character.codePointAt(0)!
    return code < 0x20 ? String.fromCodePoint(0x2400 + code) : `U+${code.toString(16).toUpperCase().padStart(4, "0")}`
  })

const MERMAID_SYNTAX = new RegExp(
  [
    /["#$%&*;<=>@[\\\]^`{|}~]/,
    // Mermaid keeps entities as these characters while it parses.
    /[ﬂ°¶]/,
    /(?<![a-z\d])_|_(?![a-z\d])/,
    /:(?! )|(?<=wrap):/,
    // Its lexer takes any line with `direction TB` in it for that statement.
    /(?<=direction|\s)\s|^\s|\s$/,
    // What would start a Markdown list.
    /^[-+]|(?<=^\d{1,9})[.)]/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gi",
)

/** Text for a label, a message or a title in Mermaid. */
export const mermaidText = (text: string): string =>
  visible(text).replace(MERMAID_SYNTAX, (character) => `#${character.charCodeAt(0)};`)

/** Text for a cell of a Markdown table. */
export const markdownText = (text: string): string =>
  visible(text)
    .replace(/[$&*<>@[\\\]`|~]|(?<![a-z\d])_|_(?![a-z\d])|:(?! )|(?<=www)\./gi, "\\$&")
    .replace(/^\s|\s$/g, (space) => `&#${space.charCodeAt(0)};`)

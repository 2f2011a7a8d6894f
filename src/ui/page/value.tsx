import type { VNode } from "preact"
import type { Excerpt } from "../types.js"
import { numeral, visibleLines } from "./words.js"

/** Splits indented JSON so that every second part is a key. */
const KEYS = /(?<=^ *)("(?:[^"\\]|\\.)*")(?=:)/m

export const Value = ({ of: { text, cut }, label }: { readonly of: Excerpt; readonly label: string }): VNode => (
  <div class="value">
    <pre tabIndex={0} role="group" aria-label={label}>
      {visibleLines(text)
        .split(KEYS)
        .map((part, index) => (index % 2 === 1 ? <span class="key">{part}</span> : part))}
    </pre>
    {cut > 0 && <p class="quiet">{numeral(cut)} more characters. Download the run for all of it.</p>}
  </div>
)

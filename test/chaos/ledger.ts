import { closeSync, openSync, readSync, writeSync } from "node:fs"

/** A call that reached the world. `engine` and `page` are those of the last write that its process made for the run. */
export interface Call {
  type: "call"
  run: string
  phase: "run" | "undo" | "cleanup"
  step: string
  key: string
  /** What this very call gives, and what it was given by earlier ones. */
  receipt: string
  saw: string[]
  engine: string
  page: number
}

/** A page that the store has acknowledged. `at` is when the write was made. */
export interface Stored {
  type: "stored"
  run: string
  engine: string
  page: number
  receipts: string[]
  at: number
}

export interface Ended {
  type: "ended"
  run: string
  status: string
  unresolved: { step: string; reason: string; message: string }[]
}

export type Note = Call | Stored | Ended | { type: "storeFailed"; message: string } | { type: "answerLost"; of: string }
export type Line = Note & { pid: number }

export const receiptsIn = (text: string) => [...new Set(text.match(/receipt-\d+-\d+/g))]

/** Appends are atomic and outlive their process, so the file has the one true order of all that happened. */
export function ledgerWriter<Written extends { type: string } = Note>(path: string) {
  const file = openSync(path, "a")
  return (...notes: Written[]) =>
    void writeSync(file, notes.map((note) => `${JSON.stringify({ ...note, pid: process.pid })}\n`).join(""))
}

export class Ledger<Written extends { type: string } = Note> {
  readonly #file: number
  readonly #buffer = Buffer.alloc(2 ** 20)
  readonly #lines: (Written & { pid: number })[] = []
  #rest = ""

  constructor(readonly path: string) {
    this.#file = openSync(path, "a+")
  }

  get lines() {
    for (let size; (size = readSync(this.#file, this.#buffer)) > 0;) {
      const texts = (this.#rest + this.#buffer.toString("latin1", 0, size)).split("\n")
      this.#rest = texts.pop()!
      // A kill can cut a write short, and the next one then goes on in the same line.
      for (const text of texts) this.#lines.push(JSON.parse(text.slice(text.lastIndexOf('{"type":'))))
    }
    return this.#lines
  }

  of<Type extends Written["type"]>(type: Type, from = 0) {
    return this.lines.slice(from).filter((line) => line.type === type) as Extract<
      Written & { pid: number },
      { type: Type }
    >[]
  }

  close() {
    closeSync(this.#file)
  }
}

import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises"
import { join } from "node:path"

export interface Line {
  readonly kind: "held" | "paid"
  readonly expenseId: string
  readonly cents: number
}

/** Keeps one file for each idempotency key, so that it outlives the process and a request can be repeated safely. */
export class Books {
  constructor(private readonly folder: string) {}

  async enter(key: string, line: Line): Promise<void> {
    await mkdir(this.folder, { recursive: true })
    await writeFile(join(this.folder, key), JSON.stringify(line))
  }

  /** Removes what this key entered, if anything. */
  async withdraw(key: string): Promise<void> {
    await rm(join(this.folder, key), { force: true })
  }

  async list(): Promise<Line[]> {
    await mkdir(this.folder, { recursive: true })
    const texts = await Promise.all((await readdir(this.folder)).map((key) => readFile(join(this.folder, key), "utf8")))
    return texts.map((text) => JSON.parse(text) as Line)
  }
}

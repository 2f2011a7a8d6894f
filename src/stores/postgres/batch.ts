import type { RecordChange, Write } from "../../engine/store.js"
import { dueTime } from "../rows.js"

export interface Batch {
  /** As JSON: the new runs, the later pages, and what those change in their runs. */
  readonly lists: (string | null)[]
  /** All texts end to end. Bytes travel with no escaping, unlike an array or JSON. */
  readonly texts: Buffer
}

/** Room for the texts of `items`. `put` adds one, and says where it lies. */
function roomFor(items: readonly { readonly text?: string | undefined }[]): {
  texts: Buffer
  put: (text: string) => { start: number; size: number }
} {
  const texts = Buffer.allocUnsafe(items.reduce((sum, { text = "" }) => sum + Buffer.byteLength(text), 0))
  let end = 0
  return {
    texts,
    put: (text) => {
      const place = { start: end + 1, size: texts.write(text, end) }
      end += place.size
      return place
    },
  }
}

export function recordBatchOf(records: readonly (Partial<RecordChange> & { readonly key: string })[]): {
  list: string
  texts: Buffer
} {
  const { texts, put } = roomFor(records)
  // In one order, so that two workers whose batches overlap cannot deadlock.
  const list = records
    .toSorted((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ key, text, release }) => ({ key, released: release, ...(text !== undefined && put(text)) }))
  return { list: JSON.stringify(list), texts }
}

export function batchOf(writes: readonly Write[]): Batch {
  const births: object[] = []
  const additions: object[] = []
  const changes: object[] = []
  const { texts, put } = roomFor(writes)
  // In one order, so that two processes which start the same runs cannot deadlock.
  const sorted = writes.toSorted((a, b) => (a.run < b.run ? -1 : 1))
  for (const { run, page, text, origin, state, replaces, taken, wakeAt } of sorted) {
    const { start, size } = put(text)
    const released = wakeAt !== undefined
    const due = dueTime(wakeAt)
    if (page === 0) births.push({ run, start, size, ...origin, ...state, released, due })
    else additions.push({ run, page, start, size })
    if (taken?.length || (page > 0 && (state !== undefined || replaces))) {
      changes.push({ run, page, ...state, released, due, replaces, taken })
    }
  }
  return { lists: [births, additions, changes].map((list) => (list.length > 0 ? JSON.stringify(list) : null)), texts }
}

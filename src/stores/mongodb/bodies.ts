import { Readable } from "node:stream"
import { buffer } from "node:stream/consumers"
import { pipeline } from "node:stream/promises"
import type { Collection, Filter } from "mongodb"
import { type Body, type Collections, insertNew, PRESENT } from "./collections.js"

/** At three bytes each, this many characters still leave room in a document of 16 MB. */
const MAX_INLINE_LENGTH = 4_000_000

/** Moves a large text to GridFS. */
export async function bodyOf({ files }: Collections, text: string): Promise<Body> {
  if (text.length <= MAX_INLINE_LENGTH) return { text }
  const upload = files.openUploadStream("text")
  await pipeline(Readable.from([Buffer.from(text)]), upload)
  return { file: upload.id }
}

/** Inserts documents, with their large texts moved to GridFS, and gives those that were there already. */
export async function insertWithBodies<Doc extends Body>(
  store: Collections,
  collection: Collection<Doc>,
  documents: NoInfer<Doc>[],
): Promise<Doc[]> {
  for (const document of documents) {
    if (document.text!.length <= MAX_INLINE_LENGTH) continue
    Object.assign(document, await bodyOf(store, document.text!))
    delete document.text
  }
  const duplicates = await insertNew(collection, documents)
  await dropFiles(store, duplicates)
  return duplicates
}

export async function textOf({ files }: Collections, { text, file }: Body): Promise<string> {
  return file === undefined ? (text ?? "") : (await buffer(files.openDownloadStream(file))).toString()
}

export async function dropFiles({ files }: Collections, bodies: readonly Body[]): Promise<void> {
  for (const { file } of bodies) {
    if (file === undefined) continue
    try {
      await files.delete(file)
    } catch (error) {
      // Another process may have been first.
      if (await files.find({ _id: file }).hasNext()) throw error
    }
  }
}

/** Deletes the documents that match any of the filters, and then their files. */
export async function deleteWithBodies<Doc extends Body>(
  store: Collections,
  collection: Collection<Doc>,
  filters: Filter<NoInfer<Doc>>[],
): Promise<number> {
  if (filters.length === 0) return 0
  const large = await collection.find({ $or: filters, file: PRESENT } as Filter<Doc>).toArray()
  const deletions = filters.map((filter) => ({ deleteMany: { filter } }))
  const { deletedCount } = await collection.bulkWrite(deletions, { ordered: false })
  await dropFiles(store, large)
  return deletedCount
}

import type Database from "libsql"
import type { Handler } from "txgen/remote"
import { authorizeCard, CardDeclined } from "../commands.js"

/** Keeps the credit left on each card, in cents. */
export function accounting(db: Database.Database): Handler[] {
  db.exec(`CREATE TABLE IF NOT EXISTS cards (id TEXT PRIMARY KEY, credit INTEGER) STRICT;
    CREATE TABLE IF NOT EXISTS authorizations (id INTEGER PRIMARY KEY, key TEXT UNIQUE, card TEXT, cents INTEGER) STRICT;
    INSERT OR IGNORE INTO cards VALUES ('card-1', 10000)`)
  const find = db.prepare("SELECT id FROM authorizations WHERE key = ?")
  const charge = db.prepare("UPDATE cards SET credit = credit - :cents WHERE id = :card AND credit >= :cents")
  const insert = db.prepare("INSERT INTO authorizations (key, card, cents) VALUES (?, ?, ?)")

  /** Charges once for each key. */
  const authorize = db.transaction((key: string, card: string, cents: number): number => {
    const known = find.get(key) as { id: number } | undefined
    if (known !== undefined) return known.id
    if (charge.run({ card, cents }).changes === 0) throw new CardDeclined(`${card} does not cover ${cents} cents`)
    return Number(insert.run(key, card, cents).lastInsertRowid)
  })

  return [
    authorizeCard.handle({ run: ({ card, cents }, { key }) => ({ authorizationId: authorize(key, card, cents) }) }),
  ]
}

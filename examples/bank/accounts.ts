import { setImmediate as nextTurn } from "node:timers/promises"
import Database from "libsql"
import { accountIds, NoSuchAccount, type Withdrawal } from "./rules.js"

export interface Account {
  balance: number
  version: number
}

export interface VersionedWithdrawal extends Withdrawal {
  version: number
  newBalance: number
}

const schema = `
  PRAGMA journal_mode = WAL;
  CREATE TABLE IF NOT EXISTS accounts (id TEXT PRIMARY KEY, balance INTEGER NOT NULL, version INTEGER NOT NULL) STRICT;
  CREATE TABLE IF NOT EXISTS withdrawals (key TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;`

function connect(file: string): Database.Database {
  // libsql's busy time-out is 0 unless it is given: a write would fail whenever the other process is writing.
  const db = new Database(file, { timeout: 10_000 })
  // No sync for each commit, so that the benchmark does not measure the disk. A power cut can lose the last commits.
  db.exec("PRAGMA synchronous = NORMAL")
  db.exec(schema)
  return db
}

/**
 * The driver is synchronous, so one request could read, check and write before the next is looked at. A database across
 * a network lets others in while the query travels and while its reply does, and so does this, in every mode.
 */
async function roundTrip<Reply>(query: () => Reply): Promise<Reply> {
  await nextTurn()
  const reply = query()
  await nextTurn()
  return reply
}

/** Keeps balances, in cents, in SQLite. */
export class Accounts {
  readonly #db: Database.Database
  readonly #statements = new Map<string, Database.Statement>()

  constructor(file: string) {
    this.#db = connect(file)
  }

  /** Opens the accounts that the database lacks. The others keep their balances. */
  open(cents: number, ids: readonly string[] = accountIds): void {
    this.#atomically(() => {
      for (const id of ids) this.#change("INSERT OR IGNORE INTO accounts VALUES (?, ?, 0)", id, cents)
    })
  }

  read(account: string): Promise<Account> {
    return roundTrip(() => {
      const row = this.#prepared("SELECT balance, version FROM accounts WHERE id = ?").get(account)
      if (row === undefined) throw new NoSuchAccount(`There is no account ${account}`)
      const { balance, version } = row as Account
      return { balance, version }
    })
  }

  /** Overwrites the balance, whatever became of it since it was read. */
  write(account: string, balance: number): Promise<void> {
    return roundTrip(() => {
      if (!this.#change("UPDATE accounts SET balance = ?, version = version + 1 WHERE id = ?", balance, account))
        throw new NoSuchAccount(`There is no account ${account}`)
    })
  }

  /** Writes the balance and records the key, or gives `false` if the account has changed since it was read. */
  writeIfUnchanged(key: string, { account, version, newBalance }: VersionedWithdrawal): Promise<boolean> {
    const write = "UPDATE accounts SET balance = ?, version = version + 1 WHERE id = ? AND version = ?"
    return roundTrip(() =>
      this.#atomically(
        () =>
          this.#change(write, newBalance, account, version) && this.#change("INSERT INTO withdrawals VALUES (?)", key),
      ),
    )
  }

  /** Pays back what this key took, once. If it took nothing, its write may still be on its way, and is barred. */
  refund(key: string, { account, cents, version }: VersionedWithdrawal): Promise<void> {
    const mayHaveWritten = `SELECT 1 FROM accounts WHERE id = ? AND version = ? UNION ALL SELECT 1 FROM withdrawals WHERE key = ?`
    return roundTrip(() => {
      // After a lost race there is nothing to pay back or to bar, and so no need for the write lock.
      if (this.#prepared(mayHaveWritten).get(account, version, key) === undefined) return
      this.#atomically(() => {
        if (this.#change("DELETE FROM withdrawals WHERE key = ?", key))
          this.#change("UPDATE accounts SET balance = balance + ?, version = version + 1 WHERE id = ?", cents, account)
        else this.#change("UPDATE accounts SET version = version + 1 WHERE id = ? AND version = ?", account, version)
      })
    })
  }

  close(): void {
    this.#db.close()
  }

  #atomically<Result>(work: () => Result): Result {
    return this.#db.transaction(work).immediate()
  }

  #change(sql: string, ...values: (string | number)[]): boolean {
    return this.#prepared(sql).run(...values).changes > 0
  }

  #prepared(sql: string): Database.Statement {
    const statement = this.#statements.get(sql) ?? this.#db.prepare(sql)
    this.#statements.set(sql, statement)
    return statement
  }
}

import type Database from "libsql"
import type { Handler } from "txgen/remote"
import { CustomerRefused, verifyCustomer } from "../commands.js"

/** Knows who may order. */
export function customers(db: Database.Database): Handler[] {
  db.exec(`CREATE TABLE IF NOT EXISTS customers (id TEXT PRIMARY KEY, standing TEXT) STRICT;
    INSERT OR IGNORE INTO customers VALUES ('customer-1', 'good'), ('customer-2', 'blocked')`)
  const find = db.prepare("SELECT standing FROM customers WHERE id = ?")

  return [
    verifyCustomer.handle({
      run({ customerId }) {
        const { standing = "unknown" } = (find.get(customerId) ?? {}) as { standing?: string }
        if (standing !== "good") throw new CustomerRefused(`${customerId} is ${standing}`)
      },
    }),
  ]
}

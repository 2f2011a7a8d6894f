import type Database from "libsql"
import type { Handler } from "txgen/remote"
import { approveOrder, createOrder } from "../commands.js"

/** Keeps orders. One is never deleted: it ends as approved or rejected. */
export function orders(db: Database.Database): Handler[] {
  db.exec(`CREATE TABLE IF NOT EXISTS orders (
    id INTEGER PRIMARY KEY, key TEXT UNIQUE, customer TEXT, cents INTEGER, status TEXT DEFAULT 'pending') STRICT`)
  const insert = db.prepare("INSERT INTO orders (key, customer, cents) VALUES (?, ?, ?) ON CONFLICT DO NOTHING")
  const find = db.prepare("SELECT id AS orderId FROM orders WHERE key = ?")
  const approve = db.prepare("UPDATE orders SET status = 'approved' WHERE id = ?")
  const reject = db.prepare("UPDATE orders SET status = 'rejected' WHERE key = ?")
  const rejectOrder = (_: unknown, { key }: { key: string }): unknown => reject.run(key)

  return [
    createOrder.handle({
      // If a worker dies in here, the next one gets the same key, and finds the same order.
      run({ customerId, cents }, { key }) {
        insert.run(key, customerId, cents)
        const { orderId } = find.get(key) as { orderId: number }
        return { orderId }
      },
      undo: rejectOrder,
      cleanup: rejectOrder,
    }),
    approveOrder.handle({ run: ({ orderId }) => void approve.run(orderId) }),
  ]
}

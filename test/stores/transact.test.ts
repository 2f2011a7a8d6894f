import pg from "pg"
import { postgres } from "txgen/postgres"
import { describe, expect, onTestFinished, test } from "vitest"
import { askPostgres, freshPostgres, servers } from "../support/stores.js"
import { LEASE, names, opened, temporary, twoEngines } from "./support.js"

const server = servers.postgres!

/** Ana owns the record "k". */
async function start(config: pg.PoolConfig = {}) {
  const { schema, store } = await temporary(freshPostgres)
  const pool = new pg.Pool({ connectionString: server, ...config })
  onTestFinished(() => pool.end())
  const engines = await twoEngines(postgres(pool, { schema }))
  await pool.query(`CREATE TABLE ${schema}.ledger (n int UNIQUE DEFERRABLE INITIALLY DEFERRED, flush text)`)
  await engines.a.records.take("ana", [{ key: "k", text: "blank" }])
  return {
    ...engines,
    schema,
    store,
    pool,
    transact: (work, key = "k") => engines.a.records.transact!("ana", key, work),
    book: (db, n = 1) => db.query(`INSERT INTO ${schema}.ledger VALUES ($1)`, [n]),
    stored: async () => {
      const text = `SELECT owner, text, ARRAY(SELECT n FROM ${schema}.ledger) AS ledger FROM ${schema}.txgen_records`
      return (await pool.query(`${text} WHERE key = 'k'`)).rows[0]
    },
  }
}

const untouched = { owner: "ana", text: "blank", ledger: [] }

function gate() {
  let open
  const passed = new Promise((resolve) => (open = resolve))
  return { open, passed }
}

describe.skipIf(!server)("transact", () => {
  test("commits the work with the record, once and with a flush, and then refuses queries", async () => {
    const { transact, book, stored, pool, schema } = await start({ max: 1, options: "-c synchronous_commit=off" })
    await pool.query(`
      CREATE FUNCTION ${schema}.see() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN UPDATE ${schema}.ledger SET flush = current_setting('synchronous_commit'); RETURN NULL; END $$;
      CREATE TRIGGER seen AFTER UPDATE ON ${schema}.txgen_records FOR EACH ROW EXECUTE FUNCTION ${schema}.see()`)
    const text = `'"\\ $1 $$ ; é😀`
    let kept
    expect(await transact(async (db) => (await book((kept = db)), text))).toBe(true)
    await expect(book(kept, 2)).rejects.toThrow(/has ended/)
    expect(await transact(async (db) => (await book(db, 3), "again"))).toBeUndefined()
    expect(await stored()).toEqual({ owner: null, text, ledger: [1] })
    const { rows } = await pool.query(
      `SELECT flush, current_setting('synchronous_commit') AS after FROM ${schema}.ledger`,
    )
    expect(rows).toEqual([{ flush: "on", after: "off" }])
  })

  test("rolls back and passes on whatever the work rejects with", async () => {
    const { transact, book, stored } = await start({ max: 1 })
    for (const reason of [undefined, "text", { code: "TX001" }, new Error("no")]) {
      await expect(transact((db) => book(db).then(() => Promise.reject(reason)))).rejects.toBe(reason)
      expect(await stored()).toEqual(untouched)
    }
  })

  test.each([
    ["SELECT 1 / 0", /aborted/],
    ["ROLLBACK", /ended its transaction/],
    ["ROLLBACK; BEGIN", /ended its transaction/],
    ["INSERT INTO @.ledger VALUES (1)", /duplicate key/],
    ["SELECT pg_terminate_backend(pg_backend_pid())", /terminat|not queryable/],
  ])("does not look committed after %s", async (sql, message) => {
    const { transact, book, stored, schema } = await start({ max: 1 })
    const work = async (db) => {
      await book(db)
      await db.query(sql.replace("@", schema)).catch(() => {})
      return "done"
    }
    await expect(transact(work)).rejects.toThrow(message)
    expect(await stored()).toEqual(untouched)
    expect(await transact(async () => "done")).toBe(true)
  })

  test("outlives a connection that breaks while the work is idle", async () => {
    const { transact, book, stored } = await start({ max: 1 })
    const work = async (db) => {
      await book(db)
      const [{ pid }] = (await db.query("SELECT pg_backend_pid() AS pid")).rows
      await askPostgres(server, `SELECT pg_terminate_backend(${pid}, 20000)`)
      return "done"
    }
    await expect(transact(work)).rejects.toBeInstanceOf(Error)
    expect(await stored()).toEqual(untouched)
  })

  test("slow work holds up no takeover, and then commits nothing", async () => {
    const { transact, book, stored, b, removeAna } = await start()
    const work = async (db) => {
      await book(db)
      await removeAna()
      await b.records.take("bob", [{ key: "k", text: "" }])
      return "late"
    }
    expect(await transact(work)).toBeUndefined()
    expect(await stored()).toEqual({ ...untouched, owner: "bob" })
  })

  test("commits nothing for a worker that is gone, although nobody took its record", async () => {
    const { transact, book, stored, removeAna } = await start()
    expect(await transact(async (db) => (await book(db), await removeAna(), "late"))).toBeUndefined()
    expect(await stored()).toEqual(untouched)
  })

  test("a renewal does not fail work at a stricter isolation", async () => {
    const { transact, book, a } = await start({ options: "-c default_transaction_isolation=serializable" })
    expect(await transact(async (db) => (await book(db), await a.renew("ana", LEASE), "done"))).toBe(true)
  })

  test.each([1, 3])("slow work on a pool of %i starves nothing, and outlasts the pool's time-out", async (max) => {
    const { transact, a, b, pool } = await start({ max })
    const records = names(8).map((key) => ({ key, text: "" }))
    await a.records.take("ana", records)
    const [started, slow] = [gate(), gate()]
    const work = async () => (started.open(), await slow.passed, "done")
    const all = Promise.all(
      records.map(({ key }, i) => (i % 2 ? transact(work, key) : b.records.transact!("ana", key, work))),
    )
    await started.passed
    try {
      expect(await a.renew("ana", LEASE)).toBe(true)
      expect((await a.records.take("ana", [{ key: "new", text: "" }]))!.size).toBe(1)
      expect(await a.records.save("ana", [{ key: "new", release: true }])).toBe(true)
      if (max > 1) await a.reap()
      // Only those in the pool's own queue can time out.
      expect(pool.waitingCount).toBe(0)
    } finally {
      slow.open()
    }
    expect(await all).toEqual(records.map(() => true))
  })

  test("closing does not wait for the work, and rolls it back", async () => {
    const { store, book, stored } = await start()
    const connection = await opened(store)
    const work = async (db) => (await book(db), await connection.close(), "late")
    await expect(connection.records.transact!("ana", "k", work)).rejects.toBeInstanceOf(Error)
    expect(await stored()).toEqual(untouched)
  })
})

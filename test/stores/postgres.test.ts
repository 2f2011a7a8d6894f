import pg from "pg"
import { postgres } from "txgen/postgres"
import { describe, expect, onTestFinished, test } from "vitest"
import { StoreRefused } from "txgen/engine"
import { askPostgres, freshPostgres, servers, uniqueName } from "../support/stores.js"
import { ana, birth, bob, LEASE, opened, temporary, twoEngines } from "./support.js"

const server = servers.postgres!

function poolOf(config: pg.PoolConfig = {}) {
  const pool = new pg.Pool({ connectionString: server, ...config })
  onTestFinished(() => pool.end())
  return pool
}

describe.skipIf(!server)("postgres", () => {
  test("renews while the user's pool is exhausted, and leaves that pool open", async () => {
    const { schema } = await temporary(freshPostgres)
    const pool = poolOf({ max: 1 })
    const connection = await opened(postgres(pool, { schema }))
    await connection.join(ana, LEASE, new Map())
    const busy = await pool.connect()
    expect(await connection.renew("ana", LEASE)).toBe(true)
    busy.release()
    await connection.close()
    expect((await pool.query("SELECT 1 AS one")).rows).toEqual([{ one: 1 }])
    expect(pool.listenerCount("error")).toBe(0)
  })

  test("commits with a flush on a pool that has it off, and leaves the pool's settings alone", async () => {
    const { schema } = await temporary(freshPostgres)
    const pool = poolOf({ max: 1, options: "-c synchronous_commit=off" })
    const { a } = await twoEngines(postgres(pool, { schema }))
    await pool.query(`
      CREATE TABLE ${schema}.seen (setting text);
      CREATE FUNCTION ${schema}.see() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN INSERT INTO ${schema}.seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
      CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON ${schema}.txgen_pages INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION ${schema}.see()`)
    await a.write("ana", [birth("r")])
    const { rows } = await pool.query(
      `SELECT setting, current_setting('synchronous_commit') AS after FROM ${schema}.seen`,
    )
    expect(rows).toEqual([{ setting: "on", after: "off" }])
  })

  test("reaping waits for a write that is under way, and frees its run, under any default isolation", async () => {
    const { schema } = await temporary(freshPostgres)
    const pool = poolOf({ options: "-c default_transaction_isolation=serializable", application_name: schema })
    const { a, b } = await twoEngines(postgres(pool, { schema }))
    const blocked = (count: number) =>
      expect
        .poll(
          () =>
            askPostgres(
              server,
              `SELECT FROM pg_stat_activity WHERE application_name = '${schema}' AND wait_event_type = 'Lock'`,
            ),
          { timeout: 20_000 },
        )
        .toHaveLength(count)
    await a.renew("ana", 0)
    const obstacle = await pool.connect()
    await obstacle.query(`BEGIN; LOCK ${schema}.txgen_pages`)
    const writing = a.write("ana", [birth("r")])
    await blocked(1)
    const reaping = b.reap()
    await blocked(2).finally(() => obstacle.release(true))
    expect([await writing, await reaping]).toEqual([[], [bob]])
    expect((await b.claim(bob, 0, 9))!.claimed).toEqual(["r"])
  })

  test("takes any name for its schema, and refuses one that would be cut short", async () => {
    const schema = `${uniqueName()} "A'; $$ \\ $1 é`
    onTestFinished(async () => {
      await askPostgres(server, `DROP SCHEMA IF EXISTS ${pg.escapeIdentifier(schema)} CASCADE`)
    })
    const exists = () => askPostgres(server, `SELECT FROM pg_namespace WHERE nspname = ${pg.escapeLiteral(schema)}`)
    await expect(postgres(server, { schema }).open({ create: false })).rejects.toThrow(StoreRefused)
    expect(await exists()).toHaveLength(0)
    const { a, log } = await twoEngines(postgres(server, { schema }))
    await a.write("ana", [birth("r")])
    expect([await log("r"), await a.lock("ana", [{ run: "r", keys: ["k"] }])]).toEqual([["p0"], ["r"]])
    expect(await exists()).toHaveLength(1)
    await expect(postgres(server, { schema: "é".repeat(32) }).open({ create: true })).rejects.toThrow(/63 bytes/)
  })
})

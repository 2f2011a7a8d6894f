import { FINISHED } from "../rows.js"
import type { Server } from "./server.js"

/**
 * A plan made while a table was tiny outlives that time. These settings, a LIMIT in each lateral lookup, and IS TRUE
 * round each condition that must not pick the index, leave the planner only the plan that suits a large table.
 */
const PLANNING = `SET plan_cache_mode = force_generic_plan SET jit = off
  SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off`

/** Lasts until the commit. Every other value flushes already. */
const FLUSH = `IF current_setting('synchronous_commit') = 'off' THEN
  PERFORM set_config('synchronous_commit', 'on', true);
END IF;`

const PAGE_TEXT = "convert_from(substring(texts FROM w.start FOR w.size), 'UTF8')"

const NOW = "extract(epoch FROM statement_timestamp()) * 1000"

/** A setting that lasts as long as the transaction that `transact` began. */
export const OPEN_MARK = "txgen.transacting"

/** The SQLSTATE with which `txgen_settle` says that the engine has lost the record. */
export const NOT_OWNED = "TX001"

/** Every change is one call of a function, which can take a lock and then look afresh within one round trip. */
export function functionsSql({ schema, literal }: Server): string {
  const tables = ["engines", "plans", "runs", "pages", "mail", "locks", "records"]
  const [engines, plans, runs, pages, mail, locks, records] = tables.map((table) => `${schema}.txgen_${table}`)
  const define = (signature: string, variables: string, body: string): string =>
    `CREATE FUNCTION ${schema}.txgen_${signature} LANGUAGE plpgsql ${PLANNING}
     AS ${literal(`DECLARE ${variables} BEGIN ${FLUSH} ${body} END`)};`
  /** Holds off `reap`, but not `renew`, until the commit. */
  const ifGone = (action: string): string =>
    `PERFORM FROM ${engines} WHERE id = engine FOR KEY SHARE; IF NOT FOUND THEN ${action}; END IF;`
  const fence = ifGone("RETURN NULL")
  const takeTurn = (table: string): string =>
    `PERFORM pg_advisory_xact_lock(hashtext('txgen'), hashtext(${literal(table)}));`
  const expiry = "clock_timestamp() + millis * interval '1 millisecond'"

  const join = define(
    "join(engine text, known text, millis float8, plans json) RETURNS void",
    "",
    `INSERT INTO ${plans} SELECT key, value FROM json_each_text(plans) ORDER BY key ON CONFLICT DO NOTHING;
     INSERT INTO ${engines} VALUES (engine, known, ${expiry})
     ON CONFLICT (id) DO UPDATE SET flows = excluded.flows, expires_at = excluded.expires_at;`,
  )

  const renew = define(
    "renew(engine text, millis float8) RETURNS boolean",
    "",
    `UPDATE ${engines} SET expires_at = ${expiry} WHERE id = engine; RETURN FOUND;`,
  )

  const reap = define(
    `reap() RETURNS SETOF ${engines}`,
    "dead text;",
    `FOR dead IN SELECT id FROM ${engines} WHERE expires_at <= clock_timestamp() ORDER BY id FOR UPDATE LOOP
       DELETE FROM ${engines} WHERE id = dead;
       UPDATE ${runs} SET owner = NULL, wake_at = 0 WHERE owner = dead;
     END LOOP;
     RETURN QUERY SELECT * FROM ${engines};`,
  )

  const write = define(
    "write(engine text, births json, additions json, changes json, texts bytea) RETURNS json",
    "refused json; c record; changed bigint; added int;",
    `${fence}
     IF births IS NOT NULL THEN
       WITH w AS (
         SELECT * FROM json_to_recordset(births) AS w (
           run text, start int, size int, flow text, version text, plan text, "createdAt" float8,
           status text, note text, "updatedAt" float8, released boolean, due float8, shard smallint)
       ), made AS (
         INSERT INTO ${runs} (id, flow, version, plan, created_at, status, note, updated_at, owner, wake_at, shard)
         SELECT run, flow, version, plan, "createdAt", status, note, "updatedAt",
           CASE WHEN NOT released THEN engine END, due, shard
         FROM w ON CONFLICT DO NOTHING RETURNING id, number
       ), paged AS (
         INSERT INTO ${pages} SELECT made.number, 0, ${PAGE_TEXT} FROM made JOIN w ON w.run = made.id
       )
       SELECT json_agg(run) INTO refused FROM w WHERE run NOT IN (SELECT id FROM made);
     END IF;
     IF additions IS NOT NULL THEN
       INSERT INTO ${pages} SELECT r.number, w.page, ${PAGE_TEXT}
       FROM json_to_recordset(additions) AS w (run text, page int, start int, size int),
         LATERAL (SELECT number, owner, state_page FROM ${runs} WHERE id = w.run LIMIT 1) r
       WHERE r.owner = engine AND r.state_page < w.page ON CONFLICT DO NOTHING;
       GET DIAGNOSTICS added = ROW_COUNT;
       IF added < json_array_length(additions) THEN
         SELECT json_agg(run) INTO refused FROM (
           SELECT json_array_elements_text(refused) AS run
           UNION ALL SELECT w.run FROM json_to_recordset(additions) AS w (run text, page int)
           WHERE (SELECT p.page FROM ${pages} p
             WHERE p.run = (SELECT number FROM ${runs} WHERE id = w.run) AND p.page >= w.page LIMIT 1) IS NULL) lost;
       END IF;
     END IF;
     FOR c IN SELECT * FROM json_to_recordset(changes) AS w (
       run text, page int, status text, note text, "updatedAt" float8, released boolean, due float8,
       replaces boolean, taken text[])
     LOOP
       UPDATE ${runs} SET state_page = c.page, status = coalesce(c.status, status), note = coalesce(c.note, note),
         updated_at = coalesce(c."updatedAt", updated_at), owner = CASE WHEN NOT c.released THEN engine END,
         wake_at = c.due, first_page = CASE WHEN c.replaces THEN c.page ELSE first_page END
       WHERE id = c.run AND (owner = engine AND state_page < c.page) IS TRUE RETURNING number INTO changed;
       CONTINUE WHEN NOT FOUND AND (c.page > 0 OR coalesce(refused::jsonb ? c.run, false));
       IF c.replaces THEN DELETE FROM ${pages} WHERE run = changed AND page < c.page; END IF;
       IF c.taken IS NOT NULL THEN DELETE FROM ${mail} WHERE run = c.run AND id = ANY (c.taken); END IF;
     END LOOP;
     RETURN coalesce(refused, '[]');`,
  )

  const withMail = `(SELECT DISTINCT run FROM ${mail}) m,
    LATERAL (SELECT id, flow, version, owner, shard FROM ${runs} WHERE id = m.run LIMIT 1) r`
  const flows = "json_to_recordset(known) AS f (flow text, version text, placed boolean)"
  const mayTake = "(NOT f.placed OR shard IS NULL OR shard = ANY (shards))"
  const findReady = `
    ready := ARRAY(
      SELECT r.id FROM ${withMail} WHERE r.owner IS NULL
        AND EXISTS (SELECT FROM ${flows} WHERE f.flow = r.flow AND f.version = r.version AND ${mayTake}) LIMIT most);
    ready := ready || ARRAY(
      SELECT r.id FROM (SELECT DISTINCT * FROM ${flows}) f, LATERAL (
        SELECT id, wake_at FROM ${runs}
        WHERE flow = f.flow AND version = f.version AND wake_at <= due AND ${mayTake}
        ORDER BY wake_at LIMIT most) r
      WHERE r.id <> ALL (ready) ORDER BY r.wake_at LIMIT most - cardinality(ready));`
  // Locking a row is a write, so the first look takes no lock.
  const claim = define(
    "claim(engine text, known json, due float8, most bigint, shards smallint[]) RETURNS json",
    "mailed text[]; ready text[]; claimed text[] := '{}'; candidate text;",
    `IF NOT EXISTS (SELECT FROM ${engines} WHERE id = engine) THEN RETURN NULL; END IF;
     mailed := ARRAY(SELECT r.id FROM ${withMail} WHERE r.owner = engine);
     ${findReady}
     IF cardinality(ready) > 0 THEN
       ${fence} ${takeTurn(runs!)} ${findReady}
       FOREACH candidate IN ARRAY ready LOOP
         UPDATE ${runs} SET owner = engine, wake_at = NULL WHERE id = candidate AND (owner IS NULL) IS TRUE;
         IF FOUND THEN claimed := claimed || candidate; END IF;
       END LOOP;
     END IF;
     RETURN json_build_object('claimed', claimed, 'mailed', mailed);`,
  )

  const post = define(
    "post(recipient text, mail_id text, body text) RETURNS void",
    "",
    `INSERT INTO ${mail} (run, id, text) VALUES (recipient, mail_id, body) ON CONFLICT DO NOTHING;`,
  )

  // Taking turns makes tickets visible in order, and lets no `unlock` miss a run that is joining its queue.
  const requeue = define(
    "requeue(engine text, joining boolean, places json) RETURNS json",
    "p record;",
    `${fence} ${takeTurn(locks!)}
     FOR p IN SELECT * FROM json_to_recordset(places) AS w (run text, key text) LOOP
       IF joining THEN INSERT INTO ${locks} (run, key) SELECT p.run, p.key
         WHERE NOT EXISTS (SELECT FROM ${runs} WHERE id = p.run AND owner IS DISTINCT FROM engine) ON CONFLICT DO NOTHING;
       ELSE DELETE FROM ${locks} WHERE run = p.run AND (key = p.key) IS TRUE;
       END IF;
     END LOOP;
     RETURN (
       SELECT coalesce(json_agg(json_build_array(k.key, head.run)), '[]')
       FROM (SELECT DISTINCT key FROM json_to_recordset(places) AS w (key text)) k,
         LATERAL (SELECT run FROM ${locks} WHERE key = k.key ORDER BY ticket LIMIT 1) head);`,
  )

  const prune = define(
    "prune(ended_before float8, most bigint) RETURNS int",
    "r record; pruned int := 0;",
    `FOR r IN SELECT id, number FROM ${runs} WHERE ${FINISHED} AND updated_at < ended_before
       ORDER BY updated_at LIMIT most FOR UPDATE SKIP LOCKED
     LOOP
       DELETE FROM ${pages} WHERE run = r.number;
       DELETE FROM ${mail} WHERE run = r.id;
       DELETE FROM ${runs} WHERE id = r.id;
       pruned := pruned + 1;
     END LOOP;
     RETURN pruned;`,
  )

  const isFree = `(SELECT id FROM ${engines} WHERE id = r.owner) IS NULL`
  // The insert locks every row that it meets. Only a later statement is sure to see the engine of such a row's owner.
  // A row with no key says that the engine is gone.
  const take = define(
    "take(engine text, wanted json, texts bytea) RETURNS TABLE (key text, text text)",
    "keys text[] := ARRAY(SELECT w.key FROM json_to_recordset(wanted) AS w (key text));",
    `${ifGone("RETURN NEXT; RETURN")}
     INSERT INTO ${records} AS r SELECT w.key, engine, ${NOW}, ${NOW}, ${PAGE_TEXT}
     FROM json_to_recordset(wanted) AS w (key text, start int, size int)
     ON CONFLICT ON CONSTRAINT txgen_records_pkey DO UPDATE SET owner = engine WHERE r.owner IS NULL;
     UPDATE ${records} r SET owner = engine WHERE r.key = ANY (keys) AND r.owner <> engine AND ${isFree};
     RETURN QUERY SELECT r.key, r.text FROM ${records} r WHERE r.key = ANY (keys) AND r.owner = engine;`,
  )

  const save = define(
    "save(engine text, changes json, texts bytea) RETURNS boolean",
    "w record; piece bytea;",
    `${fence}
     FOR w IN SELECT * FROM json_to_recordset(changes) AS c (key text, start int, size int, released boolean) LOOP
       piece := substring(texts FROM w.start FOR w.size);
       UPDATE ${records} SET owner = CASE WHEN NOT w.released THEN engine END,
         text = coalesce(convert_from(piece, 'UTF8'), text),
         changed_at = CASE WHEN piece IS NULL THEN changed_at ELSE ${NOW} END
       WHERE key = w.key AND owner = engine;
     END LOOP;
     RETURN true;`,
  )

  const lost = `RAISE 'The worker no longer owns the record.' USING ERRCODE = '${NOT_OWNED}'`
  const settle = define(
    "settle(engine text, settled text, outcome text) RETURNS void",
    "",
    `IF current_setting('${OPEN_MARK}', true) IS DISTINCT FROM 'on' THEN
       RAISE 'The handler ended its transaction. Leave COMMIT and ROLLBACK to txgen.';
     END IF;
     ${ifGone(lost)}
     UPDATE ${records} SET owner = NULL, text = outcome, changed_at = ${NOW} WHERE key = settled AND owner = engine;
     IF NOT FOUND THEN ${lost}; END IF;`,
  )

  // The second look at the owner comes after the lock, as in take.
  const forget = define(
    "forget(changed_before float8, most bigint) RETURNS int",
    "keys text[]; forgotten int;",
    `keys := ARRAY(
       SELECT key FROM ${records} r WHERE created_at < changed_before AND changed_at < changed_before AND ${isFree}
       ORDER BY created_at LIMIT most FOR UPDATE SKIP LOCKED);
     DELETE FROM ${records} r WHERE key = ANY (keys) AND ${isFree};
     GET DIAGNOSTICS forgotten = ROW_COUNT;
     RETURN forgotten;`,
  )

  return [join, renew, reap, write, claim, post, requeue, prune, take, save, settle, forget].join("\n")
}

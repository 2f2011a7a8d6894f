import { FINISHED, RUN_COLUMNS } from "../rows.js"

// These take the engine, and then rows. OR IGNORE, unlike ON CONFLICT, spares SQLite a journal for each statement.
export const insertRuns = (rows: string): string => `
  INSERT OR IGNORE INTO txgen_runs (owner, id, flow, version, plan, created_at, status, note, updated_at)
  SELECT ?1, * FROM (VALUES ${rows})`

export const insertPages = (rows: string): string => `
  WITH p (run, page, text) AS (VALUES ${rows})
  INSERT OR IGNORE INTO txgen_pages (run, page, text)
  SELECT number, page, text FROM p CROSS JOIN txgen_runs ON id = run WHERE +owner = ?1 AND first_page <= page`

export const setStates = (rows: string): string => `
  UPDATE OR IGNORE txgen_runs
  SET status = column2, note = column3, updated_at = column4, owner = iif(column5, ?1, NULL), wake_at = column6
  FROM (VALUES ${rows}) WHERE id = column1`

/** Finds the page, or a later one that may have replaced it. */
export const HAS_PAGE =
  "SELECT 1 FROM txgen_pages WHERE run = (SELECT number FROM txgen_runs WHERE id = ?) AND page >= ? LIMIT 1"

export const DROP_PAGES =
  "DELETE FROM txgen_pages WHERE run = (SELECT number FROM txgen_runs WHERE id = ?) AND page < ?"

const FLOWS = "SELECT value ->> 'flow' AS flow, value ->> 'version' AS version FROM json_each(?1)"

// CROSS JOIN fixes the order of the tables, so that no plan walks all runs.
const WITH_MAIL = "SELECT r.id FROM (SELECT DISTINCT run FROM txgen_mail) m CROSS JOIN txgen_runs r ON r.id = m.run"

export const OWNED_WITH_MAIL = `${WITH_MAIL} WHERE +r.owner = ?`

export const FREE_WITH_MAIL = `${WITH_MAIL} WHERE r.owner IS NULL AND (+r.flow, +r.version) IN (${FLOWS}) LIMIT ?2`

export const DUE = `
  SELECT r.id FROM (${FLOWS}) f CROSS JOIN txgen_runs r ON r.number IN (
    SELECT number FROM txgen_runs INDEXED BY txgen_runs_due
    WHERE flow = f.flow AND version = f.version AND wake_at <= ?3 ORDER BY wake_at LIMIT ?2
  ) ORDER BY r.wake_at LIMIT ?2`

export const MAIL =
  "SELECT run, id, text FROM txgen_mail WHERE run IN (SELECT value FROM json_each(?)) ORDER BY +arrival"

export const ENQUEUE = `
  INSERT OR IGNORE INTO txgen_locks (run, key)
  SELECT ?1, ?2 WHERE NOT EXISTS (SELECT 1 FROM txgen_runs WHERE id = ?1 AND owner IS NOT ?3)`

export const DEQUEUE = "DELETE FROM txgen_locks WHERE run = ? AND key = ?"

export const READ_RUN = `SELECT r.number, ${RUN_COLUMNS} FROM txgen_runs r WHERE id = ?`

export const PRUNABLE = `
  SELECT number, id FROM txgen_runs INDEXED BY txgen_runs_finished WHERE ${FINISHED} AND updated_at < ? LIMIT ?`

export const IDS_BETWEEN = "SELECT id FROM txgen_runs WHERE id BETWEEN ? AND ? ORDER BY id LIMIT ?"

// The lists take: statuses, flow, since, the time and the id to come after, limit, owner and, for the first, ids.
const IN_RANGE = "created_at >= ?3 AND (created_at, id) < (?4, ?5)"
const NEWEST = "ORDER BY created_at DESC, id DESC LIMIT ?6"
const MATCHES = `+status IN (SELECT value FROM json_each(?1)) AND (?2 IS NULL OR flow = ?2) AND ${IN_RANGE}`

export const LIST_BY_IDS = `
  SELECT ${RUN_COLUMNS} FROM txgen_runs r
  WHERE id IN (SELECT value FROM json_each(?8)) AND (?7 IS NULL OR owner = ?7) AND ${MATCHES} ${NEWEST}`

export const LIST_BY_OWNER = `
  SELECT ${RUN_COLUMNS} FROM txgen_runs r INDEXED BY txgen_runs_owned WHERE owner = ?7 AND ${MATCHES} ${NEWEST}`

/** Hops from flow to flow within each status, and merges the newest of each, so that one index serves every filter. */
export const LIST = `
  WITH RECURSIVE kinds (kind_status, kind_flow) AS (
    SELECT value, coalesce(?2, (SELECT min(flow) FROM txgen_runs WHERE status = value)) FROM json_each(?1)
    UNION ALL
    SELECT kind_status, (SELECT min(flow) FROM txgen_runs WHERE status = kind_status AND flow > kind_flow)
    FROM kinds WHERE ?2 IS NULL AND kind_flow IS NOT NULL
  )
  SELECT ${RUN_COLUMNS} FROM kinds CROSS JOIN txgen_runs r ON r.number IN (
    SELECT number FROM txgen_runs WHERE status = kind_status AND flow = kind_flow AND ${IN_RANGE} ${NEWEST}
  ) ${NEWEST}`

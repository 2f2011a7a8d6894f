import { FORMAT, newStoreId } from "../../engine/store.js"
import { FINISHED } from "../rows.js"

/** Pages name their run by number, so that those of the runs in flight lie together whatever the ids are. */
export const schemaSql = (): string => `
  CREATE TABLE store.txgen_format (version INTEGER NOT NULL, id TEXT NOT NULL);
  INSERT INTO txgen_format VALUES (${FORMAT}, '${newStoreId()}');

  CREATE TABLE store.txgen_engines (id TEXT PRIMARY KEY, flows TEXT NOT NULL, expires_at REAL NOT NULL);
  CREATE TABLE store.txgen_plans (hash TEXT PRIMARY KEY, text TEXT NOT NULL);

  CREATE TABLE store.txgen_runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    flow TEXT NOT NULL,
    version TEXT NOT NULL,
    plan TEXT NOT NULL,
    created_at REAL NOT NULL,
    status TEXT NOT NULL,
    note TEXT NOT NULL,
    updated_at REAL NOT NULL,
    owner TEXT,
    wake_at REAL,
    first_page INTEGER NOT NULL DEFAULT 0
  );
  CREATE INDEX store.txgen_runs_listed ON txgen_runs (status, flow, created_at, id);
  CREATE INDEX store.txgen_runs_owned ON txgen_runs (owner) WHERE owner IS NOT NULL;
  CREATE INDEX store.txgen_runs_due ON txgen_runs (flow, version, wake_at) WHERE wake_at IS NOT NULL;
  CREATE INDEX store.txgen_runs_finished ON txgen_runs (updated_at) WHERE ${FINISHED};

  CREATE TABLE store.txgen_pages (
    run INTEGER NOT NULL, page INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (run, page)
  );
  CREATE TABLE store.txgen_mail (
    arrival INTEGER PRIMARY KEY, run TEXT NOT NULL, id TEXT NOT NULL, text TEXT NOT NULL, UNIQUE (run, id)
  );
  CREATE TABLE store.txgen_locks (ticket INTEGER PRIMARY KEY, run TEXT NOT NULL, key TEXT NOT NULL, UNIQUE (run, key));
  CREATE INDEX store.txgen_locks_queued ON txgen_locks (key, ticket);

  CREATE TABLE store.txgen_records (
    key TEXT PRIMARY KEY, owner TEXT, created_at REAL NOT NULL, changed_at REAL NOT NULL, text TEXT NOT NULL
  );
  CREATE INDEX store.txgen_records_made ON txgen_records (created_at)`

import { FORMAT, newStoreId } from "../../engine/store.js"
import { FINISHED } from "../rows.js"
import { functionsSql } from "./functions.js"
import type { Server } from "./server.js"

const NAME = `text COLLATE "C"`

/** Pages name their run by number, so that those of the runs in flight lie together whatever the ids are. */
export function schemaSql(server: Server): string {
  const { schema } = server
  return `
    CREATE TABLE ${schema}.txgen_format (version int NOT NULL, id text NOT NULL);
    INSERT INTO ${schema}.txgen_format VALUES (${FORMAT}, '${newStoreId()}');

    CREATE TABLE ${schema}.txgen_engines (id ${NAME} PRIMARY KEY, flows text NOT NULL, expires_at timestamptz NOT NULL);
    CREATE TABLE ${schema}.txgen_plans (hash ${NAME} PRIMARY KEY, text text NOT NULL);

    CREATE TABLE ${schema}.txgen_runs (
      number bigint GENERATED ALWAYS AS IDENTITY,
      id ${NAME} PRIMARY KEY,
      flow ${NAME} NOT NULL,
      version ${NAME} NOT NULL,
      plan text NOT NULL,
      created_at float8 NOT NULL,
      status ${NAME} NOT NULL,
      note text NOT NULL,
      updated_at float8 NOT NULL,
      owner ${NAME},
      wake_at float8,
      first_page int NOT NULL DEFAULT 0,
      state_page int NOT NULL DEFAULT 0,
      shard smallint
    );
    CREATE INDEX txgen_runs_listed ON ${schema}.txgen_runs (status, flow, created_at, id);
    CREATE INDEX txgen_runs_owned ON ${schema}.txgen_runs (owner) WHERE owner IS NOT NULL;
    CREATE INDEX txgen_runs_due ON ${schema}.txgen_runs (flow, version, wake_at) WHERE wake_at IS NOT NULL;
    CREATE INDEX txgen_runs_finished ON ${schema}.txgen_runs (updated_at) WHERE ${FINISHED};

    CREATE TABLE ${schema}.txgen_pages (run bigint, page int, text text NOT NULL, PRIMARY KEY (run, page));
    CREATE TABLE ${schema}.txgen_mail (
      arrival bigint GENERATED ALWAYS AS IDENTITY, run ${NAME}, id ${NAME}, text text NOT NULL, PRIMARY KEY (run, id)
    );
    CREATE TABLE ${schema}.txgen_locks (
      ticket bigint GENERATED ALWAYS AS IDENTITY, run ${NAME}, key ${NAME}, PRIMARY KEY (run, key)
    );
    CREATE INDEX txgen_locks_queued ON ${schema}.txgen_locks (key, ticket);

    CREATE TABLE ${schema}.txgen_records (
      key ${NAME} PRIMARY KEY, owner ${NAME}, created_at float8 NOT NULL, changed_at float8 NOT NULL, text text NOT NULL
    );
    CREATE INDEX txgen_records_made ON ${schema}.txgen_records (created_at);

    ${functionsSql(server)}`
}

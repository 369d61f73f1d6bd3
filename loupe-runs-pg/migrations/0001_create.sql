-- Format 1. A released migration is never edited: a change is a new file.
--
-- Each table holds its records whole in `record`. The other columns are drawn from the record, so that it can be found.
--
-- Every index but the keys is partial. `IS NOT NULL` leaves out the records that have no place in it. `sequence <> -n`,
-- for the table's nth index, is always true, but only the query that is meant for that index states it. So the planner
-- cannot take it for another query, as it otherwise does while a table is empty and all indexes look alike.

CREATE TABLE loupe_runs.migrations (
    version integer PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);

-- The source of every `version` and `sequence`.
CREATE SEQUENCE loupe_runs.counter;

-- Unlogged, so that counting a request waits for no disk. A crash of Postgres forgets the last minute's counts.
CREATE UNLOGGED TABLE loupe_runs.rate_limits (
    key_hash uuid PRIMARY KEY,
    used_at timestamptz NOT NULL,
    requests json NOT NULL
);

CREATE TABLE loupe_runs.tombstones (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    scope text COLLATE "C",
    id uuid,
    record json NOT NULL,
    CONSTRAINT tombstones_key PRIMARY KEY (scope, id)
);

CREATE TABLE loupe_runs.flags (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    scope text COLLATE "C",
    record json NOT NULL,
    CONSTRAINT flags_key PRIMARY KEY (scope)
);

CREATE TABLE loupe_runs.runs (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    run_key uuid,
    reporter_id uuid,
    id uuid,
    phase text COLLATE "C",
    subject_id uuid,
    card_number bigint,
    session_id uuid,
    account_id uuid,
    bridge_id uuid,
    busy_until timestamptz,
    spent_at timestamptz,
    experiment text COLLATE "C",
    continues uuid,
    record json NOT NULL,
    CONSTRAINT runs_key PRIMARY KEY (project_id, run_key, reporter_id)
);
CREATE INDEX runs_by_id ON loupe_runs.runs (id, sequence)
    WHERE id IS NOT NULL AND sequence <> -1;
CREATE INDEX runs_by_project ON loupe_runs.runs (project_id, sequence)
    WHERE sequence <> -2;
CREATE INDEX runs_by_phase ON loupe_runs.runs (phase, project_id, sequence)
    WHERE phase IS NOT NULL AND sequence <> -3;
CREATE INDEX runs_by_subject ON loupe_runs.runs (project_id, subject_id, sequence)
    WHERE subject_id IS NOT NULL AND sequence <> -4;
CREATE INDEX runs_by_card_number ON loupe_runs.runs (project_id, card_number, sequence)
    WHERE card_number IS NOT NULL AND sequence <> -5;
CREATE INDEX runs_by_session ON loupe_runs.runs (project_id, session_id, sequence)
    WHERE session_id IS NOT NULL AND sequence <> -6;
CREATE INDEX runs_by_bridge ON loupe_runs.runs (account_id, bridge_id, busy_until, sequence)
    WHERE account_id IS NOT NULL AND bridge_id IS NOT NULL AND busy_until IS NOT NULL AND sequence <> -7;
CREATE INDEX runs_by_spend_date ON loupe_runs.runs (project_id, spent_at, sequence)
    WHERE spent_at IS NOT NULL AND sequence <> -8;
CREATE INDEX runs_by_experiment ON loupe_runs.runs (project_id, experiment, sequence)
    WHERE experiment IS NOT NULL AND sequence <> -9;
CREATE INDEX runs_by_parent ON loupe_runs.runs (continues, sequence)
    WHERE continues IS NOT NULL AND sequence <> -10;

CREATE TABLE loupe_runs.swept_runs (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    id uuid,
    project_id uuid,
    subject_id uuid,
    spent_at timestamptz,
    experiment text COLLATE "C",
    record json NOT NULL,
    CONSTRAINT swept_runs_key PRIMARY KEY (id)
);
CREATE INDEX swept_runs_by_project ON loupe_runs.swept_runs (project_id, sequence)
    WHERE project_id IS NOT NULL AND sequence <> -1;
CREATE INDEX swept_runs_by_subject ON loupe_runs.swept_runs (project_id, subject_id, sequence)
    WHERE project_id IS NOT NULL AND subject_id IS NOT NULL AND sequence <> -2;
CREATE INDEX swept_runs_by_spend_date ON loupe_runs.swept_runs (project_id, spent_at, sequence)
    WHERE project_id IS NOT NULL AND spent_at IS NOT NULL AND sequence <> -3;
CREATE INDEX swept_runs_by_experiment ON loupe_runs.swept_runs (project_id, experiment, sequence)
    WHERE project_id IS NOT NULL AND experiment IS NOT NULL AND sequence <> -4;

CREATE TABLE loupe_runs.tool_calls (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    run_id uuid,
    seq bigint,
    record json NOT NULL,
    CONSTRAINT tool_calls_key PRIMARY KEY (project_id, run_id, seq)
);

CREATE TABLE loupe_runs.bridges (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    account_id uuid,
    bridge_id uuid,
    record json NOT NULL,
    CONSTRAINT bridges_key PRIMARY KEY (account_id, bridge_id)
);

CREATE TABLE loupe_runs.host_samples (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    account_id uuid,
    bridge_id uuid,
    sampled_at timestamptz,
    record json NOT NULL,
    CONSTRAINT host_samples_key PRIMARY KEY (account_id, bridge_id, sampled_at)
);
CREATE INDEX host_samples_by_age ON loupe_runs.host_samples (sampled_at, sequence)
    WHERE sequence <> -1;

CREATE TABLE loupe_runs.pins (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    experiment text COLLATE "C",
    subject_id uuid,
    updated_at timestamptz,
    record json NOT NULL,
    CONSTRAINT pins_key PRIMARY KEY (project_id, experiment, subject_id)
);
CREATE INDEX pins_by_age ON loupe_runs.pins (updated_at, sequence)
    WHERE updated_at IS NOT NULL AND sequence <> -1;

CREATE TABLE loupe_runs.experiments (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    experiment text COLLATE "C",
    record json NOT NULL,
    CONSTRAINT experiments_key PRIMARY KEY (project_id, experiment)
);

CREATE TABLE loupe_runs.commands (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    account_id uuid,
    bridge_id uuid,
    id uuid,
    project_id uuid,
    run_id uuid,
    pending_until timestamptz,
    record json NOT NULL,
    CONSTRAINT commands_key PRIMARY KEY (account_id, bridge_id, id)
);
CREATE INDEX commands_by_run ON loupe_runs.commands (project_id, run_id, sequence)
    WHERE project_id IS NOT NULL AND run_id IS NOT NULL AND sequence <> -1;
CREATE INDEX commands_by_bridge ON loupe_runs.commands (account_id, bridge_id, pending_until, sequence)
    WHERE pending_until IS NOT NULL AND sequence <> -2;
CREATE INDEX commands_by_expiry ON loupe_runs.commands (pending_until, sequence)
    WHERE pending_until IS NOT NULL AND sequence <> -3;

CREATE TABLE loupe_runs.holds (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    subject_id uuid,
    held_by uuid,
    record json NOT NULL,
    CONSTRAINT holds_key PRIMARY KEY (project_id, subject_id)
);
CREATE INDEX holds_by_holder ON loupe_runs.holds (held_by, sequence)
    WHERE held_by IS NOT NULL AND sequence <> -1;

CREATE TABLE loupe_runs.events (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    id uuid,
    stream_id uuid,
    due_at timestamptz,
    raised_at timestamptz,
    record json NOT NULL,
    CONSTRAINT events_key PRIMARY KEY (project_id, id)
);
CREATE INDEX events_by_stream ON loupe_runs.events (stream_id, project_id, sequence)
    WHERE stream_id IS NOT NULL AND sequence <> -1;
CREATE INDEX events_by_due_date ON loupe_runs.events (due_at, sequence)
    WHERE due_at IS NOT NULL AND sequence <> -2;
CREATE INDEX events_by_age ON loupe_runs.events (raised_at, sequence)
    WHERE raised_at IS NOT NULL AND sequence <> -3;

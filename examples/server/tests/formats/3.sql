--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: loupe_runs; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA loupe_runs;


--
-- Name: commit_3b88bac9(bigint[], boolean[], bigint, integer, integer[], integer[], integer[], bigint[], integer[], bigint[], text[], uuid[], uuid[], timestamp with time zone[], uuid[], timestamp with time zone[], text[], uuid[], uuid[], text[], timestamp with time zone[], text[], uuid[], timestamp with time zone[], uuid[], uuid[], uuid[], timestamp with time zone[], text[], bigint[], uuid[], uuid[], timestamp with time zone[]); Type: FUNCTION; Schema: loupe_runs; Owner: -
--

CREATE FUNCTION loupe_runs.commit_3b88bac9(lock_ids bigint[], lock_is_exclusive boolean[], highest_restored bigint, write_count integer, step_numbers integer[], step_last_items integer[], item_set integer[], item_guarded_version bigint[], item_write integer[], item_restored_sequence bigint[], item_record text[], item_account_id uuid[], item_bridge_id uuid[], item_busy_until timestamp with time zone[], item_continues uuid[], item_due_at timestamp with time zone[], item_experiment text[], item_held_by uuid[], item_id uuid[], item_name text[], item_pending_until timestamp with time zone[], item_phase text[], item_project_id uuid[], item_raised_at timestamp with time zone[], item_reporter_id uuid[], item_run_id uuid[], item_run_key uuid[], item_sampled_at timestamp with time zone[], item_scope text[], item_seq bigint[], item_stream_id uuid[], item_subject_id uuid[], item_updated_at timestamp with time zone[], OUT newer_format integer, OUT refused_sets integer[], OUT numbers bigint[]) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_incremental_sort TO 'off'
    SET lock_timeout TO '5s'
    AS $$
DECLARE
    step integer;
    first_item integer;
    last_item integer := 0;
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RETURN;
    END IF;
    PERFORM count(CASE WHEN exclusive THEN pg_advisory_xact_lock(id) ELSE pg_advisory_xact_lock_shared(id) END) FROM unnest(lock_ids, lock_is_exclusive) AS locks (id, exclusive);
    IF highest_restored IS NOT NULL THEN
        PERFORM setval('loupe_runs.numbers', greatest(highest_restored, nextval('loupe_runs.numbers')));
    END IF;
    SELECT (SELECT version FROM loupe_runs.migrations WHERE version > 3 LIMIT 1),
        ARRAY(SELECT nextval('loupe_runs.numbers') FROM generate_series(1, write_count))
        INTO newer_format, numbers;
    IF newer_format IS NOT NULL THEN
        RETURN;
    END IF;
    refused_sets := '{}';
    FOR turn IN 1..cardinality(step_numbers) LOOP
        step := step_numbers[turn];
        first_item := last_item + 1;
        last_item := step_last_items[turn];
IF step < 40 THEN
IF step < 20 THEN
IF step < 10 THEN
IF step < 5 THEN
IF step < 2 THEN
IF step < 1 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.tombstones WHERE (scope, id) = (item_scope[item], item_id[item])));
ELSE
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.flags WHERE (scope) = (item_scope[item])));
END IF;
ELSE
IF step < 3 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.marks WHERE (scope) = (item_scope[item])));
ELSE
IF step < 4 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.runs WHERE (project_id, run_key, reporter_id) = (item_project_id[item], item_run_key[item], item_reporter_id[item])));
ELSE
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.swept_runs WHERE (id) = (item_id[item])));
END IF;
END IF;
END IF;
ELSE
IF step < 7 THEN
IF step < 6 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.swept_keys WHERE (project_id, run_key, reporter_id) = (item_project_id[item], item_run_key[item], item_reporter_id[item])));
ELSE
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.progress WHERE (project_id, run_key, reporter_id) = (item_project_id[item], item_run_key[item], item_reporter_id[item])));
END IF;
ELSE
IF step < 8 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.output WHERE (project_id, run_key, reporter_id, seq) = (item_project_id[item], item_run_key[item], item_reporter_id[item], item_seq[item])));
ELSE
IF step < 9 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.output_heads WHERE (project_id, run_key, reporter_id) = (item_project_id[item], item_run_key[item], item_reporter_id[item])));
ELSE
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.budgets WHERE (project_id, scope) = (item_project_id[item], item_scope[item])));
END IF;
END IF;
END IF;
END IF;
ELSE
IF step < 15 THEN
IF step < 12 THEN
IF step < 11 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.alerts WHERE (project_id, id) = (item_project_id[item], item_id[item])));
ELSE
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.digests WHERE (project_id, id) = (item_project_id[item], item_id[item])));
END IF;
ELSE
IF step < 13 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.jobs WHERE (project_id, name) = (item_project_id[item], item_name[item])));
ELSE
IF step < 14 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.job_counts WHERE (project_id, scope) = (item_project_id[item], item_scope[item])));
ELSE
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.unfolded WHERE (project_id, id) = (item_project_id[item], item_id[item])));
END IF;
END IF;
END IF;
ELSE
IF step < 17 THEN
IF step < 16 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.view_chunks WHERE (project_id, id, seq) = (item_project_id[item], item_id[item], item_seq[item])));
ELSE
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.tool_calls WHERE (project_id, run_id, seq) = (item_project_id[item], item_run_id[item], item_seq[item])));
END IF;
ELSE
IF step < 18 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.requests WHERE (project_id, run_id, seq) = (item_project_id[item], item_run_id[item], item_seq[item])));
ELSE
IF step < 19 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.session_logs WHERE (project_id, id) = (item_project_id[item], item_id[item])));
ELSE
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.bridges WHERE (account_id, bridge_id) = (item_account_id[item], item_bridge_id[item])));
END IF;
END IF;
END IF;
END IF;
END IF;
ELSE
IF step < 30 THEN
IF step < 25 THEN
IF step < 22 THEN
IF step < 21 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.host_samples WHERE (account_id, bridge_id, sampled_at) = (item_account_id[item], item_bridge_id[item], item_sampled_at[item])));
ELSE
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.pins WHERE (project_id, experiment, subject_id) = (item_project_id[item], item_experiment[item], item_subject_id[item])));
END IF;
ELSE
IF step < 23 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.experiments WHERE (project_id, experiment) = (item_project_id[item], item_experiment[item])));
ELSE
IF step < 24 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.commands WHERE (account_id, bridge_id, id) = (item_account_id[item], item_bridge_id[item], item_id[item])));
ELSE
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.holds WHERE (project_id, subject_id) = (item_project_id[item], item_subject_id[item])));
END IF;
END IF;
END IF;
ELSE
IF step < 27 THEN
IF step < 26 THEN
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.audit WHERE (project_id, id) = (item_project_id[item], item_id[item])));
ELSE
refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM generate_series(first_item, last_item) AS item WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version FROM loupe_runs.events WHERE (project_id, id) = (item_project_id[item], item_id[item])));
END IF;
ELSE
IF step < 28 THEN
INSERT INTO loupe_runs.tombstones (scope, id, version, sequence, record) SELECT item_scope[item], item_id[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (scope, id) DO UPDATE SET version = excluded.version, record = excluded.record;
ELSE
IF step < 29 THEN
INSERT INTO loupe_runs.flags (scope, version, sequence, record) SELECT item_scope[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (scope) DO UPDATE SET version = excluded.version, record = excluded.record;
ELSE
INSERT INTO loupe_runs.marks (scope, version, sequence, record) SELECT item_scope[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (scope) DO UPDATE SET version = excluded.version, record = excluded.record;
END IF;
END IF;
END IF;
END IF;
ELSE
IF step < 35 THEN
IF step < 32 THEN
IF step < 31 THEN
INSERT INTO loupe_runs.runs (project_id, run_key, reporter_id, id, phase, account_id, bridge_id, busy_until, continues, version, sequence, record) SELECT item_project_id[item], item_run_key[item], item_reporter_id[item], item_id[item], item_phase[item], item_account_id[item], item_bridge_id[item], item_busy_until[item], item_continues[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, run_key, reporter_id) DO UPDATE SET version = excluded.version, record = excluded.record, id = excluded.id, phase = excluded.phase, account_id = excluded.account_id, bridge_id = excluded.bridge_id, busy_until = excluded.busy_until, continues = excluded.continues;
ELSE
INSERT INTO loupe_runs.swept_runs (id, project_id, version, sequence, record) SELECT item_id[item], item_project_id[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (id) DO UPDATE SET version = excluded.version, record = excluded.record, project_id = excluded.project_id;
END IF;
ELSE
IF step < 33 THEN
INSERT INTO loupe_runs.swept_keys (project_id, run_key, reporter_id, version, sequence, record) SELECT item_project_id[item], item_run_key[item], item_reporter_id[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, run_key, reporter_id) DO UPDATE SET version = excluded.version, record = excluded.record;
ELSE
IF step < 34 THEN
INSERT INTO loupe_runs.progress (project_id, run_key, reporter_id, version, sequence, record) SELECT item_project_id[item], item_run_key[item], item_reporter_id[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, run_key, reporter_id) DO UPDATE SET version = excluded.version, record = excluded.record;
ELSE
INSERT INTO loupe_runs.output (project_id, run_key, reporter_id, seq, version, sequence, record) SELECT item_project_id[item], item_run_key[item], item_reporter_id[item], item_seq[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, run_key, reporter_id, seq) DO UPDATE SET version = excluded.version, record = excluded.record;
END IF;
END IF;
END IF;
ELSE
IF step < 37 THEN
IF step < 36 THEN
INSERT INTO loupe_runs.output_heads (project_id, run_key, reporter_id, version, sequence, record) SELECT item_project_id[item], item_run_key[item], item_reporter_id[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, run_key, reporter_id) DO UPDATE SET version = excluded.version, record = excluded.record;
ELSE
INSERT INTO loupe_runs.budgets (project_id, scope, version, sequence, record) SELECT item_project_id[item], item_scope[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, scope) DO UPDATE SET version = excluded.version, record = excluded.record;
END IF;
ELSE
IF step < 38 THEN
INSERT INTO loupe_runs.alerts (project_id, id, stream_id, raised_at, version, sequence, record) SELECT item_project_id[item], item_id[item], item_stream_id[item], item_raised_at[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, id) DO UPDATE SET version = excluded.version, record = excluded.record, stream_id = excluded.stream_id, raised_at = excluded.raised_at;
ELSE
IF step < 39 THEN
INSERT INTO loupe_runs.digests (project_id, id, version, sequence, record) SELECT item_project_id[item], item_id[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, id) DO UPDATE SET version = excluded.version, record = excluded.record;
ELSE
INSERT INTO loupe_runs.jobs (project_id, name, due_at, raised_at, version, sequence, record) SELECT item_project_id[item], item_name[item], item_due_at[item], item_raised_at[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, name) DO UPDATE SET version = excluded.version, record = excluded.record, due_at = excluded.due_at, raised_at = excluded.raised_at;
END IF;
END IF;
END IF;
END IF;
END IF;
END IF;
ELSE
IF step < 60 THEN
IF step < 50 THEN
IF step < 45 THEN
IF step < 42 THEN
IF step < 41 THEN
INSERT INTO loupe_runs.job_counts (project_id, scope, version, sequence, record) SELECT item_project_id[item], item_scope[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, scope) DO UPDATE SET version = excluded.version, record = excluded.record;
ELSE
INSERT INTO loupe_runs.unfolded (project_id, id, version, sequence, record) SELECT item_project_id[item], item_id[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, id) DO UPDATE SET version = excluded.version, record = excluded.record;
END IF;
ELSE
IF step < 43 THEN
INSERT INTO loupe_runs.view_chunks (project_id, id, seq, version, sequence, record) SELECT item_project_id[item], item_id[item], item_seq[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, id, seq) DO UPDATE SET version = excluded.version, record = excluded.record;
ELSE
IF step < 44 THEN
INSERT INTO loupe_runs.tool_calls (project_id, run_id, seq, version, sequence, record) SELECT item_project_id[item], item_run_id[item], item_seq[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, run_id, seq) DO UPDATE SET version = excluded.version, record = excluded.record;
ELSE
INSERT INTO loupe_runs.requests (project_id, run_id, seq, version, sequence, record) SELECT item_project_id[item], item_run_id[item], item_seq[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, run_id, seq) DO UPDATE SET version = excluded.version, record = excluded.record;
END IF;
END IF;
END IF;
ELSE
IF step < 47 THEN
IF step < 46 THEN
INSERT INTO loupe_runs.session_logs (project_id, id, version, sequence, record) SELECT item_project_id[item], item_id[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, id) DO UPDATE SET version = excluded.version, record = excluded.record;
ELSE
INSERT INTO loupe_runs.bridges (account_id, bridge_id, version, sequence, record) SELECT item_account_id[item], item_bridge_id[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (account_id, bridge_id) DO UPDATE SET version = excluded.version, record = excluded.record;
END IF;
ELSE
IF step < 48 THEN
INSERT INTO loupe_runs.host_samples (account_id, bridge_id, sampled_at, version, sequence, record) SELECT item_account_id[item], item_bridge_id[item], item_sampled_at[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (account_id, bridge_id, sampled_at) DO UPDATE SET version = excluded.version, record = excluded.record;
ELSE
IF step < 49 THEN
INSERT INTO loupe_runs.pins (project_id, experiment, subject_id, updated_at, version, sequence, record) SELECT item_project_id[item], item_experiment[item], item_subject_id[item], item_updated_at[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, experiment, subject_id) DO UPDATE SET version = excluded.version, record = excluded.record, updated_at = excluded.updated_at;
ELSE
INSERT INTO loupe_runs.experiments (project_id, experiment, version, sequence, record) SELECT item_project_id[item], item_experiment[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, experiment) DO UPDATE SET version = excluded.version, record = excluded.record;
END IF;
END IF;
END IF;
END IF;
ELSE
IF step < 55 THEN
IF step < 52 THEN
IF step < 51 THEN
INSERT INTO loupe_runs.commands (account_id, bridge_id, id, project_id, run_id, pending_until, version, sequence, record) SELECT item_account_id[item], item_bridge_id[item], item_id[item], item_project_id[item], item_run_id[item], item_pending_until[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (account_id, bridge_id, id) DO UPDATE SET version = excluded.version, record = excluded.record, project_id = excluded.project_id, run_id = excluded.run_id, pending_until = excluded.pending_until;
ELSE
INSERT INTO loupe_runs.holds (project_id, subject_id, held_by, version, sequence, record) SELECT item_project_id[item], item_subject_id[item], item_held_by[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, subject_id) DO UPDATE SET version = excluded.version, record = excluded.record, held_by = excluded.held_by;
END IF;
ELSE
IF step < 53 THEN
INSERT INTO loupe_runs.audit (project_id, id, account_id, version, sequence, record) SELECT item_project_id[item], item_id[item], item_account_id[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, id) DO UPDATE SET version = excluded.version, record = excluded.record, account_id = excluded.account_id;
ELSE
IF step < 54 THEN
INSERT INTO loupe_runs.events (project_id, id, stream_id, due_at, raised_at, version, sequence, record) SELECT item_project_id[item], item_id[item], item_stream_id[item], item_due_at[item], item_raised_at[item], numbers[item_write[item]], coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets) ON CONFLICT (project_id, id) DO UPDATE SET version = excluded.version, record = excluded.record, stream_id = excluded.stream_id, due_at = excluded.due_at, raised_at = excluded.raised_at;
ELSE
DELETE FROM loupe_runs.tombstones WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.tombstones WHERE (scope, id) = (item_scope[item], item_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
END IF;
END IF;
END IF;
ELSE
IF step < 57 THEN
IF step < 56 THEN
DELETE FROM loupe_runs.flags WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.flags WHERE (scope) = (item_scope[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
DELETE FROM loupe_runs.marks WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.marks WHERE (scope) = (item_scope[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
END IF;
ELSE
IF step < 58 THEN
DELETE FROM loupe_runs.runs WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.runs WHERE (project_id, run_key, reporter_id) = (item_project_id[item], item_run_key[item], item_reporter_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
IF step < 59 THEN
DELETE FROM loupe_runs.swept_runs WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.swept_runs WHERE (id) = (item_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
DELETE FROM loupe_runs.swept_keys WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.swept_keys WHERE (project_id, run_key, reporter_id) = (item_project_id[item], item_run_key[item], item_reporter_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
END IF;
END IF;
END IF;
END IF;
END IF;
ELSE
IF step < 70 THEN
IF step < 65 THEN
IF step < 62 THEN
IF step < 61 THEN
DELETE FROM loupe_runs.progress WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.progress WHERE (project_id, run_key, reporter_id) = (item_project_id[item], item_run_key[item], item_reporter_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
DELETE FROM loupe_runs.output WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.output WHERE (project_id, run_key, reporter_id, seq) = (item_project_id[item], item_run_key[item], item_reporter_id[item], item_seq[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
END IF;
ELSE
IF step < 63 THEN
DELETE FROM loupe_runs.output_heads WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.output_heads WHERE (project_id, run_key, reporter_id) = (item_project_id[item], item_run_key[item], item_reporter_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
IF step < 64 THEN
DELETE FROM loupe_runs.budgets WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.budgets WHERE (project_id, scope) = (item_project_id[item], item_scope[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
DELETE FROM loupe_runs.alerts WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.alerts WHERE (project_id, id) = (item_project_id[item], item_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
END IF;
END IF;
END IF;
ELSE
IF step < 67 THEN
IF step < 66 THEN
DELETE FROM loupe_runs.digests WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.digests WHERE (project_id, id) = (item_project_id[item], item_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
DELETE FROM loupe_runs.jobs WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.jobs WHERE (project_id, name) = (item_project_id[item], item_name[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
END IF;
ELSE
IF step < 68 THEN
DELETE FROM loupe_runs.job_counts WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.job_counts WHERE (project_id, scope) = (item_project_id[item], item_scope[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
IF step < 69 THEN
DELETE FROM loupe_runs.unfolded WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.unfolded WHERE (project_id, id) = (item_project_id[item], item_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
DELETE FROM loupe_runs.view_chunks WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.view_chunks WHERE (project_id, id, seq) = (item_project_id[item], item_id[item], item_seq[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
END IF;
END IF;
END IF;
END IF;
ELSE
IF step < 75 THEN
IF step < 72 THEN
IF step < 71 THEN
DELETE FROM loupe_runs.tool_calls WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.tool_calls WHERE (project_id, run_id, seq) = (item_project_id[item], item_run_id[item], item_seq[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
DELETE FROM loupe_runs.requests WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.requests WHERE (project_id, run_id, seq) = (item_project_id[item], item_run_id[item], item_seq[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
END IF;
ELSE
IF step < 73 THEN
DELETE FROM loupe_runs.session_logs WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.session_logs WHERE (project_id, id) = (item_project_id[item], item_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
IF step < 74 THEN
DELETE FROM loupe_runs.bridges WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.bridges WHERE (account_id, bridge_id) = (item_account_id[item], item_bridge_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
DELETE FROM loupe_runs.host_samples WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.host_samples WHERE (account_id, bridge_id, sampled_at) = (item_account_id[item], item_bridge_id[item], item_sampled_at[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
END IF;
END IF;
END IF;
ELSE
IF step < 78 THEN
IF step < 76 THEN
DELETE FROM loupe_runs.pins WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.pins WHERE (project_id, experiment, subject_id) = (item_project_id[item], item_experiment[item], item_subject_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
IF step < 77 THEN
DELETE FROM loupe_runs.experiments WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.experiments WHERE (project_id, experiment) = (item_project_id[item], item_experiment[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
DELETE FROM loupe_runs.commands WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.commands WHERE (account_id, bridge_id, id) = (item_account_id[item], item_bridge_id[item], item_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
END IF;
END IF;
ELSE
IF step < 79 THEN
DELETE FROM loupe_runs.holds WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.holds WHERE (project_id, subject_id) = (item_project_id[item], item_subject_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
IF step < 80 THEN
DELETE FROM loupe_runs.audit WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.audit WHERE (project_id, id) = (item_project_id[item], item_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
ELSE
DELETE FROM loupe_runs.events WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM loupe_runs.events WHERE (project_id, id) = (item_project_id[item], item_id[item])) FROM generate_series(first_item, last_item) AS item WHERE item_set[item] <> ALL (refused_sets)));
END IF;
END IF;
END IF;
END IF;
END IF;
END IF;
END IF;
    END LOOP;
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: alerts; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.alerts (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    id uuid NOT NULL,
    stream_id uuid,
    raised_at timestamp with time zone,
    record json NOT NULL
);


--
-- Name: audit; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.audit (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    id uuid NOT NULL,
    account_id uuid,
    record json NOT NULL
);


--
-- Name: bridges; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.bridges (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    account_id uuid NOT NULL,
    bridge_id uuid NOT NULL,
    record json NOT NULL
);


--
-- Name: budgets; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.budgets (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    scope text NOT NULL COLLATE pg_catalog."C",
    record json NOT NULL
);


--
-- Name: commands; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.commands (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    account_id uuid NOT NULL,
    bridge_id uuid NOT NULL,
    id uuid NOT NULL,
    project_id uuid,
    run_id uuid,
    pending_until timestamp with time zone,
    record json NOT NULL
);


--
-- Name: digests; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.digests (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    id uuid NOT NULL,
    record json NOT NULL
);


--
-- Name: events; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.events (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    id uuid NOT NULL,
    stream_id uuid,
    due_at timestamp with time zone,
    raised_at timestamp with time zone,
    record json NOT NULL
);


--
-- Name: experiments; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.experiments (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    experiment text NOT NULL COLLATE pg_catalog."C",
    record json NOT NULL
);


--
-- Name: flags; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.flags (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    scope text NOT NULL COLLATE pg_catalog."C",
    record json NOT NULL
);


--
-- Name: holds; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.holds (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    subject_id uuid NOT NULL,
    held_by uuid,
    record json NOT NULL
);


--
-- Name: host_samples; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.host_samples (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    account_id uuid NOT NULL,
    bridge_id uuid NOT NULL,
    sampled_at timestamp with time zone NOT NULL,
    record json NOT NULL
);


--
-- Name: job_counts; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.job_counts (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    scope text NOT NULL COLLATE pg_catalog."C",
    record json NOT NULL
);


--
-- Name: jobs; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.jobs (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    due_at timestamp with time zone,
    raised_at timestamp with time zone,
    record json NOT NULL
);


--
-- Name: marks; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.marks (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    scope text NOT NULL COLLATE pg_catalog."C",
    record json NOT NULL
);


--
-- Name: migrations; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: numbers; Type: SEQUENCE; Schema: loupe_runs; Owner: -
--

CREATE SEQUENCE loupe_runs.numbers
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: output; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.output (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    run_key uuid NOT NULL,
    reporter_id uuid NOT NULL,
    seq bigint NOT NULL,
    record json NOT NULL
);


--
-- Name: output_heads; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.output_heads (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    run_key uuid NOT NULL,
    reporter_id uuid NOT NULL,
    record json NOT NULL
)
WITH (fillfactor='70');


--
-- Name: pins; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.pins (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    experiment text NOT NULL COLLATE pg_catalog."C",
    subject_id uuid NOT NULL,
    updated_at timestamp with time zone,
    record json NOT NULL
);


--
-- Name: progress; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.progress (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    run_key uuid NOT NULL,
    reporter_id uuid NOT NULL,
    record json NOT NULL
)
WITH (fillfactor='50');


--
-- Name: rate_limits; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE UNLOGGED TABLE loupe_runs.rate_limits (
    key_hash uuid NOT NULL,
    used_at timestamp with time zone NOT NULL,
    requests json NOT NULL
);


--
-- Name: requests; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.requests (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    run_id uuid NOT NULL,
    seq bigint NOT NULL,
    record json NOT NULL
);


--
-- Name: runs; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.runs (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    run_key uuid NOT NULL,
    reporter_id uuid NOT NULL,
    id uuid,
    phase text COLLATE pg_catalog."C",
    account_id uuid,
    bridge_id uuid,
    busy_until timestamp with time zone,
    continues uuid,
    record json NOT NULL
);


--
-- Name: session_logs; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.session_logs (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    id uuid NOT NULL,
    record json NOT NULL
);


--
-- Name: swept_keys; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.swept_keys (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    run_key uuid NOT NULL,
    reporter_id uuid NOT NULL,
    record json NOT NULL
);


--
-- Name: swept_runs; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.swept_runs (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    id uuid NOT NULL,
    project_id uuid,
    record json NOT NULL
);


--
-- Name: tombstones; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.tombstones (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    scope text NOT NULL COLLATE pg_catalog."C",
    id uuid NOT NULL,
    record json NOT NULL
);


--
-- Name: tool_calls; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.tool_calls (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    run_id uuid NOT NULL,
    seq bigint NOT NULL,
    record json NOT NULL
);


--
-- Name: unfolded; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.unfolded (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    id uuid NOT NULL,
    record json NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0');


--
-- Name: view_chunks; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.view_chunks (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid NOT NULL,
    id uuid NOT NULL,
    seq bigint NOT NULL,
    record json NOT NULL
);
ALTER TABLE ONLY loupe_runs.view_chunks ALTER COLUMN record SET STORAGE EXTERNAL;


--
-- Data for Name: alerts; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.alerts VALUES (419, 59, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d19d-7055-ab7e-a7e35f82cccc', '2838f0d3-3287-5e3a-8680-a60622839117', '2027-04-01 10:00:00+00', '{"queued_alert3":{"receiver":"2838f0d3-3287-5e3a-8680-a60622839117","event":"{\"cron\":\"@hourly\",\"dueAt\":\"2027-03-31T11:00:00+00:00\",\"id\":\"01a2e15f-d19d-7055-ab7e-a7e35f82cccc\",\"lateSeconds\":600,\"name\":\"is missed\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"timeZone\":\"UTC\",\"type\":\"job.missed\"}","raised_at":"2027-04-01T10:00:00+00:00","leased_until":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.alerts VALUES (420, 111, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a2-74dc-8d95-980e47c46a87', '2838f0d3-3287-5e3a-8680-a60622839117', '2027-04-01 10:00:00+00', '{"queued_alert3":{"receiver":"2838f0d3-3287-5e3a-8680-a60622839117","event":"{\"action\":\"block\",\"exceeded\":true,\"forecastMicroUsd\":1523809523808,\"id\":\"01a2e15f-d1a2-74dc-8d95-980e47c46a87\",\"labels\":{\"a.b\":\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\"},\"limitMicroUsd\":100000,\"limitUsd\":0.1,\"name\":\"''; --\\\" \\\\u0000 \\\\ %_ �     [31m Ünï 日本語 🦀\",\"period\":\"day\",\"periodEnd\":\"2027-04-01T18:15:00+00:00\",\"periodStart\":\"2027-03-31T18:15:00+00:00\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"reachedAt\":null,\"spentMicroUsd\":999999999999,\"timeZone\":\"Asia/Kathmandu\",\"type\":\"budget.warning\",\"unknownRuns\":0,\"unpricedRuns\":0,\"value\":null,\"values\":[]}","raised_at":"2027-04-01T10:00:00+00:00","leased_until":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.alerts VALUES (421, 113, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a2-74dc-8d95-9810b3245704', '2838f0d3-3287-5e3a-8680-a60622839117', '2027-04-01 10:00:00+00', '{"queued_alert3":{"receiver":"2838f0d3-3287-5e3a-8680-a60622839117","event":"{\"action\":\"block\",\"exceeded\":true,\"forecastMicroUsd\":1523809523808,\"id\":\"01a2e15f-d1a2-74dc-8d95-9810b3245704\",\"labels\":{\"a.b\":\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\"},\"limitMicroUsd\":100000,\"limitUsd\":0.1,\"name\":\"''; --\\\" \\\\u0000 \\\\ %_ �     [31m Ünï 日本語 🦀\",\"period\":\"day\",\"periodEnd\":\"2027-04-01T18:15:00+00:00\",\"periodStart\":\"2027-03-31T18:15:00+00:00\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"reachedAt\":null,\"spentMicroUsd\":999999999999,\"timeZone\":\"Asia/Kathmandu\",\"type\":\"budget.exceeded\",\"unknownRuns\":0,\"unpricedRuns\":0,\"value\":null,\"values\":[]}","raised_at":"2027-04-01T10:00:00+00:00","leased_until":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.alerts VALUES (422, 129, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a3-7739-985a-69bb92888c6c', '2838f0d3-3287-5e3a-8680-a60622839117', '2027-04-01 10:00:00+00', '{"queued_alert3":{"receiver":"2838f0d3-3287-5e3a-8680-a60622839117","event":"{\"id\":\"01a2e15f-d1a3-7739-985a-69bb92888c6c\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"runId\":\"01a4a02d-7d00-7531-8cdb-67db37ec885f\",\"state\":\"not-started\",\"subjectId\":\"eb1d730f-2a9f-4d52-977e-572c3fc14d88\",\"subjectType\":\"release\",\"type\":\"worker_run.closed\"}","raised_at":"2027-04-01T10:00:00+00:00","leased_until":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.alerts VALUES (423, 218, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1a9-75de-82d2-0180e7a3bf64', '2838f0d3-3287-5e3a-8680-a60622839117', '2027-04-01 10:00:00+00', '{"queued_alert3":{"receiver":"2838f0d3-3287-5e3a-8680-a60622839117","event":"{\"cron\":\"@hourly\",\"dueAt\":\"2027-03-31T11:00:00+00:00\",\"id\":\"01a2e15f-d1a9-75de-82d2-0180e7a3bf64\",\"lateSeconds\":600,\"name\":\"is missed\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"timeZone\":\"UTC\",\"type\":\"job.missed\"}","raised_at":"2027-04-01T10:00:00+00:00","leased_until":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.alerts VALUES (424, 270, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b0-75d0-beb2-aa190d8529ec', '2838f0d3-3287-5e3a-8680-a60622839117', '2027-04-01 10:00:00+00', '{"queued_alert3":{"receiver":"2838f0d3-3287-5e3a-8680-a60622839117","event":"{\"action\":\"block\",\"exceeded\":true,\"forecastMicroUsd\":1523809523808,\"id\":\"01a2e15f-d1b0-75d0-beb2-aa190d8529ec\",\"labels\":{\"a.b\":\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\"},\"limitMicroUsd\":100000,\"limitUsd\":0.1,\"name\":\"''; --\\\" \\\\u0000 \\\\ %_ �     [31m Ünï 日本語 🦀\",\"period\":\"day\",\"periodEnd\":\"2027-04-01T18:15:00+00:00\",\"periodStart\":\"2027-03-31T18:15:00+00:00\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"reachedAt\":null,\"spentMicroUsd\":999999999999,\"timeZone\":\"Asia/Kathmandu\",\"type\":\"budget.warning\",\"unknownRuns\":0,\"unpricedRuns\":0,\"value\":null,\"values\":[]}","raised_at":"2027-04-01T10:00:00+00:00","leased_until":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.alerts VALUES (425, 272, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b0-75d0-beb2-aa1b152a682c', '2838f0d3-3287-5e3a-8680-a60622839117', '2027-04-01 10:00:00+00', '{"queued_alert3":{"receiver":"2838f0d3-3287-5e3a-8680-a60622839117","event":"{\"action\":\"block\",\"exceeded\":true,\"forecastMicroUsd\":1523809523808,\"id\":\"01a2e15f-d1b0-75d0-beb2-aa1b152a682c\",\"labels\":{\"a.b\":\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\"},\"limitMicroUsd\":100000,\"limitUsd\":0.1,\"name\":\"''; --\\\" \\\\u0000 \\\\ %_ �     [31m Ünï 日本語 🦀\",\"period\":\"day\",\"periodEnd\":\"2027-04-01T18:15:00+00:00\",\"periodStart\":\"2027-03-31T18:15:00+00:00\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"reachedAt\":null,\"spentMicroUsd\":999999999999,\"timeZone\":\"Asia/Kathmandu\",\"type\":\"budget.exceeded\",\"unknownRuns\":0,\"unpricedRuns\":0,\"value\":null,\"values\":[]}","raised_at":"2027-04-01T10:00:00+00:00","leased_until":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.alerts VALUES (426, 288, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b1-7294-9e5f-b9415c1afe47', '2838f0d3-3287-5e3a-8680-a60622839117', '2027-04-01 10:00:00+00', '{"queued_alert3":{"receiver":"2838f0d3-3287-5e3a-8680-a60622839117","event":"{\"id\":\"01a2e15f-d1b1-7294-9e5f-b9415c1afe47\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"runId\":\"01a4a02d-7d00-7a7b-a16c-914b42de540c\",\"state\":\"not-started\",\"subjectId\":\"4ae379f5-3a68-4a31-be97-8a922b721025\",\"subjectType\":\"release\",\"type\":\"worker_run.closed\"}","raised_at":"2027-04-01T10:00:00+00:00","leased_until":"0001-01-01T00:00:00+00:00"}}');


--
-- Data for Name: audit; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.audit VALUES (538, 58, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d19c-7303-a44d-806331c42899', 'e3fc9b01-0041-4224-a939-a063edfc223c', '{"audit_row":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","id":"01a2e15f-d19c-7303-a44d-806331c42899","account":"e3fc9b01-0041-4224-a939-a063edfc223c","entry":{"at":"2027-03-31T10:00:00+00:00","actor":"''; --\" \\u0000 \\ %_ \u0000 \r\n\t\u001b[31m Ünï 日本語 🦀","action":"set-job","subject":"is missed"}}}');
INSERT INTO loupe_runs.audit VALUES (539, 64, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d19d-7055-ab7e-a7e58da23df4', 'e3fc9b01-0041-4224-a939-a063edfc223c', '{"audit_row":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","id":"01a2e15f-d19d-7055-ab7e-a7e58da23df4","account":"e3fc9b01-0041-4224-a939-a063edfc223c","entry":{"at":"2027-04-01T10:00:00+00:00","actor":"''; --\" \\u0000 \\ %_ \u0000 \r\n\t\u001b[31m Ünï 日本語 🦀","action":"set-job","subject":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"}}}');
INSERT INTO loupe_runs.audit VALUES (540, 70, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d19e-72e1-aac9-271059fc6fbd', 'e3fc9b01-0041-4224-a939-a063edfc223c', '{"audit_row":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","id":"01a2e15f-d19e-72e1-aac9-271059fc6fbd","account":"e3fc9b01-0041-4224-a939-a063edfc223c","entry":{"at":"2027-04-01T10:00:00+00:00","actor":"''; --\" \\u0000 \\ %_ \u0000 \r\n\t\u001b[31m Ünï 日本語 🦀","action":"pause-bridge","subject":"f328670a-1117-4cfb-8b6d-08dd60e64af0"}}}');
INSERT INTO loupe_runs.audit VALUES (541, 110, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a2-74dc-8d95-980d034ecc9d', 'e3fc9b01-0041-4224-a939-a063edfc223c', '{"audit_row":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","id":"01a2e15f-d1a2-74dc-8d95-980d034ecc9d","account":"e3fc9b01-0041-4224-a939-a063edfc223c","entry":{"at":"2027-04-01T10:00:00+00:00","actor":"''; --\" \\u0000 \\ %_ \u0000 \r\n\t\u001b[31m Ünï 日本語 🦀","action":"set-budget","subject":"''; --\" \\u0000 \\ %_ �     [31m Ünï 日本語 🦀"}}}');
INSERT INTO loupe_runs.audit VALUES (542, 119, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a3-7739-985a-69b6b4a3956c', 'e3fc9b01-0041-4224-a939-a063edfc223c', '{"audit_row":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","id":"01a2e15f-d1a3-7739-985a-69b6b4a3956c","account":"e3fc9b01-0041-4224-a939-a063edfc223c","entry":{"at":"2027-04-01T10:00:00+00:00","actor":"''; --\" \\u0000 \\ %_ \u0000 \r\n\t\u001b[31m Ünï 日本語 🦀","action":"stop","subject":"01a4a02d-7d00-77e4-9e3d-64dba9dec528"}}}');
INSERT INTO loupe_runs.audit VALUES (543, 125, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a3-7739-985a-69b826e95eab', 'e3fc9b01-0041-4224-a939-a063edfc223c', '{"audit_row":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","id":"01a2e15f-d1a3-7739-985a-69b826e95eab","account":"e3fc9b01-0041-4224-a939-a063edfc223c","entry":{"at":"2027-04-01T10:00:00+00:00","actor":"''; --\" \\u0000 \\ %_ \u0000 \r\n\t\u001b[31m Ünï 日本語 🦀","action":"stop","subject":"01a4a02d-7d00-77e4-9e3d-64dba9dec528"}}}');
INSERT INTO loupe_runs.audit VALUES (544, 128, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a3-7739-985a-69bab7350ab9', 'e3fc9b01-0041-4224-a939-a063edfc223c', '{"audit_row":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","id":"01a2e15f-d1a3-7739-985a-69bab7350ab9","account":"e3fc9b01-0041-4224-a939-a063edfc223c","entry":{"at":"2027-04-01T10:00:00+00:00","actor":"''; --\" \\u0000 \\ %_ \u0000 \r\n\t\u001b[31m Ünï 日本語 🦀","action":"hold-card","subject":"ec37e6a1-319d-4f3a-9bec-30b2885462a8"}}}');
INSERT INTO loupe_runs.audit VALUES (545, 217, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1a9-75de-82d2-017f3a75f701', '07105cec-5621-4795-898c-55361404971b', '{"audit_row":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","id":"01a2e15f-d1a9-75de-82d2-017f3a75f701","account":"07105cec-5621-4795-898c-55361404971b","entry":{"at":"2027-03-31T10:00:00+00:00","actor":"''; --\" \\u0000 \\ %_ \u0000 \r\n\t\u001b[31m Ünï 日本語 🦀","action":"set-job","subject":"is missed"}}}');
INSERT INTO loupe_runs.audit VALUES (546, 223, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1a9-75de-82d2-01829e069f45', '07105cec-5621-4795-898c-55361404971b', '{"audit_row":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","id":"01a2e15f-d1a9-75de-82d2-01829e069f45","account":"07105cec-5621-4795-898c-55361404971b","entry":{"at":"2027-04-01T10:00:00+00:00","actor":"''; --\" \\u0000 \\ %_ \u0000 \r\n\t\u001b[31m Ünï 日本語 🦀","action":"set-job","subject":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"}}}');
INSERT INTO loupe_runs.audit VALUES (547, 229, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1aa-73e5-b5b3-6493b7790b6a', '07105cec-5621-4795-898c-55361404971b', '{"audit_row":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","id":"01a2e15f-d1aa-73e5-b5b3-6493b7790b6a","account":"07105cec-5621-4795-898c-55361404971b","entry":{"at":"2027-04-01T10:00:00+00:00","actor":"''; --\" \\u0000 \\ %_ \u0000 \r\n\t\u001b[31m Ünï 日本語 🦀","action":"pause-bridge","subject":"f328670a-1117-4cfb-8b6d-08dd60e64af0"}}}');
INSERT INTO loupe_runs.audit VALUES (548, 269, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1af-74b7-9aee-0ad4ab8971ea', '07105cec-5621-4795-898c-55361404971b', '{"audit_row":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","id":"01a2e15f-d1af-74b7-9aee-0ad4ab8971ea","account":"07105cec-5621-4795-898c-55361404971b","entry":{"at":"2027-04-01T10:00:00+00:00","actor":"''; --\" \\u0000 \\ %_ \u0000 \r\n\t\u001b[31m Ünï 日本語 🦀","action":"set-budget","subject":"''; --\" \\u0000 \\ %_ �     [31m Ünï 日本語 🦀"}}}');
INSERT INTO loupe_runs.audit VALUES (549, 278, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b0-75d0-beb2-aa1ea5317ff3', '07105cec-5621-4795-898c-55361404971b', '{"audit_row":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","id":"01a2e15f-d1b0-75d0-beb2-aa1ea5317ff3","account":"07105cec-5621-4795-898c-55361404971b","entry":{"at":"2027-04-01T10:00:00+00:00","actor":"''; --\" \\u0000 \\ %_ \u0000 \r\n\t\u001b[31m Ünï 日本語 🦀","action":"stop","subject":"01a4a02d-7d00-77d2-8f14-0d54d8852e44"}}}');
INSERT INTO loupe_runs.audit VALUES (550, 284, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b0-75d0-beb2-aa20c482d40b', '07105cec-5621-4795-898c-55361404971b', '{"audit_row":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","id":"01a2e15f-d1b0-75d0-beb2-aa20c482d40b","account":"07105cec-5621-4795-898c-55361404971b","entry":{"at":"2027-04-01T10:00:00+00:00","actor":"''; --\" \\u0000 \\ %_ \u0000 \r\n\t\u001b[31m Ünï 日本語 🦀","action":"stop","subject":"01a4a02d-7d00-77d2-8f14-0d54d8852e44"}}}');
INSERT INTO loupe_runs.audit VALUES (551, 287, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b0-75d0-beb2-aa2276ef11c2', '07105cec-5621-4795-898c-55361404971b', '{"audit_row":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","id":"01a2e15f-d1b0-75d0-beb2-aa2276ef11c2","account":"07105cec-5621-4795-898c-55361404971b","entry":{"at":"2027-04-01T10:00:00+00:00","actor":"''; --\" \\u0000 \\ %_ \u0000 \r\n\t\u001b[31m Ünï 日本語 🦀","action":"hold-card","subject":"464abd00-4126-4ff5-b542-7da94cc9d85c"}}}');


--
-- Data for Name: bridges; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.bridges VALUES (522, 224, '07105cec-5621-4795-898c-55361404971b', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '{"bridge3":{"account":"07105cec-5621-4795-898c-55361404971b","id":"f328670a-1117-4cfb-8b6d-08dd60e64af0","name":"Büro","cli_version":"1.4.0","projects":["181abf78-992e-41f7-9d10-d6085b13264a"],"last_seen_at":"2027-04-01T10:00:00+00:00","pause_requested":true,"paused":true,"capabilities":["commands","rerun-command","session-usage"],"pools":[{"name":"default","size":4,"inUse":1,"queued":2}],"last_sampled_at":"2027-04-01T10:00:00+00:00","samples_taken":2}}');
INSERT INTO loupe_runs.bridges VALUES (523, 65, 'e3fc9b01-0041-4224-a939-a063edfc223c', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '{"bridge3":{"account":"e3fc9b01-0041-4224-a939-a063edfc223c","id":"f328670a-1117-4cfb-8b6d-08dd60e64af0","name":"Büro","cli_version":"1.4.0","projects":["11abd644-5ed8-4561-bdbd-5cf561874f92"],"last_seen_at":"2027-04-01T10:00:00+00:00","pause_requested":true,"paused":true,"capabilities":["commands","rerun-command","session-usage"],"pools":[{"name":"default","size":4,"inUse":1,"queued":2}],"last_sampled_at":"2027-04-01T10:00:00+00:00","samples_taken":2}}');


--
-- Data for Name: budgets; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.budgets VALUES (417, 109, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'project', '{"budgets3":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","list":[{"name":"''; --\" \\u0000 \\ %_ �     [31m Ünï 日本語 🦀","budget":{"limitUsd":0.1,"period":"day","timeZone":"Asia/Kathmandu","labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"action":"block"},"said":{"":{"warned_in":"2027-03-31T18:15:00+00:00","exceeded_in":"2027-03-31T18:15:00+00:00"}}}]}}');
INSERT INTO loupe_runs.budgets VALUES (418, 268, '181abf78-992e-41f7-9d10-d6085b13264a', 'project', '{"budgets3":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","list":[{"name":"''; --\" \\u0000 \\ %_ �     [31m Ünï 日本語 🦀","budget":{"limitUsd":0.1,"period":"day","timeZone":"Asia/Kathmandu","labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"action":"block"},"said":{"":{"warned_in":"2027-03-31T18:15:00+00:00","exceeded_in":"2027-03-31T18:15:00+00:00"}}}]}}');


--
-- Data for Name: commands; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.commands VALUES (532, 277, '07105cec-5621-4795-898c-55361404971b', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '6208379c-32e8-41a6-837c-f23e96018ee8', '181abf78-992e-41f7-9d10-d6085b13264a', '01a4a02d-7d00-77d2-8f14-0d54d8852e44', NULL, '{"command3":{"id":"6208379c-32e8-41a6-837c-f23e96018ee8","kind":"stop-run","state":"refused","reason":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","settled_at":"2027-04-01T10:00:00+00:00","account":"07105cec-5621-4795-898c-55361404971b","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","project":"181abf78-992e-41f7-9d10-d6085b13264a","run":"01a4a02d-7d00-77d2-8f14-0d54d8852e44","run_key":"64e2fe34-1333-4747-85d5-e96a8f013b4f","session":"734dbd3c-6863-48b0-80ec-9b84d41d9b39","subject":{"subjectType":"card","subjectId":"464abd00-4126-4ff5-b542-7da94cc9d85c","cardNumber":7},"work":{"workKind":null,"workRequestId":null,"ruleId":null},"started_at":"2026-09-13T10:00:00+00:00"}}');
INSERT INTO loupe_runs.commands VALUES (533, 283, '07105cec-5621-4795-898c-55361404971b', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '75890f49-a7cd-42c0-9a8d-1f2f71a98e5d', '181abf78-992e-41f7-9d10-d6085b13264a', '01a4a02d-7d00-77d2-8f14-0d54d8852e44', '2027-04-01 10:15:00+00', '{"command3":{"id":"75890f49-a7cd-42c0-9a8d-1f2f71a98e5d","kind":"stop-run","state":"pending","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","account":"07105cec-5621-4795-898c-55361404971b","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","project":"181abf78-992e-41f7-9d10-d6085b13264a","run":"01a4a02d-7d00-77d2-8f14-0d54d8852e44","run_key":"64e2fe34-1333-4747-85d5-e96a8f013b4f","session":"734dbd3c-6863-48b0-80ec-9b84d41d9b39","subject":{"subjectType":"card","subjectId":"464abd00-4126-4ff5-b542-7da94cc9d85c","cardNumber":7},"work":{"workKind":null,"workRequestId":null,"ruleId":null},"started_at":"2026-09-13T10:00:00+00:00"}}');
INSERT INTO loupe_runs.commands VALUES (534, 118, 'e3fc9b01-0041-4224-a939-a063edfc223c', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '01ea75bc-465c-4cfe-9676-ad2328fe0af0', '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a4a02d-7d00-77e4-9e3d-64dba9dec528', NULL, '{"command3":{"id":"01ea75bc-465c-4cfe-9676-ad2328fe0af0","kind":"stop-run","state":"refused","reason":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","settled_at":"2027-04-01T10:00:00+00:00","account":"e3fc9b01-0041-4224-a939-a063edfc223c","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","project":"11abd644-5ed8-4561-bdbd-5cf561874f92","run":"01a4a02d-7d00-77e4-9e3d-64dba9dec528","run_key":"d36a562c-9db4-42a5-917e-a5f161450c1f","session":"5bef9a2e-1d9c-4bbe-9d3e-9c48710f9827","subject":{"subjectType":"card","subjectId":"ec37e6a1-319d-4f3a-9bec-30b2885462a8","cardNumber":7},"work":{"workKind":null,"workRequestId":null,"ruleId":null},"started_at":"2026-09-13T10:00:00+00:00"}}');
INSERT INTO loupe_runs.commands VALUES (535, 124, 'e3fc9b01-0041-4224-a939-a063edfc223c', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '2d329540-f6c5-4368-b0e8-19ac319ea670', '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a4a02d-7d00-77e4-9e3d-64dba9dec528', '2027-04-01 10:15:00+00', '{"command3":{"id":"2d329540-f6c5-4368-b0e8-19ac319ea670","kind":"stop-run","state":"pending","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","account":"e3fc9b01-0041-4224-a939-a063edfc223c","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","project":"11abd644-5ed8-4561-bdbd-5cf561874f92","run":"01a4a02d-7d00-77e4-9e3d-64dba9dec528","run_key":"d36a562c-9db4-42a5-917e-a5f161450c1f","session":"5bef9a2e-1d9c-4bbe-9d3e-9c48710f9827","subject":{"subjectType":"card","subjectId":"ec37e6a1-319d-4f3a-9bec-30b2885462a8","cardNumber":7},"work":{"workKind":null,"workRequestId":null,"ruleId":null},"started_at":"2026-09-13T10:00:00+00:00"}}');


--
-- Data for Name: digests; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.digests VALUES (427, 13, '11abd644-5ed8-4561-bdbd-5cf561874f92', '2838f0d3-3287-5e3a-8680-a60622839117', '{"last_digest":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","receiver":"2838f0d3-3287-5e3a-8680-a60622839117","week_start":"2026-09-06T18:15:00+00:00"}}');
INSERT INTO loupe_runs.digests VALUES (428, 141, '181abf78-992e-41f7-9d10-d6085b13264a', '2838f0d3-3287-5e3a-8680-a60622839117', '{"last_digest":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","receiver":"2838f0d3-3287-5e3a-8680-a60622839117","week_start":"2026-09-06T18:15:00+00:00"}}');


--
-- Data for Name: events; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.events VALUES (552, 3, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d197-7612-9f28-6d884bff99fd', '01a09a35-9d00-7800-887d-c2bfc1d89ded', '0001-01-01 00:00:00+00', '2026-09-13 10:00:00+00', '{"queued_event3":{"event":"{\"id\":\"01a2e15f-d197-7612-9f28-6d884bff99fd\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"runId\":\"01a09a35-9d00-7800-887d-c2bfc1d89ded\",\"state\":\"succeeded\",\"subjectId\":\"0199a0e2-0000-7000-8000-00000000000c\",\"subjectType\":\"session\",\"type\":\"worker_run.closed\"}","raised_at":"2026-09-13T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (553, 8, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d199-77bf-b7f7-e41c40d467de', '01a09a35-9d00-7757-84cb-74f04f990c9d', '0001-01-01 00:00:00+00', '2026-09-13 10:00:00+00', '{"queued_event3":{"event":"{\"cardId\":\"8cef42ba-6ba0-477d-852f-ad0018ab82be\",\"id\":\"01a2e15f-d199-77bf-b7f7-e41c40d467de\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"runId\":\"01a09a35-9d00-7757-84cb-74f04f990c9d\",\"type\":\"worker_run.fix_opened\",\"workRequestId\":\"13f6acee-6c4c-45a9-8418-1f9ad4a2dad6\"}","raised_at":"2026-09-13T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (554, 9, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d199-77bf-b7f7-e41d21e956db', '01a09a35-9d00-7757-84cb-74f04f990c9d', '0001-01-01 00:00:00+00', '2026-09-13 10:00:00+00', '{"queued_event3":{"event":"{\"id\":\"01a2e15f-d199-77bf-b7f7-e41d21e956db\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"runId\":\"01a09a35-9d00-7757-84cb-74f04f990c9d\",\"state\":\"succeeded\",\"subjectId\":\"8cef42ba-6ba0-477d-852f-ad0018ab82be\",\"subjectType\":\"card\",\"type\":\"worker_run.closed\"}","raised_at":"2026-09-13T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (555, 15, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d19a-7153-ae13-bd7f2555c60c', '11abd644-5ed8-4561-bdbd-5cf561874f92', '0001-01-01 00:00:00+00', '2026-09-20 10:00:00+00', '{"queued_event3":{"event":"{\"id\":\"01a2e15f-d19a-7153-ae13-bd7f2555c60c\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"timeZone\":\"Asia/Kathmandu\",\"type\":\"digest.due\",\"weekEnd\":\"2026-09-13T18:15:00+00:00\"}","raised_at":"2026-09-20T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (556, 60, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d19d-7055-ab7e-a7e4452a5cdc', 'fb5769e0-b8e2-59c3-b7e5-2c8e93d18be0', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"cron\":\"@hourly\",\"dueAt\":\"2027-03-31T11:00:00+00:00\",\"id\":\"01a2e15f-d19d-7055-ab7e-a7e4452a5cdc\",\"lateSeconds\":600,\"name\":\"is missed\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"timeZone\":\"UTC\",\"type\":\"job.missed\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (557, 71, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d19e-72e1-aac9-27114805e98f', '01a4a02d-7d00-71a3-bcee-feb70293e828', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"cardId\":\"ec37e6a1-319d-4f3a-9bec-30b2885462a8\",\"id\":\"01a2e15f-d19e-72e1-aac9-27114805e98f\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"runId\":\"01a4a02d-7d00-71a3-bcee-feb70293e828\",\"type\":\"worker_run.fix_opened\",\"workRequestId\":\"13f6acee-6c4c-45a9-8418-1f9ad4a2dad6\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (558, 72, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d19e-72e1-aac9-27123e6f0f93', '01a4a02d-7d00-71a3-bcee-feb70293e828', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"id\":\"01a2e15f-d19e-72e1-aac9-27123e6f0f93\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"runId\":\"01a4a02d-7d00-71a3-bcee-feb70293e828\",\"state\":\"succeeded\",\"subjectId\":\"ec37e6a1-319d-4f3a-9bec-30b2885462a8\",\"subjectType\":\"card\",\"type\":\"worker_run.closed\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (559, 112, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a2-74dc-8d95-980f06212f20', 'd95eb201-3974-5aa8-a572-430687a63457', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"action\":\"block\",\"exceeded\":true,\"forecastMicroUsd\":1523809523808,\"id\":\"01a2e15f-d1a2-74dc-8d95-980f06212f20\",\"labels\":{\"a.b\":\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\"},\"limitMicroUsd\":100000,\"limitUsd\":0.1,\"name\":\"''; --\\\" \\\\u0000 \\\\ %_ �     [31m Ünï 日本語 🦀\",\"period\":\"day\",\"periodEnd\":\"2027-04-01T18:15:00+00:00\",\"periodStart\":\"2027-03-31T18:15:00+00:00\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"reachedAt\":null,\"spentMicroUsd\":999999999999,\"timeZone\":\"Asia/Kathmandu\",\"type\":\"budget.warning\",\"unknownRuns\":0,\"unpricedRuns\":0,\"value\":null,\"values\":[]}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (560, 114, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a2-74dc-8d95-981138f650f3', 'd95eb201-3974-5aa8-a572-430687a63457', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"action\":\"block\",\"exceeded\":true,\"forecastMicroUsd\":1523809523808,\"id\":\"01a2e15f-d1a2-74dc-8d95-981138f650f3\",\"labels\":{\"a.b\":\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\"},\"limitMicroUsd\":100000,\"limitUsd\":0.1,\"name\":\"''; --\\\" \\\\u0000 \\\\ %_ �     [31m Ünï 日本語 🦀\",\"period\":\"day\",\"periodEnd\":\"2027-04-01T18:15:00+00:00\",\"periodStart\":\"2027-03-31T18:15:00+00:00\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"reachedAt\":null,\"spentMicroUsd\":999999999999,\"timeZone\":\"Asia/Kathmandu\",\"type\":\"budget.exceeded\",\"unknownRuns\":0,\"unpricedRuns\":0,\"value\":null,\"values\":[]}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (561, 117, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a2-74dc-8d95-9812429a1bf3', '01a4a02d-7d00-77e4-9e3d-64dba9dec528', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"account\":null,\"bridgeId\":\"f328670a-1117-4cfb-8b6d-08dd60e64af0\",\"cardNumber\":7,\"cause\":\"person\",\"commandId\":\"01ea75bc-465c-4cfe-9676-ad2328fe0af0\",\"endedAt\":null,\"expiresAt\":\"2027-04-01T10:15:00+00:00\",\"harness\":null,\"id\":\"01a2e15f-d1a2-74dc-8d95-9812429a1bf3\",\"kind\":\"stop-run\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"ruleId\":null,\"runId\":\"01a4a02d-7d00-77e4-9e3d-64dba9dec528\",\"runKey\":\"d36a562c-9db4-42a5-917e-a5f161450c1f\",\"runModel\":null,\"sessionId\":\"5bef9a2e-1d9c-4bbe-9d3e-9c48710f9827\",\"startedAt\":\"2026-09-13T10:00:00+00:00\",\"subject\":{\"id\":\"01ea75bc-465c-4cfe-9676-ad2328fe0af0\",\"type\":\"bridge-command\"},\"subjectId\":\"ec37e6a1-319d-4f3a-9bec-30b2885462a8\",\"subjectType\":\"card\",\"type\":\"bridge.command\",\"workKind\":null,\"workRequestId\":null}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (562, 123, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a3-7739-985a-69b74a227c80', '01a4a02d-7d00-77e4-9e3d-64dba9dec528', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"account\":null,\"bridgeId\":\"f328670a-1117-4cfb-8b6d-08dd60e64af0\",\"cardNumber\":7,\"cause\":\"person\",\"commandId\":\"2d329540-f6c5-4368-b0e8-19ac319ea670\",\"endedAt\":null,\"expiresAt\":\"2027-04-01T10:15:00+00:00\",\"harness\":null,\"id\":\"01a2e15f-d1a3-7739-985a-69b74a227c80\",\"kind\":\"stop-run\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"ruleId\":null,\"runId\":\"01a4a02d-7d00-77e4-9e3d-64dba9dec528\",\"runKey\":\"d36a562c-9db4-42a5-917e-a5f161450c1f\",\"runModel\":null,\"sessionId\":\"5bef9a2e-1d9c-4bbe-9d3e-9c48710f9827\",\"startedAt\":\"2026-09-13T10:00:00+00:00\",\"subject\":{\"id\":\"2d329540-f6c5-4368-b0e8-19ac319ea670\",\"type\":\"bridge-command\"},\"subjectId\":\"ec37e6a1-319d-4f3a-9bec-30b2885462a8\",\"subjectType\":\"card\",\"type\":\"bridge.command\",\"workKind\":null,\"workRequestId\":null}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (563, 127, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a3-7739-985a-69b91739e92d', 'ec37e6a1-319d-4f3a-9bec-30b2885462a8', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"actor\":\"agent\",\"id\":\"01a2e15f-d1a3-7739-985a-69b91739e92d\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"subject\":{\"id\":\"ec37e6a1-319d-4f3a-9bec-30b2885462a8\",\"type\":\"card\"},\"type\":\"board.card_held\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (564, 130, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a3-7739-985a-69bc55806a43', '01a4a02d-7d00-7531-8cdb-67db37ec885f', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"id\":\"01a2e15f-d1a3-7739-985a-69bc55806a43\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"runId\":\"01a4a02d-7d00-7531-8cdb-67db37ec885f\",\"state\":\"not-started\",\"subjectId\":\"eb1d730f-2a9f-4d52-977e-572c3fc14d88\",\"subjectType\":\"release\",\"type\":\"worker_run.closed\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (565, 296, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b2-7241-a40d-fde19de89e0c', '01a4a02d-7d00-751d-bcb4-9ea852a06a06', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"id\":\"01a2e15f-d1b2-7241-a40d-fde19de89e0c\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"runId\":\"01a4a02d-7d00-751d-bcb4-9ea852a06a06\",\"state\":\"succeeded\",\"subjectId\":\"0199a0e2-0000-7000-8000-00000000000a\",\"subjectType\":\"session\",\"type\":\"worker_run.closed\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (566, 307, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b3-73bc-96de-3e9c021ad1bd', '01a4a02d-7d00-7fcd-9d25-d50b857dda06', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"id\":\"01a2e15f-d1b3-73bc-96de-3e9c021ad1bd\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"runId\":\"01a4a02d-7d00-7fcd-9d25-d50b857dda06\",\"state\":\"succeeded\",\"subjectId\":\"0199a0e2-0000-7000-8000-00000000000a\",\"subjectType\":\"session\",\"type\":\"worker_run.closed\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (567, 314, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b3-73bc-96de-3e9df78f8f59', '01a4a02d-7d00-78bd-8c44-7e01f761faed', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"id\":\"01a2e15f-d1b3-73bc-96de-3e9df78f8f59\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"runId\":\"01a4a02d-7d00-78bd-8c44-7e01f761faed\",\"state\":\"succeeded\",\"subjectId\":\"9b73852c-c7cd-49f2-9970-6e36096349e9\",\"subjectType\":\"card\",\"type\":\"worker_run.closed\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (568, 318, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b3-73bc-96de-3e9efce5838a', '01a4a02d-7d00-7f7c-a4d1-9322c7526713', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"id\":\"01a2e15f-d1b3-73bc-96de-3e9efce5838a\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"runId\":\"01a4a02d-7d00-7f7c-a4d1-9322c7526713\",\"state\":\"succeeded\",\"subjectId\":\"0199a0e2-0000-7000-8000-00000000000d\",\"subjectType\":\"session\",\"type\":\"worker_run.closed\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (569, 377, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b7-77da-b309-9671b480363a', '01a4a02d-7d00-7b7a-90ae-a1b22a928237', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"id\":\"01a2e15f-d1b7-77da-b309-9671b480363a\",\"projectId\":\"11abd644-5ed8-4561-bdbd-5cf561874f92\",\"runId\":\"01a4a02d-7d00-7b7a-90ae-a1b22a928237\",\"state\":\"succeeded\",\"subjectId\":\"0199a0e2-0000-7000-8000-00000000000a\",\"subjectType\":\"session\",\"type\":\"worker_run.closed\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (570, 136, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1a4-7508-aa7b-2efbc058ef97', '01a09a35-9d00-74d6-9541-709d0add0f55', '0001-01-01 00:00:00+00', '2026-09-13 10:00:00+00', '{"queued_event3":{"event":"{\"cardId\":\"8531b040-2426-415a-8315-432f30ae3c59\",\"id\":\"01a2e15f-d1a4-7508-aa7b-2efbc058ef97\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"runId\":\"01a09a35-9d00-74d6-9541-709d0add0f55\",\"type\":\"worker_run.fix_opened\",\"workRequestId\":\"8e025dcd-ee6e-4182-aa42-df8fb1f52d95\"}","raised_at":"2026-09-13T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (571, 137, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1a4-7508-aa7b-2efcf87d074d', '01a09a35-9d00-74d6-9541-709d0add0f55', '0001-01-01 00:00:00+00', '2026-09-13 10:00:00+00', '{"queued_event3":{"event":"{\"id\":\"01a2e15f-d1a4-7508-aa7b-2efcf87d074d\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"runId\":\"01a09a35-9d00-74d6-9541-709d0add0f55\",\"state\":\"succeeded\",\"subjectId\":\"8531b040-2426-415a-8315-432f30ae3c59\",\"subjectType\":\"card\",\"type\":\"worker_run.closed\"}","raised_at":"2026-09-13T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (572, 143, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1a5-77ae-9493-46e7e39cb40e', '181abf78-992e-41f7-9d10-d6085b13264a', '0001-01-01 00:00:00+00', '2026-09-20 10:00:00+00', '{"queued_event3":{"event":"{\"id\":\"01a2e15f-d1a5-77ae-9493-46e7e39cb40e\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"timeZone\":\"Asia/Kathmandu\",\"type\":\"digest.due\",\"weekEnd\":\"2026-09-13T18:15:00+00:00\"}","raised_at":"2026-09-20T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (573, 219, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1a9-75de-82d2-0181ffbc0a92', '0e2f4582-bc33-5d3b-ba12-dc91688107da', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"cron\":\"@hourly\",\"dueAt\":\"2027-03-31T11:00:00+00:00\",\"id\":\"01a2e15f-d1a9-75de-82d2-0181ffbc0a92\",\"lateSeconds\":600,\"name\":\"is missed\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"timeZone\":\"UTC\",\"type\":\"job.missed\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (574, 230, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1ab-709a-bf28-04ab86c90555', '01a4a02d-7d00-716c-88c8-54eb8a2d33d1', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"cardId\":\"464abd00-4126-4ff5-b542-7da94cc9d85c\",\"id\":\"01a2e15f-d1ab-709a-bf28-04ab86c90555\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"runId\":\"01a4a02d-7d00-716c-88c8-54eb8a2d33d1\",\"type\":\"worker_run.fix_opened\",\"workRequestId\":\"8e025dcd-ee6e-4182-aa42-df8fb1f52d95\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (575, 231, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1ab-709a-bf28-04ac04233029', '01a4a02d-7d00-716c-88c8-54eb8a2d33d1', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"id\":\"01a2e15f-d1ab-709a-bf28-04ac04233029\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"runId\":\"01a4a02d-7d00-716c-88c8-54eb8a2d33d1\",\"state\":\"succeeded\",\"subjectId\":\"464abd00-4126-4ff5-b542-7da94cc9d85c\",\"subjectType\":\"card\",\"type\":\"worker_run.closed\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (576, 271, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b0-75d0-beb2-aa1aef0cfcf3', '6c1e9d76-6ccb-5fb9-8a3f-e6b7f692a3b9', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"action\":\"block\",\"exceeded\":true,\"forecastMicroUsd\":1523809523808,\"id\":\"01a2e15f-d1b0-75d0-beb2-aa1aef0cfcf3\",\"labels\":{\"a.b\":\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\"},\"limitMicroUsd\":100000,\"limitUsd\":0.1,\"name\":\"''; --\\\" \\\\u0000 \\\\ %_ �     [31m Ünï 日本語 🦀\",\"period\":\"day\",\"periodEnd\":\"2027-04-01T18:15:00+00:00\",\"periodStart\":\"2027-03-31T18:15:00+00:00\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"reachedAt\":null,\"spentMicroUsd\":999999999999,\"timeZone\":\"Asia/Kathmandu\",\"type\":\"budget.warning\",\"unknownRuns\":0,\"unpricedRuns\":0,\"value\":null,\"values\":[]}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (577, 273, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b0-75d0-beb2-aa1cc9713a64', '6c1e9d76-6ccb-5fb9-8a3f-e6b7f692a3b9', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"action\":\"block\",\"exceeded\":true,\"forecastMicroUsd\":1523809523808,\"id\":\"01a2e15f-d1b0-75d0-beb2-aa1cc9713a64\",\"labels\":{\"a.b\":\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\"},\"limitMicroUsd\":100000,\"limitUsd\":0.1,\"name\":\"''; --\\\" \\\\u0000 \\\\ %_ �     [31m Ünï 日本語 🦀\",\"period\":\"day\",\"periodEnd\":\"2027-04-01T18:15:00+00:00\",\"periodStart\":\"2027-03-31T18:15:00+00:00\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"reachedAt\":null,\"spentMicroUsd\":999999999999,\"timeZone\":\"Asia/Kathmandu\",\"type\":\"budget.exceeded\",\"unknownRuns\":0,\"unpricedRuns\":0,\"value\":null,\"values\":[]}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (578, 276, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b0-75d0-beb2-aa1db9597f62', '01a4a02d-7d00-77d2-8f14-0d54d8852e44', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"account\":null,\"bridgeId\":\"f328670a-1117-4cfb-8b6d-08dd60e64af0\",\"cardNumber\":7,\"cause\":\"person\",\"commandId\":\"6208379c-32e8-41a6-837c-f23e96018ee8\",\"endedAt\":null,\"expiresAt\":\"2027-04-01T10:15:00+00:00\",\"harness\":null,\"id\":\"01a2e15f-d1b0-75d0-beb2-aa1db9597f62\",\"kind\":\"stop-run\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"ruleId\":null,\"runId\":\"01a4a02d-7d00-77d2-8f14-0d54d8852e44\",\"runKey\":\"64e2fe34-1333-4747-85d5-e96a8f013b4f\",\"runModel\":null,\"sessionId\":\"734dbd3c-6863-48b0-80ec-9b84d41d9b39\",\"startedAt\":\"2026-09-13T10:00:00+00:00\",\"subject\":{\"id\":\"6208379c-32e8-41a6-837c-f23e96018ee8\",\"type\":\"bridge-command\"},\"subjectId\":\"464abd00-4126-4ff5-b542-7da94cc9d85c\",\"subjectType\":\"card\",\"type\":\"bridge.command\",\"workKind\":null,\"workRequestId\":null}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (579, 282, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b0-75d0-beb2-aa1f91986608', '01a4a02d-7d00-77d2-8f14-0d54d8852e44', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"account\":null,\"bridgeId\":\"f328670a-1117-4cfb-8b6d-08dd60e64af0\",\"cardNumber\":7,\"cause\":\"person\",\"commandId\":\"75890f49-a7cd-42c0-9a8d-1f2f71a98e5d\",\"endedAt\":null,\"expiresAt\":\"2027-04-01T10:15:00+00:00\",\"harness\":null,\"id\":\"01a2e15f-d1b0-75d0-beb2-aa1f91986608\",\"kind\":\"stop-run\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"ruleId\":null,\"runId\":\"01a4a02d-7d00-77d2-8f14-0d54d8852e44\",\"runKey\":\"64e2fe34-1333-4747-85d5-e96a8f013b4f\",\"runModel\":null,\"sessionId\":\"734dbd3c-6863-48b0-80ec-9b84d41d9b39\",\"startedAt\":\"2026-09-13T10:00:00+00:00\",\"subject\":{\"id\":\"75890f49-a7cd-42c0-9a8d-1f2f71a98e5d\",\"type\":\"bridge-command\"},\"subjectId\":\"464abd00-4126-4ff5-b542-7da94cc9d85c\",\"subjectType\":\"card\",\"type\":\"bridge.command\",\"workKind\":null,\"workRequestId\":null}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (580, 286, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b0-75d0-beb2-aa219c599d94', '464abd00-4126-4ff5-b542-7da94cc9d85c', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"actor\":\"agent\",\"id\":\"01a2e15f-d1b0-75d0-beb2-aa219c599d94\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"subject\":{\"id\":\"464abd00-4126-4ff5-b542-7da94cc9d85c\",\"type\":\"card\"},\"type\":\"board.card_held\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (581, 289, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b1-7294-9e5f-b9427abf2d02', '01a4a02d-7d00-7a7b-a16c-914b42de540c', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event3":{"event":"{\"id\":\"01a2e15f-d1b1-7294-9e5f-b9427abf2d02\",\"projectId\":\"181abf78-992e-41f7-9d10-d6085b13264a\",\"runId\":\"01a4a02d-7d00-7a7b-a16c-914b42de540c\",\"state\":\"not-started\",\"subjectId\":\"4ae379f5-3a68-4a31-be97-8a922b721025\",\"subjectType\":\"release\",\"type\":\"worker_run.closed\"}","raised_at":"2027-04-01T10:00:00+00:00","failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');


--
-- Data for Name: experiments; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.experiments VALUES (530, 135, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'impl-model', '{"experiment":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","name":"impl-model","weights":[{"name":"opus","weight":3},{"name":"sonnet","weight":1}],"metrics":["cost"],"reported_at":"2027-04-01T10:00:00+00:00"}}');
INSERT INTO loupe_runs.experiments VALUES (531, 294, '181abf78-992e-41f7-9d10-d6085b13264a', 'impl-model', '{"experiment":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","name":"impl-model","weights":[{"name":"opus","weight":3},{"name":"sonnet","weight":1}],"metrics":["cost"],"reported_at":"2027-04-01T10:00:00+00:00"}}');


--
-- Data for Name: flags; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.flags VALUES (387, 7, 'instance', '{"flags":{"agent.push.enabled":true,"bridge.heartbeat_interval_seconds":60,"bridge.run_retention_days":180,"bridge.command_ttl_minutes":15,"bridge.host_sampling_enabled":true,"insights.subcommand_programs":"git,gh,npm,cargo,go,docker"}}');


--
-- Data for Name: holds; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.holds VALUES (536, 126, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'ec37e6a1-319d-4f3a-9bec-30b2885462a8', 'e3fc9b01-0041-4224-a939-a063edfc223c', '{"hold":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","card":"ec37e6a1-319d-4f3a-9bec-30b2885462a8","run":"01a4a02d-7d00-77e4-9e3d-64dba9dec528","held_by":"e3fc9b01-0041-4224-a939-a063edfc223c","held_at":"2027-04-01T10:00:00+00:00"}}');
INSERT INTO loupe_runs.holds VALUES (537, 285, '181abf78-992e-41f7-9d10-d6085b13264a', '464abd00-4126-4ff5-b542-7da94cc9d85c', '07105cec-5621-4795-898c-55361404971b', '{"hold":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","card":"464abd00-4126-4ff5-b542-7da94cc9d85c","run":"01a4a02d-7d00-77d2-8f14-0d54d8852e44","held_by":"07105cec-5621-4795-898c-55361404971b","held_at":"2027-04-01T10:00:00+00:00"}}');


--
-- Data for Name: host_samples; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.host_samples VALUES (524, 225, '07105cec-5621-4795-898c-55361404971b', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '2027-04-01 09:59:59+00', '{"bridge_sample3":{"account":"07105cec-5621-4795-898c-55361404971b","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","sample":{"sampledAt":"2027-04-01T09:59:59+00:00","cpuPct":[0.1,33.333333333333336],"memUsed":1,"memTotal":64,"swapUsed":0,"batteryPct":5e-324,"onAc":false}}}');
INSERT INTO loupe_runs.host_samples VALUES (525, 226, '07105cec-5621-4795-898c-55361404971b', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '2027-04-01 10:00:00+00', '{"bridge_sample3":{"account":"07105cec-5621-4795-898c-55361404971b","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","sample":{"sampledAt":"2027-04-01T10:00:00+00:00","cpuPct":[0.0],"memUsed":1,"memTotal":64,"swapUsed":0,"batteryPct":null,"onAc":null}}}');
INSERT INTO loupe_runs.host_samples VALUES (526, 66, 'e3fc9b01-0041-4224-a939-a063edfc223c', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '2027-04-01 09:59:59+00', '{"bridge_sample3":{"account":"e3fc9b01-0041-4224-a939-a063edfc223c","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","sample":{"sampledAt":"2027-04-01T09:59:59+00:00","cpuPct":[0.1,33.333333333333336],"memUsed":1,"memTotal":64,"swapUsed":0,"batteryPct":5e-324,"onAc":false}}}');
INSERT INTO loupe_runs.host_samples VALUES (527, 67, 'e3fc9b01-0041-4224-a939-a063edfc223c', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '2027-04-01 10:00:00+00', '{"bridge_sample3":{"account":"e3fc9b01-0041-4224-a939-a063edfc223c","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","sample":{"sampledAt":"2027-04-01T10:00:00+00:00","cpuPct":[0.0],"memUsed":1,"memTotal":64,"swapUsed":0,"batteryPct":null,"onAc":null}}}');


--
-- Data for Name: job_counts; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.job_counts VALUES (433, 56, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'project', '{"job_count":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","count":2}}');
INSERT INTO loupe_runs.job_counts VALUES (434, 215, '181abf78-992e-41f7-9d10-d6085b13264a', 'project', '{"job_count":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","count":2}}');


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.jobs VALUES (429, 63, '11abd644-5ed8-4561-bdbd-5cf561874f92', '''; --" \u0000 \ %_ � 
	[31m Ünï 日本語 🦀', '2027-04-01 11:10:00+00', NULL, '{"expected_job":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","name":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","schedule":{"cron":"@hourly","timeZone":"UTC","lateSeconds":600},"declared_by":{},"due_at":"2027-04-01T11:00:00+00:00","missed_at":null}}');
INSERT INTO loupe_runs.jobs VALUES (430, 57, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'is missed', NULL, '2027-04-01 10:00:00+00', '{"expected_job":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","name":"is missed","schedule":{"cron":"@hourly","timeZone":"UTC","lateSeconds":600},"declared_by":{},"due_at":"2027-03-31T11:00:00+00:00","missed_at":"2027-04-01T10:00:00+00:00"}}');
INSERT INTO loupe_runs.jobs VALUES (431, 222, '181abf78-992e-41f7-9d10-d6085b13264a', '''; --" \u0000 \ %_ � 
	[31m Ünï 日本語 🦀', '2027-04-01 11:10:00+00', NULL, '{"expected_job":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","name":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","schedule":{"cron":"@hourly","timeZone":"UTC","lateSeconds":600},"declared_by":{},"due_at":"2027-04-01T11:00:00+00:00","missed_at":null}}');
INSERT INTO loupe_runs.jobs VALUES (432, 216, '181abf78-992e-41f7-9d10-d6085b13264a', 'is missed', NULL, '2027-04-01 10:00:00+00', '{"expected_job":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","name":"is missed","schedule":{"cron":"@hourly","timeZone":"UTC","lateSeconds":600},"declared_by":{},"due_at":"2027-03-31T11:00:00+00:00","missed_at":"2027-04-01T10:00:00+00:00"}}');


--
-- Data for Name: marks; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.marks VALUES (584, 584, 'migration', '{"migration":{"format":3,"after":null,"runs":0,"is_finished":true}}');
INSERT INTO loupe_runs.marks VALUES (585, 585, 'name', '{"store_name":{"id":"16fcf669-0187-4b9f-afa6-666567f442cc","checkpoint":0}}');


--
-- Data for Name: migrations; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.migrations VALUES (1, '2027-01-04 15:44:43.68114+00');
INSERT INTO loupe_runs.migrations VALUES (2, '2027-01-04 15:44:43.68114+00');
INSERT INTO loupe_runs.migrations VALUES (3, '2027-01-04 15:44:43.68114+00');


--
-- Data for Name: output; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.output VALUES (413, 107, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'd36a562c-9db4-42a5-917e-a5f161450c1f', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', 50, '{"output_piece":{"of":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","key":"d36a562c-9db4-42a5-917e-a5f161450c1f","reporter":"f328670a-1117-4cfb-8b6d-08dd60e64af0"},"end":50,"text":"JzsgLS0iIFx1MDAwMCBcICVfIAAgDQoJG1szMW0gw5xuw68g5pel5pys6KqeIPCfpoA="}}');
INSERT INTO loupe_runs.output VALUES (414, 266, '181abf78-992e-41f7-9d10-d6085b13264a', '64e2fe34-1333-4747-85d5-e96a8f013b4f', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', 50, '{"output_piece":{"of":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","key":"64e2fe34-1333-4747-85d5-e96a8f013b4f","reporter":"f328670a-1117-4cfb-8b6d-08dd60e64af0"},"end":50,"text":"JzsgLS0iIFx1MDAwMCBcICVfIAAgDQoJG1szMW0gw5xuw68g5pel5pys6KqeIPCfpoA="}}');


--
-- Data for Name: output_heads; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.output_heads VALUES (415, 108, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'd36a562c-9db4-42a5-917e-a5f161450c1f', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '{"output_head":{"of":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","key":"d36a562c-9db4-42a5-917e-a5f161450c1f","reporter":"f328670a-1117-4cfb-8b6d-08dd60e64af0"},"length":50}}');
INSERT INTO loupe_runs.output_heads VALUES (416, 267, '181abf78-992e-41f7-9d10-d6085b13264a', '64e2fe34-1333-4747-85d5-e96a8f013b4f', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '{"output_head":{"of":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","key":"64e2fe34-1333-4747-85d5-e96a8f013b4f","reporter":"f328670a-1117-4cfb-8b6d-08dd60e64af0"},"length":50}}');


--
-- Data for Name: pins; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.pins VALUES (528, 134, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'impl-model', 'ec37e6a1-319d-4f3a-9bec-30b2885462a8', '2027-04-01 10:00:00+00', '{"pin":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","experiment":"impl-model","card":"ec37e6a1-319d-4f3a-9bec-30b2885462a8","variant":"opus","offered":["opus","sonnet"],"created_at":"2027-04-01T10:00:00+00:00","updated_at":"2027-04-01T10:00:00+00:00"}}');
INSERT INTO loupe_runs.pins VALUES (529, 293, '181abf78-992e-41f7-9d10-d6085b13264a', 'impl-model', '464abd00-4126-4ff5-b542-7da94cc9d85c', '2027-04-01 10:00:00+00', '{"pin":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","experiment":"impl-model","card":"464abd00-4126-4ff5-b542-7da94cc9d85c","variant":"opus","offered":["opus","sonnet"],"created_at":"2027-04-01T10:00:00+00:00","updated_at":"2027-04-01T10:00:00+00:00"}}');


--
-- Data for Name: progress; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.progress VALUES (411, 106, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'd36a562c-9db4-42a5-917e-a5f161450c1f', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '{"progress3":{"of":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","key":"d36a562c-9db4-42a5-917e-a5f161450c1f","reporter":"f328670a-1117-4cfb-8b6d-08dd60e64af0"},"seq":1,"at":"2027-04-01T10:00:00+00:00","usage":{"source":"estimated","models":{"opus":{"inputTokens":1200,"outputTokens":340,"cacheReadTokens":56000,"cacheWriteTokens":7800,"costUsd":0.1}}},"payments":[[1806573600,"opus",1200,340,56000,7800,100000]],"activity":"''; --\" \\u0000 \\ %_"}}');
INSERT INTO loupe_runs.progress VALUES (412, 265, '181abf78-992e-41f7-9d10-d6085b13264a', '64e2fe34-1333-4747-85d5-e96a8f013b4f', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '{"progress3":{"of":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","key":"64e2fe34-1333-4747-85d5-e96a8f013b4f","reporter":"f328670a-1117-4cfb-8b6d-08dd60e64af0"},"seq":1,"at":"2027-04-01T10:00:00+00:00","usage":{"source":"estimated","models":{"opus":{"inputTokens":1200,"outputTokens":340,"cacheReadTokens":56000,"cacheWriteTokens":7800,"costUsd":0.1}}},"payments":[[1806573600,"opus",1200,340,56000,7800,100000]],"activity":"''; --\" \\u0000 \\ %_"}}');


--
-- Data for Name: rate_limits; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--



--
-- Data for Name: requests; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.requests VALUES (509, 81, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a4a02d-7d00-71a3-bcee-feb70293e828', 0, '{"request_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","run":"01a4a02d-7d00-71a3-bcee-feb70293e828","number":0,"requests":"mzxx5pL8gtLiJbmJmXk3TdStFXR1lRRiSg0MDAwUYhRU4xXe79+rwMvFKR1tbJircHhO3uH1Cs+mL302Z82LVfMUPsxf1rAkLbG45ADD4UMHJs5kPM/AwLhkgZzVAYYULgYGhnMMzBcmTCTPXAA="}}');
INSERT INTO loupe_runs.requests VALUES (510, 82, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a4a02d-7d00-71a3-bcee-feb70293e828', 99, '{"request_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","run":"01a4a02d-7d00-71a3-bcee-feb70293e828","number":99,"requests":"ASsA1P+TkZmkb3B1c6RtYWluwMDAAMLCwJGZzcNQzwAAAaSgLX0AAGQKAAAAwJHA"}}');
INSERT INTO loupe_runs.requests VALUES (511, 380, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a4a02d-7d00-79f0-98b2-5e2a428f512f', 0, '{"request_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","run":"01a4a02d-7d00-79f0-98b2-5e2a428f512f","number":0,"requests":"ASsA1P+TkZmkb3B1c6RtYWluwMDAAMLCwJGZAc8AAAGkoCv6SADNA+gAAAAAwJHA"}}');
INSERT INTO loupe_runs.requests VALUES (512, 299, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a4a02d-7d00-7b7a-90ae-a1b22a928237', 0, '{"request_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","run":"01a4a02d-7d00-7b7a-90ae-a1b22a928237","number":0,"requests":"mzxp5pL8gtLiJbmJmXkHDhxgOHToAERkRXFpUmJ6al7JTRUDQ0vLRINUI10DAwMDXXMQYQEiQFwoSIJonTST8TwDA+OSBTLSJxhSGBgYGA7MZDzL/IKRC8yedOAAAA=="}}');
INSERT INTO loupe_runs.requests VALUES (513, 306, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a4a02d-7d00-7fcd-9d25-d50b857dda06', 0, '{"request_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","run":"01a4a02d-7d00-7fcd-9d25-d50b857dda06","number":0,"requests":"mzxx5pL8gtLiJbmJmXkHDhxgOHzowKSZjOcZGBiXLJA2LGJgYmA4x8AYP4HhHAP7QoWZjGeZXzAwn2X8AhEEyb3wmLS0KLUw3vAAAA=="}}');
INSERT INTO loupe_runs.requests VALUES (514, 240, '181abf78-992e-41f7-9d10-d6085b13264a', '01a4a02d-7d00-716c-88c8-54eb8a2d33d1', 0, '{"request_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","run":"01a4a02d-7d00-716c-88c8-54eb8a2d33d1","number":0,"requests":"mzxx5pL8gtLiJbmJmXk3TdStFXR1lRRiSg0MDAwUYhRU4xXe79+rwMvFKR1tbJircHhO3uH1Cs+mL302Z82LVfMUPsxf1rAkLbG45ADD4UMHJs5kPM/AwLhkgZzVAYYULgYGhnMMzBcmTCTPXAA="}}');
INSERT INTO loupe_runs.requests VALUES (515, 241, '181abf78-992e-41f7-9d10-d6085b13264a', '01a4a02d-7d00-716c-88c8-54eb8a2d33d1', 99, '{"request_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","run":"01a4a02d-7d00-716c-88c8-54eb8a2d33d1","number":99,"requests":"ASsA1P+TkZmkb3B1c6RtYWluwMDAAMLCwJGZzcNQzwAAAaSgLX0AAGQKAAAAwJHA"}}');


--
-- Data for Name: runs; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.runs VALUES (388, 233, '181abf78-992e-41f7-9d10-d6085b13264a', '2dc65e38-1f62-405c-bcd5-d558d731bb67', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '01a4a02d-7d00-716c-88c8-54eb8a2d33d1', NULL, '07105cec-5621-4795-898c-55361404971b', '0cd798f5-eee8-b304-7492-f7229f19b50f', '2027-04-01 10:00:00+00', NULL, '{"run3":{"facts":{"id":"01a4a02d-7d00-716c-88c8-54eb8a2d33d1","project":"181abf78-992e-41f7-9d10-d6085b13264a","owner":"07105cec-5621-4795-898c-55361404971b","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","state":"succeeded","subject":{"subjectType":"card","subjectId":"464abd00-4126-4ff5-b542-7da94cc9d85c","cardNumber":7},"work":{"workKind":"fix","workRequestId":"8e025dcd-ee6e-4182-aa42-df8fb1f52d95","ruleId":"fix-on-red"},"labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"cause_kind":"auth","session":"734dbd3c-6863-48b0-80ec-9b84d41d9b39","received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T09:59:00+00:00","ended_at":"2027-04-01T10:00:00+00:00","harness":{"harness":"codex","account":"Work.1","model":"модель","harnessSessionId":"thread:1"},"experiment":{"experiment":"impl-model","variant":"opus","requestedModel":"opus-5","switchedFrom":"sonnet"},"usage":{"source":"reported","models":{"opus":{"inputTokens":1200,"outputTokens":340,"cacheReadTokens":56000,"cacheWriteTokens":7800,"costUsd":999999.999999}}},"requests":[{"awaits_prices":true,"peak":100,"groups":[[[1806572600,"opus",100,10,0,0,250000],"main",0,1,0,null,[]]],"stretches":[[37772394835327,[1,1806572600000,null,"opus",[100,0,0],[0,0]],[0,null,100],false,false]]},{"chunk":99,"awaits_prices":true,"peak":100,"groups":[[[1806573600,"opus",100,10,0,0,null],"main",0,1,0,null,[]]],"stretches":[[0,[50000,1806573600000,null,"opus",[100,0,0],[0,0]],[0,null,100],false,false]]}],"peak_context_tokens":9223372036854775807,"timing":{"toolTimeMs":200,"idleGapMs":0},"calls":{"count":3,"failed":0,"longest_ms":100,"subagent_ms":0},"tools":{"Bash":[3,0,300,100]},"host":{"samples":2,"mean_cpu_pct":8.358333333333334,"peak_mem_bytes":1,"peak_swap_bytes":0,"on_battery":true},"concurrent_runs":1},"detail":{"key":"2dc65e38-1f62-405c-bcd5-d558d731bb67","title":"''; --\" \\u0000 \\ %_","outcome":{"exitCode":0,"hasResult":true,"resultStatus":"finished","resultReason":"done","failureReason":null,"resumeSkipped":"card_moved"},"result_fields":"{\"a\":{\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\":\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\"},\"big\":18446744073709551615,\"z\":[1,null,0.1]}","cause_message":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","output":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","pool":"default","history":[["succeeded","2026-09-13T10:00:00+00:00","2027-04-01T10:00:00+00:00"]],"last_call":2147483647,"dependents":1}}}');
INSERT INTO loupe_runs.runs VALUES (389, 74, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'f02b0b70-b596-464e-b09f-78910a1f8493', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '01a4a02d-7d00-71a3-bcee-feb70293e828', NULL, 'e3fc9b01-0041-4224-a939-a063edfc223c', '0cd798f5-eee8-b304-7492-f7229f19b50f', '2027-04-01 10:00:00+00', NULL, '{"run3":{"facts":{"id":"01a4a02d-7d00-71a3-bcee-feb70293e828","project":"11abd644-5ed8-4561-bdbd-5cf561874f92","owner":"e3fc9b01-0041-4224-a939-a063edfc223c","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","state":"succeeded","subject":{"subjectType":"card","subjectId":"ec37e6a1-319d-4f3a-9bec-30b2885462a8","cardNumber":7},"work":{"workKind":"fix","workRequestId":"13f6acee-6c4c-45a9-8418-1f9ad4a2dad6","ruleId":"fix-on-red"},"labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"cause_kind":"auth","session":"5bef9a2e-1d9c-4bbe-9d3e-9c48710f9827","received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T09:59:00+00:00","ended_at":"2027-04-01T10:00:00+00:00","harness":{"harness":"codex","account":"Work.1","model":"модель","harnessSessionId":"thread:1"},"experiment":{"experiment":"impl-model","variant":"opus","requestedModel":"opus-5","switchedFrom":"sonnet"},"usage":{"source":"reported","models":{"opus":{"inputTokens":1200,"outputTokens":340,"cacheReadTokens":56000,"cacheWriteTokens":7800,"costUsd":999999.999999}}},"requests":[{"awaits_prices":true,"peak":100,"groups":[[[1806572600,"opus",100,10,0,0,250000],"main",0,1,0,null,[]]],"stretches":[[37772394835327,[1,1806572600000,null,"opus",[100,0,0],[0,0]],[0,null,100],false,false]]},{"chunk":99,"awaits_prices":true,"peak":100,"groups":[[[1806573600,"opus",100,10,0,0,null],"main",0,1,0,null,[]]],"stretches":[[0,[50000,1806573600000,null,"opus",[100,0,0],[0,0]],[0,null,100],false,false]]}],"peak_context_tokens":9223372036854775807,"timing":{"toolTimeMs":200,"idleGapMs":0},"calls":{"count":3,"failed":0,"longest_ms":100,"subagent_ms":0},"tools":{"Bash":[3,0,300,100]},"host":{"samples":2,"mean_cpu_pct":8.358333333333334,"peak_mem_bytes":1,"peak_swap_bytes":0,"on_battery":true},"concurrent_runs":1},"detail":{"key":"f02b0b70-b596-464e-b09f-78910a1f8493","title":"''; --\" \\u0000 \\ %_","outcome":{"exitCode":0,"hasResult":true,"resultStatus":"finished","resultReason":"done","failureReason":null,"resumeSkipped":"card_moved"},"result_fields":"{\"a\":{\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\":\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\"},\"big\":18446744073709551615,\"z\":[1,null,0.1]}","cause_message":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","output":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","pool":"default","history":[["succeeded","2026-09-13T10:00:00+00:00","2027-04-01T10:00:00+00:00"]],"last_call":2147483647,"dependents":1}}}');
INSERT INTO loupe_runs.runs VALUES (390, 132, '11abd644-5ed8-4561-bdbd-5cf561874f92', '4b7dd27f-133a-4ee6-9a4a-a2797b8fce72', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '01a4a02d-7d00-7531-8cdb-67db37ec885f', NULL, 'e3fc9b01-0041-4224-a939-a063edfc223c', '0cd798f5-eee8-b304-7492-f7229f19b50f', '2026-09-13 10:01:00+00', NULL, '{"run3":{"facts":{"id":"01a4a02d-7d00-7531-8cdb-67db37ec885f","project":"11abd644-5ed8-4561-bdbd-5cf561874f92","owner":"e3fc9b01-0041-4224-a939-a063edfc223c","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","kind":"command","state":"not-started","subject":{"subjectType":"release","subjectId":"eb1d730f-2a9f-4d52-977e-572c3fc14d88","cardNumber":null},"received_at":"2027-04-01T10:00:00+00:00","ended_at":"2026-09-13T10:01:00+00:00"},"detail":{"key":"4b7dd27f-133a-4ee6-9a4a-a2797b8fce72","outcome":{"exitCode":null,"hasResult":null,"resultStatus":null,"resultReason":null,"failureReason":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","resumeSkipped":null},"history":[["not-started","2026-09-13T10:00:00+00:00","2027-04-01T10:00:00+00:00"]]}}}');
INSERT INTO loupe_runs.runs VALUES (391, 264, '181abf78-992e-41f7-9d10-d6085b13264a', '64e2fe34-1333-4747-85d5-e96a8f013b4f', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '01a4a02d-7d00-77d2-8f14-0d54d8852e44', 'open', '07105cec-5621-4795-898c-55361404971b', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '9999-12-31 23:59:59.999+00', '01a4a02d-7d00-716c-88c8-54eb8a2d33d1', '{"run3":{"facts":{"id":"01a4a02d-7d00-77d2-8f14-0d54d8852e44","project":"181abf78-992e-41f7-9d10-d6085b13264a","owner":"07105cec-5621-4795-898c-55361404971b","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","state":"running","subject":{"subjectType":"card","subjectId":"464abd00-4126-4ff5-b542-7da94cc9d85c","cardNumber":7},"session":"734dbd3c-6863-48b0-80ec-9b84d41d9b39","received_at":"2027-04-01T10:00:00+00:00","started_at":"2026-09-13T10:00:00+00:00"},"detail":{"key":"64e2fe34-1333-4747-85d5-e96a8f013b4f","continues":"01a4a02d-7d00-716c-88c8-54eb8a2d33d1","history":[["running","2026-09-13T10:00:00+00:00","2027-04-01T10:00:00+00:00"]],"pending_command":"75890f49-a7cd-42c0-9a8d-1f2f71a98e5d","dependents":2}}}');
INSERT INTO loupe_runs.runs VALUES (392, 105, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'd36a562c-9db4-42a5-917e-a5f161450c1f', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '01a4a02d-7d00-77e4-9e3d-64dba9dec528', 'open', 'e3fc9b01-0041-4224-a939-a063edfc223c', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '9999-12-31 23:59:59.999+00', '01a4a02d-7d00-71a3-bcee-feb70293e828', '{"run3":{"facts":{"id":"01a4a02d-7d00-77e4-9e3d-64dba9dec528","project":"11abd644-5ed8-4561-bdbd-5cf561874f92","owner":"e3fc9b01-0041-4224-a939-a063edfc223c","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","state":"running","subject":{"subjectType":"card","subjectId":"ec37e6a1-319d-4f3a-9bec-30b2885462a8","cardNumber":7},"session":"5bef9a2e-1d9c-4bbe-9d3e-9c48710f9827","received_at":"2027-04-01T10:00:00+00:00","started_at":"2026-09-13T10:00:00+00:00"},"detail":{"key":"d36a562c-9db4-42a5-917e-a5f161450c1f","continues":"01a4a02d-7d00-71a3-bcee-feb70293e828","history":[["running","2026-09-13T10:00:00+00:00","2027-04-01T10:00:00+00:00"]],"pending_command":"2d329540-f6c5-4368-b0e8-19ac319ea670","dependents":2}}}');
INSERT INTO loupe_runs.runs VALUES (393, 316, '11abd644-5ed8-4561-bdbd-5cf561874f92', '12fd26bd-e0d7-47e5-98f0-c19831ab9727', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '01a4a02d-7d00-78bd-8c44-7e01f761faed', NULL, 'e3fc9b01-0041-4224-a939-a063edfc223c', '0cd798f5-eee8-b304-7492-f7229f19b50f', '2026-09-13 10:01:00+00', NULL, '{"run3":{"facts":{"id":"01a4a02d-7d00-78bd-8c44-7e01f761faed","project":"11abd644-5ed8-4561-bdbd-5cf561874f92","owner":"e3fc9b01-0041-4224-a939-a063edfc223c","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","state":"succeeded","subject":{"subjectType":"card","subjectId":"9b73852c-c7cd-49f2-9970-6e36096349e9","cardNumber":7},"received_at":"2027-04-01T10:00:00+00:00","ended_at":"2026-09-13T10:01:00+00:00","usage":{"source":"reported","models":{"opus":{"inputTokens":1200,"outputTokens":340,"cacheReadTokens":56000,"cacheWriteTokens":7800,"costUsd":1.0}}}},"detail":{"key":"12fd26bd-e0d7-47e5-98f0-c19831ab9727","outcome":{"exitCode":0,"hasResult":null,"resultStatus":null,"resultReason":null,"failureReason":null,"resumeSkipped":null},"history":[["succeeded","2026-09-13T10:00:00+00:00","2027-04-01T10:00:00+00:00"]]}}}');
INSERT INTO loupe_runs.runs VALUES (394, 133, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'f7a35968-cf09-546d-ae1c-801d46c7cf1a', 'd802b8ce-0361-5065-b7e4-e5b4d967e997', '01a4a02d-7d00-790a-827b-ad374a66044e', 'open', 'e3fc9b01-0041-4224-a939-a063edfc223c', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '9999-12-31 23:59:59.999+00', NULL, '{"run3":{"facts":{"id":"01a4a02d-7d00-790a-827b-ad374a66044e","project":"11abd644-5ed8-4561-bdbd-5cf561874f92","owner":"e3fc9b01-0041-4224-a939-a063edfc223c","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","kind":"interactive","state":"running","subject":{"subjectType":"card","subjectId":"ba38d238-9e46-46be-8d9f-196626365606","cardNumber":7},"work":{"workKind":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","workRequestId":null,"ruleId":null},"session":"dda271a7-a534-4a82-86ef-f6fcc1a36cd6","received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T10:00:00+00:00"},"detail":{"history":[["running","2027-04-01T10:00:00+00:00","2027-04-01T10:00:00+00:00"]]}}}');
INSERT INTO loupe_runs.runs VALUES (395, 381, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'f6d03b75-35cb-48c8-b7d4-8cbaa01196c7', '1a9047ed-0000-8000-8000-000000000002', '01a4a02d-7d00-79f0-98b2-5e2a428f512f', 'open', '4f3d83a6-160d-4329-a4e1-c13ee31e4818', '1a9047ed-0000-8000-8000-000000000002', '9999-12-31 23:59:59.999+00', NULL, '{"run3":{"facts":{"id":"01a4a02d-7d00-79f0-98b2-5e2a428f512f","project":"11abd644-5ed8-4561-bdbd-5cf561874f92","owner":"e3fc9b01-0041-4224-a939-a063edfc223c","reporter":{"member":"4f3d83a6-160d-4329-a4e1-c13ee31e4818","user":"one"},"bridge":"1a9047ed-0000-8000-8000-000000000002","state":"running","subject":{"subjectType":"session","subjectId":"0199a0e2-0000-7000-8000-00000000000a","cardNumber":null},"work":{"workKind":"agent","workRequestId":null,"ruleId":null},"labels":{"user":"one"},"session":"0199a0e2-0000-7000-8000-00000000000a","received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T09:58:20+00:00","harness":{"harness":"codex","account":null,"model":"opus","harnessSessionId":"0199a0e2-0000-7000-8000-00000000000a"},"usage":{"source":"estimated","models":{"opus":{"inputTokens":1000,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"costUsd":null}}},"sent_usage":{"usage":null},"requests":[{"awaits_prices":true,"peak":1000,"groups":[[[1806573501,"opus",1000,0,0,0,null],"main",0,1,0,null,[]]],"stretches":[[0,[1,1806573501000,null,"opus",[1000,0,0],[0,0]],[0,null,1000],false,false]]}],"peak_context_tokens":1000},"detail":{"key":"f6d03b75-35cb-48c8-b7d4-8cbaa01196c7","history":[["running","2027-04-01T09:58:20+00:00","2027-04-01T10:00:00+00:00"]],"last_heard":{"at":"2027-04-01T10:00:00+00:00"}}}}');
INSERT INTO loupe_runs.runs VALUES (396, 291, '181abf78-992e-41f7-9d10-d6085b13264a', '18de8c71-6281-44e5-9be5-7dd11e9b8cbd', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '01a4a02d-7d00-7a7b-a16c-914b42de540c', NULL, '07105cec-5621-4795-898c-55361404971b', '0cd798f5-eee8-b304-7492-f7229f19b50f', '2026-09-13 10:01:00+00', NULL, '{"run3":{"facts":{"id":"01a4a02d-7d00-7a7b-a16c-914b42de540c","project":"181abf78-992e-41f7-9d10-d6085b13264a","owner":"07105cec-5621-4795-898c-55361404971b","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","kind":"command","state":"not-started","subject":{"subjectType":"release","subjectId":"4ae379f5-3a68-4a31-be97-8a922b721025","cardNumber":null},"received_at":"2027-04-01T10:00:00+00:00","ended_at":"2026-09-13T10:01:00+00:00"},"detail":{"key":"18de8c71-6281-44e5-9be5-7dd11e9b8cbd","outcome":{"exitCode":null,"hasResult":null,"resultStatus":null,"resultReason":null,"failureReason":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","resumeSkipped":null},"history":[["not-started","2026-09-13T10:00:00+00:00","2027-04-01T10:00:00+00:00"]]}}}');
INSERT INTO loupe_runs.runs VALUES (397, 300, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'd7db991b-3278-4ffb-abc1-0b8ee19cc514', '1a9047ed-0000-8000-8000-000000000002', '01a4a02d-7d00-7b7a-90ae-a1b22a928237', NULL, '4f3d83a6-160d-4329-a4e1-c13ee31e4818', 'e56fb812-ffff-7fff-7fff-fffffffffffd', '2027-04-01 09:41:02+00', NULL, '{"run3":{"facts":{"id":"01a4a02d-7d00-7b7a-90ae-a1b22a928237","project":"11abd644-5ed8-4561-bdbd-5cf561874f92","owner":"e3fc9b01-0041-4224-a939-a063edfc223c","reporter":{"member":"4f3d83a6-160d-4329-a4e1-c13ee31e4818","user":"one"},"bridge":"1a9047ed-0000-8000-8000-000000000002","state":"succeeded","subject":{"subjectType":"session","subjectId":"0199a0e2-0000-7000-8000-00000000000a","cardNumber":null},"work":{"workKind":"agent","workRequestId":null,"ruleId":null},"labels":{"user":"one"},"session":"0199a0e2-0000-7000-8000-00000000000a","received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T09:41:00+00:00","ended_at":"2027-04-01T09:41:02+00:00","harness":{"harness":"codex","account":null,"model":"opus","harnessSessionId":"0199a0e2-0000-7000-8000-00000000000a"},"usage":{"source":"estimated","models":{"opus":{"inputTokens":110,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"costUsd":null}}},"sent_usage":{"usage":null},"requests":[{"awaits_prices":true,"peak":100,"groups":[[[1806572461,"opus",100,0,0,0,null],"main",0,1,0,null,[]],[[1806572462,"opus",10,0,0,0,null],"subagent",0,1,0,null,[]]],"stretches":[[0,[1,1806572461000,null,"opus",[100,0,0],[0,0]],[0,null,100],false,false],[79114376368527,[2,1806572462000,null,"opus",[10,0,0],[0,0]],[0,null,10],false,false]]}],"peak_context_tokens":100},"detail":{"key":"d7db991b-3278-4ffb-abc1-0b8ee19cc514","history":[["running","2027-04-01T09:41:00+00:00","2027-04-01T10:00:00+00:00"],["succeeded","2027-04-01T09:41:02+00:00","2027-04-01T10:00:00+00:00"]],"last_heard":{"at":"2027-04-01T10:00:00+00:00"}}}}');
INSERT INTO loupe_runs.runs VALUES (398, 292, '181abf78-992e-41f7-9d10-d6085b13264a', '2dcf4dd6-5f86-5262-9c2f-0e39db98a1c3', '029480cf-0325-59f1-a172-3747913f73b5', '01a4a02d-7d00-7e83-a5ec-705893be0486', 'open', '07105cec-5621-4795-898c-55361404971b', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '9999-12-31 23:59:59.999+00', NULL, '{"run3":{"facts":{"id":"01a4a02d-7d00-7e83-a5ec-705893be0486","project":"181abf78-992e-41f7-9d10-d6085b13264a","owner":"07105cec-5621-4795-898c-55361404971b","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","kind":"interactive","state":"running","subject":{"subjectType":"card","subjectId":"3f68ad46-a8bc-4bd4-bb26-9af8ef0488ef","cardNumber":7},"work":{"workKind":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","workRequestId":null,"ruleId":null},"session":"dd828618-8462-437f-bf87-f456cbfb36c3","received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T10:00:00+00:00"},"detail":{"history":[["running","2027-04-01T10:00:00+00:00","2027-04-01T10:00:00+00:00"]]}}}');
INSERT INTO loupe_runs.runs VALUES (399, 320, '11abd644-5ed8-4561-bdbd-5cf561874f92', '3f0a41d7-cf1d-5cde-8a98-6d57c8268d08', '1a9047ed-0000-8000-8000-000000000001', '01a4a02d-7d00-7f7c-a4d1-9322c7526713', NULL, 'e3fc9b01-0041-4224-a939-a063edfc223c', 'e56fb812-ffff-7fff-7fff-fffffffffffe', '2027-04-01 09:48:21+00', NULL, '{"run3":{"facts":{"id":"01a4a02d-7d00-7f7c-a4d1-9322c7526713","project":"11abd644-5ed8-4561-bdbd-5cf561874f92","owner":"e3fc9b01-0041-4224-a939-a063edfc223c","bridge":"1a9047ed-0000-8000-8000-000000000001","state":"succeeded","subject":{"subjectType":"session","subjectId":"0199a0e2-0000-7000-8000-00000000000d","cardNumber":null},"received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T09:48:20+00:00","ended_at":"2027-04-01T09:48:21+00:00","harness":{"harness":null,"account":null,"model":null,"harnessSessionId":"0199a0e2-0000-7000-8000-00000000000d"},"usage":{"source":"reported","models":{}}},"detail":{"key":"3f0a41d7-cf1d-5cde-8a98-6d57c8268d08","outcome":{"exitCode":0,"hasResult":null,"resultStatus":null,"resultReason":null,"failureReason":null,"resumeSkipped":null},"history":[["succeeded","2027-04-01T09:48:21+00:00","2027-04-01T10:00:00+00:00"]],"is_dismissed":true}}}');
INSERT INTO loupe_runs.runs VALUES (400, 309, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'd720e32d-4765-5177-b65b-42dd7f6e6445', '1a9047ed-0000-8000-8000-000000000001', '01a4a02d-7d00-7fcd-9d25-d50b857dda06', NULL, '4f3d83a6-160d-4329-a4e1-c13ee31e4818', 'e56fb812-ffff-7fff-7fff-fffffffffffe', '2027-04-01 09:40:02+00', NULL, '{"run3":{"facts":{"id":"01a4a02d-7d00-7fcd-9d25-d50b857dda06","project":"11abd644-5ed8-4561-bdbd-5cf561874f92","owner":"e3fc9b01-0041-4224-a939-a063edfc223c","reporter":{"member":"4f3d83a6-160d-4329-a4e1-c13ee31e4818","user":"one"},"bridge":"1a9047ed-0000-8000-8000-000000000001","state":"succeeded","subject":{"subjectType":"session","subjectId":"0199a0e2-0000-7000-8000-00000000000a","cardNumber":null},"labels":{"user":"one"},"received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T09:40:00+00:00","ended_at":"2027-04-01T09:40:02+00:00","harness":{"harness":"codex","account":null,"model":null,"harnessSessionId":"0199a0e2-0000-7000-8000-00000000000a"},"usage":{"source":"estimated","models":{"opus":{"inputTokens":5,"outputTokens":500,"cacheReadTokens":90000,"cacheWriteTokens":90000,"costUsd":0.625}}},"sent_usage":{"usage":null},"requests":[{"awaits_prices":true,"peak":90003,"groups":[[[1806572402,"opus",5,500,90000,90000,625000],"main",0,2,0,null,[]]],"stretches":[[0,[1,1806572401010,null,"opus",[2,0,90000],[0,0]],[1000,null,90003],true,false]]}],"calls":{"count":1,"failed":0,"longest_ms":100,"subagent_ms":0},"tools":{"Bash":[1,0,100,100]},"reading":{"reader":1,"extent":"whole"}},"detail":{"key":"d720e32d-4765-5177-b65b-42dd7f6e6445","title":"Count the shelves","outcome":{"exitCode":0,"hasResult":null,"resultStatus":null,"resultReason":null,"failureReason":null,"resumeSkipped":null},"history":[["succeeded","2027-04-01T09:40:02+00:00","2027-04-01T10:00:00+00:00"]],"last_call":1}}}');


--
-- Data for Name: session_logs; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.session_logs VALUES (516, 301, '11abd644-5ed8-4561-bdbd-5cf561874f92', '0199a0e2-0000-7000-8000-00000000000a', '{"session_log":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","session":"0199a0e2-0000-7000-8000-00000000000a","sender":"one","prompts":[{"key":"c67737c8-3292-4b32-9596-aaf06f36bc46","at":"2027-04-01T09:40:00.100+00:00","is_claimed":true},{"key":"d7db991b-3278-4ffb-abc1-0b8ee19cc514","at":"2027-04-01T09:41:00+00:00"},{"key":"f6d03b75-35cb-48c8-b7d4-8cbaa01196c7","at":"2027-04-01T09:58:20+00:00"}],"claims":[{"key":"d720e32d-4765-5177-b65b-42dd7f6e6445","from":"2027-04-01T09:40:00+00:00","until":"2027-04-01T09:40:02.010+00:00","by":"one"}],"last_claimed_at":"2027-04-01T10:00:00+00:00"}}');
INSERT INTO loupe_runs.session_logs VALUES (517, 302, '11abd644-5ed8-4561-bdbd-5cf561874f92', '0199a0e2-0000-7000-8000-00000000000b', '{"session_log":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","session":"0199a0e2-0000-7000-8000-00000000000b","sender":"one","parent":"0199a0e2-0000-7000-8000-00000000000a"}}');
INSERT INTO loupe_runs.session_logs VALUES (518, 6, '11abd644-5ed8-4561-bdbd-5cf561874f92', '0199a0e2-0000-7000-8000-00000000000c', '{"session_log":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","session":"0199a0e2-0000-7000-8000-00000000000c","claims":[{"key":"020f423a-6b08-5335-9c7f-b648ca68e1ef","from":"2026-09-13T09:58:30+00:00","until":"2026-09-13T09:58:50+00:00"}],"last_claimed_at":"2026-09-13T10:00:00+00:00"}}');
INSERT INTO loupe_runs.session_logs VALUES (519, 321, '11abd644-5ed8-4561-bdbd-5cf561874f92', '0199a0e2-0000-7000-8000-00000000000d', '{"session_log":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","session":"0199a0e2-0000-7000-8000-00000000000d","claims":[{"key":"3f0a41d7-cf1d-5cde-8a98-6d57c8268d08","from":"2027-04-01T09:48:20+00:00","until":"2027-04-01T09:48:23+00:00"}],"last_claimed_at":"2027-04-01T10:00:00+00:00"}}');
INSERT INTO loupe_runs.session_logs VALUES (520, 12, '11abd644-5ed8-4561-bdbd-5cf561874f92', '3a57f58d-8ae5-5e48-9ec8-8ddcc8a7f0f4', '{"session_log":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","session":"3a57f58d-8ae5-5e48-9ec8-8ddcc8a7f0f4","claims":[{"key":"e655ad4e-39da-4573-b993-d005ed21ba6b","from":"2026-09-13T10:00:00+00:00","until":"2026-09-13T10:01:02+00:00"},{"key":"f02b0b70-b596-464e-b09f-78910a1f8493","from":"2027-04-01T09:59:00+00:00","until":"2027-04-01T10:00:00+00:00"}],"last_claimed_at":"2027-04-01T10:00:00+00:00"}}');
INSERT INTO loupe_runs.session_logs VALUES (521, 140, '181abf78-992e-41f7-9d10-d6085b13264a', '3a57f58d-8ae5-5e48-9ec8-8ddcc8a7f0f4', '{"session_log":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","session":"3a57f58d-8ae5-5e48-9ec8-8ddcc8a7f0f4","claims":[{"key":"52a8c5ec-d6dd-4588-94c5-ebaa43b33a38","from":"2026-09-13T10:00:00+00:00","until":"2026-09-13T10:01:02+00:00"},{"key":"2dc65e38-1f62-405c-bcd5-d558d731bb67","from":"2027-04-01T09:59:00+00:00","until":"2027-04-01T10:00:00+00:00"}],"last_claimed_at":"2027-04-01T10:00:00+00:00"}}');


--
-- Data for Name: swept_keys; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.swept_keys VALUES (405, 19, '11abd644-5ed8-4561-bdbd-5cf561874f92', '020f423a-6b08-5335-9c7f-b648ca68e1ef', '1a9047ed-0000-8000-8000-000000000001', '{"swept_key":{"of":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","key":"020f423a-6b08-5335-9c7f-b648ca68e1ef","reporter":"1a9047ed-0000-8000-8000-000000000001"},"run":"01a09a35-9d00-7800-887d-c2bfc1d89ded"}}');
INSERT INTO loupe_runs.swept_keys VALUES (406, 324, '11abd644-5ed8-4561-bdbd-5cf561874f92', '3f0a41d7-cf1d-5cde-8a98-6d57c8268d08', 'b998ca67-cbd3-5352-91e5-780509b431c5', '{"swept_key":{"of":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","key":"3f0a41d7-cf1d-5cde-8a98-6d57c8268d08","reporter":"b998ca67-cbd3-5352-91e5-780509b431c5"},"run":"01a4a02d-7d00-78bd-8c44-7e01f761faed"}}');
INSERT INTO loupe_runs.swept_keys VALUES (407, 310, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'c67737c8-3292-4b32-9596-aaf06f36bc46', '1a9047ed-0000-8000-8000-000000000002', '{"swept_key":{"of":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","key":"c67737c8-3292-4b32-9596-aaf06f36bc46","reporter":"1a9047ed-0000-8000-8000-000000000002"},"run":"01a4a02d-7d00-751d-bcb4-9ea852a06a06"}}');
INSERT INTO loupe_runs.swept_keys VALUES (408, 325, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'df6a326d-ba80-507d-8f32-0da0ec90ee3b', '8d615e59-1bb0-5639-aefa-4f1b76c3d5b8', '{"swept_key":{"of":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","key":"df6a326d-ba80-507d-8f32-0da0ec90ee3b","reporter":"8d615e59-1bb0-5639-aefa-4f1b76c3d5b8"},"run":"01a4a02d-7d00-78bd-8c44-7e01f761faed"}}');
INSERT INTO loupe_runs.swept_keys VALUES (409, 16, '11abd644-5ed8-4561-bdbd-5cf561874f92', 'e655ad4e-39da-4573-b993-d005ed21ba6b', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '{"swept_key":{"of":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","key":"e655ad4e-39da-4573-b993-d005ed21ba6b","reporter":"f328670a-1117-4cfb-8b6d-08dd60e64af0"},"run":"01a09a35-9d00-7757-84cb-74f04f990c9d"}}');
INSERT INTO loupe_runs.swept_keys VALUES (410, 144, '181abf78-992e-41f7-9d10-d6085b13264a', '52a8c5ec-d6dd-4588-94c5-ebaa43b33a38', 'f328670a-1117-4cfb-8b6d-08dd60e64af0', '{"swept_key":{"of":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","key":"52a8c5ec-d6dd-4588-94c5-ebaa43b33a38","reporter":"f328670a-1117-4cfb-8b6d-08dd60e64af0"},"run":"01a09a35-9d00-74d6-9541-709d0add0f55"}}');


--
-- Data for Name: swept_runs; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.swept_runs VALUES (401, 139, '01a09a35-9d00-74d6-9541-709d0add0f55', '181abf78-992e-41f7-9d10-d6085b13264a', '{"facts3":{"id":"01a09a35-9d00-74d6-9541-709d0add0f55","project":"181abf78-992e-41f7-9d10-d6085b13264a","owner":"07105cec-5621-4795-898c-55361404971b","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","state":"succeeded","subject":{"subjectType":"card","subjectId":"8531b040-2426-415a-8315-432f30ae3c59","cardNumber":7},"work":{"workKind":"fix","workRequestId":"8e025dcd-ee6e-4182-aa42-df8fb1f52d95","ruleId":"fix-on-red"},"labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"cause_kind":"auth","session":"627aaced-f305-4ca3-bb9a-b5ae9983d23a","received_at":"2026-09-13T10:00:00+00:00","started_at":"2026-09-13T10:00:00+00:00","ended_at":"2026-09-13T10:01:00+00:00","harness":{"harness":"codex","account":"Work.1","model":"модель","harnessSessionId":"thread:1"},"experiment":{"experiment":"impl-model","variant":"opus","requestedModel":"opus-5","switchedFrom":"sonnet"},"usage":{"source":"reported","models":{"opus":{"inputTokens":1200,"outputTokens":340,"cacheReadTokens":56000,"cacheWriteTokens":7800,"costUsd":999999.999999}}},"peak_context_tokens":9223372036854775807,"concurrent_runs":1}}');
INSERT INTO loupe_runs.swept_runs VALUES (402, 11, '01a09a35-9d00-7757-84cb-74f04f990c9d', '11abd644-5ed8-4561-bdbd-5cf561874f92', '{"facts3":{"id":"01a09a35-9d00-7757-84cb-74f04f990c9d","project":"11abd644-5ed8-4561-bdbd-5cf561874f92","owner":"e3fc9b01-0041-4224-a939-a063edfc223c","bridge":"f328670a-1117-4cfb-8b6d-08dd60e64af0","state":"succeeded","subject":{"subjectType":"card","subjectId":"8cef42ba-6ba0-477d-852f-ad0018ab82be","cardNumber":7},"work":{"workKind":"fix","workRequestId":"13f6acee-6c4c-45a9-8418-1f9ad4a2dad6","ruleId":"fix-on-red"},"labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"cause_kind":"auth","session":"58dd103a-8429-4014-92a9-a4a979dc72e6","received_at":"2026-09-13T10:00:00+00:00","started_at":"2026-09-13T10:00:00+00:00","ended_at":"2026-09-13T10:01:00+00:00","harness":{"harness":"codex","account":"Work.1","model":"модель","harnessSessionId":"thread:1"},"experiment":{"experiment":"impl-model","variant":"opus","requestedModel":"opus-5","switchedFrom":"sonnet"},"usage":{"source":"reported","models":{"opus":{"inputTokens":1200,"outputTokens":340,"cacheReadTokens":56000,"cacheWriteTokens":7800,"costUsd":999999.999999}}},"peak_context_tokens":9223372036854775807,"concurrent_runs":1}}');
INSERT INTO loupe_runs.swept_runs VALUES (403, 5, '01a09a35-9d00-7800-887d-c2bfc1d89ded', '11abd644-5ed8-4561-bdbd-5cf561874f92', '{"facts3":{"id":"01a09a35-9d00-7800-887d-c2bfc1d89ded","project":"11abd644-5ed8-4561-bdbd-5cf561874f92","owner":"e3fc9b01-0041-4224-a939-a063edfc223c","bridge":"1a9047ed-0000-8000-8000-000000000001","state":"succeeded","subject":{"subjectType":"session","subjectId":"0199a0e2-0000-7000-8000-00000000000c","cardNumber":null},"received_at":"2026-09-13T10:00:00+00:00","started_at":"2026-09-13T09:58:30+00:00","ended_at":"2026-09-13T09:58:50+00:00","harness":{"harness":null,"account":null,"model":null,"harnessSessionId":"0199a0e2-0000-7000-8000-00000000000c"},"usage":{"source":"estimated","models":{"opus":{"inputTokens":16,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"costUsd":null}}},"sent_usage":{"usage":null},"requests":[{"awaits_prices":true,"peak":9,"groups":[[[1789293530,"opus",16,0,0,0,null],"main",0,2,0,null,[["cache-broken",1,0]]]],"stretches":[[0,[1,1789293520000,null,"opus",[7,0,0],[0,0]],[10000,null,9],false,false]]}]}}');
INSERT INTO loupe_runs.swept_runs VALUES (404, 298, '01a4a02d-7d00-751d-bcb4-9ea852a06a06', '11abd644-5ed8-4561-bdbd-5cf561874f92', '{"facts3":{"id":"01a4a02d-7d00-751d-bcb4-9ea852a06a06","project":"11abd644-5ed8-4561-bdbd-5cf561874f92","owner":"e3fc9b01-0041-4224-a939-a063edfc223c","reporter":{"member":"4f3d83a6-160d-4329-a4e1-c13ee31e4818","user":"one"},"bridge":"1a9047ed-0000-8000-8000-000000000002","state":"dropped","subject":{"subjectType":"session","subjectId":"0199a0e2-0000-7000-8000-00000000000a","cardNumber":null},"work":{"workKind":"agent","workRequestId":null,"ruleId":null},"labels":{"user":"one"},"session":"0199a0e2-0000-7000-8000-00000000000a","received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T09:40:00+00:00","ended_at":"2027-04-01T09:40:01+00:00","harness":{"harness":"codex","account":null,"model":"opus","harnessSessionId":"0199a0e2-0000-7000-8000-00000000000a"},"peak_context_tokens":1,"is_withdrawn":true}}');


--
-- Data for Name: tombstones; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.tombstones VALUES (385, 384, 'account', '57e0ed71-8854-4b98-80a3-1009bfa9d635', '{"tombstone":{"of":{"account":"57e0ed71-8854-4b98-80a3-1009bfa9d635"},"erased":true}}');
INSERT INTO loupe_runs.tombstones VALUES (386, 383, 'project', '6fd45649-b65c-41e7-950d-01a3aa499427', '{"tombstone":{"of":{"project":"6fd45649-b65c-41e7-950d-01a3aa499427"},"erased":true}}');


--
-- Data for Name: tool_calls; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.tool_calls VALUES (502, 76, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a4a02d-7d00-71a3-bcee-feb70293e828', 1, '{"run_tool_call":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","run":"01a4a02d-7d00-71a3-bcee-feb70293e828","call":{"seq":1,"tool":"Bash","kind":"shell","started_at":"2026-09-13T10:00:01+00:00","duration_ms":100,"is_error":false,"background_id":"","waits_on":"b1","signatures":["''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀",""],"full_text":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"}}}');
INSERT INTO loupe_runs.tool_calls VALUES (503, 77, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a4a02d-7d00-71a3-bcee-feb70293e828', 256, '{"run_tool_call":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","run":"01a4a02d-7d00-71a3-bcee-feb70293e828","call":{"seq":256,"tool":"Bash","kind":"shell","started_at":"2026-09-13T10:04:16+00:00","duration_ms":100,"is_error":false,"signatures":["git status"]}}}');
INSERT INTO loupe_runs.tool_calls VALUES (504, 78, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a4a02d-7d00-71a3-bcee-feb70293e828', 2147483647, '{"run_tool_call":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","run":"01a4a02d-7d00-71a3-bcee-feb70293e828","call":{"seq":2147483647,"tool":"Bash","kind":"shell","started_at":"2094-10-01T13:14:07+00:00","duration_ms":100,"is_error":false,"in_subagent":true,"signatures":["git status"]}}}');
INSERT INTO loupe_runs.tool_calls VALUES (505, 305, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a4a02d-7d00-7fcd-9d25-d50b857dda06', 1, '{"run_tool_call":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","run":"01a4a02d-7d00-7fcd-9d25-d50b857dda06","call":{"seq":1,"tool":"Bash","kind":"shell","started_at":"2026-09-13T10:00:01+00:00","duration_ms":100,"is_error":false,"signatures":["git status"]}}}');
INSERT INTO loupe_runs.tool_calls VALUES (506, 235, '181abf78-992e-41f7-9d10-d6085b13264a', '01a4a02d-7d00-716c-88c8-54eb8a2d33d1', 1, '{"run_tool_call":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","run":"01a4a02d-7d00-716c-88c8-54eb8a2d33d1","call":{"seq":1,"tool":"Bash","kind":"shell","started_at":"2026-09-13T10:00:01+00:00","duration_ms":100,"is_error":false,"background_id":"","waits_on":"b1","signatures":["''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀",""],"full_text":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"}}}');
INSERT INTO loupe_runs.tool_calls VALUES (507, 236, '181abf78-992e-41f7-9d10-d6085b13264a', '01a4a02d-7d00-716c-88c8-54eb8a2d33d1', 256, '{"run_tool_call":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","run":"01a4a02d-7d00-716c-88c8-54eb8a2d33d1","call":{"seq":256,"tool":"Bash","kind":"shell","started_at":"2026-09-13T10:04:16+00:00","duration_ms":100,"is_error":false,"signatures":["git status"]}}}');
INSERT INTO loupe_runs.tool_calls VALUES (508, 237, '181abf78-992e-41f7-9d10-d6085b13264a', '01a4a02d-7d00-716c-88c8-54eb8a2d33d1', 2147483647, '{"run_tool_call":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","run":"01a4a02d-7d00-716c-88c8-54eb8a2d33d1","call":{"seq":2147483647,"tool":"Bash","kind":"shell","started_at":"2094-10-01T13:14:07+00:00","duration_ms":100,"is_error":false,"in_subagent":true,"signatures":["git status"]}}}');


--
-- Data for Name: unfolded; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.unfolded VALUES (435, 378, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a4a02d-7d00-7b7a-90ae-a1b22a928237', '{"unfolded":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","run":"01a4a02d-7d00-7b7a-90ae-a1b22a928237","of":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","key":"d7db991b-3278-4ffb-abc1-0b8ee19cc514","reporter":"1a9047ed-0000-8000-8000-000000000002"},"at":"2027-04-01T10:00:00+00:00"}}');


--
-- Data for Name: view_chunks; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.view_chunks VALUES (436, 38, '11abd644-5ed8-4561-bdbd-5cf561874f92', '00000000-0000-0000-0000-000000000000', 0, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"00000000-0000-0000-0000-000000000000","place":0,"layout":1785286964,"bytes":"AQAAAAAAAAD/////////f/////////9/AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAad6bRX+GiAaVxtdFf4aIBAACwqO+L+g4AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAGUTgJS6FaudklLhbfLfx6ItP2HZN8ocBQAAAAAAAAAAcyXwWwEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAANgEAAAAAAAAAltgEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAABKAAAAAAAAAEABAAAAAAAAAOv2AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAACAAAAAAAANAMAAAAAAAA0AQiAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAEAAAAAAAAAAgAAAAAAAAAGAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAADaajjiDgAAAFxrOOIOAAAAAIKCAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAABlFEDjDgAAACAXQOMOAAAAu+4KAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAApAAAAAAAAACrAAAAAAAAAD8AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAMAQAAAAAAADABAAAAAAAA5AIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAD5AAAAAAAAAAsBAAAAAAAAUgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAHoCAAAAAAAAxQIAAAAAAADLIQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAFwBAAAAAAAAgAEAAAAAAAAkAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAIgBAAAAAAAAjAEAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAwgAAAAAAAADoAAAAAAAAAGYCAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAOAMAAAAAAABZAwAAAAAAACEBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAKAEAAAAAAAAsAQAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAIAwAAAAAAAE0DAAAAAAAARQQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAA4AAAAAAAAAE4AAAAAAAAAwAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAGgAAAAAAAAAoQAAAAAAAAB5AgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAACgBAAAAAAAALAEAAAAAAAAkAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAA0QAAAAAAAADgAAAAAAAAAPANAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAbAAAAAAAAAGYAAAAAAAAAxSUAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAA4AAAAAAAAAFgAAAAAAAAAIAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (437, 147, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 0, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":0,"layout":1785286964,"bytes":"AwAAAAAAAAAFAAAAAAAAAEoAAAAAAAAAAEMRAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAA8WAAAAAAAAD34AAAAAAAAQBEAAAGgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAADaajjiDgAAACAXQOMOAAAAAAAABAEAGLEeBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (438, 148, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 1000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":1000,"layout":1785286964,"bytes":"AwAAAAAAAAAgazjiDgAAACAXQOMOAAAAAAAAAAAAALAeBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAA2mo44g4AAAAgF0DjDgAAAAAAAAQBABixHgQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAABCl1OgAAAAAAAAAAAAQpdToABCl1OgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAACFOAAAAAAAAYeoAAAAAAAAAAECcQJwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAA/w+l1OgAAAAAAAAAAP8PpdTobz+h1OgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (439, 149, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 2000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":2000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAJAMAAAAAAAAAEAAAAAAAAAAwAAAAAAAAAAAEAgGZoOIAAHAAgAAAAAAAAAyM70K6a6BHfYUvrQAYq4K+7DfmoTGdTzqb7DCyiFRiqAMAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAECAAAAAAAAAAQAAAAAAAAACwAAAAAAAAA4Y2FyZHNlc3Npb24DAAAAAAAAAAAAAAAAAAAABwAAAAAAAAD4AQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (440, 150, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 3000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":3000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAJAAAAAAAAAAkAAAAAAAAAc3VjY2VlZGVkAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAGAAAAAAAAAAYAAAAAAAAAd29ya2VyAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABgIAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAxmaXgDAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAGAgAAAAAAAAAAAAAAAAAAAAUAAAAAAAAAKGNvZGV4AwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABgIAAAAAAAAAAAAAAAAAAAAGAAAAAAAAADBXb3JrLjEDAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAGAgAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAwNC80L7QtNC10LvRjAMAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAYCAAAAAAAAABAAAAAAAAAAIAAAAAAAAAAAAhqQR+0AAIAAgAAAAAAAAAHzKGcKERdM+4ttCN1g5krwAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABAIAAAAAAAAAAAAAAAAAAAAHAAAAAAAAADhkZWZhdWx0AwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABgIAAAAAAAAAAAAAAAAAAAAEAAAAAAAAACBhdXRoAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABgIAAAAAAAAAAAAAAAAAAAAKAAAAAAAAAKBpbXBsLW1vZGVsAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABgIAAAAAAAAAAAAAAAAAAAAEAAAAAAAAACBvcHVzAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABgIAAAAAAAAAAAAAAAAAAAAGAAAAAAAAADBvcHVzLTUAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (441, 151, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 4000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":4000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAJAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABAAAAAAAAAAEAAAAAAAAAG9wdXMDAAAAAAAAABAAAAAAAAAAsAQAAAAAAAAAACUPAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAABUAQAAAAAAAACoKgUAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAwNoAAAAAAAAAAMDawNoAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAeB4AAAAAAAAAAM/jeQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAEKXU6AAAAAAAAAAAABCl1OhwP6HU6AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (442, 152, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 5000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":5000,"layout":1785286964,"bytes":"AQAAAAAAAAACAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAA4E0DjDgAAADgTQOMOAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAb3B1cwEAAAAAAAAAZAAAAAAAAABkAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAACgAAAAAAAAAKAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAkNADAAAAAACQ0AMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (443, 153, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 6000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":6000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABgIAAAAAAAAAJAAAAAAAAAAsAAAAAAAAAIAwMTk5YTBlMi0wMDAwLTcwMDAtODAwMC0wMDAwMDAwMDAwMGN0aHJlYWQ6MQMAAAAAAAAAxmo44g4AAADkFkDjDgAAAAAAALQAAHiwHgQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAoAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAPb///////9/9v///////38AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (466, 340, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 13000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":13000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAIQMAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAEAgGkoC19AHUxjNtn2zfsiF8BpKAtfQB/zZ0l1QuFfdoGAwAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAIQMAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAEAkt90n8TOk7mmkqieXuPznLXIOMtR2VRd7ZbQt1/bmRFAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (467, 341, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 14000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":14000,"layout":1785286964,"bytes":"gAAAACoDAAEAEwIPABwhGQATRBkA8ECAFhEnOyAtLSIgXHUwMDAwIFwgJV8g77+9IMO8bsOvIOaXpeacrOiqniDwn6aACgpjb3VudCB0aGUgc2hlbHZlcwoKb25lCgAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (444, 154, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 7000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":7000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAKAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAA2mo44g4AAAAgF0DjDgAAAAAAALxQDxqxHgQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAQAAAAAAAAABAAAAAAAAABvcHVzAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAABAAAAAAAAAAIAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAABzMlhkAAAAAAAAAABI6AHAnAwWGQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAEAAAAAAAAABkAAAAAAAAAAAqFQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAKAAAAAAAAAKAKAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (445, 155, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 8000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":8000,"layout":1785286964,"bytes":"AQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAADaajjiDgAAANpqOOIOAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAb3B1cwEAAAAAAAAAAgAAAAAAAAACAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAQAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (446, 156, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 9000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":9000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAKAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAB/LS2SWiIAAAAAAAAAwF9Li6SWCAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAQAAAAAAAABQwwAAAAAAAAAAAABPwwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAA0Go44g4AAAAgF0DjDgAAAAAAANBQD0KxHgQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAIA8YawjOgAAAFVasic6AAAAAAAAALJOLyAgRn4BAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAQJwAAAAAAABAnAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABAAAAAAAAAAEAAAAAAAAAG9wdXMDAAAAAAAAAAcAAAAAAAAAZAAAAAAAAACAbhcAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAQAAAAAAAAABAAAAAAAAABvcHVzAwAAAAAAAAAJAAAAAAAAAGQAAAAAAAAAgO0WAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (447, 157, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 10000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":10000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (448, 158, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 11000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":11000,"layout":1785286964,"bytes":"AgAAAAAAAAABAAAAAAAAAAIAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAOAAAAAAAAAA4AAAAAAAAAGEuYgAnOyAtLSIgXHUwMDAwIFwgJV8g77+9IA0KCRtbMzFtIMOcbsOvIOaXpeacrOiqniDwn6aAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (449, 159, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 12000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":12000,"layout":1785286964,"bytes":"AQAAAAAAAAACAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAQmFzaAEAAAAAAAAAAwAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAALAEAAAAAAAAsAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAZQAAAAAAAABlAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (450, 160, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 13000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":13000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABAIAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAACAaSgLX0AcaO87v63ApPoKAMAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAQCAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAvArC3C1lkZOsJ94kQofhJMDAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAgAAAAAAAAAAAAAAAAAAABAAAAAAAAAAAAJb75ouHZxLvp0+nEhxD5gnAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (451, 161, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 14000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":14000,"layout":1785286964,"bytes":"2wAAACoDAAEAEwEPACMEAgkABAIAFaAJAP4NJzsgLS0iIFx1MDAwMCBcICVfCmZpeAphdXRoChwA/wog77+9IMO8bsOvIOaXpeacrOiqniDwn6aALABGgAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (452, 162, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1a6-771a-a2c7-dff26de15292', 15000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1a6-771a-a2c7-dff26de15292","place":15000,"layout":1785286964,"bytes":"BAAAAAAAAACJBaJnCqCiD6AMARQkgBlJFwdfrBngdjn7+h6h94fdEAAAAAAAAAAADFvewjXh3RgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (453, 327, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 0, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":0,"layout":1785286964,"bytes":"AwAAAAAAAACEAAAAAAAAADUBAAAAAAAAAKaxAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAVDgAAAAAAAH3oAAAAAAAAAACDMmjaAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAABcazjiDgAAACAXQOMOAAAAAAAAiFcPWpweBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (454, 328, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 1000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":1000,"layout":1785286964,"bytes":"AwAAAAAAAAAgF0DjDgAAACAXQOMOAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAABcazjiDgAAAHISQOMOAAAAAAAAKk4PWpweBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAABpiQkAAAAAAAAAAAAAaYkJAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAAAAAAAAAAANEHAAAAAAAAAEhf9AEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAaIkJAAAAAAAAAAAAAGiJCQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (455, 329, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 2000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":2000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAQIAAAAAAAAAEAAAAAAAAAAgAAAAAAAAAAACAZmg4gAAcACAAAAAAAAACusdcw8qn01Sl35XLD/BTYgDAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAGAgAAAAAAAAAHAAAAAAAAAA4AAAAAAAAAOHJlbGVhc2VzZXNzaW9uAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (456, 330, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 3000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":3000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAIQMAAAAAAAAABwAAAAAAAAAbAAAAAAAAAGBRZHJvcHBlZG5vdC1zdGFydGVkc3VjY2VlZGVkAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABgIAAAAAAAAABwAAAAAAAAANAAAAAAAAADBjb21tYW5kd29ya2VyAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgIAAAAAAAAAAAAAAAAAAAAFAAAAAAAAAChhZ2VudAMAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAYCAAAAAAAAAAAAAAAAAAAABQAAAAAAAAAoY29kZXgDAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAACAgAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAIG9wdXMDAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAGAwAAAAAAAAAQAAAAAAAAADAAAAAAAAAAAAQCGpBH7QAAgACAAAAAAAAAARqQR+0AAIAAgAAAAAAAAALzKGcKERdM+4ttCN1g5krwAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (457, 331, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 4000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":4000,"layout":1785286964,"bytes":"AQAAAAAAAAACAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAb3B1cwEAAAAAAAAABQAAAAAAAAAFAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAA9AEAAAAAAAD0AQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAkF8BAAAAAACQXwEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAkF8BAAAAAACQXwEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAaYkJAAAAAABpiQkAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (458, 332, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 5000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":5000,"layout":1785286964,"bytes":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (459, 333, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 6000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":6000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABAIAAAAAAAAAAAAAAAAAAAAkAAAAAAAAAAAJMDE5OWEwZTItMDAwMC03MDAwLTgwMDAtMDAwMDAwMDAwMDBhAwAAAAAAAABwEkDjDgAAACAXQOMOAAAAsAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAlF8BAAAAAAAAAAQAUH4FAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (460, 334, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 7000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":7000,"layout":1785286964,"bytes":"AQAAAAAAAAACAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAByEkDjDgAAAHISQOMOAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAb3B1cwEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgAAAAAAAAACAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAaIkJAAAAAABoiQkAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABQAAAAAAAAAFAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAA9AEAAAAAAAD0AQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAkF8BAAAAAACQXwEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAkF8BAAAAAACQXwEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (461, 335, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 8000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":8000,"layout":1785286964,"bytes":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (462, 336, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 9000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":9000,"layout":1785286964,"bytes":"AQAAAAAAAAACAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAABAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABxEkDjDgAAAHESQOMOAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAByCUiyJzoAAHIJSLInOgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAADoAwAAAAAAAOgDAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAb3B1cwEAAAAAAAAAAgAAAAAAAAACAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAkF8BAAAAAACQXwEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABAAAAAAAAAAEAAAAAAAAAG9wdXMBAAAAAAAAAJNfAQAAAAAAk18BAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (463, 337, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 10000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":10000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABgIAAAAAAAAAAAAAAAAAAAATAAAAAAAAAGACTz2DphYNQymk4cE+4x5IGG9uZQAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (464, 338, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 11000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":11000,"layout":1785286964,"bytes":"AgAAAAAAAAABAAAAAAAAAAIAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAACAAAAAAAAAAIAAAAAAAAAHVzZXIAb25lAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (465, 339, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 12000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":12000,"layout":1785286964,"bytes":"AQAAAAAAAAACAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAQmFzaAEAAAAAAAAAAQAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAZAAAAAAAAABkAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAZQAAAAAAAABlAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (468, 342, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15ba94801365', 15000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15ba94801365","place":15000,"layout":1785286964,"bytes":"BAAAAAAAAACyLQERNIiZCQQGwQQCOIGhAAAAAAAAAABS2L/zza/nl1b3oVb09+oCWwJ/V80aawQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (469, 343, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 0, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":0,"layout":1785286964,"bytes":"AgAAAAAAAAA8AQAAAAAAAEABAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAANQgAAAAAAAA9SAAAAAAAAAAABCAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAFxrOOIOAAAAZRRA4w4AAAAAAAASUg8CAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (470, 344, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 1000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":1000,"layout":1785286964,"bytes":"AgAAAAAAAAAgF0DjDgAAACAXQOMOAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAABcazjiDgAAAGUUQOMOAAAAAAAAElIPAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAQAAAAAAAABBQg8AAAAAAEBCDwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAOkDAAAAAAAAAKQPAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAEBCDwAAAAAAQEIPAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (471, 345, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 2000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":2000,"layout":1785286964,"bytes":"AgAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAQIAAAAAAAAAEAAAAAAAAAAgAAAAAAAAAAACAZmg4gAAcACAAAAAAAAADZtzhSzHzUnymXBuNgljSekCAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAACAgAAAAAAAAAEAAAAAAAAAAsAAAAAAAAAOGNhcmRzZXNzaW9uAgAAAAAAAAAAAAAAAAAAAAcAAAAAAAAABwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (472, 346, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 3000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":3000,"layout":1785286964,"bytes":"AgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAJAAAAAAAAAAkAAAAAAAAAc3VjY2VlZGVkAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAGAAAAAAAAAAYAAAAAAAAAd29ya2VyAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAQIAAAAAAAAAEAAAAAAAAAAgAAAAAAAAAAACGpBH7QAAgACAAAAAAAAAAfMoZwoRF0z7i20I3WDmSvACAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (473, 347, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 4000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":4000,"layout":1785286964,"bytes":"AQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAb3B1cwEAAAAAAAAAsAQAAAAAAACwBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAVAEAAAAAAABUAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAwNoAAAAAAADA2gAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAeB4AAAAAAAB4HgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAQUIPAAAAAABBQg8AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (474, 348, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 5000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":5000,"layout":1785286964,"bytes":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (475, 349, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 6000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":6000,"layout":1785286964,"bytes":"AgAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgIAAAAAAAAAAAAAAAAAAAAkAAAAAAAAAAAJMDE5OWEwZTItMDAwMC03MDAwLTgwMDAtMDAwMDAwMDAwMDBkAgAAAAAAAABkFEDjDgAAACAXQOMOAAAAvAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (476, 350, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 7000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":7000,"layout":1785286964,"bytes":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (477, 351, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 8000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":8000,"layout":1785286964,"bytes":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (499, 373, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 13000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":13000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAJAMAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAEAgGkoC19AHFsiMhU64otM9EBpKAtfQB6e6FskUtC3lQMAwAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAGAMAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAEAhjejHFigUTlm+V90R6bjL0txl44H2JAXLzV1VjXMbtnAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgIAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAACc029PGhjSLCA7JuE1B2bOQAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (500, 374, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 14000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":14000,"layout":1785286964,"bytes":"CQEAACoDAAEAEwIPABwkGQATzRkA/hAAoM0nOyAtLSIgXHUwMDAwIFwgJV8KZml4CmF1dGgKHAD/CiDvv70gw7xuw68g5pel5pys6KqeIPCfpoAsAHKQCgAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (478, 352, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 9000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":9000,"layout":1785286964,"bytes":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (479, 353, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 10000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":10000,"layout":1785286964,"bytes":"AgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (480, 354, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 11000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":11000,"layout":1785286964,"bytes":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (481, 355, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 12000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":12000,"layout":1785286964,"bytes":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (482, 356, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 13000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":13000,"layout":1785286964,"bytes":"AgAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgIAAAAAAAAAEAAAAAAAAAAgAAAAAAAAAAACAaSgLX0AeL2MRH4B92H67QGkoC19AH98pNGTIsdSZxMCAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAACAgAAAAAAAAAQAAAAAAAAACAAAAAAAAAAAAIS/Sa94NdH5ZjwwZgxq5cnPwpB188dXN6KmG1XyCaNCAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (483, 357, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 14000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":14000,"layout":1785286964,"bytes":"OQAAAC8CAAEAAxMBFwAMCACQCgAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (484, 358, '11abd644-5ed8-4561-bdbd-5cf561874f92', '01a2e15f-d1b5-71a5-9dab-15bbf07038d8', 15000, '{"view_chunk":{"project":"11abd644-5ed8-4561-bdbd-5cf561874f92","segment":"01a2e15f-d1b5-71a5-9dab-15bbf07038d8","place":15000,"layout":1785286964,"bytes":"AQAAAAAAAAAgOEGgEKarCCA4QaAQpqsIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (485, 197, '181abf78-992e-41f7-9d10-d6085b13264a', '00000000-0000-0000-0000-000000000000', 0, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"00000000-0000-0000-0000-000000000000","place":0,"layout":1785286964,"bytes":"AQAAAAAAAAD/////////f/////////9/AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAADudbbRX+GiAe51ttFf4aIBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAACgF37MzG+VuaAXfszMb5W5AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAjAQAAAAAAACMBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAACQDAAAAAAAAJAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAACAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABcazjiDgAAAFxrOOIOAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAgF0DjDgAAACAXQOMOAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAACrAAAAAAAAAKsAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAwAQAAAAAAADABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAALAQAAAAAAAAsBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAADIAgAAAAAAAMgCAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABlAQAAAAAAAGUBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAACMAQAAAAAAAIwBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAADEAAAAAAAAAMQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABHAwAAAAAAAEcDAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAoAQAAAAAAACgBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAoAwAAAAAAACgDAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAA4AAAAAAAAADgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAChAAAAAAAAAKEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAsAQAAAAAAACwBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAADzAAAAAAAAAPMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABgAAAAAAAAAGAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABYAAAAAAAAAFgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (486, 360, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 0, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":0,"layout":1785286964,"bytes":"AwAAAAAAAACLAAAAAAAAACMBAAAAAAAAAF6YAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAVDgAAAAAAAD34AAAAAAAAJ0oo6gAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAABcazjiDgAAACAXQOMOAAAAAAAAiFcPAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (487, 361, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 1000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":1000,"layout":1785286964,"bytes":"AwAAAAAAAAAgazjiDgAAACAXQOMOAAAAAAAAAFgPArAeBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAXGs44g4AAAAgF0DjDgAAAAAAAIhXDwIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAABCl1OgAAAAAEKXU6AAQpdToAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAYeoAAAAAAABh6mHqAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAA/w+l1OgAAAD/D6XU6G8/odToAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (488, 362, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 2000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":2000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAEgMAAAAAAAAAEAAAAAAAAAAwAAAAAAAAAAAEAkZKvQBBJk/1tUJ9qUzJ2FxK43n1OmhKMb6XipIrchAlhTGwQCQmQVqDFUMvMK48WQMAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAQCAAAAAAAAAAQAAAAAAAAACwAAAAAAAAA4Y2FyZHJlbGVhc2UDAAAAAAAAAAAAAAAAAAAABwAAAAAAAAA/AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (501, 375, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 15000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":15000,"layout":1785286964,"bytes":"BAAAAAAAAACgDCEUBIAZCZVgoCgAgYAoAAAAAAAAAAB0O6AEHrhuF2j4yWOGIJkE9VN/FPwAZx8AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (489, 363, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 3000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":3000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAACwAAAAAAAAAUAAAAAAAAAJBub3Qtc3RhcnRlZHN1Y2NlZWRlZAMAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAMCAAAAAAAAAAcAAAAAAAAADQAAAAAAAAAwY29tbWFuZHdvcmtlcgMAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAMCAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAMZml4AwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAAAAAAAAAAAAAFAAAAAAAAAChjb2RleAMAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAMCAAAAAAAAAAAAAAAAAAAABgAAAAAAAAAwV29yay4xAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAMDQvNC+0LTQtdC70YwDAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAABAAAAAAAAAAEAAAAAAAAADzKGcKERdM+4ttCN1g5krwAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgIAAAAAAAAAAAAAAAAAAAAHAAAAAAAAADhkZWZhdWx0AwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAAAAAAAAAAAAAEAAAAAAAAACBhdXRoAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAAAAAAAAAAAAAKAAAAAAAAAKBpbXBsLW1vZGVsAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAAAAAAAAAAAAAEAAAAAAAAACBvcHVzAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAAAAAAAAAAAAAGAAAAAAAAADBvcHVzLTUAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (490, 364, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 4000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":4000,"layout":1785286964,"bytes":"AgAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABAAAAAAAAAAEAAAAAAAAAG9wdXMCAAAAAAAAAEwEAAAAAAAAsAQAAAAAAABkAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAASgEAAAAAAABUAQAAAAAAAAoAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAMDaAAAAAAAAwNoAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAHgeAAAAAAAAeB4AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAHA/odToAAAAABCl1OgAAACQ0AMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (491, 365, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 5000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":5000,"layout":1785286964,"bytes":"AQAAAAAAAAABAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAA4E0DjDgAAADgTQOMOAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAb3B1cwEAAAAAAAAAZAAAAAAAAABkAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAACgAAAAAAAAAKAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAkNADAAAAAACQ0AMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (492, 366, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 6000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":6000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAIB0aHJlYWQ6MQMAAAAAAAAAIGs44g4AAAAgF0DjDgAAAAAAAIhXDwKwHgQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAgAAAAAAAAACAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (493, 367, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 7000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":7000,"layout":1785286964,"bytes":"AgAAAAAAAAABAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAA4E0DjDgAAACAXQOMOAAAAAKAPAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAb3B1cwIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAQAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAkNADAAAAAABzMlhkAAAAAAAAAIDxMCoyAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAABkAAAAAAAAAGQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAKAAAAAAAAAAoAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (494, 368, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 8000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":8000,"layout":1785286964,"bytes":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (495, 369, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 9000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":9000,"layout":1785286964,"bytes":"AgAAAAAAAAABAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAH8tLZJaIgAAfy0tkloiAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAABAAAAAAAAAFDDAAAAAAAAAABPwwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAOBNA4w4AAAAgF0DjDgAAAACgDwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAwBJLsic6AAAAVVqyJzoAAAAAACT0AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAb3B1cwIAAAAAAAAAZAAAAAAAAABkAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABAAAAAAAAAAEAAAAAAAAAG9wdXMCAAAAAAAAAGQAAAAAAAAAZAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (496, 370, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 10000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":10000,"layout":1785286964,"bytes":"AwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (497, 371, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 11000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":11000,"layout":1785286964,"bytes":"AgAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAOAAAAAAAAAA4AAAAAAAAAGEuYgAnOyAtLSIgXHUwMDAwIFwgJV8g77+9IA0KCRtbMzFtIMOcbsOvIOaXpeacrOiqniDwn6aAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (498, 372, '181abf78-992e-41f7-9d10-d6085b13264a', '01a2e15f-d1b6-75ee-b995-6fcccc7e17a0', 12000, '{"view_chunk":{"project":"181abf78-992e-41f7-9d10-d6085b13264a","segment":"01a2e15f-d1b6-75ee-b995-6fcccc7e17a0","place":12000,"layout":1785286964,"bytes":"AQAAAAAAAAABAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAQmFzaAEAAAAAAAAAAwAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAALAEAAAAAAAAsAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAZQAAAAAAAABlAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');


--
-- Name: numbers; Type: SEQUENCE SET; Schema: loupe_runs; Owner: -
--

SELECT pg_catalog.setval('loupe_runs.numbers', 585, true);


--
-- Name: alerts alerts_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.alerts
    ADD CONSTRAINT alerts_key PRIMARY KEY (project_id, id);


--
-- Name: audit audit_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.audit
    ADD CONSTRAINT audit_key PRIMARY KEY (project_id, id);


--
-- Name: bridges bridges_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.bridges
    ADD CONSTRAINT bridges_key PRIMARY KEY (account_id, bridge_id);


--
-- Name: budgets budgets_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.budgets
    ADD CONSTRAINT budgets_key PRIMARY KEY (project_id, scope);


--
-- Name: commands commands_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.commands
    ADD CONSTRAINT commands_key PRIMARY KEY (account_id, bridge_id, id);


--
-- Name: digests digests_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.digests
    ADD CONSTRAINT digests_key PRIMARY KEY (project_id, id);


--
-- Name: events events_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.events
    ADD CONSTRAINT events_key PRIMARY KEY (project_id, id);


--
-- Name: experiments experiments_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.experiments
    ADD CONSTRAINT experiments_key PRIMARY KEY (project_id, experiment);


--
-- Name: flags flags_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.flags
    ADD CONSTRAINT flags_key PRIMARY KEY (scope);


--
-- Name: holds holds_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.holds
    ADD CONSTRAINT holds_key PRIMARY KEY (project_id, subject_id);


--
-- Name: host_samples host_samples_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.host_samples
    ADD CONSTRAINT host_samples_key PRIMARY KEY (account_id, bridge_id, sampled_at);


--
-- Name: job_counts job_counts_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.job_counts
    ADD CONSTRAINT job_counts_key PRIMARY KEY (project_id, scope);


--
-- Name: jobs jobs_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.jobs
    ADD CONSTRAINT jobs_key PRIMARY KEY (project_id, name);


--
-- Name: marks marks_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.marks
    ADD CONSTRAINT marks_key PRIMARY KEY (scope);


--
-- Name: migrations migrations_pkey; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);


--
-- Name: output_heads output_heads_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.output_heads
    ADD CONSTRAINT output_heads_key PRIMARY KEY (project_id, run_key, reporter_id);


--
-- Name: output output_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.output
    ADD CONSTRAINT output_key PRIMARY KEY (project_id, run_key, reporter_id, seq);


--
-- Name: pins pins_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.pins
    ADD CONSTRAINT pins_key PRIMARY KEY (project_id, experiment, subject_id);


--
-- Name: progress progress_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.progress
    ADD CONSTRAINT progress_key PRIMARY KEY (project_id, run_key, reporter_id);


--
-- Name: rate_limits rate_limits_pkey; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.rate_limits
    ADD CONSTRAINT rate_limits_pkey PRIMARY KEY (key_hash);


--
-- Name: requests requests_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.requests
    ADD CONSTRAINT requests_key PRIMARY KEY (project_id, run_id, seq);


--
-- Name: runs runs_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.runs
    ADD CONSTRAINT runs_key PRIMARY KEY (project_id, run_key, reporter_id);


--
-- Name: session_logs session_logs_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.session_logs
    ADD CONSTRAINT session_logs_key PRIMARY KEY (project_id, id);


--
-- Name: swept_keys swept_keys_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.swept_keys
    ADD CONSTRAINT swept_keys_key PRIMARY KEY (project_id, run_key, reporter_id);


--
-- Name: swept_runs swept_runs_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.swept_runs
    ADD CONSTRAINT swept_runs_key PRIMARY KEY (id);


--
-- Name: tombstones tombstones_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.tombstones
    ADD CONSTRAINT tombstones_key PRIMARY KEY (scope, id);


--
-- Name: tool_calls tool_calls_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.tool_calls
    ADD CONSTRAINT tool_calls_key PRIMARY KEY (project_id, run_id, seq);


--
-- Name: unfolded unfolded_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.unfolded
    ADD CONSTRAINT unfolded_key PRIMARY KEY (project_id, id);


--
-- Name: view_chunks view_chunks_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.view_chunks
    ADD CONSTRAINT view_chunks_key PRIMARY KEY (project_id, id, seq);


--
-- Name: alerts_by_age; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX alerts_by_age ON loupe_runs.alerts USING btree (raised_at, sequence) WHERE ((raised_at IS NOT NULL) AND (sequence <> '-2'::integer));


--
-- Name: alerts_by_receiver; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX alerts_by_receiver ON loupe_runs.alerts USING btree (stream_id, sequence) WHERE ((stream_id IS NOT NULL) AND (sequence <> '-1'::integer));


--
-- Name: audit_by_actor; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX audit_by_actor ON loupe_runs.audit USING btree (account_id, sequence) WHERE ((account_id IS NOT NULL) AND (sequence <> '-2'::integer));


--
-- Name: audit_by_project; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX audit_by_project ON loupe_runs.audit USING btree (project_id, sequence) WHERE (sequence <> '-1'::integer);


--
-- Name: commands_by_bridge; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX commands_by_bridge ON loupe_runs.commands USING btree (account_id, bridge_id, pending_until, sequence) WHERE ((pending_until IS NOT NULL) AND (sequence <> '-2'::integer));


--
-- Name: commands_by_expiry; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX commands_by_expiry ON loupe_runs.commands USING btree (pending_until, sequence) WHERE ((pending_until IS NOT NULL) AND (sequence <> '-3'::integer));


--
-- Name: commands_by_run; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX commands_by_run ON loupe_runs.commands USING btree (project_id, run_id, sequence) WHERE ((project_id IS NOT NULL) AND (run_id IS NOT NULL) AND (sequence <> '-1'::integer));


--
-- Name: events_by_age; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX events_by_age ON loupe_runs.events USING btree (raised_at, sequence) WHERE ((raised_at IS NOT NULL) AND (sequence <> '-3'::integer));


--
-- Name: events_by_due_date; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX events_by_due_date ON loupe_runs.events USING btree (due_at, sequence) WHERE ((due_at IS NOT NULL) AND (sequence <> '-2'::integer));


--
-- Name: events_by_stream; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX events_by_stream ON loupe_runs.events USING btree (stream_id, project_id, sequence) WHERE ((stream_id IS NOT NULL) AND (sequence <> '-1'::integer));


--
-- Name: holds_by_holder; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX holds_by_holder ON loupe_runs.holds USING btree (held_by, sequence) WHERE ((held_by IS NOT NULL) AND (sequence <> '-1'::integer));


--
-- Name: host_samples_by_age; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX host_samples_by_age ON loupe_runs.host_samples USING btree (sampled_at, sequence) WHERE (sequence <> '-1'::integer);


--
-- Name: jobs_by_deadline; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX jobs_by_deadline ON loupe_runs.jobs USING btree (due_at, sequence) WHERE ((due_at IS NOT NULL) AND (sequence <> '-1'::integer));


--
-- Name: jobs_missed; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX jobs_missed ON loupe_runs.jobs USING btree (project_id, raised_at, sequence) WHERE ((raised_at IS NOT NULL) AND (sequence <> '-2'::integer));


--
-- Name: pins_by_age; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX pins_by_age ON loupe_runs.pins USING btree (updated_at, sequence) WHERE ((updated_at IS NOT NULL) AND (sequence <> '-1'::integer));


--
-- Name: runs_by_bridge; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX runs_by_bridge ON loupe_runs.runs USING btree (account_id, bridge_id, busy_until, sequence) WHERE ((account_id IS NOT NULL) AND (bridge_id IS NOT NULL) AND (busy_until IS NOT NULL) AND (sequence <> '-7'::integer));


--
-- Name: runs_by_id; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX runs_by_id ON loupe_runs.runs USING btree (id, sequence) WHERE ((id IS NOT NULL) AND (sequence <> '-1'::integer));


--
-- Name: runs_by_parent; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX runs_by_parent ON loupe_runs.runs USING btree (continues, sequence) WHERE ((continues IS NOT NULL) AND (sequence <> '-10'::integer));


--
-- Name: runs_by_phase; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX runs_by_phase ON loupe_runs.runs USING btree (phase, project_id, sequence) WHERE ((phase IS NOT NULL) AND (sequence <> '-3'::integer));


--
-- Name: runs_by_project; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX runs_by_project ON loupe_runs.runs USING btree (project_id, sequence) WHERE (sequence <> '-2'::integer);


--
-- Name: swept_runs_by_project; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX swept_runs_by_project ON loupe_runs.swept_runs USING btree (project_id, sequence) WHERE ((project_id IS NOT NULL) AND (sequence <> '-1'::integer));


--
-- PostgreSQL database dump complete
--



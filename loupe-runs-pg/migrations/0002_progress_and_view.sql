-- Format 2. It rewrites no row, so it takes a moment however many runs there are.

-- A server of format 1 checks the format only at its start, and would drop the new fields of each run that it writes.
-- Without the sequence that it knows, its next commit fails.
ALTER SEQUENCE loupe_runs.counter RENAME TO numbers;

CREATE TABLE loupe_runs.swept_keys (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    run_key uuid,
    reporter_id uuid,
    record json NOT NULL,
    CONSTRAINT swept_keys_key PRIMARY KEY (project_id, run_key, reporter_id)
);

-- Each row is rewritten every few seconds. With room in its page, that touches no index.
CREATE TABLE loupe_runs.progress (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    run_key uuid,
    reporter_id uuid,
    record json NOT NULL,
    CONSTRAINT progress_key PRIMARY KEY (project_id, run_key, reporter_id)
) WITH (fillfactor = 50);

CREATE TABLE loupe_runs.output (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    run_key uuid,
    reporter_id uuid,
    seq bigint,
    record json NOT NULL,
    CONSTRAINT output_key PRIMARY KEY (project_id, run_key, reporter_id, seq)
);

CREATE TABLE loupe_runs.output_heads (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    run_key uuid,
    reporter_id uuid,
    record json NOT NULL,
    CONSTRAINT output_heads_key PRIMARY KEY (project_id, run_key, reporter_id)
) WITH (fillfactor = 70);

CREATE TABLE loupe_runs.budgets (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    scope text COLLATE "C",
    record json NOT NULL,
    CONSTRAINT budgets_key PRIMARY KEY (project_id, scope)
);

CREATE TABLE loupe_runs.alerts (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    id uuid,
    stream_id uuid,
    raised_at timestamptz,
    record json NOT NULL,
    CONSTRAINT alerts_key PRIMARY KEY (project_id, id)
);
CREATE INDEX alerts_by_receiver ON loupe_runs.alerts (stream_id, sequence)
    WHERE stream_id IS NOT NULL AND sequence <> -1;
CREATE INDEX alerts_by_age ON loupe_runs.alerts (raised_at, sequence)
    WHERE raised_at IS NOT NULL AND sequence <> -2;

-- The derived view answers what these columns and their indexes served.
ALTER TABLE loupe_runs.runs DROP subject_id, DROP card_number, DROP session_id, DROP spent_at, DROP experiment;
ALTER TABLE loupe_runs.swept_runs DROP subject_id, DROP spent_at, DROP experiment;

-- Its rows live for seconds, and every question reads through what is left of them.
CREATE TABLE loupe_runs.unfolded (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    id uuid,
    record json NOT NULL,
    CONSTRAINT unfolded_key PRIMARY KEY (project_id, id)
) WITH (autovacuum_vacuum_scale_factor = 0);

CREATE TABLE loupe_runs.view_chunks (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    id uuid,
    seq bigint,
    record json NOT NULL,
    CONSTRAINT view_chunks_key PRIMARY KEY (project_id, id, seq)
);
-- They are packed already.
ALTER TABLE loupe_runs.view_chunks ALTER record SET STORAGE EXTERNAL;

CREATE TABLE loupe_runs.marks (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    scope text COLLATE "C",
    record json NOT NULL,
    CONSTRAINT marks_key PRIMARY KEY (scope)
);

CREATE TABLE loupe_runs.revocations (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    id uuid,
    due_at timestamptz,
    record json NOT NULL,
    CONSTRAINT revocations_key PRIMARY KEY (id)
);
CREATE INDEX revocations_by_due_date ON loupe_runs.revocations (due_at, sequence)
    WHERE due_at IS NOT NULL AND sequence <> -1;

-- A host may migrate as one role and serve as another. Each role gets the rights on the new tables that it has on
-- `runs`, and may read `migrations` already, since it could open the store.
DO $$
DECLARE
    held record;
BEGIN
    FOR held IN
        SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
        WHERE pg_class.oid = 'loupe_runs.runs'::regclass
    LOOP
        EXECUTE format(
            'GRANT %s ON loupe_runs.swept_keys, loupe_runs.progress, loupe_runs.unfolded, loupe_runs.view_chunks, '
            'loupe_runs.output, loupe_runs.output_heads, loupe_runs.budgets, loupe_runs.alerts, '
            'loupe_runs.marks, loupe_runs.revocations TO %s',
            held.privilege_type, held.role);
    END LOOP;
END $$;

-- Format 3. It rewrites no row: the core reads the older forms of its records, and migrates the few that need more.
-- A server of format 2 checks the format in each commit, so from here on it writes nothing.

DROP TABLE loupe_runs.revocations;

-- A row holds up to 500 paid requests of a run. `seq` is the number of that chunk.
CREATE TABLE loupe_runs.requests (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    run_id uuid,
    seq bigint,
    record json NOT NULL,
    CONSTRAINT requests_key PRIMARY KEY (project_id, run_id, seq)
);

-- The latest week whose digest was queued for each receiver of a project's alerts. `id` is the receiver.
CREATE TABLE loupe_runs.digests (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    id uuid,
    record json NOT NULL,
    CONSTRAINT digests_key PRIMARY KEY (project_id, id)
);

-- Which parts of an agent's session telemetry has told of, and which parts other runs have recorded. `id` is the session.
CREATE TABLE loupe_runs.session_logs (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    id uuid,
    record json NOT NULL,
    CONSTRAINT session_logs_key PRIMARY KEY (project_id, id)
);

-- The jobs that are expected. `due_at` is when one counts as missed, and `raised_at` takes its place once it does.
CREATE TABLE loupe_runs.jobs (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    name text COLLATE "C",
    due_at timestamptz,
    raised_at timestamptz,
    record json NOT NULL,
    CONSTRAINT jobs_key PRIMARY KEY (project_id, name)
);
CREATE INDEX jobs_by_deadline ON loupe_runs.jobs (due_at, sequence)
    WHERE due_at IS NOT NULL AND sequence <> -1;
CREATE INDEX jobs_missed ON loupe_runs.jobs (project_id, raised_at, sequence)
    WHERE raised_at IS NOT NULL AND sequence <> -2;

CREATE TABLE loupe_runs.job_counts (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    scope text COLLATE "C",
    record json NOT NULL,
    CONSTRAINT job_counts_key PRIMARY KEY (project_id, scope)
);

CREATE TABLE loupe_runs.audit (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    project_id uuid,
    id uuid,
    account_id uuid,
    record json NOT NULL,
    CONSTRAINT audit_key PRIMARY KEY (project_id, id)
);
CREATE INDEX audit_by_project ON loupe_runs.audit (project_id, sequence)
    WHERE sequence <> -1;
CREATE INDEX audit_by_actor ON loupe_runs.audit (account_id, sequence)
    WHERE account_id IS NOT NULL AND sequence <> -2;

-- A host may migrate as one role and serve as another. Each role gets the rights on the new tables that it has on `runs`.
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
            'GRANT %s ON loupe_runs.requests, loupe_runs.digests, loupe_runs.session_logs, loupe_runs.jobs, '
            'loupe_runs.job_counts, loupe_runs.audit TO %s',
            held.privilege_type, held.role
        );
    END LOOP;
END $$;

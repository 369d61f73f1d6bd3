-- A plain relational design for the state report, holding 100,000 finished runs.

-- pgbench knows integers only.
CREATE FUNCTION uuid_of(high bigint, low bigint) RETURNS uuid LANGUAGE sql IMMUTABLE
    RETURN encode(int8send(high) || int8send(low), 'hex')::uuid;

CREATE TABLE run (
    id uuid PRIMARY KEY,
    project uuid NOT NULL,
    run_key uuid NOT NULL,
    bridge uuid NOT NULL,
    state text NOT NULL,
    states_seen integer NOT NULL,
    revision integer NOT NULL,
    received timestamptz NOT NULL,
    subject_kind text NOT NULL DEFAULT 'card',
    subject uuid NOT NULL,
    card integer,
    request uuid,
    work_kind text DEFAULT 'implement',
    rule text DEFAULT 'implement-on-entry',
    pool text DEFAULT 'default',
    harness text DEFAULT 'claude-code',
    model text DEFAULT 'claude-opus-5-5',
    session uuid,
    started timestamptz,
    ended timestamptz,
    exit_code integer,
    output text,
    UNIQUE (project, run_key, bridge)
);
CREATE INDEX ON run (project, received, id);
CREATE INDEX ON run (project, subject);
CREATE INDEX ON run (project, session) WHERE session IS NOT NULL;
CREATE INDEX ON run (bridge) WHERE state IN ('queued', 'resumed', 'preparing', 'running', 'stopping', 'timed-out');

CREATE TABLE history (
    run uuid REFERENCES run ON DELETE CASCADE,
    revision integer,
    state text NOT NULL,
    at timestamptz NOT NULL,
    received timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (run, revision)
);

CREATE TABLE usage (
    run uuid REFERENCES run ON DELETE CASCADE,
    model text,
    source text NOT NULL,
    input bigint NOT NULL,
    output bigint NOT NULL,
    cache_read bigint NOT NULL,
    cache_write bigint NOT NULL,
    micro_usd bigint,
    PRIMARY KEY (run, model)
);

CREATE TABLE facts (
    run uuid PRIMARY KEY REFERENCES run ON DELETE CASCADE,
    project uuid NOT NULL,
    state text NOT NULL,
    ended timestamptz,
    milliseconds bigint,
    tokens bigint,
    micro_usd bigint
);
CREATE INDEX ON facts (project, ended);

INSERT INTO run (id, project, run_key, bridge, state, states_seen, revision, received, subject, card, request, session,
    started, ended, exit_code, output)
SELECT uuid_of(0, nth), uuid_of(1, card % 8), gen_random_uuid(), uuid_of(2, nth % 32), 'succeeded', 7, 3, start,
    uuid_of(3, card), card, gen_random_uuid(), gen_random_uuid(), start, start + '5 minutes', 0,
    'Implemented the card and opened a pull request. All checks pass.'
FROM generate_series(1, 100000) AS nth,
    LATERAL (SELECT 1 + abs(hashint4(nth) % 100000), now() - make_interval(secs => 26 * (100100 - nth))) AS made (card, start);

INSERT INTO history (run, revision, state, at)
SELECT id, step.revision, step.state, received
FROM run, (VALUES (1, 'queued'), (2, 'running'), (3, 'succeeded')) AS step (revision, state) ORDER BY 1, 2;
INSERT INTO usage SELECT id, model, 'reported', 1200, 340, 56000, 7800, 432100 FROM run;
INSERT INTO facts SELECT id, project, state, ended, 300000, 65340, 432100 FROM run;

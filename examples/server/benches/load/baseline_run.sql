-- One run for pgbench: three reports, each a transaction that locks the run and then writes its rows.
\set key random(1, 9000000000000000000)
\set card random(1, 100000)
\set project :card % 8

BEGIN;
SELECT * FROM run
    WHERE project = uuid_of(1, :project) AND run_key = uuid_of(:key, 0) AND bridge = uuid_of(2, :client_id) FOR UPDATE;
INSERT INTO run (id, project, run_key, bridge, state, states_seen, revision, received, subject, card, request)
    VALUES (uuid_of((date_part('epoch', now()) * 1e6)::bigint, :key), uuid_of(1, :project), uuid_of(:key, 0),
        uuid_of(2, :client_id), 'queued', 1, 1, now(), uuid_of(3, :card::bigint), :card, uuid_of(:key, 1))
    ON CONFLICT (project, run_key, bridge) DO NOTHING RETURNING id \gset
INSERT INTO history (run, revision, state, at) VALUES (:id, 1, 'queued', now());
COMMIT;

BEGIN;
SELECT * FROM run
    WHERE project = uuid_of(1, :project) AND run_key = uuid_of(:key, 0) AND bridge = uuid_of(2, :client_id) FOR UPDATE;
UPDATE run SET state = 'running', states_seen = states_seen | 2, revision = revision + 1, session = uuid_of(:key, 2),
    started = now() WHERE id = :id;
INSERT INTO history (run, revision, state, at) VALUES (:id, 2, 'running', now());
COMMIT;

BEGIN;
SELECT * FROM run
    WHERE project = uuid_of(1, :project) AND run_key = uuid_of(:key, 0) AND bridge = uuid_of(2, :client_id) FOR UPDATE;
UPDATE run SET state = 'succeeded', states_seen = states_seen | 4, revision = revision + 1, ended = now(), exit_code = 0,
    output = 'Implemented the card and opened a pull request. All checks pass.' WHERE id = :id;
INSERT INTO history (run, revision, state, at) VALUES (:id, 3, 'succeeded', now());
INSERT INTO usage VALUES (:id, 'claude-opus-5-5', 'reported', 1200, 340, 56000, 7800, 432100);
INSERT INTO facts VALUES (:id, uuid_of(1, :project), 'succeeded', now(), 300000, 65340, 432100)
    ON CONFLICT (run) DO UPDATE SET (state, ended, milliseconds, tokens, micro_usd)
        = (excluded.state, excluded.ended, excluded.milliseconds, excluded.tokens, excluded.micro_usd);
COMMIT;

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
-- Name: revocations; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.revocations (
    version bigint NOT NULL,
    sequence bigint NOT NULL,
    id uuid NOT NULL,
    due_at timestamp with time zone,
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

INSERT INTO loupe_runs.alerts VALUES (211, 157, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b54-739b-81d2-ea76ee7582bb', '2838f0d3-3287-5e3a-8680-a60622839117', '2027-04-01 10:00:00+00', '{"queued_alert":{"receiver":"2838f0d3-3287-5e3a-8680-a60622839117","event":{"id":"01a2cb01-1b54-739b-81d2-ea76ee7582bb","project":"3a435568-f687-4b56-b015-3844a2f6d309","raised_at":"2027-04-01T10:00:00+00:00","body":{"budget_warning":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","name":"''; --\" \\u0000 \\ %_ �     [31m Ünï 日本語 🦀","budget":{"limit":100000,"period":"day","time_zone":"Asia/Kathmandu","labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"action":"block"},"period_start":"2027-03-31T18:15:00+00:00","period_end":"2027-04-01T18:15:00+00:00","spent":999999999999,"unknown_runs":0,"unpriced_runs":0}}},"leased_until":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.alerts VALUES (212, 159, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b54-739b-81d2-ea78b7f7fc1e', '2838f0d3-3287-5e3a-8680-a60622839117', '2027-04-01 10:00:00+00', '{"queued_alert":{"receiver":"2838f0d3-3287-5e3a-8680-a60622839117","event":{"id":"01a2cb01-1b54-739b-81d2-ea78b7f7fc1e","project":"3a435568-f687-4b56-b015-3844a2f6d309","raised_at":"2027-04-01T10:00:00+00:00","body":{"budget_exceeded":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","name":"''; --\" \\u0000 \\ %_ �     [31m Ünï 日本語 🦀","budget":{"limit":100000,"period":"day","time_zone":"Asia/Kathmandu","labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"action":"block"},"period_start":"2027-03-31T18:15:00+00:00","period_end":"2027-04-01T18:15:00+00:00","spent":999999999999,"unknown_runs":0,"unpriced_runs":0}}},"leased_until":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.alerts VALUES (213, 172, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b56-744e-a25f-4de584c0cfb4', '2838f0d3-3287-5e3a-8680-a60622839117', '2027-04-01 10:00:00+00', '{"queued_alert":{"receiver":"2838f0d3-3287-5e3a-8680-a60622839117","event":{"id":"01a2cb01-1b56-744e-a25f-4de584c0cfb4","project":"3a435568-f687-4b56-b015-3844a2f6d309","raised_at":"2027-04-01T10:00:00+00:00","body":{"run_closed":{"run":"01a4a02d-7d00-7464-b271-c3408fc9152e","state":"not-started","subject":{"type":"release","id":"b367312e-7f30-49e7-a157-61a1f922fffd"}}}},"leased_until":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.alerts VALUES (214, 63, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b43-70fa-a3e5-ef1f2ab3378b', '2838f0d3-3287-5e3a-8680-a60622839117', '2027-04-01 10:00:00+00', '{"queued_alert":{"receiver":"2838f0d3-3287-5e3a-8680-a60622839117","event":{"id":"01a2cb01-1b43-70fa-a3e5-ef1f2ab3378b","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","raised_at":"2027-04-01T10:00:00+00:00","body":{"budget_warning":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","name":"''; --\" \\u0000 \\ %_ �     [31m Ünï 日本語 🦀","budget":{"limit":100000,"period":"day","time_zone":"Asia/Kathmandu","labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"action":"block"},"period_start":"2027-03-31T18:15:00+00:00","period_end":"2027-04-01T18:15:00+00:00","spent":999999999999,"unknown_runs":0,"unpriced_runs":0}}},"leased_until":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.alerts VALUES (215, 65, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b43-70fa-a3e5-ef21d8945724', '2838f0d3-3287-5e3a-8680-a60622839117', '2027-04-01 10:00:00+00', '{"queued_alert":{"receiver":"2838f0d3-3287-5e3a-8680-a60622839117","event":{"id":"01a2cb01-1b43-70fa-a3e5-ef21d8945724","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","raised_at":"2027-04-01T10:00:00+00:00","body":{"budget_exceeded":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","name":"''; --\" \\u0000 \\ %_ �     [31m Ünï 日本語 🦀","budget":{"limit":100000,"period":"day","time_zone":"Asia/Kathmandu","labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"action":"block"},"period_start":"2027-03-31T18:15:00+00:00","period_end":"2027-04-01T18:15:00+00:00","spent":999999999999,"unknown_runs":0,"unpriced_runs":0}}},"leased_until":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.alerts VALUES (216, 78, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b44-75db-93e6-caa8bb248412', '2838f0d3-3287-5e3a-8680-a60622839117', '2027-04-01 10:00:00+00', '{"queued_alert":{"receiver":"2838f0d3-3287-5e3a-8680-a60622839117","event":{"id":"01a2cb01-1b44-75db-93e6-caa8bb248412","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","raised_at":"2027-04-01T10:00:00+00:00","body":{"run_closed":{"run":"01a4a02d-7d00-7458-8e64-05294213ada1","state":"not-started","subject":{"type":"release","id":"3a15c912-2d71-4ed4-867b-84d98c054a1a"}}}},"leased_until":"0001-01-01T00:00:00+00:00"}}');


--
-- Data for Name: bridges; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.bridges VALUES (248, 125, '04efd9f7-0a25-495e-a97e-663d4bb1280f', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '{"bridge":{"account":"04efd9f7-0a25-495e-a97e-663d4bb1280f","id":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","name":"Büro","cli_version":"1.4.0","projects":["3a435568-f687-4b56-b015-3844a2f6d309"],"last_seen_at":"2027-04-01T10:00:00+00:00","pause_requested":true,"paused":true,"capabilities":["commands","rerun-command","session-usage"],"pools":[{"name":"default","size":4,"in_use":1,"queued":2}],"last_sampled_at":"2027-04-01T10:00:00+00:00","samples_taken":2}}');
INSERT INTO loupe_runs.bridges VALUES (249, 31, '2c740017-0201-4bb0-84d2-9e9164c91966', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '{"bridge":{"account":"2c740017-0201-4bb0-84d2-9e9164c91966","id":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","name":"Büro","cli_version":"1.4.0","projects":["831d46c8-2c3a-413f-9a3c-1fc016ac6167"],"last_seen_at":"2027-04-01T10:00:00+00:00","pause_requested":true,"paused":true,"capabilities":["commands","rerun-command","session-usage"],"pools":[{"name":"default","size":4,"in_use":1,"queued":2}],"last_sampled_at":"2027-04-01T10:00:00+00:00","samples_taken":2}}');


--
-- Data for Name: budgets; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.budgets VALUES (209, 156, '3a435568-f687-4b56-b015-3844a2f6d309', 'project', '{"budgets":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","list":[{"name":"''; --\" \\u0000 \\ %_ �     [31m Ünï 日本語 🦀","budget":{"limit":100000,"period":"day","time_zone":"Asia/Kathmandu","labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"action":"block"},"warned_in":"2027-03-31T18:15:00+00:00","exceeded_in":"2027-03-31T18:15:00+00:00"}]}}');
INSERT INTO loupe_runs.budgets VALUES (210, 62, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', 'project', '{"budgets":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","list":[{"name":"''; --\" \\u0000 \\ %_ �     [31m Ünï 日本語 🦀","budget":{"limit":100000,"period":"day","time_zone":"Asia/Kathmandu","labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"action":"block"},"warned_in":"2027-03-31T18:15:00+00:00","exceeded_in":"2027-03-31T18:15:00+00:00"}]}}');


--
-- Data for Name: commands; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.commands VALUES (258, 164, '04efd9f7-0a25-495e-a97e-663d4bb1280f', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '04e955bf-9e73-4c33-9d74-c62a5c577c21', '3a435568-f687-4b56-b015-3844a2f6d309', '01a4a02d-7d00-7327-b831-333015cf5166', NULL, '{"command":{"id":"04e955bf-9e73-4c33-9d74-c62a5c577c21","kind":"stop-run","state":"refused","reason":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","settled_at":"2027-04-01T10:00:00+00:00","account":"04efd9f7-0a25-495e-a97e-663d4bb1280f","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","project":"3a435568-f687-4b56-b015-3844a2f6d309","run":"01a4a02d-7d00-7327-b831-333015cf5166","run_key":"8eea507b-7a50-476a-a23e-43e0ed0e98ca","session":"26d83569-6049-4787-99a7-ea4b40e4485c","work":{"subject":{"type":"card","id":"b579136e-613c-4df0-99aa-7e37b4b38a4b","number":7}},"started_at":"2026-09-13T10:00:00+00:00"}}');
INSERT INTO loupe_runs.commands VALUES (259, 169, '04efd9f7-0a25-495e-a97e-663d4bb1280f', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '1ac61bfe-661e-4676-82f4-37c17b7a406d', '3a435568-f687-4b56-b015-3844a2f6d309', '01a4a02d-7d00-7327-b831-333015cf5166', '2027-04-01 10:15:00+00', '{"command":{"id":"1ac61bfe-661e-4676-82f4-37c17b7a406d","kind":"stop-run","state":"pending","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","account":"04efd9f7-0a25-495e-a97e-663d4bb1280f","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","project":"3a435568-f687-4b56-b015-3844a2f6d309","run":"01a4a02d-7d00-7327-b831-333015cf5166","run_key":"8eea507b-7a50-476a-a23e-43e0ed0e98ca","session":"26d83569-6049-4787-99a7-ea4b40e4485c","work":{"subject":{"type":"card","id":"b579136e-613c-4df0-99aa-7e37b4b38a4b","number":7}},"started_at":"2026-09-13T10:00:00+00:00"}}');
INSERT INTO loupe_runs.commands VALUES (260, 70, '2c740017-0201-4bb0-84d2-9e9164c91966', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '6e048bb9-97cc-4ef5-9df4-d5e8ce4f8dce', '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a4a02d-7d00-7cfc-897a-02416dccfe5b', NULL, '{"command":{"id":"6e048bb9-97cc-4ef5-9df4-d5e8ce4f8dce","kind":"stop-run","state":"refused","reason":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","settled_at":"2027-04-01T10:00:00+00:00","account":"2c740017-0201-4bb0-84d2-9e9164c91966","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","run":"01a4a02d-7d00-7cfc-897a-02416dccfe5b","run_key":"80d2b1ba-7b2c-4bbd-b643-fb9ee19773d1","session":"aca5244e-81b4-4ff1-bb0f-2ac5fe194e91","work":{"subject":{"type":"card","id":"59369226-df82-4091-b499-458dd6651aab","number":7}},"started_at":"2026-09-13T10:00:00+00:00"}}');
INSERT INTO loupe_runs.commands VALUES (261, 75, '2c740017-0201-4bb0-84d2-9e9164c91966', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', 'f6575093-3e70-4ac9-84f2-88a7f09b2608', '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a4a02d-7d00-7cfc-897a-02416dccfe5b', '2027-04-01 10:15:00+00', '{"command":{"id":"f6575093-3e70-4ac9-84f2-88a7f09b2608","kind":"stop-run","state":"pending","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","account":"2c740017-0201-4bb0-84d2-9e9164c91966","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","run":"01a4a02d-7d00-7cfc-897a-02416dccfe5b","run_key":"80d2b1ba-7b2c-4bbd-b643-fb9ee19773d1","session":"aca5244e-81b4-4ff1-bb0f-2ac5fe194e91","work":{"subject":{"type":"card","id":"59369226-df82-4091-b499-458dd6651aab","number":7}},"started_at":"2026-09-13T10:00:00+00:00"}}');


--
-- Data for Name: events; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.events VALUES (264, 85, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b46-7221-8f71-002469d0f56c', '01a09a35-9d00-7a04-8849-58f8334baf1e', '0001-01-01 00:00:00+00', '2026-09-13 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b46-7221-8f71-002469d0f56c","project":"3a435568-f687-4b56-b015-3844a2f6d309","raised_at":"2026-09-13T10:00:00+00:00","body":{"fix_opened":{"run":"01a09a35-9d00-7a04-8849-58f8334baf1e","card":"9e8e483b-80f4-414d-955e-230de805248d","work_request":"f64c8f77-dc85-4637-b476-b7d15d1a1506"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (265, 86, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b46-7221-8f71-0025a7655d71', '01a09a35-9d00-7a04-8849-58f8334baf1e', '0001-01-01 00:00:00+00', '2026-09-13 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b46-7221-8f71-0025a7655d71","project":"3a435568-f687-4b56-b015-3844a2f6d309","raised_at":"2026-09-13T10:00:00+00:00","body":{"run_closed":{"run":"01a09a35-9d00-7a04-8849-58f8334baf1e","state":"succeeded","subject":{"type":"card","id":"9e8e483b-80f4-414d-955e-230de805248d","number":7}}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (266, 130, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b4e-73dd-9952-ec4ec430f4ce', '01a4a02d-7d00-7829-aed9-5e1d2bf40169', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b4e-73dd-9952-ec4ec430f4ce","project":"3a435568-f687-4b56-b015-3844a2f6d309","raised_at":"2027-04-01T10:00:00+00:00","body":{"fix_opened":{"run":"01a4a02d-7d00-7829-aed9-5e1d2bf40169","card":"b579136e-613c-4df0-99aa-7e37b4b38a4b","work_request":"f64c8f77-dc85-4637-b476-b7d15d1a1506"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (267, 131, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b4e-73dd-9952-ec4f4678c90e', '01a4a02d-7d00-7829-aed9-5e1d2bf40169', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b4e-73dd-9952-ec4f4678c90e","project":"3a435568-f687-4b56-b015-3844a2f6d309","raised_at":"2027-04-01T10:00:00+00:00","body":{"run_closed":{"run":"01a4a02d-7d00-7829-aed9-5e1d2bf40169","state":"succeeded","subject":{"type":"card","id":"b579136e-613c-4df0-99aa-7e37b4b38a4b","number":7}}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (268, 158, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b54-739b-81d2-ea775729a6c8', '4baa669a-3b86-5022-ac81-a52ee4f5a31b', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b54-739b-81d2-ea775729a6c8","project":"3a435568-f687-4b56-b015-3844a2f6d309","raised_at":"2027-04-01T10:00:00+00:00","body":{"budget_warning":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","name":"''; --\" \\u0000 \\ %_ �     [31m Ünï 日本語 🦀","budget":{"limit":100000,"period":"day","time_zone":"Asia/Kathmandu","labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"action":"block"},"period_start":"2027-03-31T18:15:00+00:00","period_end":"2027-04-01T18:15:00+00:00","spent":999999999999,"unknown_runs":0,"unpriced_runs":0}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (269, 160, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b54-739b-81d2-ea794cad49cc', '4baa669a-3b86-5022-ac81-a52ee4f5a31b', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b54-739b-81d2-ea794cad49cc","project":"3a435568-f687-4b56-b015-3844a2f6d309","raised_at":"2027-04-01T10:00:00+00:00","body":{"budget_exceeded":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","name":"''; --\" \\u0000 \\ %_ �     [31m Ünï 日本語 🦀","budget":{"limit":100000,"period":"day","time_zone":"Asia/Kathmandu","labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"action":"block"},"period_start":"2027-03-31T18:15:00+00:00","period_end":"2027-04-01T18:15:00+00:00","spent":999999999999,"unknown_runs":0,"unpriced_runs":0}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (270, 163, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b55-77fd-8c93-0b99e4f17a75', '01a4a02d-7d00-7327-b831-333015cf5166', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b55-77fd-8c93-0b99e4f17a75","project":"3a435568-f687-4b56-b015-3844a2f6d309","raised_at":"2027-04-01T10:00:00+00:00","body":{"command":{"id":"04e955bf-9e73-4c33-9d74-c62a5c577c21","kind":"stop-run","state":"pending","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","account":"04efd9f7-0a25-495e-a97e-663d4bb1280f","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","project":"3a435568-f687-4b56-b015-3844a2f6d309","run":"01a4a02d-7d00-7327-b831-333015cf5166","run_key":"8eea507b-7a50-476a-a23e-43e0ed0e98ca","session":"26d83569-6049-4787-99a7-ea4b40e4485c","work":{"subject":{"type":"card","id":"b579136e-613c-4df0-99aa-7e37b4b38a4b","number":7}},"started_at":"2026-09-13T10:00:00+00:00"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (271, 168, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b56-744e-a25f-4de3718f5f4b', '01a4a02d-7d00-7327-b831-333015cf5166', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b56-744e-a25f-4de3718f5f4b","project":"3a435568-f687-4b56-b015-3844a2f6d309","raised_at":"2027-04-01T10:00:00+00:00","body":{"command":{"id":"1ac61bfe-661e-4676-82f4-37c17b7a406d","kind":"stop-run","state":"pending","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","account":"04efd9f7-0a25-495e-a97e-663d4bb1280f","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","project":"3a435568-f687-4b56-b015-3844a2f6d309","run":"01a4a02d-7d00-7327-b831-333015cf5166","run_key":"8eea507b-7a50-476a-a23e-43e0ed0e98ca","session":"26d83569-6049-4787-99a7-ea4b40e4485c","work":{"subject":{"type":"card","id":"b579136e-613c-4df0-99aa-7e37b4b38a4b","number":7}},"started_at":"2026-09-13T10:00:00+00:00"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (272, 171, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b56-744e-a25f-4de4668ef05d', 'b579136e-613c-4df0-99aa-7e37b4b38a4b', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b56-744e-a25f-4de4668ef05d","project":"3a435568-f687-4b56-b015-3844a2f6d309","raised_at":"2027-04-01T10:00:00+00:00","body":{"card_held":{"card":"b579136e-613c-4df0-99aa-7e37b4b38a4b","actor":"agent"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (273, 173, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b56-744e-a25f-4de64f3f009d', '01a4a02d-7d00-7464-b271-c3408fc9152e', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b56-744e-a25f-4de64f3f009d","project":"3a435568-f687-4b56-b015-3844a2f6d309","raised_at":"2027-04-01T10:00:00+00:00","body":{"run_closed":{"run":"01a4a02d-7d00-7464-b271-c3408fc9152e","state":"not-started","subject":{"type":"release","id":"b367312e-7f30-49e7-a157-61a1f922fffd"}}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (274, 2, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b34-716f-a649-a7df14964430', '01a09a35-9d00-7e45-9ffa-152c8c7c9bfa', '0001-01-01 00:00:00+00', '2026-09-13 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b34-716f-a649-a7df14964430","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","raised_at":"2026-09-13T10:00:00+00:00","body":{"fix_opened":{"run":"01a09a35-9d00-7e45-9ffa-152c8c7c9bfa","card":"47b331e5-a792-4a32-95ba-fbf151f7acc3","work_request":"02cb14c7-9560-4128-82a3-24fa529fd0fe"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (275, 3, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b34-716f-a649-a7e0021274f9', '01a09a35-9d00-7e45-9ffa-152c8c7c9bfa', '0001-01-01 00:00:00+00', '2026-09-13 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b34-716f-a649-a7e0021274f9","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","raised_at":"2026-09-13T10:00:00+00:00","body":{"run_closed":{"run":"01a09a35-9d00-7e45-9ffa-152c8c7c9bfa","state":"succeeded","subject":{"type":"card","id":"47b331e5-a792-4a32-95ba-fbf151f7acc3","number":7}}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (276, 36, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b3b-7184-a78e-b1e64f85f6c0', '01a4a02d-7d00-74a5-9726-f60f539e87af', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b3b-7184-a78e-b1e64f85f6c0","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","raised_at":"2027-04-01T10:00:00+00:00","body":{"fix_opened":{"run":"01a4a02d-7d00-74a5-9726-f60f539e87af","card":"59369226-df82-4091-b499-458dd6651aab","work_request":"02cb14c7-9560-4128-82a3-24fa529fd0fe"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (277, 37, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b3b-7184-a78e-b1e7703b78a6', '01a4a02d-7d00-74a5-9726-f60f539e87af', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b3b-7184-a78e-b1e7703b78a6","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","raised_at":"2027-04-01T10:00:00+00:00","body":{"run_closed":{"run":"01a4a02d-7d00-74a5-9726-f60f539e87af","state":"succeeded","subject":{"type":"card","id":"59369226-df82-4091-b499-458dd6651aab","number":7}}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (278, 64, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b43-70fa-a3e5-ef209c41fea6', 'b9b1dcb1-bc72-502a-93d8-700552704aa5', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b43-70fa-a3e5-ef209c41fea6","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","raised_at":"2027-04-01T10:00:00+00:00","body":{"budget_warning":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","name":"''; --\" \\u0000 \\ %_ �     [31m Ünï 日本語 🦀","budget":{"limit":100000,"period":"day","time_zone":"Asia/Kathmandu","labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"action":"block"},"period_start":"2027-03-31T18:15:00+00:00","period_end":"2027-04-01T18:15:00+00:00","spent":999999999999,"unknown_runs":0,"unpriced_runs":0}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (279, 66, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b43-70fa-a3e5-ef2272946e8f', 'b9b1dcb1-bc72-502a-93d8-700552704aa5', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b43-70fa-a3e5-ef2272946e8f","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","raised_at":"2027-04-01T10:00:00+00:00","body":{"budget_exceeded":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","name":"''; --\" \\u0000 \\ %_ �     [31m Ünï 日本語 🦀","budget":{"limit":100000,"period":"day","time_zone":"Asia/Kathmandu","labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"action":"block"},"period_start":"2027-03-31T18:15:00+00:00","period_end":"2027-04-01T18:15:00+00:00","spent":999999999999,"unknown_runs":0,"unpriced_runs":0}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (280, 69, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b43-70fa-a3e5-ef2368576200', '01a4a02d-7d00-7cfc-897a-02416dccfe5b', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b43-70fa-a3e5-ef2368576200","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","raised_at":"2027-04-01T10:00:00+00:00","body":{"command":{"id":"6e048bb9-97cc-4ef5-9df4-d5e8ce4f8dce","kind":"stop-run","state":"pending","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","account":"2c740017-0201-4bb0-84d2-9e9164c91966","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","run":"01a4a02d-7d00-7cfc-897a-02416dccfe5b","run_key":"80d2b1ba-7b2c-4bbd-b643-fb9ee19773d1","session":"aca5244e-81b4-4ff1-bb0f-2ac5fe194e91","work":{"subject":{"type":"card","id":"59369226-df82-4091-b499-458dd6651aab","number":7}},"started_at":"2026-09-13T10:00:00+00:00"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (281, 74, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b44-75db-93e6-caa62fde36ab', '01a4a02d-7d00-7cfc-897a-02416dccfe5b', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b44-75db-93e6-caa62fde36ab","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","raised_at":"2027-04-01T10:00:00+00:00","body":{"command":{"id":"f6575093-3e70-4ac9-84f2-88a7f09b2608","kind":"stop-run","state":"pending","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","account":"2c740017-0201-4bb0-84d2-9e9164c91966","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","run":"01a4a02d-7d00-7cfc-897a-02416dccfe5b","run_key":"80d2b1ba-7b2c-4bbd-b643-fb9ee19773d1","session":"aca5244e-81b4-4ff1-bb0f-2ac5fe194e91","work":{"subject":{"type":"card","id":"59369226-df82-4091-b499-458dd6651aab","number":7}},"started_at":"2026-09-13T10:00:00+00:00"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (282, 77, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b44-75db-93e6-caa7265686dd', '59369226-df82-4091-b499-458dd6651aab', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b44-75db-93e6-caa7265686dd","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","raised_at":"2027-04-01T10:00:00+00:00","body":{"card_held":{"card":"59369226-df82-4091-b499-458dd6651aab","actor":"agent"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (283, 79, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b44-75db-93e6-caa9a3a19b52', '01a4a02d-7d00-7458-8e64-05294213ada1', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"01a2cb01-1b44-75db-93e6-caa9a3a19b52","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","raised_at":"2027-04-01T10:00:00+00:00","body":{"run_closed":{"run":"01a4a02d-7d00-7458-8e64-05294213ada1","state":"not-started","subject":{"type":"release","id":"3a15c912-2d71-4ed4-867b-84d98c054a1a"}}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');


--
-- Data for Name: experiments; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.experiments VALUES (256, 178, '3a435568-f687-4b56-b015-3844a2f6d309', 'impl-model', '{"experiment":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","name":"impl-model","weights":[{"name":"opus","weight":3},{"name":"sonnet","weight":1}],"metrics":["cost"],"reported_at":"2027-04-01T10:00:00+00:00"}}');
INSERT INTO loupe_runs.experiments VALUES (257, 84, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', 'impl-model', '{"experiment":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","name":"impl-model","weights":[{"name":"opus","weight":3},{"name":"sonnet","weight":1}],"metrics":["cost"],"reported_at":"2027-04-01T10:00:00+00:00"}}');


--
-- Data for Name: flags; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.flags VALUES (185, 1, 'instance', '{"flags":{"agent.push.enabled":true,"bridge.heartbeat_interval_seconds":60,"bridge.run_retention_days":180,"bridge.command_ttl_minutes":15,"bridge.host_sampling_enabled":true,"insights.subcommand_programs":"git,gh,npm,cargo,go,docker"}}');


--
-- Data for Name: holds; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.holds VALUES (262, 170, '3a435568-f687-4b56-b015-3844a2f6d309', 'b579136e-613c-4df0-99aa-7e37b4b38a4b', '04efd9f7-0a25-495e-a97e-663d4bb1280f', '{"hold":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","card":"b579136e-613c-4df0-99aa-7e37b4b38a4b","run":"01a4a02d-7d00-7327-b831-333015cf5166","held_by":"04efd9f7-0a25-495e-a97e-663d4bb1280f","held_at":"2027-04-01T10:00:00+00:00"}}');
INSERT INTO loupe_runs.holds VALUES (263, 76, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '59369226-df82-4091-b499-458dd6651aab', '2c740017-0201-4bb0-84d2-9e9164c91966', '{"hold":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","card":"59369226-df82-4091-b499-458dd6651aab","run":"01a4a02d-7d00-7cfc-897a-02416dccfe5b","held_by":"2c740017-0201-4bb0-84d2-9e9164c91966","held_at":"2027-04-01T10:00:00+00:00"}}');


--
-- Data for Name: host_samples; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.host_samples VALUES (250, 126, '04efd9f7-0a25-495e-a97e-663d4bb1280f', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '2027-04-01 09:59:59+00', '{"bridge_sample":{"account":"04efd9f7-0a25-495e-a97e-663d4bb1280f","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","sample":{"sampled_at":"2027-04-01T09:59:59+00:00","cpu_pct":[0.1,33.333333333333336],"mem_used":1,"mem_total":64,"swap_used":0,"battery_pct":5e-324,"on_ac":false}}}');
INSERT INTO loupe_runs.host_samples VALUES (251, 127, '04efd9f7-0a25-495e-a97e-663d4bb1280f', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '2027-04-01 10:00:00+00', '{"bridge_sample":{"account":"04efd9f7-0a25-495e-a97e-663d4bb1280f","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","sample":{"sampled_at":"2027-04-01T10:00:00+00:00","cpu_pct":[0.0],"mem_used":1,"mem_total":64,"swap_used":0}}}');
INSERT INTO loupe_runs.host_samples VALUES (252, 32, '2c740017-0201-4bb0-84d2-9e9164c91966', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '2027-04-01 09:59:59+00', '{"bridge_sample":{"account":"2c740017-0201-4bb0-84d2-9e9164c91966","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","sample":{"sampled_at":"2027-04-01T09:59:59+00:00","cpu_pct":[0.1,33.333333333333336],"mem_used":1,"mem_total":64,"swap_used":0,"battery_pct":5e-324,"on_ac":false}}}');
INSERT INTO loupe_runs.host_samples VALUES (253, 33, '2c740017-0201-4bb0-84d2-9e9164c91966', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '2027-04-01 10:00:00+00', '{"bridge_sample":{"account":"2c740017-0201-4bb0-84d2-9e9164c91966","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","sample":{"sampled_at":"2027-04-01T10:00:00+00:00","cpu_pct":[0.0],"mem_used":1,"mem_total":64,"swap_used":0}}}');


--
-- Data for Name: marks; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--



--
-- Data for Name: migrations; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.migrations VALUES (1, '2026-12-31 07:29:38.233493+00');
INSERT INTO loupe_runs.migrations VALUES (2, '2026-12-31 07:29:38.233493+00');


--
-- Data for Name: output; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.output VALUES (205, 154, '3a435568-f687-4b56-b015-3844a2f6d309', '8eea507b-7a50-476a-a23e-43e0ed0e98ca', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', 50, '{"output_piece":{"of":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","key":"8eea507b-7a50-476a-a23e-43e0ed0e98ca","reporter":"fa96f50c-3efb-4904-8dbe-e005a8e0e544"},"end":50,"text":"JzsgLS0iIFx1MDAwMCBcICVfIAAgDQoJG1szMW0gw5xuw68g5pel5pys6KqeIPCfpoA="}}');
INSERT INTO loupe_runs.output VALUES (206, 60, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '80d2b1ba-7b2c-4bbd-b643-fb9ee19773d1', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', 50, '{"output_piece":{"of":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","key":"80d2b1ba-7b2c-4bbd-b643-fb9ee19773d1","reporter":"fa96f50c-3efb-4904-8dbe-e005a8e0e544"},"end":50,"text":"JzsgLS0iIFx1MDAwMCBcICVfIAAgDQoJG1szMW0gw5xuw68g5pel5pys6KqeIPCfpoA="}}');


--
-- Data for Name: output_heads; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.output_heads VALUES (207, 155, '3a435568-f687-4b56-b015-3844a2f6d309', '8eea507b-7a50-476a-a23e-43e0ed0e98ca', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '{"output_head":{"of":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","key":"8eea507b-7a50-476a-a23e-43e0ed0e98ca","reporter":"fa96f50c-3efb-4904-8dbe-e005a8e0e544"},"length":50}}');
INSERT INTO loupe_runs.output_heads VALUES (208, 61, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '80d2b1ba-7b2c-4bbd-b643-fb9ee19773d1', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '{"output_head":{"of":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","key":"80d2b1ba-7b2c-4bbd-b643-fb9ee19773d1","reporter":"fa96f50c-3efb-4904-8dbe-e005a8e0e544"},"length":50}}');


--
-- Data for Name: pins; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.pins VALUES (254, 177, '3a435568-f687-4b56-b015-3844a2f6d309', 'impl-model', 'b579136e-613c-4df0-99aa-7e37b4b38a4b', '2027-04-01 10:00:00+00', '{"pin":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","experiment":"impl-model","card":"b579136e-613c-4df0-99aa-7e37b4b38a4b","variant":"opus","created_at":"2027-04-01T10:00:00+00:00","updated_at":"2027-04-01T10:00:00+00:00"}}');
INSERT INTO loupe_runs.pins VALUES (255, 83, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', 'impl-model', '59369226-df82-4091-b499-458dd6651aab', '2027-04-01 10:00:00+00', '{"pin":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","experiment":"impl-model","card":"59369226-df82-4091-b499-458dd6651aab","variant":"opus","created_at":"2027-04-01T10:00:00+00:00","updated_at":"2027-04-01T10:00:00+00:00"}}');


--
-- Data for Name: progress; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.progress VALUES (203, 153, '3a435568-f687-4b56-b015-3844a2f6d309', '8eea507b-7a50-476a-a23e-43e0ed0e98ca', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '{"progress":{"of":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","key":"8eea507b-7a50-476a-a23e-43e0ed0e98ca","reporter":"fa96f50c-3efb-4904-8dbe-e005a8e0e544"},"seq":1,"at":"2027-04-01T10:00:00+00:00","usage":{"source":"estimated","models":{"opus":{"tokens":{"input":1200,"output":340,"cache_read":56000,"cache_write":7800},"cost":100000}}},"activity":"''; --\" \\u0000 \\ %_"}}');
INSERT INTO loupe_runs.progress VALUES (204, 59, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '80d2b1ba-7b2c-4bbd-b643-fb9ee19773d1', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '{"progress":{"of":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","key":"80d2b1ba-7b2c-4bbd-b643-fb9ee19773d1","reporter":"fa96f50c-3efb-4904-8dbe-e005a8e0e544"},"seq":1,"at":"2027-04-01T10:00:00+00:00","usage":{"source":"estimated","models":{"opus":{"tokens":{"input":1200,"output":340,"cache_read":56000,"cache_write":7800},"cost":100000}}},"activity":"''; --\" \\u0000 \\ %_"}}');


--
-- Data for Name: rate_limits; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--



--
-- Data for Name: revocations; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.revocations VALUES (186, 179, 'bb097806-0082-4cd9-a53d-46c9c7606bcb', '2026-09-14 10:00:00+00', '{"revocation":{"id":"bb097806-0082-4cd9-a53d-46c9c7606bcb","until":"2026-09-14T10:00:00+00:00"}}');


--
-- Data for Name: runs; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.runs VALUES (188, 175, '3a435568-f687-4b56-b015-3844a2f6d309', '072bd891-eea9-4dca-99a7-2cd82b1fd1e2', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '01a4a02d-7d00-7464-b271-c3408fc9152e', NULL, '04efd9f7-0a25-495e-a97e-663d4bb1280f', '05690af3-c104-b6fb-7241-1ffa571f1abb', '2026-09-13 10:01:00+00', NULL, '{"run":{"id":"01a4a02d-7d00-7464-b271-c3408fc9152e","project":"3a435568-f687-4b56-b015-3844a2f6d309","owner":"04efd9f7-0a25-495e-a97e-663d4bb1280f","key":"072bd891-eea9-4dca-99a7-2cd82b1fd1e2","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","kind":"command","state":"not-started","work":{"subject":{"type":"release","id":"b367312e-7f30-49e7-a157-61a1f922fffd"}},"received_at":"2027-04-01T10:00:00+00:00","ended_at":"2026-09-13T10:01:00+00:00","outcome":{"failure_reason":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"history":[{"state":"not-started","at":"2026-09-13T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}],"v1":false}}');
INSERT INTO loupe_runs.runs VALUES (189, 152, '3a435568-f687-4b56-b015-3844a2f6d309', '8eea507b-7a50-476a-a23e-43e0ed0e98ca', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '01a4a02d-7d00-7327-b831-333015cf5166', 'open', '04efd9f7-0a25-495e-a97e-663d4bb1280f', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '9999-12-31 23:59:59.999+00', '01a4a02d-7d00-7829-aed9-5e1d2bf40169', '{"run":{"id":"01a4a02d-7d00-7327-b831-333015cf5166","project":"3a435568-f687-4b56-b015-3844a2f6d309","owner":"04efd9f7-0a25-495e-a97e-663d4bb1280f","key":"8eea507b-7a50-476a-a23e-43e0ed0e98ca","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","state":"running","work":{"subject":{"type":"card","id":"b579136e-613c-4df0-99aa-7e37b4b38a4b","number":7}},"continues":"01a4a02d-7d00-7829-aed9-5e1d2bf40169","session":"26d83569-6049-4787-99a7-ea4b40e4485c","received_at":"2027-04-01T10:00:00+00:00","started_at":"2026-09-13T10:00:00+00:00","history":[{"state":"running","at":"2026-09-13T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}],"pending_command":"1ac61bfe-661e-4676-82f4-37c17b7a406d","dependents":2,"v1":false}}');
INSERT INTO loupe_runs.runs VALUES (190, 176, '3a435568-f687-4b56-b015-3844a2f6d309', 'a226d2bd-8c87-57e0-b417-254e02a8369d', '406b0ced-e749-5a95-90b1-75ecd77e1d99', '01a4a02d-7d00-7890-813d-bc4147b0aa09', 'open', '04efd9f7-0a25-495e-a97e-663d4bb1280f', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '9999-12-31 23:59:59.999+00', NULL, '{"run":{"id":"01a4a02d-7d00-7890-813d-bc4147b0aa09","project":"3a435568-f687-4b56-b015-3844a2f6d309","owner":"04efd9f7-0a25-495e-a97e-663d4bb1280f","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","kind":"interactive","state":"running","work":{"subject":{"type":"card","id":"301ef713-e961-4532-b5f4-746f2482c7bc","number":7},"kind":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"session":"9903f9f5-7cbe-42b2-a4d2-d59aad1ac1b1","received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T10:00:00+00:00","history":[{"state":"running","at":"2027-04-01T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}],"v1":false}}');
INSERT INTO loupe_runs.runs VALUES (191, 133, '3a435568-f687-4b56-b015-3844a2f6d309', 'ad1e0935-22b0-4947-8274-46aa7f4de693', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '01a4a02d-7d00-7829-aed9-5e1d2bf40169', NULL, '04efd9f7-0a25-495e-a97e-663d4bb1280f', '05690af3-c104-b6fb-7241-1ffa571f1abb', '2027-04-01 10:00:00+00', NULL, '{"run":{"id":"01a4a02d-7d00-7829-aed9-5e1d2bf40169","project":"3a435568-f687-4b56-b015-3844a2f6d309","owner":"04efd9f7-0a25-495e-a97e-663d4bb1280f","key":"ad1e0935-22b0-4947-8274-46aa7f4de693","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","state":"succeeded","work":{"subject":{"type":"card","id":"b579136e-613c-4df0-99aa-7e37b4b38a4b","number":7},"kind":"fix","request":"f64c8f77-dc85-4637-b476-b7d15d1a1506","rule":"fix-on-red"},"title":"''; --\" \\u0000 \\ %_","labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"session":"26d83569-6049-4787-99a7-ea4b40e4485c","received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T09:59:00+00:00","ended_at":"2027-04-01T10:00:00+00:00","outcome":{"exit_code":0,"has_result":true,"result_status":"finished","result_reason":"done","result_fields":"{\"a\":{\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\":\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\"},\"big\":18446744073709551615,\"z\":[1,null,0.1]}","resume_skipped":"card_moved"},"cause":{"kind":"auth","message":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"output":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","pool":"default","harness":{"name":"codex","account":"Work.1","model":"модель","session":"thread:1"},"experiment":{"name":"impl-model","variant":"opus","requested_model":"opus-5","switched_from":"sonnet"},"usage":{"source":"reported","models":{"opus":{"tokens":{"input":1200,"output":340,"cache_read":56000,"cache_write":7800},"cost":999999999999}}},"history":[{"state":"succeeded","at":"2026-09-13T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}],"peak_context_tokens":9223372036854775807,"timing":{"tool_time_ms":200,"idle_gap_ms":0},"calls":{"count":3,"failed":0,"highest_seq":2147483647,"longest_ms":100,"subagent_ms":0},"tools":{"Bash":[3,0,300,100]},"host":{"samples":2,"mean_cpu_pct":8.358333333333334,"peak_mem_bytes":1,"peak_swap_bytes":0,"on_battery":true},"concurrent_runs":1,"dependents":1,"v1":false}}');
INSERT INTO loupe_runs.runs VALUES (192, 82, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '33c47ec5-fb70-5511-a8d1-0a58764b3a22', '75468147-dfd6-55c4-b4cb-a64f8307973e', '01a4a02d-7d00-7bad-90cc-e1fcaf0c8a6f', 'open', '2c740017-0201-4bb0-84d2-9e9164c91966', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '9999-12-31 23:59:59.999+00', NULL, '{"run":{"id":"01a4a02d-7d00-7bad-90cc-e1fcaf0c8a6f","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","owner":"2c740017-0201-4bb0-84d2-9e9164c91966","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","kind":"interactive","state":"running","work":{"subject":{"type":"card","id":"c18deda5-ddc4-4d65-a2a4-cf26cec50b3a","number":7},"kind":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"session":"4154aa28-43f0-48b1-b201-1ea80b7026bc","received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T10:00:00+00:00","history":[{"state":"running","at":"2027-04-01T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}],"v1":false}}');
INSERT INTO loupe_runs.runs VALUES (193, 39, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '4d1bdbb1-7e16-4fd5-b4e2-218afa1a4826', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '01a4a02d-7d00-74a5-9726-f60f539e87af', NULL, '2c740017-0201-4bb0-84d2-9e9164c91966', '05690af3-c104-b6fb-7241-1ffa571f1abb', '2027-04-01 10:00:00+00', NULL, '{"run":{"id":"01a4a02d-7d00-74a5-9726-f60f539e87af","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","owner":"2c740017-0201-4bb0-84d2-9e9164c91966","key":"4d1bdbb1-7e16-4fd5-b4e2-218afa1a4826","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","state":"succeeded","work":{"subject":{"type":"card","id":"59369226-df82-4091-b499-458dd6651aab","number":7},"kind":"fix","request":"02cb14c7-9560-4128-82a3-24fa529fd0fe","rule":"fix-on-red"},"title":"''; --\" \\u0000 \\ %_","labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"session":"aca5244e-81b4-4ff1-bb0f-2ac5fe194e91","received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T09:59:00+00:00","ended_at":"2027-04-01T10:00:00+00:00","outcome":{"exit_code":0,"has_result":true,"result_status":"finished","result_reason":"done","result_fields":"{\"a\":{\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\":\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\"},\"big\":18446744073709551615,\"z\":[1,null,0.1]}","resume_skipped":"card_moved"},"cause":{"kind":"auth","message":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"output":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","pool":"default","harness":{"name":"codex","account":"Work.1","model":"модель","session":"thread:1"},"experiment":{"name":"impl-model","variant":"opus","requested_model":"opus-5","switched_from":"sonnet"},"usage":{"source":"reported","models":{"opus":{"tokens":{"input":1200,"output":340,"cache_read":56000,"cache_write":7800},"cost":999999999999}}},"history":[{"state":"succeeded","at":"2026-09-13T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}],"peak_context_tokens":9223372036854775807,"timing":{"tool_time_ms":200,"idle_gap_ms":0},"calls":{"count":3,"failed":0,"highest_seq":2147483647,"longest_ms":100,"subagent_ms":0},"tools":{"Bash":[3,0,300,100]},"host":{"samples":2,"mean_cpu_pct":8.358333333333334,"peak_mem_bytes":1,"peak_swap_bytes":0,"on_battery":true},"concurrent_runs":1,"dependents":1,"v1":false}}');
INSERT INTO loupe_runs.runs VALUES (194, 58, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '80d2b1ba-7b2c-4bbd-b643-fb9ee19773d1', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '01a4a02d-7d00-7cfc-897a-02416dccfe5b', 'open', '2c740017-0201-4bb0-84d2-9e9164c91966', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '9999-12-31 23:59:59.999+00', '01a4a02d-7d00-74a5-9726-f60f539e87af', '{"run":{"id":"01a4a02d-7d00-7cfc-897a-02416dccfe5b","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","owner":"2c740017-0201-4bb0-84d2-9e9164c91966","key":"80d2b1ba-7b2c-4bbd-b643-fb9ee19773d1","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","state":"running","work":{"subject":{"type":"card","id":"59369226-df82-4091-b499-458dd6651aab","number":7}},"continues":"01a4a02d-7d00-74a5-9726-f60f539e87af","session":"aca5244e-81b4-4ff1-bb0f-2ac5fe194e91","received_at":"2027-04-01T10:00:00+00:00","started_at":"2026-09-13T10:00:00+00:00","history":[{"state":"running","at":"2026-09-13T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}],"pending_command":"f6575093-3e70-4ac9-84f2-88a7f09b2608","dependents":2,"v1":false}}');
INSERT INTO loupe_runs.runs VALUES (195, 81, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', 'a1e1759f-09df-4e0e-93ff-896d9da5aa9a', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '01a4a02d-7d00-7458-8e64-05294213ada1', NULL, '2c740017-0201-4bb0-84d2-9e9164c91966', '05690af3-c104-b6fb-7241-1ffa571f1abb', '2026-09-13 10:01:00+00', NULL, '{"run":{"id":"01a4a02d-7d00-7458-8e64-05294213ada1","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","owner":"2c740017-0201-4bb0-84d2-9e9164c91966","key":"a1e1759f-09df-4e0e-93ff-896d9da5aa9a","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","kind":"command","state":"not-started","work":{"subject":{"type":"release","id":"3a15c912-2d71-4ed4-867b-84d98c054a1a"}},"received_at":"2027-04-01T10:00:00+00:00","ended_at":"2026-09-13T10:01:00+00:00","outcome":{"failure_reason":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"history":[{"state":"not-started","at":"2026-09-13T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}],"v1":false}}');
INSERT INTO loupe_runs.runs VALUES (196, 186, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', 'c3fd9d4a-a51f-45be-bc53-e5c75e760c45', '1a9047ed-0000-8000-8000-000000000001', '01a4a02d-7d00-7f4c-994a-ab12d06baa67', NULL, '2c740017-0201-4bb0-84d2-9e9164c91966', 'e56fb812-ffff-7fff-7fff-fffffffffffe', '2026-09-12 10:00:00+00', NULL, '{"run":{"id":"01a4a02d-7d00-7f4c-994a-ab12d06baa67","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","owner":"2c740017-0201-4bb0-84d2-9e9164c91966","key":"c3fd9d4a-a51f-45be-bc53-e5c75e760c45","bridge":"1a9047ed-0000-8000-8000-000000000001","state":"failed","work":{"subject":{"type":"session","id":"c3fd9d4a-a51f-45be-bc53-e5c75e760c45"}},"labels":{"source":"import"},"received_at":"2027-04-01T10:00:00+00:00","started_at":"2026-09-12T09:59:00+00:00","ended_at":"2026-09-12T10:00:00+00:00","outcome":{"exit_code":1},"usage":{"source":"reported","models":{"opus":{"tokens":{"input":1200,"output":340,"cache_read":56000,"cache_write":7800},"cost":1500000}}},"history":[{"state":"failed","at":"2026-09-12T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}],"is_dismissed":true,"v1":false}}');
INSERT INTO loupe_runs.runs VALUES (197, 187, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', 'f0c27b9c-d9be-4be1-8d31-47ef3bcc2a56', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '01a4a02d-7d00-76d8-8754-b8943193b9e6', 'open', '2c740017-0201-4bb0-84d2-9e9164c91966', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '9999-12-31 23:59:59.999+00', NULL, '{"run":{"id":"01a4a02d-7d00-76d8-8754-b8943193b9e6","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","owner":"2c740017-0201-4bb0-84d2-9e9164c91966","key":"f0c27b9c-d9be-4be1-8d31-47ef3bcc2a56","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","state":"running","work":{"subject":{"type":"card","id":"cc9f48a4-532e-4444-8fa2-5d8f3a4b303d","number":7}},"session":"427494a2-6bae-4a07-8af7-78f0692587cc","received_at":"2027-04-01T10:00:00+00:00","started_at":"2026-09-13T10:00:00+00:00","history":[{"state":"running","at":"2026-09-13T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}],"v1":false}}');


--
-- Data for Name: swept_keys; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.swept_keys VALUES (200, 89, '3a435568-f687-4b56-b015-3844a2f6d309', '63273fe8-de12-4f4c-a241-e44b3fe9259d', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '{"swept_key":{"of":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","key":"63273fe8-de12-4f4c-a241-e44b3fe9259d","reporter":"fa96f50c-3efb-4904-8dbe-e005a8e0e544"},"run":"01a09a35-9d00-7a04-8849-58f8334baf1e"}}');
INSERT INTO loupe_runs.swept_keys VALUES (201, 6, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', 'a5210373-09eb-4adf-9f1c-5dcaa6cfcd65', 'fa96f50c-3efb-4904-8dbe-e005a8e0e544', '{"swept_key":{"of":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","key":"a5210373-09eb-4adf-9f1c-5dcaa6cfcd65","reporter":"fa96f50c-3efb-4904-8dbe-e005a8e0e544"},"run":"01a09a35-9d00-7e45-9ffa-152c8c7c9bfa"}}');
INSERT INTO loupe_runs.swept_keys VALUES (202, 188, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', 'f1b7ad66-7f6a-4992-9d37-509dbbc18361', '65df1ec4-a852-5be2-83fe-1c75a2f93c73', '{"swept_key":{"of":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","key":"f1b7ad66-7f6a-4992-9d37-509dbbc18361","reporter":"65df1ec4-a852-5be2-83fe-1c75a2f93c73"},"run":"01a4a02d-7d00-76d8-8754-b8943193b9e6"}}');


--
-- Data for Name: swept_runs; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.swept_runs VALUES (198, 88, '01a09a35-9d00-7a04-8849-58f8334baf1e', '3a435568-f687-4b56-b015-3844a2f6d309', '{"facts":{"run":"01a09a35-9d00-7a04-8849-58f8334baf1e","project":"3a435568-f687-4b56-b015-3844a2f6d309","owner":"04efd9f7-0a25-495e-a97e-663d4bb1280f","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","state":"succeeded","work":{"subject":{"type":"card","id":"9e8e483b-80f4-414d-955e-230de805248d","number":7},"kind":"fix","request":"f64c8f77-dc85-4637-b476-b7d15d1a1506","rule":"fix-on-red"},"labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"cause":"auth","received_at":"2026-09-13T10:00:00+00:00","started_at":"2026-09-13T10:00:00+00:00","ended_at":"2026-09-13T10:01:00+00:00","harness":{"name":"codex","account":"Work.1","model":"модель"},"experiment":{"name":"impl-model","variant":"opus","requested_model":"opus-5","switched_from":"sonnet"},"usage":{"source":"reported","models":{"opus":{"tokens":{"input":1200,"output":340,"cache_read":56000,"cache_write":7800},"cost":999999999999}}},"metrics":{"duration_ms":60000,"cost":999999999999,"tokens":{"input":1200,"output":340,"cache_read":56000,"cache_write":7800},"peak_context_tokens":9223372036854775807,"concurrent_runs":1}}}');
INSERT INTO loupe_runs.swept_runs VALUES (199, 5, '01a09a35-9d00-7e45-9ffa-152c8c7c9bfa', '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '{"facts":{"run":"01a09a35-9d00-7e45-9ffa-152c8c7c9bfa","project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","owner":"2c740017-0201-4bb0-84d2-9e9164c91966","bridge":"fa96f50c-3efb-4904-8dbe-e005a8e0e544","state":"succeeded","work":{"subject":{"type":"card","id":"47b331e5-a792-4a32-95ba-fbf151f7acc3","number":7},"kind":"fix","request":"02cb14c7-9560-4128-82a3-24fa529fd0fe","rule":"fix-on-red"},"labels":{"a.b":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"cause":"auth","received_at":"2026-09-13T10:00:00+00:00","started_at":"2026-09-13T10:00:00+00:00","ended_at":"2026-09-13T10:01:00+00:00","harness":{"name":"codex","account":"Work.1","model":"модель"},"experiment":{"name":"impl-model","variant":"opus","requested_model":"opus-5","switched_from":"sonnet"},"usage":{"source":"reported","models":{"opus":{"tokens":{"input":1200,"output":340,"cache_read":56000,"cache_write":7800},"cost":999999999999}}},"metrics":{"duration_ms":60000,"cost":999999999999,"tokens":{"input":1200,"output":340,"cache_read":56000,"cache_write":7800},"peak_context_tokens":9223372036854775807,"concurrent_runs":1}}}');


--
-- Data for Name: tombstones; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.tombstones VALUES (183, 182, 'account', '1909548a-d76b-46eb-8176-579fd4b7acc6', '{"tombstone":{"of":{"account":"1909548a-d76b-46eb-8176-579fd4b7acc6"},"erased":true}}');
INSERT INTO loupe_runs.tombstones VALUES (184, 181, 'project', 'de7623ba-1bd5-472c-a83e-5eab05969dc3', '{"tombstone":{"of":{"project":"de7623ba-1bd5-472c-a83e-5eab05969dc3"},"erased":true}}');


--
-- Data for Name: tool_calls; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.tool_calls VALUES (242, 134, '3a435568-f687-4b56-b015-3844a2f6d309', '01a4a02d-7d00-7829-aed9-5e1d2bf40169', 1, '{"run_tool_call":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","run":"01a4a02d-7d00-7829-aed9-5e1d2bf40169","call":{"seq":1,"tool":"Bash","kind":"shell","started_at":"2026-09-13T10:00:01+00:00","duration_ms":100,"is_error":false,"background_id":"","waits_on":"b1","signatures":["''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀",""],"full_text":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"}}}');
INSERT INTO loupe_runs.tool_calls VALUES (243, 135, '3a435568-f687-4b56-b015-3844a2f6d309', '01a4a02d-7d00-7829-aed9-5e1d2bf40169', 256, '{"run_tool_call":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","run":"01a4a02d-7d00-7829-aed9-5e1d2bf40169","call":{"seq":256,"tool":"Bash","kind":"shell","started_at":"2026-09-13T10:04:16+00:00","duration_ms":100,"is_error":false,"signatures":["git status"]}}}');
INSERT INTO loupe_runs.tool_calls VALUES (244, 136, '3a435568-f687-4b56-b015-3844a2f6d309', '01a4a02d-7d00-7829-aed9-5e1d2bf40169', 2147483647, '{"run_tool_call":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","run":"01a4a02d-7d00-7829-aed9-5e1d2bf40169","call":{"seq":2147483647,"tool":"Bash","kind":"shell","started_at":"2094-10-01T13:14:07+00:00","duration_ms":100,"is_error":false,"in_subagent":true,"signatures":["git status"]}}}');
INSERT INTO loupe_runs.tool_calls VALUES (245, 40, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a4a02d-7d00-74a5-9726-f60f539e87af', 1, '{"run_tool_call":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","run":"01a4a02d-7d00-74a5-9726-f60f539e87af","call":{"seq":1,"tool":"Bash","kind":"shell","started_at":"2026-09-13T10:00:01+00:00","duration_ms":100,"is_error":false,"background_id":"","waits_on":"b1","signatures":["''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀",""],"full_text":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"}}}');
INSERT INTO loupe_runs.tool_calls VALUES (246, 41, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a4a02d-7d00-74a5-9726-f60f539e87af', 256, '{"run_tool_call":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","run":"01a4a02d-7d00-74a5-9726-f60f539e87af","call":{"seq":256,"tool":"Bash","kind":"shell","started_at":"2026-09-13T10:04:16+00:00","duration_ms":100,"is_error":false,"signatures":["git status"]}}}');
INSERT INTO loupe_runs.tool_calls VALUES (247, 42, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a4a02d-7d00-74a5-9726-f60f539e87af', 2147483647, '{"run_tool_call":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","run":"01a4a02d-7d00-74a5-9726-f60f539e87af","call":{"seq":2147483647,"tool":"Bash","kind":"shell","started_at":"2094-10-01T13:14:07+00:00","duration_ms":100,"is_error":false,"in_subagent":true,"signatures":["git status"]}}}');


--
-- Data for Name: unfolded; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.unfolded VALUES (217, 174, '3a435568-f687-4b56-b015-3844a2f6d309', '01a4a02d-7d00-7464-b271-c3408fc9152e', '{"unfolded":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","run":"01a4a02d-7d00-7464-b271-c3408fc9152e","of":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","key":"072bd891-eea9-4dca-99a7-2cd82b1fd1e2","reporter":"fa96f50c-3efb-4904-8dbe-e005a8e0e544"},"at":"2027-04-01T10:00:00+00:00"}}');
INSERT INTO loupe_runs.unfolded VALUES (218, 150, '3a435568-f687-4b56-b015-3844a2f6d309', '01a4a02d-7d00-7829-aed9-5e1d2bf40169', '{"unfolded":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","run":"01a4a02d-7d00-7829-aed9-5e1d2bf40169","of":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","key":"ad1e0935-22b0-4947-8274-46aa7f4de693","reporter":"fa96f50c-3efb-4904-8dbe-e005a8e0e544"},"at":"2027-04-01T10:00:00+00:00"}}');
INSERT INTO loupe_runs.unfolded VALUES (219, 185, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a4a02d-7d00-7f4c-994a-ab12d06baa67', '{"unfolded":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","run":"01a4a02d-7d00-7f4c-994a-ab12d06baa67","of":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","key":"c3fd9d4a-a51f-45be-bc53-e5c75e760c45","reporter":"1a9047ed-0000-8000-8000-000000000001"},"at":"2027-04-01T10:00:00+00:00"}}');


--
-- Data for Name: view_chunks; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.view_chunks VALUES (220, 102, '3a435568-f687-4b56-b015-3844a2f6d309', '00000000-0000-0000-0000-000000000000', 0, '{"view_chunk":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","segment":"00000000-0000-0000-0000-000000000000","place":0,"bytes":"AQAAAAAAAAD/////////f/////////9/AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAD8dFAbAcuiAfx0UBsBy6IBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAACUylXHj+BSh5TKVceP4FKHAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAACFAAAAAAAAAIUAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAACAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAABAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABcazjiDgAAAFxrOOIOAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAgF0DjDgAAACAXQOMOAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAACiAAAAAAAAAKIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAADPAAAAAAAAAM8AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAADvAAAAAAAAAO8AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAACiAgAAAAAAAKICAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABdAQAAAAAAAF0BAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAChAAAAAAAAAKEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAsAQAAAAAAACwBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAADRAAAAAAAAANEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABeAAAAAAAAAF4AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABYAAAAAAAAAFgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (221, 139, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b50-74fc-8752-e08fc755ca94', 0, '{"view_chunk":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","segment":"01a2cb01-1b50-74fc-8752-e08fc755ca94","place":0,"bytes":"AgAAAAAAAABYAAAAAAAAAIUAAAAAAAAAQAsAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAADwYAAAAAAAAPRgAAAAAAAACAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAABcazjiDgAAACAXQOMOAAAAAAAAiFcPAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (222, 140, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b50-74fc-8752-e08fc755ca94', 1000, '{"view_chunk":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","segment":"01a2cb01-1b50-74fc-8752-e08fc755ca94","place":1000,"bytes":"AgAAAAAAAAAgazjiDgAAACAXQOMOAAAAAAAAAFgPAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAABCl1OgAAAAAEKXU6AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAYeoAAAAAAABh6gAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAA/w+l1OgAAAD/D6XU6AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (223, 141, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b50-74fc-8752-e08fc755ca94', 2000, '{"view_chunk":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","segment":"01a2cb01-1b50-74fc-8752-e08fc755ca94","place":2000,"bytes":"AgAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgIAAAAAAAAAEAAAAAAAAAAgAAAAAAAAAAACno5IO4D0QU2VXiMN6AUkjbV5E25hPE3wmap+N7SziksCAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAQAAAAAAAAABAAAAAAAAABjYXJkAgAAAAAAAAAHAAAAAAAAAAcAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (224, 142, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b50-74fc-8752-e08fc755ca94', 3000, '{"view_chunk":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","segment":"01a2cb01-1b50-74fc-8752-e08fc755ca94","place":3000,"bytes":"AgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAJAAAAAAAAAAkAAAAAAAAAc3VjY2VlZGVkAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAGAAAAAAAAAAYAAAAAAAAAd29ya2VyAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAADAAAAAAAAAAMAAAAAAAAAZml4AgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAFAAAAAAAAAAUAAAAAAAAAY29kZXgCAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAYAAAAAAAAABgAAAAAAAABXb3JrLjECAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAwAAAAAAAAADAAAAAAAAADQvNC+0LTQtdC70YwCAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAABAAAAAAAAAAEAAAAAAAAAD6lvUMPvtJBI2+4AWo4OVEAgAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgIAAAAAAAAAAAAAAAAAAAAHAAAAAAAAADhkZWZhdWx0AgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAYXV0aAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAACgAAAAAAAAAKAAAAAAAAAGltcGwtbW9kZWwCAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAQAAAAAAAAABAAAAAAAAABvcHVzAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAGAAAAAAAAAAYAAAAAAAAAb3B1cy01AAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (225, 143, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b50-74fc-8752-e08fc755ca94', 4000, '{"view_chunk":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","segment":"01a2cb01-1b50-74fc-8752-e08fc755ca94","place":4000,"bytes":"AgAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABAAAAAAAAAAEAAAAAAAAAG9wdXMCAAAAAAAAALAEAAAAAAAAsAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAFQBAAAAAAAAVAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAMDaAAAAAAAAwNoAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAHgeAAAAAAAAeB4AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAAAQpdToAAAAABCl1OgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (226, 144, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b50-74fc-8752-e08fc755ca94', 5000, '{"view_chunk":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","segment":"01a2cb01-1b50-74fc-8752-e08fc755ca94","place":5000,"bytes":"AgAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAOAAAAAAAAAA4AAAAAAAAAGEuYgAnOyAtLSIgXHUwMDAwIFwgJV8g77+9IA0KCRtbMzFtIMOcbsOvIOaXpeacrOiqniDwn6aAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (227, 145, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b50-74fc-8752-e08fc755ca94', 6000, '{"view_chunk":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","segment":"01a2cb01-1b50-74fc-8752-e08fc755ca94","place":6000,"bytes":"AQAAAAAAAAABAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAQmFzaAEAAAAAAAAAAwAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAALAEAAAAAAAAsAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAZQAAAAAAAABlAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (228, 146, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b50-74fc-8752-e08fc755ca94', 7000, '{"view_chunk":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","segment":"01a2cb01-1b50-74fc-8752-e08fc755ca94","place":7000,"bytes":"AgAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgIAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAACAaSgLX0AeCmu2V4dK/QBaQIAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAICAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAq0eCTUisElHgnRGqn9N5pMCAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAACAgAAAAAAAAAAAAAAAAAAABAAAAAAAAAAAAIm2DVpYElHh5mn6ktA5EhcAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (229, 147, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b50-74fc-8752-e08fc755ca94', 8000, '{"view_chunk":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","segment":"01a2cb01-1b50-74fc-8752-e08fc755ca94","place":8000,"bytes":"2wAAACoCAAEAEwEPABwCGQAToBkA/g8AoCc7IC0tIiBcdTAwMDAgXCAlXwpmaXgKYXV0aAocAP8KIO+/vSDDvG7DryDml6XmnKzoqp4g8J+mgCwARoAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (230, 148, '3a435568-f687-4b56-b015-3844a2f6d309', '01a2cb01-1b50-74fc-8752-e08fc755ca94', 9000, '{"view_chunk":{"project":"3a435568-f687-4b56-b015-3844a2f6d309","segment":"01a2cb01-1b50-74fc-8752-e08fc755ca94","place":9000,"bytes":"BAAAAAAAAACgDEMUBIAZCZVgoCgAgcAoAAAAAAAAAABk833s/almF2kIX1MmIIkD9VNdFPwApx8AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (231, 19, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '00000000-0000-0000-0000-000000000000', 0, '{"view_chunk":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","segment":"00000000-0000-0000-0000-000000000000","place":0,"bytes":"AQAAAAAAAAD/////////f/////////9/AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAADdcUsbAcuiAd1xSxsBy6IBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAA34OiOIZLDvDfg6I4hksO8AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABRAAAAAAAAAFEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAADAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAACAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABcazjiDgAAAFxrOOIOAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAgF0DjDgAAACAXQOMOAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAACqAAAAAAAAAKoAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAD2AAAAAAAAAPYAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAALAQAAAAAAAAsBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAADIAgAAAAAAAMgCAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABdAQAAAAAAAF0BAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAChAAAAAAAAAKEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAsAQAAAAAAACwBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAADzAAAAAAAAAPMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABgAAAAAAAAAGAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAABYAAAAAAAAAFgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (232, 114, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b4b-71dd-bcc3-92218ee8e037', 0, '{"view_chunk":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","segment":"01a2cb01-1b4b-71dd-bcc3-92218ee8e037","place":0,"bytes":"AwAAAAAAAAAFAAAAAAAAAFEAAAAAAAAAABETAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAVDgAAAAAAAD0YAAAAAAAAJ4qiAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADAAAAAAAAAFxrOOIOAAAAIBdA4w4AAAAAAACIVw8CAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (233, 115, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b4b-71dd-bcc3-92218ee8e037', 1000, '{"view_chunk":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","segment":"01a2cb01-1b4b-71dd-bcc3-92218ee8e037","place":1000,"bytes":"AwAAAAAAAAAgazjiDgAAACAXQOMOAAAAAAAAAFgPArAeBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAEKXU6AAAAAAQpdToABCl1OgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAABh6gAAAAAAAGHqYeoAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAD/D6XU6AAAAP8PpdTo/w+l1OgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (234, 116, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b4b-71dd-bcc3-92218ee8e037', 2000, '{"view_chunk":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","segment":"01a2cb01-1b4b-71dd-bcc3-92218ee8e037","place":2000,"bytes":"AwAAAAAAAAAAAAAAAAAAAAIAAAAAAAAACQMAAAAAAAAAEAAAAAAAAAAwAAAAAAAAAAAEAjoVyRItcU7UhnuE2YwFShpHszHlp5JKMpW6+/FR96zDWTaSJt+CQJG0mUWN1mUaqwMAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAQCAAAAAAAAAAQAAAAAAAAACwAAAAAAAAA4Y2FyZHJlbGVhc2UDAAAAAAAAAAAAAAAAAAAABwAAAAAAAAA/AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (235, 117, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b4b-71dd-bcc3-92218ee8e037', 3000, '{"view_chunk":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","segment":"01a2cb01-1b4b-71dd-bcc3-92218ee8e037","place":3000,"bytes":"AwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAACwAAAAAAAAAUAAAAAAAAAJBub3Qtc3RhcnRlZHN1Y2NlZWRlZAMAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAMCAAAAAAAAAAcAAAAAAAAADQAAAAAAAAAwY29tbWFuZHdvcmtlcgMAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAMCAAAAAAAAAAAAAAAAAAAAAwAAAAAAAAAMZml4AwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAAAAAAAAAAAAAFAAAAAAAAAChjb2RleAMAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAMCAAAAAAAAAAAAAAAAAAAABgAAAAAAAAAwV29yay4xAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAAAAAAAAAAAAAMAAAAAAAAAMDQvNC+0LTQtdC70YwDAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAABAAAAAAAAAAEAAAAAAAAAD6lvUMPvtJBI2+4AWo4OVEAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgIAAAAAAAAAAAAAAAAAAAAHAAAAAAAAADhkZWZhdWx0AwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAAAAAAAAAAAAAEAAAAAAAAACBhdXRoAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAAAAAAAAAAAAAKAAAAAAAAAKBpbXBsLW1vZGVsAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAAAAAAAAAAAAAEAAAAAAAAACBvcHVzAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAwIAAAAAAAAAAAAAAAAAAAAGAAAAAAAAADBvcHVzLTUAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (236, 118, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b4b-71dd-bcc3-92218ee8e037', 4000, '{"view_chunk":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","segment":"01a2cb01-1b4b-71dd-bcc3-92218ee8e037","place":4000,"bytes":"AgAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAABAAAAAAAAAAEAAAAAAAAAG9wdXMCAAAAAAAAALAEAAAAAAAAsAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAFQBAAAAAAAAVAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAMDaAAAAAAAAwNoAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAHgeAAAAAAAAeB4AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAAAQpdToAAAAABCl1OgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');
INSERT INTO loupe_runs.view_chunks VALUES (237, 119, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b4b-71dd-bcc3-92218ee8e037', 5000, '{"view_chunk":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","segment":"01a2cb01-1b4b-71dd-bcc3-92218ee8e037","place":5000,"bytes":"AgAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAOAAAAAAAAAA4AAAAAAAAAGEuYgAnOyAtLSIgXHUwMDAwIFwgJV8g77+9IA0KCRtbMzFtIMOcbsOvIOaXpeacrOiqniDwn6aAAAAAAAAAAAA="}}');
INSERT INTO loupe_runs.view_chunks VALUES (238, 120, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b4b-71dd-bcc3-92218ee8e037', 6000, '{"view_chunk":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","segment":"01a2cb01-1b4b-71dd-bcc3-92218ee8e037","place":6000,"bytes":"AQAAAAAAAAABAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAQmFzaAEAAAAAAAAAAwAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAALAEAAAAAAAAsAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAZQAAAAAAAABlAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (239, 121, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b4b-71dd-bcc3-92218ee8e037', 7000, '{"view_chunk":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","segment":"01a2cb01-1b4b-71dd-bcc3-92218ee8e037","place":7000,"bytes":"AwAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAGAMAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAEAgGkoC19AHRYjmQFKUITraEBpKAtfQB0pZcm9g9TnoevAwAAAAAAAAAAAAAAAAAAAAIAAAAAAAAAJAMAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAAEAk0b27F+Fk/VtOIhivoaSCah4XWfCd9ODpP/iW2dpaqaAwAAAAAAAAAAAAAAAAAAAAEAAAAAAAAAAgIAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAACrKUkToG0T/G7DyrF/hlOkQAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (240, 122, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b4b-71dd-bcc3-92218ee8e037', 8000, '{"view_chunk":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","segment":"01a2cb01-1b4b-71dd-bcc3-92218ee8e037","place":8000,"bytes":"CQEAACoDAAEAEwIPABwkGQATzRkA/hAAoM0nOyAtLSIgXHUwMDAwIFwgJV8KZml4CmF1dGgKHAD/CiDvv70gw7xuw68g5pel5pys6KqeIPCfpoAsAHKQCgAAAAAAAAAA"}}');
INSERT INTO loupe_runs.view_chunks VALUES (241, 123, '831d46c8-2c3a-413f-9a3c-1fc016ac6167', '01a2cb01-1b4b-71dd-bcc3-92218ee8e037', 9000, '{"view_chunk":{"project":"831d46c8-2c3a-413f-9a3c-1fc016ac6167","segment":"01a2cb01-1b4b-71dd-bcc3-92218ee8e037","place":9000,"bytes":"BAAAAAAAAACsDQMcBIAZCZ1ggCwAg4AsAAAAAAAAAAB48t3l/bdmGVz3nksmIIkF8VJ9EPwCZyMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}}');


--
-- Name: numbers; Type: SEQUENCE SET; Schema: loupe_runs; Owner: -
--

SELECT pg_catalog.setval('loupe_runs.numbers', 284, true);


--
-- Name: alerts alerts_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.alerts
    ADD CONSTRAINT alerts_key PRIMARY KEY (project_id, id);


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
-- Name: revocations revocations_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.revocations
    ADD CONSTRAINT revocations_key PRIMARY KEY (id);


--
-- Name: runs runs_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.runs
    ADD CONSTRAINT runs_key PRIMARY KEY (project_id, run_key, reporter_id);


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
-- Name: pins_by_age; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX pins_by_age ON loupe_runs.pins USING btree (updated_at, sequence) WHERE ((updated_at IS NOT NULL) AND (sequence <> '-1'::integer));


--
-- Name: revocations_by_due_date; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX revocations_by_due_date ON loupe_runs.revocations USING btree (due_at, sequence) WHERE ((due_at IS NOT NULL) AND (sequence <> '-1'::integer));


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



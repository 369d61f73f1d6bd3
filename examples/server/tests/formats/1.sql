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
-- Name: counter; Type: SEQUENCE; Schema: loupe_runs; Owner: -
--

CREATE SEQUENCE loupe_runs.counter
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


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
-- Name: migrations; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE TABLE loupe_runs.migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);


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
-- Name: rate_limits; Type: TABLE; Schema: loupe_runs; Owner: -
--

CREATE UNLOGGED TABLE loupe_runs.rate_limits (
    key_hash uuid NOT NULL,
    used_at timestamp with time zone NOT NULL,
    requests json NOT NULL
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
    subject_id uuid,
    card_number bigint,
    session_id uuid,
    account_id uuid,
    bridge_id uuid,
    busy_until timestamp with time zone,
    spent_at timestamp with time zone,
    experiment text COLLATE pg_catalog."C",
    continues uuid,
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
    subject_id uuid,
    spent_at timestamp with time zone,
    experiment text COLLATE pg_catalog."C",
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
-- Data for Name: bridges; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.bridges VALUES (56, 6, '996020a9-24ae-4675-91f3-a4f13505d269', 'e8e24fe1-4975-4e03-841a-82be9252b8b2', '{"bridge":{"account":"996020a9-24ae-4675-91f3-a4f13505d269","id":"e8e24fe1-4975-4e03-841a-82be9252b8b2","name":"Büro","cli_version":"1.4.0","projects":["e19568a6-b832-4ea5-98bc-732351acaefa"],"last_seen_at":"2027-04-01T10:00:00+00:00","paused":true,"capabilities":["commands","rerun-command","session-usage"],"pools":[{"name":"default","size":4,"in_use":1,"queued":2}],"last_sampled_at":"2027-04-01T10:00:00+00:00","samples_taken":2}}');


--
-- Data for Name: commands; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.commands VALUES (61, 23, '996020a9-24ae-4675-91f3-a4f13505d269', 'e8e24fe1-4975-4e03-841a-82be9252b8b2', '88c03121-3edf-4792-852c-7f8de89ec4ce', 'e19568a6-b832-4ea5-98bc-732351acaefa', '01a4a02d-7d00-7df9-8cb8-401f07a68015', NULL, '{"command":{"id":"88c03121-3edf-4792-852c-7f8de89ec4ce","kind":"stop-run","state":"refused","reason":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","settled_at":"2027-04-01T10:00:00+00:00","account":"996020a9-24ae-4675-91f3-a4f13505d269","bridge":"e8e24fe1-4975-4e03-841a-82be9252b8b2","project":"e19568a6-b832-4ea5-98bc-732351acaefa","run":"01a4a02d-7d00-7df9-8cb8-401f07a68015","run_key":"cf4e89ec-742e-49b6-bbff-2060fef63cb2","session":"111359bb-0c0c-4755-8cdb-ae1d797e5220","work":{"subject":{"type":"card","id":"597db6b4-8cf1-4dd8-943a-cf82962aed55","number":7}},"started_at":"2026-09-13T10:00:00+00:00"}}');
INSERT INTO loupe_runs.commands VALUES (62, 28, '996020a9-24ae-4675-91f3-a4f13505d269', 'e8e24fe1-4975-4e03-841a-82be9252b8b2', 'e326a811-c0c5-40d4-a700-9e53f3ed6bc9', 'e19568a6-b832-4ea5-98bc-732351acaefa', '01a4a02d-7d00-7df9-8cb8-401f07a68015', '2027-04-01 10:15:00+00', '{"command":{"id":"e326a811-c0c5-40d4-a700-9e53f3ed6bc9","kind":"stop-run","state":"pending","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","account":"996020a9-24ae-4675-91f3-a4f13505d269","bridge":"e8e24fe1-4975-4e03-841a-82be9252b8b2","project":"e19568a6-b832-4ea5-98bc-732351acaefa","run":"01a4a02d-7d00-7df9-8cb8-401f07a68015","run_key":"cf4e89ec-742e-49b6-bbff-2060fef63cb2","session":"111359bb-0c0c-4755-8cdb-ae1d797e5220","work":{"subject":{"type":"card","id":"597db6b4-8cf1-4dd8-943a-cf82962aed55","number":7}},"started_at":"2026-09-13T10:00:00+00:00"}}');


--
-- Data for Name: events; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.events VALUES (64, 40, 'e19568a6-b832-4ea5-98bc-732351acaefa', '2f1f8b80-4f8a-4f01-bae3-ef990a19e79e', '01a4a02d-7d00-790a-97c8-e6b62ca49f1d', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"2f1f8b80-4f8a-4f01-bae3-ef990a19e79e","project":"e19568a6-b832-4ea5-98bc-732351acaefa","raised_at":"2027-04-01T10:00:00+00:00","body":{"run_closed":{"run":"01a4a02d-7d00-790a-97c8-e6b62ca49f1d","state":"succeeded","subject":{"type":"card","id":"5796c35f-2743-4592-820a-af67562b1559","number":7}}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (65, 12, 'e19568a6-b832-4ea5-98bc-732351acaefa', '2fc09943-b583-455a-8cdd-495f86e8c6ce', '01a4a02d-7d00-7bc7-afd0-054002f9a75f', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"2fc09943-b583-455a-8cdd-495f86e8c6ce","project":"e19568a6-b832-4ea5-98bc-732351acaefa","raised_at":"2027-04-01T10:00:00+00:00","body":{"run_closed":{"run":"01a4a02d-7d00-7bc7-afd0-054002f9a75f","state":"succeeded","subject":{"type":"card","id":"597db6b4-8cf1-4dd8-943a-cf82962aed55","number":7}}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (66, 11, 'e19568a6-b832-4ea5-98bc-732351acaefa', '3fab4c76-3411-4fca-bda4-478136d52d60', '01a4a02d-7d00-7bc7-afd0-054002f9a75f', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"3fab4c76-3411-4fca-bda4-478136d52d60","project":"e19568a6-b832-4ea5-98bc-732351acaefa","raised_at":"2027-04-01T10:00:00+00:00","body":{"fix_opened":{"run":"01a4a02d-7d00-7bc7-afd0-054002f9a75f","card":"597db6b4-8cf1-4dd8-943a-cf82962aed55","work_request":"8a2ee956-cd02-41ce-b0da-8ef35754633f"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (67, 38, 'e19568a6-b832-4ea5-98bc-732351acaefa', '56aedc8b-8eaa-40a1-88be-d369188e3ab0', 'b6b4a04a-3c05-4b17-a451-35913b9112c2', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"56aedc8b-8eaa-40a1-88be-d369188e3ab0","project":"e19568a6-b832-4ea5-98bc-732351acaefa","raised_at":"2027-04-01T10:00:00+00:00","body":{"card_released":{"card":"b6b4a04a-3c05-4b17-a451-35913b9112c2","actor":"agent"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (68, 30, 'e19568a6-b832-4ea5-98bc-732351acaefa', '8ea4d212-2586-47a3-87c2-93cde37f3383', '597db6b4-8cf1-4dd8-943a-cf82962aed55', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"8ea4d212-2586-47a3-87c2-93cde37f3383","project":"e19568a6-b832-4ea5-98bc-732351acaefa","raised_at":"2027-04-01T10:00:00+00:00","body":{"card_held":{"card":"597db6b4-8cf1-4dd8-943a-cf82962aed55","actor":"agent"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (69, 2, 'e19568a6-b832-4ea5-98bc-732351acaefa', 'aee87581-de02-45b6-a6a7-b00527a3ea8c', '01a09a35-9d00-7c12-8139-0ce420b93385', '0001-01-01 00:00:00+00', '2026-09-13 10:00:00+00', '{"queued_event":{"event":{"id":"aee87581-de02-45b6-a6a7-b00527a3ea8c","project":"e19568a6-b832-4ea5-98bc-732351acaefa","raised_at":"2026-09-13T10:00:00+00:00","body":{"fix_opened":{"run":"01a09a35-9d00-7c12-8139-0ce420b93385","card":"c5c975d0-f221-475e-b5b5-e0a9f836649d","work_request":"8a2ee956-cd02-41ce-b0da-8ef35754633f"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (70, 37, 'e19568a6-b832-4ea5-98bc-732351acaefa', 'cae52f58-ab67-4e6c-aa26-cbaf60e2a5eb', 'b6b4a04a-3c05-4b17-a451-35913b9112c2', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"cae52f58-ab67-4e6c-aa26-cbaf60e2a5eb","project":"e19568a6-b832-4ea5-98bc-732351acaefa","raised_at":"2027-04-01T10:00:00+00:00","body":{"card_held":{"card":"b6b4a04a-3c05-4b17-a451-35913b9112c2","actor":"human"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (71, 3, 'e19568a6-b832-4ea5-98bc-732351acaefa', 'cafa3897-4ffc-43db-ae00-f6a6c026067b', '01a09a35-9d00-7c12-8139-0ce420b93385', '0001-01-01 00:00:00+00', '2026-09-13 10:00:00+00', '{"queued_event":{"event":{"id":"cafa3897-4ffc-43db-ae00-f6a6c026067b","project":"e19568a6-b832-4ea5-98bc-732351acaefa","raised_at":"2026-09-13T10:00:00+00:00","body":{"run_closed":{"run":"01a09a35-9d00-7c12-8139-0ce420b93385","state":"succeeded","subject":{"type":"card","id":"c5c975d0-f221-475e-b5b5-e0a9f836649d","number":7}}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (72, 27, 'e19568a6-b832-4ea5-98bc-732351acaefa', 'e9ac81bd-a116-49c5-abf0-6d5a74271e4b', '01a4a02d-7d00-7df9-8cb8-401f07a68015', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"e9ac81bd-a116-49c5-abf0-6d5a74271e4b","project":"e19568a6-b832-4ea5-98bc-732351acaefa","raised_at":"2027-04-01T10:00:00+00:00","body":{"command":{"id":"e326a811-c0c5-40d4-a700-9e53f3ed6bc9","kind":"stop-run","state":"pending","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","account":"996020a9-24ae-4675-91f3-a4f13505d269","bridge":"e8e24fe1-4975-4e03-841a-82be9252b8b2","project":"e19568a6-b832-4ea5-98bc-732351acaefa","run":"01a4a02d-7d00-7df9-8cb8-401f07a68015","run_key":"cf4e89ec-742e-49b6-bbff-2060fef63cb2","session":"111359bb-0c0c-4755-8cdb-ae1d797e5220","work":{"subject":{"type":"card","id":"597db6b4-8cf1-4dd8-943a-cf82962aed55","number":7}},"started_at":"2026-09-13T10:00:00+00:00"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (73, 22, 'e19568a6-b832-4ea5-98bc-732351acaefa', 'f21b51a3-be2a-45c2-bd57-ca80aae086fb', '01a4a02d-7d00-7df9-8cb8-401f07a68015', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"f21b51a3-be2a-45c2-bd57-ca80aae086fb","project":"e19568a6-b832-4ea5-98bc-732351acaefa","raised_at":"2027-04-01T10:00:00+00:00","body":{"command":{"id":"88c03121-3edf-4792-852c-7f8de89ec4ce","kind":"stop-run","state":"pending","requested_at":"2027-04-01T10:00:00+00:00","expires_at":"2027-04-01T10:15:00+00:00","account":"996020a9-24ae-4675-91f3-a4f13505d269","bridge":"e8e24fe1-4975-4e03-841a-82be9252b8b2","project":"e19568a6-b832-4ea5-98bc-732351acaefa","run":"01a4a02d-7d00-7df9-8cb8-401f07a68015","run_key":"cf4e89ec-742e-49b6-bbff-2060fef63cb2","session":"111359bb-0c0c-4755-8cdb-ae1d797e5220","work":{"subject":{"type":"card","id":"597db6b4-8cf1-4dd8-943a-cf82962aed55","number":7}},"started_at":"2026-09-13T10:00:00+00:00"}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');
INSERT INTO loupe_runs.events VALUES (74, 31, 'e19568a6-b832-4ea5-98bc-732351acaefa', 'f73c2192-a455-470a-a528-182d2343949c', '01a4a02d-7d00-7d51-92ad-7a409b1c2b01', '0001-01-01 00:00:00+00', '2027-04-01 10:00:00+00', '{"queued_event":{"event":{"id":"f73c2192-a455-470a-a528-182d2343949c","project":"e19568a6-b832-4ea5-98bc-732351acaefa","raised_at":"2027-04-01T10:00:00+00:00","body":{"run_closed":{"run":"01a4a02d-7d00-7d51-92ad-7a409b1c2b01","state":"not-started","subject":{"type":"release","id":"a6e914c6-edc6-4a3f-a455-0011d262ad81"}}}},"failures":0,"due_at":"0001-01-01T00:00:00+00:00"}}');


--
-- Data for Name: experiments; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.experiments VALUES (60, 35, 'e19568a6-b832-4ea5-98bc-732351acaefa', 'impl-model', '{"experiment":{"project":"e19568a6-b832-4ea5-98bc-732351acaefa","name":"impl-model","weights":[{"name":"opus","weight":3},{"name":"sonnet","weight":1}],"metrics":["cost"],"reported_at":"2027-04-01T10:00:00+00:00"}}');


--
-- Data for Name: flags; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.flags VALUES (46, 1, 'instance', '{"flags":{"agent.push.enabled":true,"bridge.heartbeat_interval_seconds":60,"bridge.run_retention_days":180,"bridge.command_ttl_minutes":15,"bridge.host_sampling_enabled":true,"insights.subcommand_programs":"git,gh,npm,cargo,go,docker"}}');


--
-- Data for Name: holds; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.holds VALUES (63, 29, 'e19568a6-b832-4ea5-98bc-732351acaefa', '597db6b4-8cf1-4dd8-943a-cf82962aed55', '996020a9-24ae-4675-91f3-a4f13505d269', '{"hold":{"project":"e19568a6-b832-4ea5-98bc-732351acaefa","card":"597db6b4-8cf1-4dd8-943a-cf82962aed55","run":"01a4a02d-7d00-7df9-8cb8-401f07a68015","held_by":"996020a9-24ae-4675-91f3-a4f13505d269","held_at":"2027-04-01T10:00:00+00:00"}}');


--
-- Data for Name: host_samples; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.host_samples VALUES (57, 7, '996020a9-24ae-4675-91f3-a4f13505d269', 'e8e24fe1-4975-4e03-841a-82be9252b8b2', '2027-04-01 09:59:59+00', '{"bridge_sample":{"account":"996020a9-24ae-4675-91f3-a4f13505d269","bridge":"e8e24fe1-4975-4e03-841a-82be9252b8b2","sample":{"sampled_at":"2027-04-01T09:59:59+00:00","cpu_pct":[0.1,33.333333333333336],"mem_used":1,"mem_total":64,"swap_used":0,"battery_pct":5e-324,"on_ac":false}}}');
INSERT INTO loupe_runs.host_samples VALUES (58, 8, '996020a9-24ae-4675-91f3-a4f13505d269', 'e8e24fe1-4975-4e03-841a-82be9252b8b2', '2027-04-01 10:00:00+00', '{"bridge_sample":{"account":"996020a9-24ae-4675-91f3-a4f13505d269","bridge":"e8e24fe1-4975-4e03-841a-82be9252b8b2","sample":{"sampled_at":"2027-04-01T10:00:00+00:00","cpu_pct":[0.0],"mem_used":1,"mem_total":64,"swap_used":0}}}');


--
-- Data for Name: migrations; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.migrations VALUES (1, '2026-12-26 07:01:43.091553+00');


--
-- Data for Name: pins; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.pins VALUES (59, 34, 'e19568a6-b832-4ea5-98bc-732351acaefa', 'impl-model', '597db6b4-8cf1-4dd8-943a-cf82962aed55', '2027-04-01 10:00:00+00', '{"pin":{"project":"e19568a6-b832-4ea5-98bc-732351acaefa","experiment":"impl-model","card":"597db6b4-8cf1-4dd8-943a-cf82962aed55","variant":"opus","created_at":"2027-04-01T10:00:00+00:00","updated_at":"2027-04-01T10:00:00+00:00"}}');


--
-- Data for Name: rate_limits; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--



--
-- Data for Name: runs; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.runs VALUES (47, 13, 'e19568a6-b832-4ea5-98bc-732351acaefa', '63ff6381-e755-4603-bd97-f7d137c6bd19', 'e8e24fe1-4975-4e03-841a-82be9252b8b2', '01a4a02d-7d00-7bc7-afd0-054002f9a75f', 'succeeded', '597db6b4-8cf1-4dd8-943a-cf82962aed55', 7, '111359bb-0c0c-4755-8cdb-ae1d797e5220', '996020a9-24ae-4675-91f3-a4f13505d269', 'e8e24fe1-4975-4e03-841a-82be9252b8b2', '2027-04-01 10:00:00+00', '2027-04-01 10:00:00+00', 'impl-model', NULL, '{"run":{"id":"01a4a02d-7d00-7bc7-afd0-054002f9a75f","project":"e19568a6-b832-4ea5-98bc-732351acaefa","owner":"996020a9-24ae-4675-91f3-a4f13505d269","key":"63ff6381-e755-4603-bd97-f7d137c6bd19","bridge":"e8e24fe1-4975-4e03-841a-82be9252b8b2","state":"succeeded","work":{"subject":{"type":"card","id":"597db6b4-8cf1-4dd8-943a-cf82962aed55","number":7},"kind":"fix","request":"8a2ee956-cd02-41ce-b0da-8ef35754633f","rule":"fix-on-red"},"session":"111359bb-0c0c-4755-8cdb-ae1d797e5220","received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T09:59:00+00:00","ended_at":"2027-04-01T10:00:00+00:00","outcome":{"exit_code":0,"has_result":true,"result_status":"finished","result_reason":"done","result_fields":"{\"a\":{\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\":\"''; --\\\" \\\\u0000 \\\\ %_ � \\r\\n\\t\\u001b[31m Ünï 日本語 🦀\"},\"big\":18446744073709551615,\"z\":[1,null,0.1]}","resume_skipped":"card_moved"},"output":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀","pool":"default","harness":{"name":"codex","account":"Work.1","model":"модель","session":"thread:1"},"experiment":{"name":"impl-model","variant":"opus","requested_model":"opus-5","switched_from":"sonnet"},"usage":{"source":"reported","models":{"opus":{"tokens":{"input":1200,"output":340,"cache_read":56000,"cache_write":7800},"cost":999999999999}}},"history":[{"state":"succeeded","at":"2026-09-13T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}],"peak_context_tokens":9223372036854775807,"timing":{"tool_time_ms":200,"idle_gap_ms":0},"calls":{"count":3,"failed":0,"highest_seq":2147483647,"longest_ms":100,"subagent_ms":0},"buckets":{"rules":"1a6754b2-a784-59f4-97c0-540b99c1b516","ms":{"git":100,"other":100}},"host":{"samples":2,"mean_cpu_pct":8.358333333333334,"peak_mem_bytes":1,"peak_swap_bytes":0,"on_battery":true},"concurrent_runs":1,"dependents":1}}');
INSERT INTO loupe_runs.runs VALUES (48, 41, 'e19568a6-b832-4ea5-98bc-732351acaefa', '823c7e00-46c8-4b31-8c42-a5359e57a240', 'e8e24fe1-4975-4e03-841a-82be9252b8b2', '01a4a02d-7d00-790a-97c8-e6b62ca49f1d', 'succeeded', '5796c35f-2743-4592-820a-af67562b1559', 7, 'cdeb89f6-fb17-43b4-b22e-bcde82030973', '996020a9-24ae-4675-91f3-a4f13505d269', 'e8e24fe1-4975-4e03-841a-82be9252b8b2', '2026-09-13 10:01:00+00', '2026-09-13 10:01:00+00', NULL, NULL, '{"run":{"id":"01a4a02d-7d00-790a-97c8-e6b62ca49f1d","project":"e19568a6-b832-4ea5-98bc-732351acaefa","owner":"996020a9-24ae-4675-91f3-a4f13505d269","key":"823c7e00-46c8-4b31-8c42-a5359e57a240","bridge":"e8e24fe1-4975-4e03-841a-82be9252b8b2","state":"succeeded","work":{"subject":{"type":"card","id":"5796c35f-2743-4592-820a-af67562b1559","number":7}},"session":"cdeb89f6-fb17-43b4-b22e-bcde82030973","received_at":"2027-04-01T10:00:00+00:00","started_at":"2026-09-13T10:00:00+00:00","ended_at":"2026-09-13T10:01:00+00:00","outcome":{"exit_code":0},"usage":{"source":"estimated","models":{"opus":{"tokens":{"input":1200,"output":340,"cache_read":56000,"cache_write":7800},"cost":250000}}},"history":[{"state":"succeeded","at":"2026-09-13T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}],"concurrent_runs":2}}');
INSERT INTO loupe_runs.runs VALUES (49, 32, 'e19568a6-b832-4ea5-98bc-732351acaefa', 'c2f2a014-e3c7-44e8-9c88-c0cb37a1d639', 'e8e24fe1-4975-4e03-841a-82be9252b8b2', '01a4a02d-7d00-7d51-92ad-7a409b1c2b01', 'not-started', 'a6e914c6-edc6-4a3f-a455-0011d262ad81', NULL, NULL, '996020a9-24ae-4675-91f3-a4f13505d269', 'e8e24fe1-4975-4e03-841a-82be9252b8b2', '2026-09-13 10:01:00+00', '2026-09-13 10:01:00+00', NULL, NULL, '{"run":{"id":"01a4a02d-7d00-7d51-92ad-7a409b1c2b01","project":"e19568a6-b832-4ea5-98bc-732351acaefa","owner":"996020a9-24ae-4675-91f3-a4f13505d269","key":"c2f2a014-e3c7-44e8-9c88-c0cb37a1d639","bridge":"e8e24fe1-4975-4e03-841a-82be9252b8b2","kind":"command","state":"not-started","work":{"subject":{"type":"release","id":"a6e914c6-edc6-4a3f-a455-0011d262ad81"}},"received_at":"2027-04-01T10:00:00+00:00","ended_at":"2026-09-13T10:01:00+00:00","outcome":{"failure_reason":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"history":[{"state":"not-started","at":"2026-09-13T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}]}}');
INSERT INTO loupe_runs.runs VALUES (50, 20, 'e19568a6-b832-4ea5-98bc-732351acaefa', 'cf4e89ec-742e-49b6-bbff-2060fef63cb2', 'e8e24fe1-4975-4e03-841a-82be9252b8b2', '01a4a02d-7d00-7df9-8cb8-401f07a68015', 'open', '597db6b4-8cf1-4dd8-943a-cf82962aed55', 7, '111359bb-0c0c-4755-8cdb-ae1d797e5220', '996020a9-24ae-4675-91f3-a4f13505d269', 'e8e24fe1-4975-4e03-841a-82be9252b8b2', '9999-12-31 23:59:59.999+00', NULL, NULL, '01a4a02d-7d00-7bc7-afd0-054002f9a75f', '{"run":{"id":"01a4a02d-7d00-7df9-8cb8-401f07a68015","project":"e19568a6-b832-4ea5-98bc-732351acaefa","owner":"996020a9-24ae-4675-91f3-a4f13505d269","key":"cf4e89ec-742e-49b6-bbff-2060fef63cb2","bridge":"e8e24fe1-4975-4e03-841a-82be9252b8b2","state":"running","work":{"subject":{"type":"card","id":"597db6b4-8cf1-4dd8-943a-cf82962aed55","number":7}},"continues":"01a4a02d-7d00-7bc7-afd0-054002f9a75f","session":"111359bb-0c0c-4755-8cdb-ae1d797e5220","received_at":"2027-04-01T10:00:00+00:00","started_at":"2026-09-13T10:00:00+00:00","history":[{"state":"running","at":"2026-09-13T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}],"pending_command":"e326a811-c0c5-40d4-a700-9e53f3ed6bc9","dependents":2}}');
INSERT INTO loupe_runs.runs VALUES (51, 33, 'e19568a6-b832-4ea5-98bc-732351acaefa', 'd5aaf0b7-dc1e-525d-b994-6d8c58dc5a5d', 'ba2d2d0d-dbcf-5621-b022-382457c2cda0', '01a4a02d-7d00-72e5-ba2b-337fa1946f6c', 'open', '81f5152e-f30a-45a3-ab94-775b045f3228', 7, '085bb652-d8cb-4018-9363-b88392798b1d', '996020a9-24ae-4675-91f3-a4f13505d269', 'e8e24fe1-4975-4e03-841a-82be9252b8b2', '9999-12-31 23:59:59.999+00', NULL, NULL, NULL, '{"run":{"id":"01a4a02d-7d00-72e5-ba2b-337fa1946f6c","project":"e19568a6-b832-4ea5-98bc-732351acaefa","owner":"996020a9-24ae-4675-91f3-a4f13505d269","bridge":"e8e24fe1-4975-4e03-841a-82be9252b8b2","kind":"interactive","state":"running","work":{"subject":{"type":"card","id":"81f5152e-f30a-45a3-ab94-775b045f3228","number":7},"kind":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"},"session":"085bb652-d8cb-4018-9363-b88392798b1d","received_at":"2027-04-01T10:00:00+00:00","started_at":"2027-04-01T10:00:00+00:00","history":[{"state":"running","at":"2027-04-01T10:00:00+00:00","received_at":"2027-04-01T10:00:00+00:00"}]}}');


--
-- Data for Name: swept_runs; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.swept_runs VALUES (52, 4, '01a09a35-9d00-7c12-8139-0ce420b93385', 'e19568a6-b832-4ea5-98bc-732351acaefa', 'c5c975d0-f221-475e-b5b5-e0a9f836649d', '2026-09-13 10:01:00+00', 'impl-model', '{"facts":{"run":"01a09a35-9d00-7c12-8139-0ce420b93385","project":"e19568a6-b832-4ea5-98bc-732351acaefa","bridge":"e8e24fe1-4975-4e03-841a-82be9252b8b2","state":"succeeded","work":{"subject":{"type":"card","id":"c5c975d0-f221-475e-b5b5-e0a9f836649d","number":7},"kind":"fix","request":"8a2ee956-cd02-41ce-b0da-8ef35754633f","rule":"fix-on-red"},"received_at":"2026-09-13T10:00:00+00:00","started_at":"2026-09-13T10:00:00+00:00","ended_at":"2026-09-13T10:01:00+00:00","harness":{"name":"codex","account":"Work.1","model":"модель"},"experiment":{"name":"impl-model","variant":"opus","requested_model":"opus-5","switched_from":"sonnet"},"usage":{"source":"reported","models":{"opus":{"tokens":{"input":1200,"output":340,"cache_read":56000,"cache_write":7800},"cost":999999999999}}},"metrics":{"duration_ms":60000,"cost":999999999999,"tokens":{"input":1200,"output":340,"cache_read":56000,"cache_write":7800},"peak_context_tokens":9223372036854775807,"concurrent_runs":1}}}');


--
-- Data for Name: tombstones; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.tombstones VALUES (44, 43, 'account', '00875237-628d-4d0e-8fdb-76a269397bf4', '{"tombstone":{"of":{"account":"00875237-628d-4d0e-8fdb-76a269397bf4"},"erased":true}}');
INSERT INTO loupe_runs.tombstones VALUES (45, 42, 'project', '4f0e8a85-3a3a-43aa-b73b-da75dcd10d6f', '{"tombstone":{"of":{"project":"4f0e8a85-3a3a-43aa-b73b-da75dcd10d6f"},"erased":true}}');


--
-- Data for Name: tool_calls; Type: TABLE DATA; Schema: loupe_runs; Owner: -
--

INSERT INTO loupe_runs.tool_calls VALUES (53, 14, 'e19568a6-b832-4ea5-98bc-732351acaefa', '01a4a02d-7d00-7bc7-afd0-054002f9a75f', 1, '{"run_tool_call":{"project":"e19568a6-b832-4ea5-98bc-732351acaefa","run":"01a4a02d-7d00-7bc7-afd0-054002f9a75f","call":{"seq":1,"tool":"Bash","kind":"shell","started_at":"2026-09-13T10:00:01+00:00","duration_ms":100,"is_error":false,"background_id":"","waits_on":"b1","signatures":["''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀",""],"full_text":"''; --\" \\u0000 \\ %_ � \r\n\t\u001b[31m Ünï 日本語 🦀"}}}');
INSERT INTO loupe_runs.tool_calls VALUES (54, 15, 'e19568a6-b832-4ea5-98bc-732351acaefa', '01a4a02d-7d00-7bc7-afd0-054002f9a75f', 256, '{"run_tool_call":{"project":"e19568a6-b832-4ea5-98bc-732351acaefa","run":"01a4a02d-7d00-7bc7-afd0-054002f9a75f","call":{"seq":256,"tool":"Bash","kind":"shell","started_at":"2026-09-13T10:04:16+00:00","duration_ms":100,"is_error":false,"signatures":["git status"]}}}');
INSERT INTO loupe_runs.tool_calls VALUES (55, 16, 'e19568a6-b832-4ea5-98bc-732351acaefa', '01a4a02d-7d00-7bc7-afd0-054002f9a75f', 2147483647, '{"run_tool_call":{"project":"e19568a6-b832-4ea5-98bc-732351acaefa","run":"01a4a02d-7d00-7bc7-afd0-054002f9a75f","call":{"seq":2147483647,"tool":"Bash","kind":"shell","started_at":"2094-10-01T13:14:07+00:00","duration_ms":100,"is_error":false,"in_subagent":true,"signatures":["git status"]}}}');


--
-- Name: counter; Type: SEQUENCE SET; Schema: loupe_runs; Owner: -
--

SELECT pg_catalog.setval('loupe_runs.counter', 74, true);


--
-- Name: bridges bridges_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.bridges
    ADD CONSTRAINT bridges_key PRIMARY KEY (account_id, bridge_id);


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
-- Name: migrations migrations_pkey; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);


--
-- Name: pins pins_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.pins
    ADD CONSTRAINT pins_key PRIMARY KEY (project_id, experiment, subject_id);


--
-- Name: rate_limits rate_limits_pkey; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.rate_limits
    ADD CONSTRAINT rate_limits_pkey PRIMARY KEY (key_hash);


--
-- Name: runs runs_key; Type: CONSTRAINT; Schema: loupe_runs; Owner: -
--

ALTER TABLE ONLY loupe_runs.runs
    ADD CONSTRAINT runs_key PRIMARY KEY (project_id, run_key, reporter_id);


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
-- Name: runs_by_bridge; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX runs_by_bridge ON loupe_runs.runs USING btree (account_id, bridge_id, busy_until, sequence) WHERE ((account_id IS NOT NULL) AND (bridge_id IS NOT NULL) AND (busy_until IS NOT NULL) AND (sequence <> '-7'::integer));


--
-- Name: runs_by_card_number; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX runs_by_card_number ON loupe_runs.runs USING btree (project_id, card_number, sequence) WHERE ((card_number IS NOT NULL) AND (sequence <> '-5'::integer));


--
-- Name: runs_by_experiment; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX runs_by_experiment ON loupe_runs.runs USING btree (project_id, experiment, sequence) WHERE ((experiment IS NOT NULL) AND (sequence <> '-9'::integer));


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
-- Name: runs_by_session; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX runs_by_session ON loupe_runs.runs USING btree (project_id, session_id, sequence) WHERE ((session_id IS NOT NULL) AND (sequence <> '-6'::integer));


--
-- Name: runs_by_spend_date; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX runs_by_spend_date ON loupe_runs.runs USING btree (project_id, spent_at, sequence) WHERE ((spent_at IS NOT NULL) AND (sequence <> '-8'::integer));


--
-- Name: runs_by_subject; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX runs_by_subject ON loupe_runs.runs USING btree (project_id, subject_id, sequence) WHERE ((subject_id IS NOT NULL) AND (sequence <> '-4'::integer));


--
-- Name: swept_runs_by_experiment; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX swept_runs_by_experiment ON loupe_runs.swept_runs USING btree (project_id, experiment, sequence) WHERE ((project_id IS NOT NULL) AND (experiment IS NOT NULL) AND (sequence <> '-4'::integer));


--
-- Name: swept_runs_by_project; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX swept_runs_by_project ON loupe_runs.swept_runs USING btree (project_id, sequence) WHERE ((project_id IS NOT NULL) AND (sequence <> '-1'::integer));


--
-- Name: swept_runs_by_spend_date; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX swept_runs_by_spend_date ON loupe_runs.swept_runs USING btree (project_id, spent_at, sequence) WHERE ((project_id IS NOT NULL) AND (spent_at IS NOT NULL) AND (sequence <> '-3'::integer));


--
-- Name: swept_runs_by_subject; Type: INDEX; Schema: loupe_runs; Owner: -
--

CREATE INDEX swept_runs_by_subject ON loupe_runs.swept_runs USING btree (project_id, subject_id, sequence) WHERE ((project_id IS NOT NULL) AND (subject_id IS NOT NULL) AND (sequence <> '-2'::integer));


--
-- PostgreSQL database dump complete
--



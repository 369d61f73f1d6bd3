-- Format 3. It rewrites no row: the core reads the older forms of its records, and migrates the few that need more.
-- A server of format 2 checks the format in each commit, so from here on it writes nothing.

DROP TABLE loupe_runs.revocations;

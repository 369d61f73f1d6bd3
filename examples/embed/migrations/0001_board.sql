-- The host's own tables. loupe-runs reads none of them, and keeps its own in the schema `loupe_runs`.

CREATE TABLE accounts (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    name text NOT NULL
);

CREATE TABLE tokens (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    sha256 bytea NOT NULL UNIQUE,
    account uuid NOT NULL REFERENCES accounts,
    scopes text[] NOT NULL,
    csrf_token text NOT NULL DEFAULT gen_random_uuid()
);

CREATE TABLE projects (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    owner uuid NOT NULL REFERENCES accounts,
    slug text NOT NULL,
    name text NOT NULL,
    UNIQUE (owner, slug)
);

CREATE TABLE cards (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    project uuid NOT NULL REFERENCES projects,
    lane text NOT NULL DEFAULT 'doing',
    created_at timestamptz NOT NULL DEFAULT now(),
    moved_at timestamptz NOT NULL DEFAULT now()
);

-- Keyed by the event, which can be delivered twice.
CREATE TABLE fix_comments (
    event uuid PRIMARY KEY,
    card uuid NOT NULL REFERENCES cards,
    body text NOT NULL
);

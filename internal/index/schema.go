package index

// schemaVersion changes with the tables or with the fold. An index of any other
// version is thrown away and built again.
const schemaVersion = 8

const schema = `
CREATE TABLE progress (seq INTEGER NOT NULL, record TEXT NOT NULL, losses BLOB NOT NULL);
INSERT INTO progress VALUES (0, '', '[]');

-- A row for each subject. All but the fold, which is JSON after its CRC, are there to be searched by.
CREATE TABLE cases (
	first       INTEGER PRIMARY KEY,
	id          TEXT NOT NULL UNIQUE,
	kind        TEXT NOT NULL,
	state       TEXT NOT NULL,
	agent       TEXT NOT NULL,
	code        TEXT NOT NULL,
	revision    INTEGER NOT NULL,
	unclaimed   INTEGER,
	due         INTEGER,
	pending     INTEGER NOT NULL,
	undelivered INTEGER NOT NULL,
	target      TEXT,
	team        TEXT NOT NULL,
	readers     TEXT NOT NULL,
	group_key   TEXT,
	closed      INTEGER,
	erasing     INTEGER,
	retained    INTEGER,
	owner       TEXT NOT NULL,
	continuable INTEGER NOT NULL,
	unseen      INTEGER NOT NULL,
	fold        BLOB NOT NULL
);
-- With readers in these, a team's list passes over other teams' cases without reading them.
CREATE INDEX cases_state ON cases (kind, state, first, readers);
CREATE INDEX cases_agent ON cases (agent, kind, state, first, readers);
CREATE INDEX cases_code ON cases (code, kind, state, first, readers);
CREATE INDEX cases_waiting ON cases (team, state, unclaimed) WHERE kind = 'card' AND state IN ('open', 'claimed');
CREATE INDEX cases_due ON cases (due) WHERE due IS NOT NULL;
CREATE INDEX cases_pending ON cases (undelivered) WHERE pending;
CREATE INDEX cases_unseen ON cases (first) WHERE unseen;
CREATE INDEX cases_target ON cases (target) WHERE target IS NOT NULL;
CREATE INDEX cases_group ON cases (group_key) WHERE group_key IS NOT NULL;
CREATE INDEX cases_closed ON cases (agent, closed) WHERE closed IS NOT NULL;
CREATE INDEX cases_erasing ON cases (erasing) WHERE erasing IS NOT NULL;
CREATE INDEX cases_retained ON cases (retained) WHERE retained IS NOT NULL;

-- A row for each event that came, keyed by its case's first record.
CREATE TABLE events (
	first       INTEGER NOT NULL,
	content_key TEXT NOT NULL,
	seq         INTEGER NOT NULL,
	event_key   TEXT,
	position    TEXT NOT NULL,
	outcome     TEXT NOT NULL,
	revision    INTEGER NOT NULL,
	PRIMARY KEY (first, content_key, seq)
) WITHOUT ROWID;
CREATE INDEX events_key ON events (event_key, seq) WHERE event_key IS NOT NULL;

CREATE TABLE objects (ref TEXT NOT NULL, first INTEGER NOT NULL, version TEXT NOT NULL, seen_at INTEGER NOT NULL, PRIMARY KEY (ref, first)) WITHOUT ROWID;
CREATE INDEX objects_case ON objects (first);

-- A label is written name=value, in lower case.
CREATE TABLE labels (label TEXT NOT NULL, first INTEGER NOT NULL, PRIMARY KEY (label, first)) WITHOUT ROWID;
CREATE INDEX labels_case ON labels (first);

CREATE TABLE members (storm TEXT NOT NULL, first INTEGER NOT NULL, PRIMARY KEY (storm, first)) WITHOUT ROWID;

CREATE VIRTUAL TABLE words USING fts5 (text, detail = none, columnsize = 0);
INSERT INTO words (words, rank) VALUES ('secure-delete', 1);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (words, instance);
` + tallySchema

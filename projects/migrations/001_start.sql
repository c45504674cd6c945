CREATE TABLE projects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    updated TEXT NOT NULL,
    sources TEXT NOT NULL,
    views TEXT NOT NULL DEFAULT '[]',
    draft TEXT
);

CREATE TABLE versions (
    project INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
    number INTEGER NOT NULL,
    chart INTEGER NOT NULL,
    parent INTEGER,
    follows INTEGER,
    visited INTEGER NOT NULL,
    created TEXT NOT NULL,
    summary TEXT NOT NULL,
    edits TEXT NOT NULL,
    spec TEXT NOT NULL,
    PRIMARY KEY (project, number)
);

CREATE TABLE turns (
    project INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
    number INTEGER NOT NULL,
    created TEXT NOT NULL,
    request TEXT NOT NULL,
    status TEXT NOT NULL,
    reply TEXT NOT NULL,
    versions TEXT NOT NULL,
    PRIMARY KEY (project, number)
);

CREATE TABLE calls (
    project INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
    turn INTEGER NOT NULL,
    position INTEGER NOT NULL,
    role TEXT NOT NULL,
    name TEXT NOT NULL,
    seconds REAL NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    cost REAL,
    request TEXT NOT NULL,
    reply TEXT NOT NULL,
    error TEXT NOT NULL,
    PRIMARY KEY (project, turn, position)
);

"""Inserts JSON lines into a stopped Python Tares's database, in the rows that its own ingest writes for them."""

import sys

import duckdb

INSERT = """
INSERT INTO events
SELECT 'logs', 'event_stream', json->>'service', 'log', json->>'message', json,
       (json->>'time')::TIMESTAMPTZ, (json->>'time')::TIMESTAMPTZ,
       json_object('service', json->>'service', 'level', json->>'level',
                   'status', json->>'status', 'route', json->>'route')
FROM read_ndjson_objects(?)
"""


def fill(database: str, lines: str) -> None:
    with duckdb.connect(database) as connection:
        connection.execute(INSERT, [lines])
        connection.execute("CHECKPOINT")


if __name__ == "__main__":
    fill(*sys.argv[1:])

"""Runs the SQL on standard input in DuckDB, from the current folder, and prints the last result as JSON."""

import json
import sys

import duckdb

print(json.dumps(duckdb.execute(sys.stdin.read()).fetchall(), default=str))
